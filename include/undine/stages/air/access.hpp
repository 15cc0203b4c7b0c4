// Whether air can get in between a wall and the liquid in a cell beside it.
//
// It can if the cell touches air, or is at the top of the domain. So liquid peels from a wall only
// as fast as it really moves away, and a tube stays full. A layer that hangs under a ceiling with
// the atmosphere just below it comes away all at once, since its underside is unstable anyway.
#pragma once

#include <undine/geometry/cut_cells/wall_view.hpp>
#include <undine/grid/field.hpp>
#include <undine/stages/air/labels.hpp>
#include <undine/stages/air/vents.hpp>

namespace undine::detail {

struct WayIn {
    int label = air_label::none;
    /// The side of the cell through which the air would have to come along the wall, or −1.
    int side = -1;
};

template <class C> struct AirAccess {
    using Real = RealOf<C>;
    using Cell = CellAt<C::brick_size>;

    /// The thickest layer that falls from a ceiling as a whole, in cells.
    static constexpr int thickest_layer = 12;

    Vents vents{};
    Vec3<const Real*> aperture{};
    const Real* level_set = nullptr;
    const Real* label = nullptr; ///< Null if the scene has no air.

    [[nodiscard]] UNDINE_HD UNDINE_NOINLINE WayIn find(const Cell& cell) const {
        if (vents.is_at_top(cell.global()) || hangs_over_atmosphere(cell)) {
            return {air_label::atmosphere};
        }
        WayIn best;
        for (int side = 0; side < 6; ++side) {
            const int other = cell.beside(side / 2, side % 2);
            const int air =
                level_set[other] >= 0 ? static_cast<int>(label[other]) : air_label::none;
            if (air != air_label::none && opening(cell, side) > 0 &&
                (best.label == air_label::none || air < best.label ||
                 (air == best.label && opening(cell, side ^ 1) <= 0))) {
                best = {air, opening(cell, side ^ 1) > 0 ? side : -1};
            }
        }
        return best;
    }

    [[nodiscard]] UNDINE_HD Real opening(const Cell& cell, int side) const {
        return aperture[side / 2][side % 2 == 0 ? cell.index : cell.beside(side / 2, 1)];
    }

private:
    [[nodiscard]] UNDINE_HD bool hangs_over_atmosphere(const Cell& cell) const {
        const int up = 2 * vents.axis + vents.end;
        int index = cell.index;
        if (max<double>(opening(cell, up), 0) >= opening(cell, up ^ 1)) {
            return false;
        }
        for (int depth = 0; depth < thickest_layer && level_set[index] < 0; ++depth) {
            if (opening({cell.bricks, index}, up ^ 1) <= 0) {
                return false;
            }
            index = Cell{cell.bricks, index}.beside(vents.axis, 1 - vents.end);
        }
        return level_set[index] >= 0 &&
               (label[index] == air_label::atmosphere || label[index] == air_label::hollow);
    }
};

} // namespace undine::detail
