// The field indices of a tile: the nodes of a brick, and a halo one node deep.
#pragma once

#include <undine/backend/bricks.hpp>
#include <undine/backend/cpu/batch.hpp>

namespace undine::detail {

/// Each row along x is a node before the brick, N nodes within it, and a node after it.
template <int N> struct TileRows {
    static constexpr int side = N + 2;
    static constexpr int count = side * side;

    std::array<int, count> before;
    std::array<int, count> within;
    std::array<int, count> after;

    UNDINE_NOINLINE TileRows(const Bricks<N>& bricks, int brick) {
        for (int row = 0; row < count; ++row) {
            const int y = row % side - 1;
            const int z = row / side - 1;
            before[row] = bricks.locate(brick, {-1, y, z});
            within[row] = bricks.locate(brick, {0, y, z});
            after[row] = bricks.locate(brick, {N, y, z});
        }
    }

    /// Prefetches one row. The rows lie in 27 bricks, so the hardware prefetcher cannot predict
    /// them.
    template <class Real> void prefetch_row(const Real* field, int row) const {
        prefetch(field + before[row]);
        prefetch(field + within[row]);
        prefetch(field + after[row]);
    }
};

} // namespace undine::detail
