// The drag of walls on the liquid beside them, by the Navier slip condition:
//
//   τ = −ρ k (u − w),    k = friction_speed × f / (1 − 0.999 f),
//
// where u − w is the tangential velocity relative to the wall, k is in m/s, and the friction f runs
// from 0 for free slip to 1 for no slip. Over a substep, a face's slip decays by exp(−d), with d =
// k dt / cell size. That exponent fades to zero between 0.5 and 1.5 cells from the wall.
#pragma once

#include <undine/geometry/cut_cells/walls.hpp>
#include <undine/objects/colliders.hpp>
#include <undine/stages/mixture.hpp>

namespace undine::detail {

/// Samples the friction texture bilinearly. The texture repeats in both directions.
UNDINE_HD inline double texture_at(const Finish& finish, const std::array<double, 2>& uv) {
    double sum = 0;
    for (int corner = 0; corner < 4; ++corner) {
        double weight = 1;
        std::array<int, 2> texel{};
        for (int axis = 0; axis < 2; ++axis) {
            const int size = finish.texture_size[axis];
            const double at = (uv[axis] - floor(uv[axis])) * size - 0.5;
            const int high = corner >> axis & 1;
            weight *= high == 1 ? at - floor(at) : 1 - (at - floor(at));
            texel[axis] = (static_cast<int>(floor(at)) + high + size) % size;
        }
        sum +=
            weight * finish.texture[texel[0] + std::ptrdiff_t{finish.texture_size[0]} * texel[1]];
    }
    return sum;
}

/// What a mesh's vertex values or texture multiply its friction by.
UNDINE_HD inline double friction_factor(const Shape& shape, const Finish& finish, const Vector& p) {
    if (shape.mesh.uvs == nullptr) {
        return 1;
    }
    const MeshPoint point = shape.point_near(p);
    std::array<double, 2> uv{};
    for (int i = 0; i < 6; ++i) {
        uv[i / 3] += point.weights[i % 3] * shape.mesh.uvs[point.triangle][i % 3][i / 3];
    }
    return clamp(finish.texture != nullptr ? texture_at(finish, uv) : uv[0], 0.0, 1.0);
}

/// The surface properties of one side of the domain.
struct SideFinish {
    double friction = 0; ///< The value `inherit_from_liquid` selects the local liquid's friction.
    Vector velocity{};
    double wetting = 0; ///< The cosine of the contact angle.
};

/// The drag on a cell's three low faces.
struct Drag {
    Vector decay{}; ///< The drag rate times dt, summed over the walls.
    Vector pull{};  ///< The sum of each decay times its wall's velocity.
    /// The further velocity that anisotropic friction removes along its rougher direction, in m/s.
    Vector extra{};
};

/// The contact between one cell and its nearest collider.
struct ColliderContact {
    int shape = 0;
    Vector at{};
    Nearby nearby{};
    Vector velocity{};
    Vector slip{};
    double smoother = 0; ///< The friction along the smoother of the grain's two directions.
    double rougher = 0;
    Vector rough{}; ///< The rougher direction.
};

/// A kernel's view of the walls' friction, from which it finds the drag on each face.
template <class C> struct WallDrag {
    using Real = RealOf<C>;
    using Cell = CellAt<C::brick_size>;

    WallView<C> walls;
    Contacts contacts;
    std::array<SideFinish, 6> sides;
    bool sides_have_friction;
    bool colliders_have_friction;
    double cells_per_speed; ///< dt over the cell size.
    MixtureView<Real> mixture;
    Vec3<const Real*> flow;
    /// Bit k is set if material k is thin enough that, alone, it would skip the viscous solve.
    std::uint64_t thin_materials = 0;

    /// The distance, in cells, from a side of the domain to a point in a brick's coordinates.
    [[nodiscard]] UNDINE_HD double distance_to(int side, int brick, const Vector& at) const {
        return walls.side_near(side, brick, at).distance;
    }

    /// Whether a side of the domain is that side of the cell, or cuts the next cell short.
    [[nodiscard]] UNDINE_HD bool touches(int side, const Cell& cell) const {
        return distance_to(side, cell.brick(), centre_of(cell.local())) < 1.01;
    }

    [[nodiscard]] UNDINE_HD double friction_in(const Cell& cell, double given) const {
        return given == inherit_from_liquid ? mixture.mean(cell.index, &MaterialData::friction)
                                            : given;
    }

    /// The largest friction that a viscous solve treats as a drag; above it, the wall is no-slip.
    /// The boundary layer of thin liquid is far thinner than a cell, so there all friction is a
    /// drag.
    [[nodiscard]] UNDINE_HD double most_drag(const Cell& cell) const {
        const double thin = mixture.mean_over(cell.index, cell.index, [&](int material) {
            return material < 64 ? static_cast<double>(thin_materials >> material & 1U) : 0;
        });
        return thin > 0.5 ? 1 : 1 - 1e-6;
    }

    /// Adds the drag of the domain's sides, except those whose friction is above `most`.
    UNDINE_HD void add_sides(const Cell& cell, double most, Drag& drag) const {
        for (int side = 0; side < 6; ++side) {
            const double distance = distance_to(side, cell.brick(), centre_of(cell.local()));
            const double friction = distance < 1.5 ? friction_in(cell, sides[side].friction) : 0;
            for (int axis = 0; axis < 3 && friction > 0 && friction <= most; ++axis) {
                const double decay = axis != side / 2 ? decay_of(cell, friction, distance) : 0;
                drag.decay[axis] += decay;
                drag.pull[axis] += decay * sides[side].velocity[axis];
            }
        }
    }

    [[nodiscard]] UNDINE_HD UNDINE_NOINLINE ColliderContact contact_of(const Cell& cell,
                                                                       const WallCell& wall) const {
        const Solids& solids = walls.solids;
        const Vector at =
            wall.anchored() ? anchor_point(solids, cell.global(), wall.anchor) : cell.point();
        const int shape = wall.nearest_shape(solids, at);
        const Finish& finish = contacts.finishes[shape];
        // A solid cell beside a wall already knows the wall that is nearest to its centre.
        const bool is_known = !wall.anchored() && wall.lone_shape >= 0 &&
                              (wall.clearance <= 0 || wall.is_backed()) &&
                              dot(wall.facing, wall.facing) > 0;
        const Nearby nearby = is_known ? Nearby{wall.distance, convert<double>(wall.facing)}
                                       : wall.wall_at_anchor(solids, at);
        const auto in_surface = [&](const Vector& v) {
            return v - dot(v, nearby.normal) * nearby.normal;
        };
        const Vector velocity = contacts.velocity_of(shape, at) + in_surface(finish.sliding);
        const Vector slip = in_surface(flow_in(cell) - velocity);

        // The wall is no-slip up to half the capture speed, and captures nothing from that speed
        // on.
        const double captured = finish.capture_speed > 0
                                    ? clamp(2 - 2 * length(slip) / finish.capture_speed, 0.0, 1.0)
                                    : 0;
        const double factor = friction_factor(solids.shapes[shape], finish, solids.wrapped(at));
        const Vector grain = in_surface(finish.grain);
        const bool has_grain = length(grain) > 1e-3;
        const double across = mix(factor * friction_in(cell, finish.friction), 1.0, captured);
        const double along =
            has_grain ? mix(factor * finish.grain_friction, 1.0, captured) : across;
        const Vector rough =
            (1 / max(length(grain), 1e-3)) * (along > across ? grain : cross(nearby.normal, grain));
        return {shape, at, nearby, velocity, slip, min(along, across), max(along, across), rough};
    }

    UNDINE_HD void add_collider(const Cell& cell, const ColliderContact& touch, Drag& drag) const {
        const Vector& normal = touch.nearby.normal;
        for (int axis = 0; axis < 3; ++axis) {
            const double distance =
                touch.nearby.distance + dot(normal, cell.point(axis) - touch.at);
            const double least = decay_of(cell, touch.smoother, distance);
            // A face whose axis is the wall's normal has no drag, so that liquid can leave the
            // wall.
            const double decay = least * min(1.0, 2 * (1 - normal[axis] * normal[axis])) +
                                 1e-12 * (touch.rougher - touch.smoother);
            drag.decay[axis] += decay;
            drag.pull[axis] += decay * touch.velocity[axis];
            drag.extra[axis] = (1 - std::exp(least - decay_of(cell, touch.rougher, distance))) *
                               dot(touch.slip, touch.rough) * touch.rough[axis];
        }
    }

    [[nodiscard]] UNDINE_HD Vector flow_in(const Cell& cell) const {
        Vector mean{};
        for (int axis = 0; axis < 3; ++axis) {
            const double low = flow[axis][cell.index];
            const double high = flow[axis][cell.beside(axis, 1)];
            mean[axis] = (low + high) / (low != 0 && high != 0 ? 2 : 1);
        }
        return mean;
    }

private:
    /// The drag exponent of a face that is `distance` cells from a wall. Multiplied by their open
    /// shares, the weights of a column of faces add up to one wherever the wall lies. Only the
    /// nearest face may stick completely.
    [[nodiscard]] UNDINE_HD double decay_of(const Cell& cell, double friction,
                                            double distance) const {
        const double grip = distance > 1 ? min(friction, 0.8) : friction;
        return cells_per_speed * mixture.mean(cell.index, &MaterialData::friction_speed) * grip /
               (1 - 0.999 * grip) * clamp(1.5 - distance, 0.0, 1.0);
    }
};

template <class C>
WallDrag<C> wall_drag_of(const Scene& scene, const Span& span, const Walls<C>& walls,
                         const Contacts& contacts, const MixtureView<RealOf<C>>& mixture,
                         const FaceFields<C>& transferred) {
    std::array<SideFinish, 6> sides{};
    bool sides_have_friction = false;
    for (int i = 0; i < 6; ++i) {
        const Side side = sides_of(scene.domain)[i / 2][i % 2];
        sides[i] = {given_friction(scene, side).value_or(inherit_from_liquid),
                    side.velocity.mean(span.from, span.to),
                    wetting_of(side.contact_angle.value_or(scene.domain.contact_angle))};
        sides_have_friction = sides_have_friction || friction_of(scene, side) > 0;
    }
    const auto is_rough = [&](const Collider& collider) { return has_friction(scene, collider); };
    return {walls.view(),
            contacts,
            sides,
            sides_have_friction,
            std::ranges::any_of(scene.collider, is_rough),
            span.dt / walls.solids().grid.cell_size,
            mixture,
            transferred.in()};
}

} // namespace undine::detail
