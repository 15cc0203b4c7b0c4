// The bricks that a domain can have.
#pragma once

#include <undine/grid/grid_spec.hpp>
#include <undine/grid/topology.hpp>

namespace undine::detail {

/// How many cells around a particle must be active: those of its stencils, and their neighbours.
inline constexpr int brick_halo = gather_halo + 1;

/// The box of all bricks that a domain can have. It extends beyond open sides, and includes the
/// cells just behind a high wall, since those own the wall's faces.
struct BrickRange {
    Int3 low{};
    Int3 size{};
    Int3 period{};

    BrickRange(const GridSpec& grid, int brick_size) {
        for (int axis = 0; axis < 3; ++axis) {
            const int whole = grid.cells[axis] / brick_size;
            period[axis] = grid.periodic(axis) ? whole : 0;
            low[axis] = grid.is(SideKind::open, axis, 0) ? -1 : 0;
            const int beyond = grid.is(SideKind::open, axis, 1) ? brick_halo - 1 : 0;
            size[axis] = grid.periodic(axis)
                             ? whole
                             : (grid.cells[axis] + beyond) / brick_size + 1 - low[axis];
        }
    }

    [[nodiscard]] double count() const { return static_cast<double>(size[0]) * size[1] * size[2]; }

    /// The key of the `n`-th brick. Keys ascend with `n`.
    [[nodiscard]] UNDINE_HD BrickKey nth_key(int n) const {
        return key_of(low + Int3{n % size[0], n / size[0] % size[1], n / size[0] / size[1]});
    }

    /// The key of a brick after periodic wrapping, or `no_key` if it is out of range.
    [[nodiscard]] UNDINE_HD BrickKey key(const Int3& brick) const {
        const Int3 at = BrickIndex{nullptr, 0, period}.wrapped(brick);
        bool exists = true;
        for (int axis = 0; axis < 3; ++axis) {
            exists = exists && at[axis] >= low[axis] && at[axis] < low[axis] + size[axis];
        }
        return exists ? key_of(at) : no_key;
    }
};

} // namespace undine::detail
