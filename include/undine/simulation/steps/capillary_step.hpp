// What holds a liquid together within a substep: surface tension, wetting and paste forces.
//
// Surface tension enters the pressure solve as the jump p = σ κ at the surface, with σ in N/m and
// the curvature κ positive on a drop. At walls the contact angle sets the surface's normal
// (Brackbill, Kothe and Zemach 1992). Cohesion and adhesion are added to the velocity explicitly.
#pragma once

#include <undine/core/figures.hpp>
#include <undine/scene/diagnostics.hpp>
#include <undine/simulation/steps/step_context.hpp>
#include <undine/simulation/steps/substep_result.hpp>
#include <undine/stages/advection/advect_particles.hpp>
#include <undine/stages/capillarity/contact_lines.hpp>
#include <undine/stages/capillarity/momentum_correction.hpp>
#include <undine/stages/capillarity/paste_forces.hpp>
#include <undine/stages/capillarity/strays.hpp>
#include <undine/stages/capillarity/surface_tension.hpp>

namespace undine::detail {

/// Runs the stages of stages/capillarity/. Each call does nothing in a scene without these forces.
template <class C> class CapillaryStep {
public:
    using Real = RealOf<C>;

    explicit CapillaryStep(const StepContext<C>& in)
        : in_(in), highest_tension_(highest_among_liquids(in.scene, tension_of)),
          wets_(highest_tension_ > 0 && !objects_with_angles(in.scene).empty()), paste_(in.scene) {}

    /// The face weights that `particles_to_grid` must fill, or null if they are not needed.
    [[nodiscard]] FaceFields<C>* weights() {
        return holds_together() ? &drift_.weights() : nullptr;
    }

    /// Adds adhesion and the drag on contact lines to `forced`. Call it before friction. `around`
    /// may already have a `thickness` from viscosity.
    void apply_wall_forces(const WallDrag<C>& wall_drag, const StepScales& step,
                           const Real* solid_share, AdvectionInputs<Real>& around,
                           FaceFields<C>& forced, PasteWork& work) {
        if (holds_together()) {
            const double gravity = length(step.kick) / step.dt;
            surface_.find(in_.backend, in_.pool, in_.walls, wall_drag, wets_,
                          gravity_shapes_cells(in_.scene, gravity, step.cell_size), in_.liquid);
        }
        work.adhesion = paste_.adhere(in_.backend, in_.pool, wall_drag, in_.particles, forced);
        if (highest_tension_ > 0) {
            around.thickness = lines_.slow(in_.backend, in_.pool, wall_drag, surface_,
                                           capillary_times(step), step.cell_size, highest_tension_,
                                           around.thickness, solid_share, in_.liquid, forced);
        }
    }

    /// Returns `PressureMedium::inverse_density`, with the drag on contact lines included.
    Vec3<const Real*> with_contact_line_drag(const Vec3<const Real*>& inverse_density) {
        return highest_tension_ > 0
                   ? lines_.resist(in_.backend, in_.topology.bricks(), inverse_density)
                   : inverse_density;
    }

    /// Adds cohesion to `forced`, and returns `PressureMedium::surface_pressure`. Call it after
    /// friction. A face is free of walls and inflows if its `role` is 1.
    const Real* apply_surface_forces(const WallDrag<C>& wall_drag, const StepScales& step,
                                     Mixture<C>& mixture, const Vec3<const Real*>& role,
                                     const PressureMedium<Real>& medium,
                                     AdvectionInputs<Real>& around, FaceFields<C>& forced,
                                     PasteWork& work) {
        if (holds_together()) {
            const GridSpec& spec = in_.walls.solids().grid;
            drift_.find(in_.backend, wall_drag.walls.bricks, in_.walls.aperture(), role,
                        medium.inverse_density, wall_drag.cells_per_speed,
                        spec.periodic(0) || spec.periodic(1) || spec.periodic(2));
            work.cohesion =
                paste_.cohere(in_.backend, in_.pool, in_.walls, wall_drag, surface_.links(),
                              medium.inverse_density, drift_, in_.particles, in_.liquid, forced);
            drift_.begin(in_.backend, forced);
            if (around.forces.fields.count > 0 || around.host_kick[0] != nullptr) {
                drift_.measure_kicks(in_.backend, in_.liquid.transferred, around.forces.kept,
                                     forced);
            }
        }
        around.kick = paste_.kicks(in_.backend);
        if (highest_tension_ == 0) {
            return nullptr;
        }
        const Real* by_cell = mixture.tension(in_.backend);
        return tension_.find(
            in_.backend, in_.pool, in_.walls, surface_, in_.scene.numerics.surface_tension,
            (by_cell != nullptr ? 1 : highest_tension_) / step.cell_size / step.pascals(), by_cell,
            in_.liquid, medium, forced);
    }

    /// Removes the drift that these forces leave in `velocity` and `shift`. Returns the particles'
    /// displacements `nudge`, plus those that draw stray particles back in.
    Vec3<const Real*> finish(const StepScales& step, const BodyForces& forces,
                             const Vec3<const Real*>& nudge, FaceFields<C>& velocity,
                             FaceFields<C>& shift) {
        drift_.remove(in_.backend, forces.kick, velocity, shift);
        if (highest_tension_ == 0) {
            return nudge;
        }
        return strays_.draw_in(in_.backend, in_.walls.view(), capillary_times(step),
                               lines_.relative_tension(), nudge, in_.particles,
                               in_.liquid.level_set);
    }

    /// The largest suction that a meniscus can hold on this grid, 2 σ / Δx, in Pa.
    [[nodiscard]] double suction(double cell_size) const {
        return 2 * highest_tension_ / cell_size;
    }

private:
    [[nodiscard]] bool holds_together() const { return highest_tension_ > 0 || paste_.coheres(); }

    [[nodiscard]] double capillary_times(const StepScales& step) const {
        return std::min(step.dt / capillary_time(in_.scene, step.cell_size), most_capillary_times);
    }

    StepContext<C> in_;
    double highest_tension_; ///< The highest surface tension of any liquid, in N/m.
    bool wets_;

    SurfaceDistance<C> surface_;
    SurfaceTension<C> tension_;
    ContactLines<C> lines_;
    StrayParticles<C> strays_;
    PasteForces<C> paste_;
    MomentumCorrection<C> drift_;
};

} // namespace undine::detail
