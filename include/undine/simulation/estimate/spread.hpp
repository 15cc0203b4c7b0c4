// Estimates how much grid the liquid will come to cover.
//
// In a time t, liquid falls at most g t² / 2. It spreads sideways like the front of a dam break, by
// min(g t² / 2, 1.5 √(g H) t), where H is the height of its top above the floor. Lengths are in
// cells, and volumes are found by stratified sampling.
#pragma once

#include <undine/core/random.hpp>
#include <undine/geometry/cut_cells/wall_cell.hpp>
#include <undine/geometry/shapes/solids.hpp>
#include <undine/scene/scene.hpp>

namespace undine::detail {

/// A seeded random point in the `index`-th of the side³ equal parts of a box.
inline Vector jittered_point(const Bounds& box, int index, int side) {
    Vector at{};
    for (int axis = 0; axis < 3; ++axis) {
        const double parts = cube_coordinates(index, side)[axis] + RandomKey(index).uniform(axis);
        at[axis] = mix(box.low[axis], box.high[axis], parts / side);
    }
    return at;
}

/// The fraction of a box's volume in which the predicate `holds` is true.
template <class Holds> double share_of_box(const Bounds& box, const Holds& holds, int side = 24) {
    const int samples = side * side * side;
    int count = 0;
    for (int i = 0; i < samples && !box.empty(); ++i) {
        count += holds(jittered_point(box, i, side)) ? 1 : 0;
    }
    return static_cast<double>(count) / samples;
}

/// Active cells, and those of them in bricks near a collider.
struct Coverage {
    double cells = 0;
    double wall_cells = 0;
};

/// The grid that the liquid needs at the start, and what spreading adds to it.
struct Spread {
    Coverage at_start{};
    Coverage added{};
    double bytes_of_wall_cell = 0;

    [[nodiscard]] double wall_bytes() const { return at_start.wall_cells * bytes_of_wall_cell; }

    [[nodiscard]] double splash_bytes(double bytes_of_cell) const {
        constexpr double slack = 1.2; // The allocator keeps some of what growing buffers free.
        return slack * (added.cells * bytes_of_cell + added.wall_cells * bytes_of_wall_cell);
    }
};

/// The coverage of the bricks that liquid would need to fill all the open space in `box`.
inline Coverage coverage_of(const Bounds& box, const Solids& solids) {
    constexpr double margin = 5.5;         // A halo, and on average the rest of its brick.
    constexpr double near = wall_band + 7; // Includes half a brick's diagonal.
    Bounds all{{}, solids.grid.extent};
    for (int axis = 0; axis < 3; ++axis) {
        all.high[axis] += solids.grid.periodic(axis) ? 0 : margin;
    }
    const Bounds region = box.grown(margin).within(all);
    if (region.empty()) {
        return {};
    }
    const Vector size = region.high - region.low;
    const double cells = size[0] * size[1] * size[2];
    const auto open = [&](const Vector& at) { return solids.distance(at) > -margin; };
    return {cells * share_of_box(region, open), cells * share_of_box(region, [&](const Vector& at) {
                                                    return open(at) && solids.clearance(at) < near;
                                                })};
}

/// Where liquid in `box` can get to by the last frame: it falls, and runs out like a dam's front.
inline Bounds reach_of(const Scene& scene, const GridSpec& grid, Bounds box) {
    const double end = scene.time.frames / scene.time.fps;
    const double seconds = end * scene.time.scale.mean(0, end) + scene.time.pre_roll;
    const Vector gravity = (1 / grid.cell_size) * scene.forces.gravity.mean(0, end);
    const int down = dominant_axis(gravity);
    const double pull = abs(gravity[down]);
    const double head = gravity[down] < 0 ? box.high[down] : grid.extent[down] - box.low[down];
    const double fall = pull * seconds * seconds / 2;
    const double run = std::min(fall, 1.5 * std::sqrt(pull * std::max(head, 0.0)) * seconds);
    for (int axis = 0; axis < 3; ++axis) {
        box.low[axis] -= axis != down ? run : gravity[down] < 0 ? fall : 0;
        box.high[axis] += axis != down ? run : gravity[down] > 0 ? fall : 0;
    }
    return box;
}

/// `Walls` keeps a `WallCell` for this substep and another for the last one. A scene with a wall
/// that may be thinner than a cell keeps both of them twice: see
/// geometry/cut_cells/backed_cells.hpp.
inline double bytes_of_wall_cell(const Solids& solids) {
    const auto may_be_thin = [](const Shape& shape) {
        if (shape.primitive == Primitive::mesh && shape.has_volume() && !shape.inverted) {
            // A mesh is a thin shell if hardly any of its box lies a cell deep inside it.
            const auto is_deep = [&](const Vector& at) { return shape.distance(at) < -1; };
            return share_of_box({shape.low, shape.high}, is_deep, 8) < 0.05;
        }
        return !shape.has_volume() ||
               (shape.primitive == Primitive::box && std::ranges::min(shape.half_width) < 1);
    };
    const bool twice = std::any_of(solids.shapes, solids.shapes + solids.count, may_be_thin);
    return (twice ? 2.0 : 1.0) * sizeof(WallCell);
}

/// The scene must be physical. Its `liquid_cells` start within `box`, on `active_cells` of grid.
inline Spread spread_of(const Scene& scene, const Solids& solids, const Bounds& box,
                        double liquid_cells, double active_cells) {
    if (box.empty()) {
        return {};
    }
    const auto wall_share = [](const Coverage& cover) {
        return cover.wall_cells / std::max(cover.cells, 1.0);
    };
    // However much room there is, even a thin sheet with its spray adds only about this much.
    constexpr double most_cells_per_liquid_cell = 10;
    const Bounds reach = reach_of(scene, solids.grid, box);
    // Liquid also adds at most its initial coverage for each brick's width that it moves.
    const double bricks_moved = length((reach.high - reach.low) - (box.high - box.low)) / 8;
    const double most =
        std::min(most_cells_per_liquid_cell * liquid_cells, bricks_moved * active_cells);
    const Coverage first = coverage_of(box, solids);
    const Coverage last = coverage_of(reach, solids);
    const double added = std::clamp(last.cells - active_cells, 0.0, most);
    const double walls_at_start = active_cells * wall_share(first);
    return {
        {active_cells, walls_at_start},
        {added, std::clamp((active_cells + added) * wall_share(last) - walls_at_start, 0.0, added)},
        bytes_of_wall_cell(solids)};
}

} // namespace undine::detail
