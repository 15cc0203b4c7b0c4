// The grid's fields that outlive a stage. docs/architecture.md says who reads and writes each.
//
// On faces, an exact zero means that the value is not known, as grid/extrapolate.hpp explains.
#pragma once

#include <undine/grid/brick_grid.hpp>
#include <undine/scene/materials.hpp>

namespace undine::detail {

/// The grid fields that are derived from the particles. They are rebuilt whenever the particles
/// change, and the stages of a substep only read them.
template <class C> struct LiquidFields {
    FaceFields<C> transferred; ///< The particles' velocity, in m/s.
    Field<C> volume;           ///< The liquid volume that particles give each centre, in cells.
    /// The signed distance to the surface, in cells: negative in liquid, and within [-1, 1].
    Field<C> level_set;
};

/// The fields that one substep hands to the next.
template <class C> struct LastingFields {
    Field<C> pressure;             ///< Pa
    Field<C> released;             ///< Positive where liquid is coming away from a wall.
    KeptFields keeps;              ///< Which of the fields below exist.
    Field<C> air_label;            ///< See stages/air/labels.hpp.
    Field<C> shear_rate;           ///< 1/s
    Field<C> viscosity;            ///< m²/s
    Fields<C, 6> stress;           ///< Pa, without the pressure: xx, yy, zz, yz, zx, xy.
    FaceFields<C> solved_velocity; ///< m/s: the answer of the last implicit viscous solve.

    /// Each name starts with "grid.", a prefix that marks the fields of a saved state which are
    /// checked against its bricks.
    template <class Visit> void visit_state(Visit&& visit) {
        visit("grid.pressure", pressure);
        visit("grid.released", released);
        if (keeps.air) {
            visit("grid.air_label", air_label);
        }
        if (keeps.shear_rate) {
            visit("grid.shear_rate", shear_rate);
        }
        if (keeps.viscosity) {
            visit("grid.viscosity", viscosity);
        }
        for (int k = 0; k < 6 && keeps.stress; ++k) {
            visit("grid.stress." + std::to_string(k), stress[k]);
        }
        for (int axis = 0; axis < 3 && keeps.solved_velocity; ++axis) {
            visit("grid.solved_velocity." + std::to_string(axis), solved_velocity[axis]);
        }
    }

    /// Moves every field to the grid's new layout after its bricks have changed.
    void carry(BackendOf<C>& backend, BrickGrid<C>& grid) {
        visit_state(
            [&](std::string_view /*name*/, Field<C>& field) { grid.carry(backend, field); });
    }

    /// Resizes every field to `size`. Existing values are kept, and new ones are zero.
    void fit(std::size_t size) {
        visit_state(
            [&](std::string_view /*name*/, Field<C>& field) { field.resize_keeping(size); });
    }
};

} // namespace undine::detail
