// The grid that a domain resolves to.
#pragma once

#include <undine/scene/domain.hpp>

#include <algorithm>
#include <cmath>

namespace undine {

namespace detail {

/// Brick keys have 21 bits to an axis, and the smallest brick has 4 cells.
inline constexpr double max_cells_per_axis = 8e6;

inline double cell_size_of(const Domain& domain) {
    if (domain.voxels_per_meter) {
        return 1 / *domain.voxels_per_meter;
    }
    const Vector size = domain.max - domain.min;
    return std::max({size[0], size[1], size[2]}) / domain.resolution.value_or(default_resolution);
}

/// The domain's length in cells. A length within rounding error of a whole number is made whole.
inline double extent_of(const Domain& domain, int axis) {
    const double extent = (domain.max[axis] - domain.min[axis]) / cell_size_of(domain);
    return std::abs(extent - std::round(extent)) <= 1e-6 ? std::round(extent) : extent;
}

inline std::array<SidePair, 3> sides_of(const Domain& domain) {
    return {domain.sides.x, domain.sides.y, domain.sides.z};
}

} // namespace detail

/// The domain must be valid: see `validate`.
inline GridSpec grid_of(const Domain& domain) {
    GridSpec grid{.origin = domain.min, .cell_size = detail::cell_size_of(domain)};
    for (int axis = 0; axis < 3; ++axis) {
        grid.extent[axis] = detail::extent_of(domain, axis);
        grid.cells[axis] = static_cast<int>(std::ceil(grid.extent[axis]));
        const SidePair pair = detail::sides_of(domain)[axis];
        grid.sides[axis] = {pair[0].kind, pair[1].kind};
    }
    return grid;
}

} // namespace undine
