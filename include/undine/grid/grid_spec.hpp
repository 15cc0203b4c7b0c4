// The cells of a rectangular domain, and the kinds of its six sides.
#pragma once

#include <undine/core/vec.hpp>

#include <cstdint>

namespace undine {

/// The boundary condition on one side of the domain. Particles leave through an `open` side. An
/// axis is periodic at both ends or at neither.
enum class SideKind : std::uint8_t { wall, open, periodic };

/// A uniform grid. Cell (i, j, k) spans origin + cell_size × [i, i + 1) along x, and so on.
struct GridSpec {
    Vector origin{};      ///< m
    double cell_size = 1; ///< m
    Vector extent{}; ///< The domain in cells. Where it is not whole, a wall cuts the last cell.
    std::array<int, 3> cells{};                     ///< `extent`, rounded up.
    std::array<std::array<SideKind, 2>, 3> sides{}; ///< By axis, then low (0) or high (1) end.

    /// Whether the side at the low (0) or high (1) end of an axis is of this kind.
    [[nodiscard]] UNDINE_HD constexpr bool is(SideKind kind, int axis, int end) const {
        return sides[axis][end] == kind;
    }
    [[nodiscard]] UNDINE_HD constexpr bool periodic(int axis) const {
        return is(SideKind::periodic, axis, 0);
    }
};

/// A grid of whole cells that starts at the origin and has a wall on every side. `cell_size` is in
/// metres.
inline GridSpec walled_box(const Int3& cells, double cell_size) {
    return {.cell_size = cell_size, .extent = math::convert<double>(cells), .cells = cells};
}

} // namespace undine
