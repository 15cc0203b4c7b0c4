// Fills emitters with particles at the start.
//
// Every cell has its own fixed set of candidate points, and the first emitter that holds a point
// takes it. So overlapping emitters unite, and the result does not depend on the bricks. Fills
// of air come first, and leave their points empty.
#pragma once

#include <undine/geometry/shapes/hull.hpp>
#include <undine/stages/sources/seed_pattern.hpp>
#include <undine/stages/sources/spawner.hpp>

namespace undine::detail {

/// An emitter that is filled at the start.
struct Source {
    Shape shape;
    Vector velocity{};
    int index = 0; ///< The index among the scene's emitters.
    bool is_air = false;
};

/// Whether the surface of a shape, or of the solids, passes between the corners of a cell.
template <class Geometry> UNDINE_HD bool is_cut_by(const Geometry& geometry, const Vector& centre) {
    int inside = 0;
    for (int corner = 0; corner < 8; ++corner) {
        const Vector offset = convert<double>(2 * cube_coordinates(corner, 2) - Int3{1, 1, 1});
        inside += geometry.distance(centre + anchor_spread * offset) < 0 ? 1 : 0;
    }
    return inside > 0 && inside < 8;
}

/// A generator for the `ParticleSpawner`, with an item for each cell of some bricks.
template <class C> struct CellFiller {
    const BrickKey* brick_keys;
    const Source* all_sources;
    const int* starts; ///< Where each brick's entries of `nearby` start, and then their count.
    const int* nearby; ///< The sources that may reach each brick, in order.
    Solids solids;
    SeedPattern pattern;
    /// The upward unit vector, by which floating hulls are kept dry, or zero to fill them.
    Vector up;

    template <class Take> UNDINE_HD void for_particles(std::size_t index, const Take& take) const {
        constexpr double half_diagonal = 0.87;
        const Int3 local =
            cube_coordinates(static_cast<int>(index % C::brick_cells), C::brick_size);
        const Int3 cell =
            C::brick_size * coordinates_of(brick_keys[index / C::brick_cells]) + local;
        const Vector centre = centre_of(cell);
        const auto sources = [&](int entry) -> const Source& { return all_sources[nearby[entry]]; };
        const int end = starts[index / C::brick_cells + 1];
        int first = starts[index / C::brick_cells];
        while (first < end && sources(first).shape.clearance(centre) > half_diagonal) {
            ++first;
        }
        if (first == end) {
            return;
        }
        const bool whole = sources(first).shape.clearance(centre) < -half_diagonal;
        const bool clear = solids.clearance(centre) > half_diagonal;
        const bool at_wall = pattern.is_jittered() && !clear && is_cut_by(solids, centre);
        const bool at_surface =
            pattern.is_jittered() && !whole && is_cut_by(sources(first).shape, centre);
        const bool is_bulk = whole && clear && solids.within_walls(centre, 1) == centre;
        const RandomKey key = pattern.key_of_cell(cell);
        const auto point = [&](int i) {
            if (at_wall || at_surface) {
                return at_wall ? pattern.point_at_wall(key, i) : pattern.point_at_surface(i);
            }
            return is_bulk ? pattern.point_in_bulk(cell, key, i) : pattern.point(key, i);
        };
        for (int i = 0; i < pattern.count(); ++i) {
            const Vector at = convert<double>(cell) + point(i);
            int source = first;
            while (source < end &&
                   (((!whole || source > first) && sources(source).shape.distance(at) >= 0) ||
                    is_in_dry_hull(solids, sources(source).shape, up, at))) {
                ++source;
            }
            const Vector room = solids.grid.extent - at;
            if (source < end && !sources(source).is_air &&
                min(room[0], min(room[1], room[2])) > least_gap &&
                (clear || solids.distance(at) > 2 * least_gap)) {
                take(at, sources(source).velocity, sources(source).index);
            }
        }
    }
};

/// The bricks that sources may fill, found by bisecting the domain so that empty space is skipped.
inline std::vector<BrickKey> bricks_to_fill(const std::vector<Shape>& sources, const Solids& solids,
                                            int brick_size) {
    struct Block {
        Int3 low;
        Int3 high;
    };
    const auto bricks_along = [&](int axis) {
        return (solids.grid.cells[axis] + brick_size - 1) / brick_size;
    };
    std::vector<Block> blocks{{{}, {bricks_along(0), bricks_along(1), bricks_along(2)}}};
    std::vector<BrickKey> keys;
    while (!blocks.empty()) {
        const Block block = blocks.back();
        blocks.pop_back();
        const Int3 size = block.high - block.low;
        const Vector low = convert<double>(brick_size * block.low);
        const Vector high = convert<double>(brick_size * block.high);
        const Vector centre = 0.5 * (low + high);
        const double radius = length(high - centre);
        const bool wanted = std::ranges::any_of(sources, [&](const Shape& source) {
            return source.overlaps_bounds(low, high) && source.clearance(centre) < radius;
        });
        if (!wanted || solids.clearance(centre) < -radius) {
            continue;
        }
        const auto axis = static_cast<int>(std::ranges::max_element(size) - size.begin());
        if (size[axis] == 1) {
            keys.push_back(key_of(block.low));
        } else {
            blocks.push_back({block.low, block.high - along(axis, size[axis] - size[axis] / 2)});
            blocks.push_back({block.low + along(axis, size[axis] / 2), block.high});
        }
    }
    std::ranges::sort(keys);
    return keys;
}

/// The lists `starts` and `nearby` of a `CellFiller`.
struct SourcesByBrick {
    std::vector<int> starts{0};
    std::vector<int> nearby;

    SourcesByBrick(const std::vector<Shape>& sources, const std::vector<BrickKey>& keys,
                   int brick_size) {
        const std::vector<ShapeNode> tree = build_shape_tree(sources);
        const Solids all{.shapes = sources.data(),
                         .count = static_cast<int>(sources.size()),
                         .tree = tree.empty() ? nullptr : tree.data()};
        for (const BrickKey key : keys) {
            const Vector low = convert<double>(brick_size * coordinates_of(key));
            const Vector high = low + (1.0 * brick_size) * Vector{1, 1, 1};
            all.for_shapes([&](const Bounds& box) { return box.gap_to(low, high) < 1; },
                           [&](int source) { nearby.push_back(source); });
            std::sort(nearby.begin() + starts.back(), nearby.end());
            starts.push_back(static_cast<int>(nearby.size()));
        }
    }
};

} // namespace undine::detail
