// The light that comes back along a ray, through water that reflects, refracts and absorbs.
#pragma once

#include "environment.hpp"

namespace undine::detail::rendering {

class Tracer {
public:
    /// `pixel_size` is the width of a pixel at the focus, in cells.
    Tracer(const Environment& environment, const LiquidField& liquid, double pixel_size)
        : environment_(environment), liquid_(liquid), pixel_size_(pixel_size) {}

    [[nodiscard]] Colour trace(const Ray& ray) const { return follow(ray, {}); }

private:
    struct Path {
        bool in_liquid = false;
        int bounces = 0;
        double weight = 1; ///< The path's share of the pixel.
    };

    static constexpr double refractive_index = 1.333;
    static constexpr int most_bounces = 8;
    static constexpr double least_weight = 0.02;
    static constexpr double ray_offset = 0.02; ///< Cells: enough to leave a surface behind.
    /// Per diagonal of the view. Far more than clear water has, so that a tankful looks blue.
    static constexpr Colour absorption{15, 4.2, 1.9};
    static constexpr Colour deep_water{0.01, 0.17, 0.36};
    /// At each crossing of the surface. It makes drops and thin sheets visible on a pale ground.
    static constexpr Colour surface_tint{0.8, 0.93, 0.985};

    [[nodiscard]] Colour transmittance(double thickness) const {
        const Colour depth = (thickness / environment_.size()) * absorption;
        return {std::exp(-depth[0]), std::exp(-depth[1]), std::exp(-depth[2])};
    }

    [[nodiscard]] Colour follow(const Ray& ray, const Path& path) const {
        const RayInterval in_tank = intersect_box(environment_.tank(), ray);
        const Surface solid = environment_.nearest_surface(ray, in_tank, pixel_size_);
        const Surface water = nearest_water(ray, in_tank, solid.distance, path.in_liquid);
        const double distance = std::min(solid.distance, water.distance);

        Colour colour = environment_.sky(ray.direction);
        if (water.distance < solid.distance) {
            colour = split(ray, water, path);
        } else if (solid.distance < far_away) {
            colour = shade(ray, solid);
        }
        if (path.in_liquid) {
            colour = deep_water + filtered(colour - deep_water, transmittance(distance));
        }
        return environment_.overlay(colour, ray, in_tank, distance, pixel_size_);
    }

    /// The liquid ends at its own surface, or flat against a side of the tank.
    [[nodiscard]] Surface nearest_water(const Ray& ray, const RayInterval& in_tank, double limit,
                                        bool in_liquid) const {
        if (!in_tank.exists() || in_tank.enter >= limit) {
            return in_liquid ? Surface{0, -1.0 * ray.direction} : Surface{};
        }
        if (!in_liquid && in_tank.enter > 0 && liquid_.contains(ray.at(in_tank.enter))) {
            return {in_tank.enter, facing(ray, in_tank.enter_axis)};
        }
        const double distance =
            liquid_.crossing(ray, in_tank.enter, std::min(limit, in_tank.leave), in_liquid);
        if (distance < far_away) {
            return {distance, (in_liquid ? -1.0 : 1.0) * liquid_.normal(ray.at(distance))};
        }
        return in_liquid ? Surface{in_tank.leave, facing(ray, in_tank.leave_axis)} : Surface{};
    }

    /// Snell's law, and Schlick's approximation of Fresnel's.
    [[nodiscard]] Colour split(const Ray& ray, const Surface& water, const Path& path) const {
        const double ratio = path.in_liquid ? refractive_index : 1 / refractive_index;
        const double cos_in = std::max(0.02, -dot(ray.direction, water.normal));
        const double cos_out = std::sqrt(std::max(0.0, 1 - ratio * ratio * (1 - cos_in * cos_in)));
        const double reflectance = mix(0.03, 1.0, std::pow(1 - std::min(cos_in, cos_out), 5));

        const auto branch = [&](const Vector& heading, double share, bool crosses) {
            const Path next{path.in_liquid != crosses, path.bounces + 1, path.weight * share};
            const Vector direction = framing::normalised(heading);
            if (next.bounces > most_bounces || next.weight < least_weight) {
                return share * (next.in_liquid ? blend(deep_water, Environment::haze, 0.3)
                                               : environment_.sky(direction));
            }
            const Vector from =
                ray.at(water.distance) + (crosses ? -ray_offset : ray_offset) * water.normal;
            return share * follow({from, direction}, next);
        };
        const Vector reflected = ray.direction + 2 * cos_in * water.normal;
        const Vector refracted = ratio * ray.direction + (ratio * cos_in - cos_out) * water.normal;
        return branch(reflected, reflectance, false) +
               filtered(branch(refracted, 1 - reflectance, true), surface_tint);
    }

    [[nodiscard]] Colour shade(const Ray& ray, const Surface& solid) const {
        const Vector point = ray.at(solid.distance) + ray_offset * solid.normal;
        const Ray to_sun{point, environment_.sun()};
        const double sunward = dot(solid.normal, environment_.sun());
        const double ambient = 0.5 + 0.12 * dot(solid.normal, environment_.up());
        Colour light{ambient, ambient, ambient};
        if (sunward > 0) {
            const double thickness =
                liquid_.thickness(to_sun, intersect_box(environment_.tank(), to_sun).leave);
            // Even thin liquid casts a shadow, because it bends the light aside.
            const double unbent = 0.55 + 0.45 * std::exp(-60 * thickness / environment_.size());
            light = light + (0.48 * sunward * unbent * environment_.sun_visibility(point)) *
                                transmittance(thickness);
        }
        return blend(filtered(solid.albedo, light), Environment::haze,
                     smoothstep(3, 8, solid.distance / environment_.size()));
    }

    const Environment& environment_;
    const LiquidField& liquid_;
    double pixel_size_;
};

} // namespace undine::detail::rendering
