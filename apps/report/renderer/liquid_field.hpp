// Particles as a smooth field whose half level is the liquid's surface, and rays through it.
//
// Each particle is weighted by the inverse of the density around it, as in the colour field of
// SPH. So crowded and sparse liquid look alike, and a lone drop still rises above the half level.
#pragma once

#include "../framing.hpp"
#include "ray.hpp"
#include "voxels.hpp"

namespace undine::detail::rendering {

/// Lengths are in cells from the domain's low corner.
class LiquidField {
public:
    /// `per_cell` particles fill a cell.
    LiquidField(const std::vector<Vector>& particles, int per_cell, const Box& domain,
                const std::vector<Shape>& solids) {
        const Box bounds = framing::bounds_of(particles).value_or(Box{});
        const auto size_for = [&](double voxel) {
            return (1 / voxel) * (bounds.max - bounds.min) + Vector{border, border, border} +
                   Vector{border + 2, border + 2, border + 2};
        };
        const auto is_too_large = [](const Vector& size) {
            return size[0] * size[1] * size[2] > most_voxels;
        };
        voxel_ = 1 / std::cbrt(per_cell);
        while (is_too_large(size_for(voxel_))) {
            voxel_ *= 1.1;
        }
        const Int3 size = convert<int>(size_for(voxel_));
        box_.min = bounds.min - voxel_ * Vector{border, border, border};
        box_.max = point_of(size - Int3{1, 1, 1});

        const Voxels room = open_fraction(size, domain, solids);
        const double share = 1 / (per_cell * voxel_ * voxel_ * voxel_);
        const Voxels density = spread(particles, room, [&](const Vector&) { return share; });
        values_ = spread(particles, room, [&](const Vector& at) {
            const double around = density.sample(at);
            return share * mix(lone_drop_level, 1.0, std::min(around, 1.0)) / around;
        });
        smooth_the_bulk();
        trim_to_vessels(solids);
        classify_blocks();
    }

    [[nodiscard]] bool contains(const Vector& point) const {
        return values_.sample(in_voxels(point)) > surface_level;
    }

    /// The unit normal that points out of the liquid, or zero where the field is flat.
    [[nodiscard]] Vector normal(const Vector& point) const {
        const Vector at = in_voxels(point);
        Vector slope{};
        for (int axis = 0; axis < 3; ++axis) {
            const Vector step = along(axis, 0.9);
            slope[axis] = values_.sample(at - step) - values_.sample(at + step);
        }
        return length(slope) > 0 ? framing::normalised(slope) : slope;
    }

    /// The distance in [start, end) at which a ray first leaves the medium it is in, or `far_away`.
    /// The point there lies just beyond the surface.
    [[nodiscard]] double crossing(const Ray& ray, double start, double end, bool in_liquid) const {
        const RayInterval interval = intersect_box(box_, ray);
        const Ray local{in_voxels(ray.from), ray.direction};
        const double last = std::min(end, interval.leave) / voxel_;
        const auto has_crossed = [&](double distance) {
            return (values_.sample(local.at(distance)) > surface_level) != in_liquid;
        };
        for (double near = std::max(start, interval.enter) / voxel_; near < last;) {
            const Int3 block = block_of(local.at(near));
            if (block_states_[block] == (in_liquid ? 1.0F : -1.0F)) {
                const Vector low = convert<double>(block_size * block);
                const Box cube{low, low + Vector{block_size, block_size, block_size}};
                near = std::max(near, intersect_box(cube, local).leave) + 1e-3;
                continue;
            }
            double far = std::min(near + 0.6, last);
            if (has_crossed(far)) {
                for (int halving = 0; halving < 7; ++halving) {
                    const double middle = (near + far) / 2;
                    (has_crossed(middle) ? far : near) = middle;
                }
                return far * voxel_;
            }
            near = far;
        }
        return far_away;
    }

