// The fields that stages hand to one another.
#pragma once

#include <undine/grid/field.hpp>
#include <undine/scene/materials.hpp>

namespace undine::detail {

/// On faces, zero means "not known": see grid/extrapolate.hpp.
template <class C> struct LiquidGrid {
    // Made from the particles as they stand.
    FaceFields<C> transferred; ///< m/s
    Field<C> volume;           ///< The liquid that counts at each centre, in cells.
    Field<C> level_set;        ///< Cells to the surface, negative in liquid, within [-1, 1].

    // Made during a substep.
    FaceFields<C> forced;   ///< m/s, after forces and before pressure.
    FaceFields<C> velocity; ///< m/s
    FaceFields<C> shift;    ///< Cells that the density projection moves particles by.
    FaceFields<C> scratch;

    // Lasting from one substep to the next.
    Field<C> pressure; ///< Pa
    Field<C> released; ///< 1 where liquid is coming away from a wall.
    KeptFields keeps;
    Field<C> shear_rate; ///< 1/s
    Field<C> viscosity;  ///< m²/s
    Fields<C, 6> stress; ///< Pa, without the pressure: xx, yy, zz, yz, zx, xy.

    /// Each name starts with "grid.", by which a saved state is checked against its bricks.
    template <class Visit> void visit_state(Visit&& visit) {
        visit("grid.pressure", pressure);
        visit("grid.released", released);
        if (keeps.shear_rate) {
            visit("grid.shear_rate", shear_rate);
        }
        if (keeps.viscosity) {
            visit("grid.viscosity", viscosity);
        }
        for (int k = 0; k < 6 && keeps.stress; ++k) {
            visit("grid.stress." + std::to_string(k), stress[k]);
        }
    }

    /// Follows a change of topology.
    void carry(BackendOf<C>& backend, const Topology<C>& topology, const int* former_brick) {
        const std::size_t size = topology.field_size();
        visit_state([&](std::string_view /*name*/, Field<C>& field) {
            field.resize(std::max<std::size_t>(field.size(), C::brick_cells));
            scratch[0].resize(size);
            backend.template for_cells<RealOf<C>>(
                "bricks", topology.bricks(),
                CarryCells<C>{former_brick, field.data(), scratch[0].data()});
            swap(field, scratch[0]);
        });
        fit(size);
    }

    /// Makes every field `size` long. A lasting one keeps its values, and any more are zero.
    void fit(std::size_t size) {
        visit_state(
            [&](std::string_view /*name*/, Field<C>& field) { field.resize_keeping(size); });
        for (FaceFields<C>* faces : {&transferred, &forced, &velocity, &shift, &scratch}) {
            faces->resize(size);
        }
        volume.resize(size);
        level_set.resize(size);
    }
};

} // namespace undine::detail
