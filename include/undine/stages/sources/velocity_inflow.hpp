// The faces that an inflow with a velocity covers, and its source of volume, in the terms of
// inflow_fields.hpp. Both are found by sampling each face at nine points.
#pragma once

#include <undine/geometry/cut_cells/walls.hpp>
#include <undine/stages/sources/inflow.hpp>
#include <undine/stages/sources/inflow_fields.hpp>

namespace undine::detail {

inline constexpr int face_samples = 9;

/// A rank-1 lattice on a face, whose points all differ along both of its edges.
UNDINE_HD inline Vector face_sample(const Vector& middle, int axis, int sample) {
    return middle + along((axis + 1) % 3, (sample + 0.5) / face_samples - 0.5) +
           along((axis + 2) % 3, ((4 * sample + 2) % face_samples + 0.5) / face_samples - 0.5);
}

/// One inflow with a velocity, together with the walls that may hide cells from it.
template <class C> struct InflowAmongWalls {
    using Cell = CellAt<C::brick_size>;
    /// A face is sampled this many cells upstream, since a shape often ends exactly on a face.
    static constexpr double nudge = 1e-3;

    PosedEmitter emitter;
    WallView<C> walls;
    Vec3<const RealOf<C>*> aperture;
    const RealOf<C>* level_set;

    /// No cell whose centre is further from the inflow than this is affected by it.
    static constexpr double reach = 3;

    [[nodiscard]] UNDINE_HD bool reaches(const Cell& cell) const {
        const Vector centre = cell.point();
        const Vector most{reach, reach, reach};
        return emitter.before.overlaps_bounds(centre - most, centre + most) &&
               emitter.before.clearance(centre) < reach && !is_walled_off(cell);
    }

    [[nodiscard]] UNDINE_HD bool is_open(const Vector& p, double open_share) const {
        return open_share == 1 || (length(walls.solids.within_walls(p, 0) - p) == 0 &&
                                   walls.solids.volume_distance(p) > 0);
    }

    [[nodiscard]] UNDINE_HD UNDINE_NOINLINE bool is_walled_off(const Cell& cell) const {
        const WallCell* wall = walls.find(cell.index);
        if (wall == nullptr || !wall->anchored() || wall->clearance > 3) {
            return false;
        }
        const Vector anchor = anchor_point(walls.solids, cell.global(), wall->anchor);
        const Nearby nearby = emitter.before.nearby(anchor);
        return nearby.distance > 0 &&
               walls.solids.separates(anchor,
                                      anchor - (nearby.distance + contact_gap) * nearby.normal);
    }
};

/// Lists the bricks that an inflow may reach.
template <class C> struct ListReachedBricks {
    BricksOf<C> bricks;
    Shape shape;

    template <class Take> UNDINE_HD void operator()(std::size_t i, const Take& take) const {
        const int brick = static_cast<int>(i) + 1;
        const Vector low = convert<double>(bricks.first_cell(brick));
        const Bounds near = Bounds{low, low + 1.0 * C::brick_size * Vector{1, 1, 1}}.grown(
            InflowAmongWalls<C>::reach);
        if (shape.overlaps_bounds(near.low, near.high)) {
            take(static_cast<std::uint32_t>(brick));
        }
    }
};

/// Stores the mobility and the prescribed velocity of the faces that one inflow covers.
template <class C> struct CoverFaces {
    using Real = RealOf<C>;
    using Cell = CellAt<C::brick_size>;

    InflowAmongWalls<C> inflow;
    Vec3<Real*> mobility;
    Vec3<Real*> velocity;

    UNDINE_HD void operator()(const Cell& cell) const {
        if (!inflow.reaches(cell)) {
            return;
        }
        for (int axis = 0; axis < 3; ++axis) {
            const double covered =
                inflow.aperture[axis][cell.index] > 0 ? covered_share(cell, axis) : 0;
            if (covered == 0) {
                continue;
            }
            const double speed = inflow.emitter.velocity_at(cell.point(axis))[axis];
            const bool wet_above = inflow.level_set[cell.index] < 0;
            const bool wet_below = inflow.level_set[cell.beside(axis, 0)] < 0;
            // No liquid leaks out of an inflow's back, so a vessel that it plugs counts as sealed.
            const bool is_shut = wet_above != wet_below && (wet_above ? speed >= 0 : speed <= 0);
            const auto left = static_cast<Real>(max(1 - covered, is_shut ? 0 : held_mobility));
            if (left <= mobility[axis][cell.index]) {
                mobility[axis][cell.index] = left;
                velocity[axis][cell.index] = static_cast<Real>(speed);
            }
        }
    }

    /// The share of the face's open part that the inflow covers. A shape that is thinner than a
    /// cell is extended downstream, until it is sure to cover a layer of faces.
    [[nodiscard]] UNDINE_HD UNDINE_NOINLINE double covered_share(const Cell& cell, int axis) const {
        constexpr double half_diagonal = 0.71;
        constexpr double grazing = 1e-5; // A face that lies in the shape's flank is outside it.
        const Shape& shape = inflow.emitter.before;
        const Vector flow = inflow.emitter.relative_velocity(cell.point(axis));
        const Vector step =
            (1 / max(max(abs(flow[0]), abs(flow[1])), max(abs(flow[2]), 1e-300))) * flow;
        const Vector middle = cell.point(axis) - InflowAmongWalls<C>::nudge * step;
        const double distance = shape.distance(middle);
        if (distance < -half_diagonal) {
            return 1;
        }
        if (distance > half_diagonal && (distance > half_diagonal + length(step) ||
                                         shape.distance(middle - 0.3 * step) > distance - 1e-3 ||
                                         shape.distance(middle - step) < -half_diagonal)) {
            return 0;
        }
        int open = 0;
        int covered = 0;
        for (int sample = 0; sample < face_samples; ++sample) {
            const Vector p = face_sample(middle, axis, sample);
            if (inflow.is_open(p, inflow.aperture[axis][cell.index])) {
                ++open;
                const bool is_covered =
                    shape.distance(p) < -grazing ||
                    (shape.distance(p - step) > grazing && shape.first_hit(p - step, p).found());
                covered += is_covered ? 1 : 0;
            }
        }
        // If no sample is open, the face is a sliver, and the nearest open point decides.
        return open > 0 ? 1.0 * covered / open : (covers_beside_wall(middle) ? 1 : 0);
    }

    [[nodiscard]] UNDINE_HD bool covers_beside_wall(const Vector& p) const {
        const Solids& solids = inflow.walls.solids;
        const Nearby wall = solids.count > 0 ? solids.nearby(p) : Nearby{};
        const Vector out = p + max(0.1 - wall.distance, 0.0) * wall.normal;
        return inflow.emitter.before.distance(solids.within_walls(out, contact_gap)) < 0;
    }
};

/// Adds to `source` the flux that enters an inflow within each cell. A cell beside air needs no
/// source for that flux, since the pressure solve can draw it from the air.
template <class C> struct AddInflowSource {
    using Real = RealOf<C>;
    using Cell = CellAt<C::brick_size>;

    InflowAmongWalls<C> inflow;
    Vec3<const Real*> mobility;
    double share_on;
    Real* source;

    UNDINE_HD void operator()(const Cell& cell) const {
        if (inflow.level_set[cell.index] >= 0 || !inflow.reaches(cell)) {
            return;
        }
        const Vector flow = inflow.emitter.relative_velocity(cell.point());
        const bool on_surface = abs(inflow.emitter.before.clearance(cell.point())) < 0.87;
        bool is_submerged = true;
        double entering = 0;
        double from_walls = 0;
        double leaving = 1e-300;
        double leaving_held = 0;
        const Vector sliding = along_wall(cell, flow);
        double from_steps = 0;
        double area = 1e-300;
        double held_area = 0;
        for (int side = 0; side < 6; ++side) {
            const int axis = side / 2;
            const int other = cell.beside(axis, side % 2);
            const int face = side % 2 == 0 ? cell.index : other;
            const double open = max<double>(inflow.aperture[axis][face], 0);
            const double outwards = (2 * (side % 2) - 1) * flow[axis];
            from_walls += open * outwards;
            from_steps += open * (2 * (side % 2) - 1) * sliding[axis];
            area += open * abs(outwards);
            held_area += open * abs(outwards) * (1 - mobility[axis][face]);
            is_submerged = is_submerged && (open == 0 || inflow.level_set[other] < 0);
            if (outwards > 0) {
                leaving += open * outwards;
                leaving_held += open * outwards * (1 - mobility[axis][face]);
            } else if (on_surface && open * outwards < 0 && is_submerged) {
                entering -= outwards * entering_share(cell, side, flow, open);
            }
        }
        // Flow along a wall meets the steps of the grid's staircase, and faces whose velocity is
        // prescribed cannot divert it round them.
        const double into_steps = min(max(from_steps, from_walls), 0.0) * held_area / area;
        source[cell.index] +=
            static_cast<Real>(share_on * ((is_submerged ? entering : 0) + into_steps +
                                          max(from_walls, 0.0) * leaving_held / leaving));
    }

    /// The part of `flow` that is tangent to the collider beside a cell, or zero if there is none.
    [[nodiscard]] UNDINE_HD Vector along_wall(const Cell& cell, const Vector& flow) const {
        const WallCell* wall = inflow.walls.find(cell.index);
        if (wall == nullptr || wall->clearance > 1) {
            return {};
        }
        const Vector normal = convert<double>(wall->facing);
        return flow - dot(flow, normal) * normal;
    }

    /// Of the streamlines through one side, the share that enter the shape within the cell.
    [[nodiscard]] UNDINE_HD UNDINE_NOINLINE double
    entering_share(const Cell& cell, int side, const Vector& flow, double open) const {
        const Shape& shape = inflow.emitter.before;
        const Vector way = (1 / length(flow)) * flow;
        const Vector centre = cell.point();
        int entering = 0;
        for (int sample = 0; sample < face_samples; ++sample) {
            const Vector p =
                face_sample(centre + along(side / 2, side % 2 - 0.5), side / 2, sample);
            double across = 2;
            for (int k = 0; k < 3; ++k) {
                const double edge = centre[k] + (way[k] > 0 ? 0.5 : -0.5);
                across = way[k] != 0 ? min(across, (edge - p[k]) / way[k]) : across;
            }
            const Vector from = p - InflowAmongWalls<C>::nudge * way;
            if (shape.distance(from) >= 0 && inflow.is_open(p, open)) {
                const Hit hit = shape.first_hit(from, from + across * way);
                entering +=
                    hit.found() && is_open_space(inflow.walls.solids, p + hit.along * across * way)
                        ? 1
                        : 0;
            }
        }
        return 1.0 * entering / face_samples;
    }
};

} // namespace undine::detail