    /// Roughly how much liquid a ray passes through. It varies smoothly, so its shadows are soft.
    [[nodiscard]] double thickness(const Ray& ray, double end) const {
        constexpr double step = 2;
        const RayInterval interval = intersect_box(box_, ray);
        const Ray local{in_voxels(ray.from), ray.direction};
        const double last = std::min(end, interval.leave) / voxel_;
        double sum = 0;
        for (double distance = interval.enter / voxel_; distance < last; distance += step) {
            sum += std::min(step, last - distance) * values_.sample(local.at(distance));
        }
        return sum * voxel_;
    }

private:
    static constexpr double surface_level = 0.5;
    static constexpr double lone_drop_level = 0.7;
    static constexpr double most_voxels = 16e6;
    static constexpr double border = 6; ///< Voxels: wider than all the blurring together.
    static constexpr int block_size = 4;

    [[nodiscard]] Vector in_voxels(const Vector& point) const {
        return (1 / voxel_) * (point - box_.min);
    }

    [[nodiscard]] Vector point_of(const Int3& at) const {
        return box_.min + voxel_ * convert<double>(at);
    }

    [[nodiscard]] Int3 block_of(const Vector& at) const {
        Int3 block{};
        for (int axis = 0; axis < 3; ++axis) {
            block[axis] =
                clamp(static_cast<int>(at[axis] / block_size), 0, block_states_.size()[axis] - 1);
        }
        return block;
    }

    /// The share of each voxel's surroundings that is neither solid nor beyond the domain.
    [[nodiscard]] Voxels open_fraction(const Int3& size, const Box& domain,
                                       const std::vector<Shape>& solids) const {
        Voxels room(size);
        room.fill([&](const Int3& at) {
            const Vector point = point_of(at);
            const auto open_share = [&](double gap) { return clamp(0.5 + gap / voxel_, 0.0, 1.0); };
            double share = 1;
            for (int axis = 0; axis < 3; ++axis) {
                share *= open_share(
                    std::min(point[axis] - domain.min[axis], domain.max[axis] - point[axis]));
            }
            for (const Shape& solid : solids) {
                share *= solid.has_volume() ? open_share(solid.distance(point)) : 1;
            }
            return share;
        });
        room.blur();
        return room;
    }

    /// Dividing by `room` lets liquid meet walls squarely, where a blur alone would round it off.
    [[nodiscard]] Voxels spread(const std::vector<Vector>& particles, const Voxels& room,
                                const auto& weight_at) const {
        Voxels field(room.size());
        for (const Vector& particle : particles) {
            const Vector at = in_voxels(particle);
            field.deposit(at, static_cast<float>(weight_at(at)));
        }
        field.blur();
        field.fill([&](const Int3& at) { return field[at] / std::max(room[at], 0.05F); });
        return field;
    }

    /// Smooths particle noise out of large volumes of liquid only, since drops and sheets would
    /// vanish.
    void smooth_the_bulk() {
        Voxels smooth = values_;
        smooth.blur();
        smooth.blur();
        values_.fill([&](const Int3& at) {
            return mix(values_[at], smooth[at], clamp((smooth[at] - 0.25F) / 0.2F, 0.0F, 1.0F));
        });
    }

    /// Vessels are drawn as glass, so the liquid must end where they do.
    void trim_to_vessels(const std::vector<Shape>& solids) {
        for (const Shape& solid : solids) {
            if (solid.inverted) {
                values_.fill([&](const Int3& at) {
                    const double gap = solid.distance(point_of(at)) / voxel_;
                    return clamp<double>(surface_level + 0.15 * gap, 0, values_[at]);
                });
            }
        }
    }

    void classify_blocks() {
        const Int3& size = values_.size();
        block_states_ = Voxels({(size[0] + block_size - 1) / block_size,
                                (size[1] + block_size - 1) / block_size,
                                (size[2] + block_size - 1) / block_size});
        block_states_.fill([&](const Int3& block) {
            constexpr int side = block_size + 1;
            int wet = 0;
            for (int index = 0; index < side * side * side; ++index) {
                Int3 at = block_size * block + cube_coordinates(index, side);
                for (int axis = 0; axis < 3; ++axis) {
                    at[axis] = std::min(at[axis], size[axis] - 1);
                }
                wet += values_[at] > surface_level ? 1 : 0;
            }
            return (wet == side * side * side ? 1 : 0) - (wet == 0 ? 1 : 0);
        });
    }

    double voxel_ = 1;
    Box box_{};
    Voxels values_;
    Voxels block_states_; ///< 1 for all liquid, -1 for all air, and 0 where the surface passes.
};

} // namespace undine::detail::rendering
