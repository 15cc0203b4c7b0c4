// Collides diffuse particles with the domain's sides, and with colliders that may be moving. Paths
// are swept, so that no particle crosses a thin wall. A particle that approaches a wall of outward
// normal n and velocity w leaves with
//
//   v′ = v − (1 + bounce) ((v − w) · n) n
#pragma once

#include <undine/geometry/shapes/shape_motion.hpp>
#include <undine/surface/cell_grid.hpp>

namespace undine::detail::foaming {

using meshing::Lane;
using meshing::Points;
using Mask = Lane::batch_bool_type;

/// Cells kept from the domain's walls, so that a bubble drawn as a ball stays in the liquid.
inline constexpr double side_gap = 0.125;

/// Calls `visit(lane)` for each lane in which `mask` holds.
void for_lanes(const Mask& mask, const auto& visit) {
    const auto wanted = unpack(select(mask, Lane(1), Lane(0)));
    for (int lane = 0; lane < width_of<Lane>; ++lane) {
        if (wanted[lane] != 0) {
            visit(lane);
        }
    }
}

/// The points of a batch, unpacked so that scalar code can work on single lanes.
class LanePoints {
public:
    explicit LanePoints(const Points& p) : parts_{unpack(p[0]), unpack(p[1]), unpack(p[2])} {}

    [[nodiscard]] Vector at(int lane) const {
        return {parts_[0][lane], parts_[1][lane], parts_[2][lane]};
    }
    void set(int lane, const Vector& p) {
        for (int axis = 0; axis < 3; ++axis) {
            parts_[axis][lane] = static_cast<float>(p[axis]);
        }
    }
    [[nodiscard]] Points packed() const {
        return {load_row(parts_[0].data()), load_row(parts_[1].data()), load_row(parts_[2].data())};
    }

private:
    Vec3<PerLane<float, Lane>> parts_;
};

/// The solids that diffuse particles meet. Points are in cells from the domain's low corner.
class Obstacles {
public:
    /// `solids` are at a frame's end, and `before` at its start. `movers` is null if none moves.
    explicit Obstacles(const Solids& solids, const Shape* before = nullptr,
                       const ShapeMotion* movers = nullptr)
        : solids_(solids), before_(before), movers_(movers) {
        const GridSpec& grid = solids.grid;
        for (int i = 0; i < solids.count; ++i) {
            const Shape& shape = solids.shapes[i];
            near_.include(Bounds{shape.low, shape.high}.grown(shape.inverted ? 1e9 : 0.1));
            if (movers != nullptr && movers[i].moves) {
                near_.include(Bounds{before[i].low, before[i].high});
            }
        }
        for (int axis = 0; axis < 3; ++axis) {
            if (grid.periodic(axis) && solids.count > 0) {
                near_.low[axis] = -1e9;
                near_.high[axis] = 1e9;
            }
            // In a vast domain a float cannot hold the usual gap.
            const double last = grid.extent[axis] - max(side_gap, 2e-7 * grid.extent[axis]);
            walls_.low[axis] = grid.is(SideKind::wall, axis, 0) ? side_gap : -far_away;
            walls_.high[axis] = grid.is(SideKind::wall, axis, 1) ? last : far_away;
        }
    }

    [[nodiscard]] const Solids& solids() const { return solids_; }

    [[nodiscard]] Points within_walls(Points p) const {
        for (int axis = 0; axis < 3; ++axis) {
            p[axis] = clamp(p[axis], lanes<Lane>(walls_.low[axis]), lanes<Lane>(walls_.high[axis]));
        }
        return p;
    }

    /// Moves `p` towards `wanted`, sliding along what it meets. Clears `alive` for a particle that
    /// is inside a solid.
    void travel(Points& p, const Points& wanted, Points& velocity, const Lane& bounce,
                const Mask& moves, Mask& alive) const {
        const Points from = std::exchange(p, within_walls(wanted));
        Mask near = moves && alive;
        for (int axis = 0; axis < 3; ++axis) {
            const Mask closing = (wanted[axis] - p[axis]) * velocity[axis] > Lane(0);
            velocity[axis] = select(closing, -bounce * velocity[axis], velocity[axis]);
            near = near && max(from[axis], p[axis]) > lanes<Lane>(near_.low[axis]) &&
                   min(from[axis], p[axis]) < lanes<Lane>(near_.high[axis]);
        }
        if (any(near)) {
            alive = alive && sweep_lanes(near, from, p, velocity, bounce);
        }
    }

    /// Wraps `p` along periodic axes. The result is false where it has left through an open side.
    Mask wrap(Points& p) const {
        Mask inside(true);
        for (int axis = 0; axis < 3; ++axis) {
            const Lane extent = lanes<Lane>(solids_.grid.extent[axis]);
            if (solids_.grid.periodic(axis)) {
                p[axis] = max(p[axis] - extent * floor(p[axis] / extent), Lane(0));
            }
            inside = inside && p[axis] >= Lane(0) && p[axis] <= extent;
        }
        return inside;
    }

private:
    UNDINE_NOINLINE Mask sweep_lanes(const Mask& near, const Points& from, Points& to,
                                     Points& velocity, const Lane& bounce) const {
        const LanePoints starts(from);
        LanePoints ends(to);
        LanePoints velocities(velocity);
        PerLane<float, Lane> lost{};
        for_lanes(near, [&](int lane) {
            Vector end = ends.at(lane);
            Vector own = velocities.at(lane);
            lost[lane] = sweep_particle(starts.at(lane), end, own, unpack(bounce)[lane]) ? 0 : 1;
            ends.set(lane, end);
            velocities.set(lane, own);
        });
        to = ends.packed();
        velocity = velocities.packed();
        return load_row(lost.data()) == Lane(0);
    }

    /// Sweeps one particle from `start` to `to`. Returns false if it is inside a collider.
    bool sweep_particle(const Vector& start, Vector& to, Vector& velocity, double bounce) const {
        Vector from = start;
        // In a moving collider's frame, the path starts where the collider would have carried the
        // particle.
        for (int i = 0; i < solids_.count && movers_ != nullptr; ++i) {
            if (movers_[i].moves) {
                const Vector carried = movers_[i].carried(before_[i], start);
                from = solids_.part(i, 1).separates(carried, to) ? carried : from;
            }
        }
        for (int round = 0; round < 3; ++round) {
            const Hit hit = solids_.first_hit(from, to);
            if (!hit.found() || dot(hit.normal, hit.normal) == 0) {
                return !hit.found();
            }
            from = from + hit.along * (to - from) + contact_gap * hit.normal;
            const Vector wall = movers_ != nullptr
                                    ? movers_[hit.shape].velocity(before_[hit.shape], start)
                                    : Vector{};
            velocity =
                velocity - (min(dot(velocity - wall, hit.normal), 0.0) * (1 + bounce)) * hit.normal;
            to = solids_.within_walls(to - dot(to - from, hit.normal) * hit.normal, side_gap);
        }
        to = from;
        return true;
    }

    Solids solids_;
    const Shape* before_;
    const ShapeMotion* movers_;
    Bounds near_; ///< Bounds all the colliders during the frame.
    Bounds walls_;
};

} // namespace undine::detail::foaming
