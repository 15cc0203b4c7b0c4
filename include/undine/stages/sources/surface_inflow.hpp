// The faces that an inflow with a normal speed prescribes, and its source of volume, in the terms
// of inflow_fields.hpp.
#pragma once

#include <undine/geometry/cut_cells/walls.hpp>
#include <undine/stages/sources/inflow_fields.hpp>
#include <undine/stages/sources/rate_inflow.hpp>
#include <undine/stages/sources/surface_crossings.hpp>

namespace undine::detail {

/// Prescribes the faces that an emitting surface passes between, and adds its source. There is an
/// item for each crossing, and a cell's first one does the work of all.
template <class C> struct ImposeSurface {
    using Real = RealOf<C>;

    const SurfaceCrossing* crossings;
    BrickIndex index;
    WallView<C> walls;
    Vec3<const Real*> aperture;
    const Real* level_set;
    const Real* volume;
    const Real* capacity;
    Vec3<Real*> mobility; ///< Null if the inflow has a rate, and so prescribes no face.
    Vec3<Real*> velocity;
    Real* source;

    UNDINE_HD void operator()(std::size_t first) const {
        const int count = crossings[first].count;
        const CellAt<C::brick_size> cell{
            walls.bricks, count > 0 ? cell_holding<C>(index, centre_of(crossings[first].cell)) : 0};
        if (cell.index < C::brick_cells) {
            return;
        }
        const auto face_on = [&](int side) {
            return side % 2 == 0 ? cell.index : cell.beside(side / 2, 1);
        };
        const auto open_share = [&](int side) {
            return face_on(side) >= C::brick_cells
                       ? max<double>(aperture[side / 2][face_on(side)], 0)
                       : 0;
        };
        const bool is_liquid = level_set[cell.index] < 0;
        bool is_submerged = is_liquid;
        for (int side = 0; side < 6; ++side) {
            is_submerged = is_submerged && (open_share(side) == 0 ||
                                            level_set[cell.beside(side / 2, side % 2)] < 0);
        }
        const bool holds = mobility[0] != nullptr;
        double added = 0;
        for (int k = 0; k < count; ++k) {
            const SurfaceCrossing& crossing = crossings[first + k];
            if (!is_open_space(walls.solids, crossing.at + front_gap * crossing.normal)) {
                continue;
            }
            // A cell beside air draws the flux from there. What would pass through a wall enters in
            // the cell before that wall.
            const double open = open_share(crossing.side);
            added += crossing.flux * (crossing.is_behind ? (is_submerged ? open : 0) : 1 - open);
            if (holds && crossing.is_behind && crossing.is_alone && open > 0) {
                // No liquid leaks back into the air behind the surface.
                const int face = face_on(crossing.side);
                mobility[crossing.side / 2][face] =
                    static_cast<Real>(is_submerged ? held_mobility : 0);
                velocity[crossing.side / 2][face] = static_cast<Real>(crossing.speed);
            }
        }
        if (is_liquid) {
            source[cell.index] += static_cast<Real>(
                added * (holds ? 1 : pushing_share(volume[cell.index], capacity[cell.index])));
        }
    }
};

} // namespace undine::detail
