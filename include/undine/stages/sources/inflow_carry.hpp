// How particles move in and beside an inflow that has a velocity.
//
// The grid's velocity jumps at the inflow's upstream surface, and interpolation smears that jump
// over a cell. It would slow the particles that have just been born, and draw in those behind. So
// a particle inside reads only the faces that the inflow prescribes, and one outside cannot enter.
#pragma once

#include <undine/geometry/cut_cells/walls.hpp>
#include <undine/stages/sources/inflow.hpp>
#include <undine/stages/sources/inflow_fields.hpp>

namespace undine::detail {

template <class Lane> struct CarriedFlow {
    Vec3<Lane> flow; ///< m/s
    Lane inside;     ///< 1 for a particle inside an inflow, and otherwise 0.
};

/// A kernel's view of the inflows that prescribe a velocity. `count` is zero if there are none.
template <class Real> struct InflowCarrier {
    const PosedEmitter* emitters = nullptr;
    int count = 0;
    Vec3<const Real*> mobility{};
    Vec3<const Real*> velocity{}; ///< The grid's velocity, after the solves.
    const Real* level_set = nullptr;

    template <class C>
    [[nodiscard]] UNDINE_HD bool reaches(const WallView<C>& walls, int brick) const {
        const Vector low = convert<double>(walls.bricks.first_cell(brick)) - Vector{1, 1, 1};
        constexpr double size = C::brick_size + 2;
        bool found = false;
        for (int k = 0; k < count && !found; ++k) {
            found = emitters[k].before.overlaps_bounds(low, low + Vector{size, size, size});
        }
        return found;
    }

    /// `flow` and `shift` are what the particles at `at` would otherwise move by.
    template <class C, class Lane>
    [[nodiscard]] UNDINE_HD UNDINE_NOINLINE CarriedFlow<Lane>
    carry(const WallView<C>& walls, int brick, Vec3<Lane> at, Vec3<Lane> flow, Vec3<Lane> shift,
          double cells_per_speed) const {
        const Vector first = convert<double>(walls.bricks.first_cell(brick));
        const auto points = unpack_vector(at);
        const auto shifts = unpack_vector(shift);
        auto flows = unpack_vector(flow);
        PerLane<Real, Lane> inside{};
        for (int lane = 0; lane < width_of<Lane>; ++lane) {
            const Vector point = lane_of(points, lane);
            Vector own = lane_of(flows, lane);
            for (int k = count - 1; k >= 0 && inside[lane] == 0; --k) {
                const PosedEmitter& emitter = emitters[k];
                const double distance = emitter.before.clearance(first + point) < 1
                                            ? emitter.before.distance(first + point)
                                            : 1;
                if (distance < 0) {
                    inside[lane] = 1;
                    own = held_flow(walls, brick, point, emitter.velocity_at(first + point));
                } else if (distance < 1) {
                    own = kept_out(emitter, first + point, own, lane_of(shifts, lane),
                                   cells_per_speed);
                }
            }
            for (int axis = 0; axis < 3; ++axis) {
                flows[axis][lane] = static_cast<Real>(own[axis]);
            }
        }
        return {{LaneTraits<Lane>::load(flows[0].data()), LaneTraits<Lane>::load(flows[1].data()),
                 LaneTraits<Lane>::load(flows[2].data())},
                LaneTraits<Lane>::load(inside.data())};
    }

private:
    /// The velocity inside an inflow. It is `given`, except where the solve diverted it at a wall.
    template <class C>
    [[nodiscard]] UNDINE_HD Vector held_flow(const WallView<C>& walls, int brick,
                                             const Vector& point, Vector given) const {
        for (int axis = 0; axis < 3; ++axis) {
            const auto is_held = [&](int face) {
                return mobility[axis][face] < static_cast<Real>(2 * held_mobility) &&
                       level_set[face] < 0;
            };
            given[axis] = walls.mean_about(brick, point, axis, velocity[axis], is_held,
                                           static_cast<Real>(given[axis]));
        }
        return given;
    }

    /// Limits the velocity with which a particle outside approaches an inflow's upstream surface.
    [[nodiscard]] UNDINE_HD static Vector kept_out(const PosedEmitter& emitter, const Vector& p,
                                                   const Vector& flow, const Vector& shift,
                                                   double cells_per_speed) {
        const Nearby nearby = emitter.before.nearby(p);
        if (dot(emitter.relative_velocity(p), nearby.normal) >= 0) {
            return flow;
        }
        // The particle may cover about half of its distance to the inflow in a substep.
        const double inwards =
            -dot(flow - emitter.mover.velocity(emitter.before, p), nearby.normal);
        const double allowed =
            min(inwards, (0.5 * nearby.distance - contact_gap + dot(shift, nearby.normal)) /
                             cells_per_speed);
        return flow + (inwards - allowed) * nearby.normal;
    }
};

} // namespace undine::detail
