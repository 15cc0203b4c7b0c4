// Trilinear interpolation on the staggered grid:
//
//   q(x) = Σ w_c q_c over the 8 corners c,    w_c = Π (f_k if c is high along k, else 1 − f_k),
//
// where f is the point's offset from the stencil's low node. Positions are in cells from a brick's
// low corner, and gradients are per cell.
#pragma once

#include <undine/backend/transfer.hpp>
#include <undine/grid/grid_spec.hpp>

namespace undine::detail {

/// The value of a `nodes` argument that selects cell centres. The values 0, 1 and 2 select the
/// faces normal to those axes.
inline constexpr int cell_centres = 3;

/// The distance, in cells, that is left between a wall and a particle that has hit it.
inline constexpr double contact_gap = 0.01;

/// The domain's sides in one brick's coordinates. Where there is no wall a limit is far away.
template <class Real> struct BrickLimits {
    Vec3<Real> wall_low{};
    Vec3<Real> wall_high{};
    /// The outermost centres. A sample beyond them is moved onto them, which mirrors fields in
    /// the wall: that is free slip, and needs no bricks behind it.
    Vec3<Real> centre_low{};
    Vec3<Real> centre_high{};
};

template <class Real>
UNDINE_HD BrickLimits<Real> limits_of(const GridSpec& grid, const Int3& first_cell) {
    constexpr double unlimited = 1e9;
    // Just short of the last centre, a stencil's high node is still inside the domain.
    constexpr double short_of = 1e-5;
    BrickLimits<Real> limits;
    for (int axis = 0; axis < 3; ++axis) {
        const double first = first_cell[axis];
        const bool low = grid.is(SideKind::wall, axis, 0);
        const bool high = grid.is(SideKind::wall, axis, 1);
        limits.wall_low[axis] = static_cast<Real>(low ? -first : -unlimited);
        limits.wall_high[axis] = static_cast<Real>(high ? grid.extent[axis] - first : unlimited);
        limits.centre_low[axis] = static_cast<Real>(low ? 0.5 - first : -unlimited);
        limits.centre_high[axis] =
            static_cast<Real>(high ? grid.cells[axis] - first - 0.5 - short_of : unlimited);
    }
    return limits;
}

/// The stencil around a position, on the faces or centres that `nodes` selects.
template <class Lane>
UNDINE_HD Stencil<Lane> stencil_at(const Vec3<Lane>& position, int nodes,
                                   const BrickLimits<ScalarOf<Lane>>& limits) {
    Stencil<Lane> stencil;
    UNDINE_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
        Lane at = position[axis];
        if (axis != nodes) {
            at = clamp(at, Lane(limits.centre_low[axis]), Lane(limits.centre_high[axis])) -
                 lanes<Lane>(0.5);
        }
        stencil.base[axis] = floor(at);
        stencil.fraction[axis] = at - stencil.base[axis];
    }
    return stencil;
}

/// An interpolated value and its gradient.
template <class Lane> struct Sample {
    Lane value;
    Vec3<Lane> gradient; ///< Per cell.
};

/// Interpolates along `Axis` between two samples that have already been interpolated along the
/// lower axes.
template <int Axis, class Lane>
UNDINE_HD Sample<Lane> between(const Sample<Lane>& low, const Sample<Lane>& high,
                               const Vec3<Lane>& fraction) {
    const Lane rise = high.value - low.value;
    const auto slope = [&](int axis) {
        return axis < Axis ? mix(low.gradient[axis], high.gradient[axis], fraction[Axis]) : rise;
    };
    return {low.value + fraction[Axis] * rise, {slope(0), slope(1), rise}};
}

template <class Lane>
UNDINE_HD Sample<Lane> along_x(const Lane& low, const Lane& high, const Vec3<Lane>& fraction) {
    const Lane rise = high - low;
    return {low + fraction[0] * rise, {rise, rise, rise}};
}

template <class Lane>
UNDINE_HD Sample<Lane> interpolate(const Corners<Lane>& corners, const Vec3<Lane>& fraction) {
    const auto side = [&](int first) {
        return between<1>(along_x(corners[first], corners[first + 1], fraction),
                          along_x(corners[first + 2], corners[first + 3], fraction), fraction);
    };
    return between<2>(side(0), side(4), fraction);
}

/// Interpolates both fields of a gather tile's pair. Each edge is consumed before the next is read,
/// so that lanes stay in registers.
template <class Tile, class Place, class Lane>
UNDINE_HD std::array<Sample<Lane>, 2>
interpolate_pair(const Tile& tile, int pair, const Place& place, const Vec3<Lane>& fraction) {
    using Both = std::array<Sample<Lane>, 2>;
    const auto edge = [&](int y, int z) {
        const PairEdge<Lane> nodes = tile.edge(pair, place, y, z);
        return Both{along_x(nodes[0], nodes[2], fraction), along_x(nodes[1], nodes[3], fraction)};
    };
    const auto side = [&](int z) {
        const Both low = edge(0, z);
        const Both high = edge(1, z);
        return Both{between<1>(low[0], high[0], fraction), between<1>(low[1], high[1], fraction)};
    };
    const Both low = side(0);
    const Both high = side(1);
    return {between<2>(low[0], high[0], fraction), between<2>(low[1], high[1], fraction)};
}

UNDINE_HD constexpr Int3 corner_offset(int corner) { return cube_coordinates(corner, 2); }

/// Gives the corners outside `keep` the weighted mean of those in it, or zero if there are none.
template <class Lane>
UNDINE_HD void replace_hidden(Corners<Lane>& corners, const Vec3<Lane>& fraction,
                              const PerLane<CornerMask, Lane>& keep) {
    Corners<Lane> kept;
    Corners<Lane> kept_values;
    for (int c = 0; c < 8; ++c) {
        kept[c] = lanes_from<Lane>(
            [&](int lane) { return static_cast<ScalarOf<Lane>>(keep[lane] >> c & 1); });
        kept_values[c] = kept[c] * corners[c];
    }
    const Lane mean = interpolate(kept_values, fraction).value /
                      max(interpolate(kept, fraction).value, lanes<Lane>(1e-6));
    for (int c = 0; c < 8; ++c) {
        corners[c] = select(kept[c] > lanes<Lane>(0), corners[c], mean);
    }
}

} // namespace undine::detail
