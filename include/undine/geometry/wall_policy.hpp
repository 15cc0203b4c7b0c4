// The interface that the particle-grid transfers require of walls, and trilinear sampling that does
// not read through a wall.
//
// Positions are in cells, in the coordinates of a brick. A parameter `nodes` gives the axis of the
// faces that are sampled; any other value means cell centres.
#pragma once

#include <undine/backend/backend.hpp>
#include <undine/grid/sampling.hpp>

namespace undine {

/// A view that kernels take by value. It has:
///
///   bricks                          the grid's active bricks
///   limits(brick)                   the domain's sides, in that brick's coordinates
///   confine(brick, to, velocity)    stops moves that end at `to` at the walls, and takes from
///                                   `velocity` what points into them; for any lane type
///
/// `BoxWallView` is one. A policy for obstacles can derive from it and add to its `confine`.
template <class Walls, class C>
concept WallPolicy = std::is_trivially_copy_constructible_v<Walls> &&
                     requires(const Walls walls, int brick, Vec3<RealOf<C>> point) {
                         { walls.bricks } -> std::convertible_to<BricksOf<C>>;
                         walls.limits(brick).wall_low;
                         walls.confine(brick, point, point);
                     };

} // namespace undine

namespace undine::detail {

/// A policy whose walls may be thinner than a cell. In a brick for which `hides_nodes` is true,
/// `mask_corners` says which nodes of a stencil lie on a particle's own side of the walls.
template <class Walls>
concept HidesNodes = requires(const Walls walls, int brick) { walls.hides_nodes(brick); };

/// For each lane, the corners of its stencil that no wall hides from the particle.
template <class Lane> struct UsableCorners {
    PerLane<CornerMask, Lane> keep{};
    bool hides_any = false;
};

/// Clamps `to` to `contact_gap` inside the domain's walls. Where it does so, it also removes the
/// component of `velocity` that points into the wall.
template <class Real, class Lane>
UNDINE_HD void confine_to_box(const BrickLimits<Real>& limits, Vec3<Lane>& to,
                              Vec3<Lane>& velocity) {
    const Lane zero = lanes<Lane>(0);
    UNDINE_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
        const Lane low(limits.wall_low[axis] + static_cast<Real>(contact_gap));
        const Lane high(limits.wall_high[axis] - static_cast<Real>(contact_gap));
        velocity[axis] = select(to[axis] < low, max(velocity[axis], zero), velocity[axis]);
        velocity[axis] = select(to[axis] > high, min(velocity[axis], zero), velocity[axis]);
        to[axis] = clamp(to[axis], low, high);
    }
}

/// The share of each low face of a site that lies inside the domain's walls.
template <class Site, class Real>
UNDINE_HD Vec3<LaneOf<Site>> box_apertures(const Site& site, const BrickLimits<Real>& limits) {
    using Lane = LaneOf<Site>;
    const Lane zero = lanes<Lane>(0);
    const Lane one = lanes<Lane>(1);
    Vec3<Lane> size;
    Vec3<Lane> inside;
    UNDINE_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
        const Lane cell = site.coordinate(axis);
        size[axis] = clamp(Lane(limits.wall_high[axis]) - cell, zero, one);
        inside[axis] = select(cell > Lane(limits.wall_low[axis]) && size[axis] > zero, one, zero);
    }
    return {inside[0] * size[1] * size[2], inside[1] * size[2] * size[0],
            inside[2] * size[0] * size[1]};
}

/// The slow path of `sample_pair`, for a brick whose stencils could cross a wall.
template <class Walls, class Tile, class Lane>
UNDINE_HD UNDINE_NOINLINE UNDINE_FLATTEN std::array<Sample<Lane>, 2>
sample_usable(const Walls& walls, int brick, const Tile& tile, int pair, int nodes, Vec3<Lane> at) {
    const Stencil<Lane> stencil = stencil_at(at, nodes, walls.limits(brick));
    const auto place = tile.locate(stencil.base);
    const auto usable = walls.mask_corners(brick, at, stencil.base, nodes);
    if (!usable.hides_any) {
        return interpolate_pair(tile, pair, place, stencil.fraction);
    }
    std::array<Corners<Lane>, 2> corners;
    for (int low = 0; low < 8; low += 2) {
        const PairEdge<Lane> edge = tile.edge(pair, place, low / 2 % 2, low / 4);
        for (int k = 0; k < 4; ++k) {
            corners[k % 2][low + k / 2] = edge[k];
        }
    }
    replace_hidden(corners[0], stencil.fraction, usable.keep);
    replace_hidden(corners[1], stencil.fraction, usable.keep);
    return {interpolate(corners[0], stencil.fraction), interpolate(corners[1], stencil.fraction)};
}

/// Interpolates both fields of a pair at `at`, leaving out the nodes that lie behind walls.
template <class Walls, class Tile, class Lane>
UNDINE_HD std::array<Sample<Lane>, 2> sample_pair(const Walls& walls, int brick, const Tile& tile,
                                                  int pair, int nodes, const Vec3<Lane>& at) {
    if constexpr (HidesNodes<Walls>) {
        if (walls.hides_nodes(brick)) {
            return sample_usable(walls, brick, tile, pair, nodes, at);
        }
    }
    const Stencil<Lane> stencil = stencil_at(at, nodes, walls.limits(brick));
    return interpolate_pair(tile, pair, tile.locate(stencil.base), stencil.fraction);
}

/// Calls `take(axis, samples)` with `sample_pair` of each of three pairs that lie on faces.
template <class Walls, class Tile, class Lane, class Take>
UNDINE_HD void sample_faces(const Walls& walls, int brick, const Tile& tile, const Vec3<Lane>& at,
                            const Take& take) {
    if constexpr (HidesNodes<Walls>) {
        if (walls.hides_nodes(brick)) {
            UNDINE_UNROLL
            for (int axis = 0; axis < 3; ++axis) {
                take(axis, sample_usable(walls, brick, tile, axis, axis, at));
            }
            return;
        }
    }
    // Finding all three stencils first lets them share arithmetic, and no load then waits for its
    // address.
    const Stencil<Lane> x = stencil_at(at, 0, walls.limits(brick));
    const Stencil<Lane> y = stencil_at(at, 1, walls.limits(brick));
    const Stencil<Lane> z = stencil_at(at, 2, walls.limits(brick));
    const auto place_x = tile.locate(x.base);
    const auto place_y = tile.locate(y.base);
    const auto place_z = tile.locate(z.base);
    take(0, interpolate_pair(tile, 0, place_x, x.fraction));
    take(1, interpolate_pair(tile, 1, place_y, y.fraction));
    take(2, interpolate_pair(tile, 2, place_z, z.fraction));
}

} // namespace undine::detail
