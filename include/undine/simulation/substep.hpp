// The substep that advances a solver.
#pragma once

#include <undine/core/raised_flag.hpp>
#include <undine/simulation/solver_state.hpp>

namespace undine::detail {

template <class C> StepDemands Solver<C>::demands_until(double end) {
    const double now = clock_.playback;
    return {end - now, peak_of(scene_.time.scale, now, end),
            std::max({top_speed(), sources_.top_speed(now, end), bodies_.top_speed()}),
            peak_acceleration(scene_, now, end), colliders_.travel(now, end, liquid_bounds())};
}

template <class C>
SubstepResult Solver<C>::substep(const Span& span, const HostStages<RealOf<C>>* stages) {
    SubstepResult result;
    host_.begin(stages, span);
    const RaisedFlag in_substep(in_substep_);
    take_substep(span, result);
    return result;
}

template <class C> void Solver<C>::take_substep(const Span& span, SubstepResult& result) {
    bodies_.begin(span, top_speed());
    sources_.plan(backend_, span);
    if (span.dt == 0) {
        colliders_.plan(backend_, span, liquid_bounds());
        whole_ = false;
        backend_.template for_particles<RealOf<C>>(
            "g2p", particles_.bins(),
            ShoveParticles<C>{walls_.view(), contacts(), particles_.position().out()});
        settle(span, result);
        return;
    }

    const BodyForces forces =
        body_forces(scene_.forces, span, fields_.plan(scene_, spec_, span, clock_.physical));
    const StepScales step{span.dt, spec_.cell_size, mixture_.view().first.density, forces.kick,
                          top_speed() + length(forces.kick)};
    Pushed pushed;
    do {
        if (!project(span, step, forces, pushed, result)) {
            return;
        }
    } while (!bodies_agree(step, pushed, result));
    extend_velocity(backend_, walls_.view(), pressure_.faces(), grid_);
    if (pushed.measures_viscosity) {
        viscosity_.finish();
    }
    if (!find_shift(step, result)) {
        return;
    }

    whole_ = false; // Up to here, nothing that lasts has changed.
    bodies_.commit(clock_.is_sliver(span.dt));
    if (!clock_.is_sliver(span.dt)) {
        pressure_.commit(backend_, step, grid_);
    }
    result.memory = viscosity_.commit();
    result.contacts = move_particles(span, step, pushed.around, is_applied(result.viscous.mode));
    settle(span, result);
}

/// From `transferred` to `velocity`, with the colliders' present motion.
template <class C>
bool Solver<C>::project(const Span& span, const StepScales& step, const BodyForces& forces,
                        Pushed& pushed, SubstepResult& result) {
    colliders_.plan(backend_, span, liquid_bounds());
    pushed = push_on_grid(span, forces, step, result);
    pressure_.assemble(backend_, topology_, walls_.aperture(), grid_, pushed.medium,
                       scene_.numerics.pressure.air, multigrid_options());
    result.liquid_cells = pressure_.solver().unknowns();
    if (host_.replaces(Stage::projection)) {
        result.viscous.mode = ViscosityMode::off;
        host_.project(step);
    } else if (find_velocity(step, pushed, result)) {
        host_.run(Stage::projection, grid_.velocity);
    }
    return result.succeeded();
}

/// Measures the loads. If floating bodies take another motion, the result so far is dropped.
template <class C>
bool Solver<C>::bodies_agree(const StepScales& step, const Pushed& pushed, SubstepResult& result) {
    if (!bodies_.measures()) {
        return true;
    }
    WallShear<RealOf<C>> shear;
    if (is_on_grid(result.viscous.mode)) {
        shear = {viscosity_.traction(), viscosity_.roles()};
    } else if (pushed.around.mobility[0] != nullptr) {
        shear = {{}, {}, friction_.rubbed(), pushed.around.mobility};
    }
    if (bodies_.settles(shear, step, result)) {
        return true;
    }
    const int solves = result.body_solves + 1;
    result = {};
    result.body_solves = solves;
    return false;
}

/// From the extended `velocity` to `shift`.
template <class C> bool Solver<C>::find_shift(const StepScales& step, SubstepResult& result) {
    if (host_.replaces(Stage::density)) {
        // No shift, on each face that has a velocity.
        backend_.template for_cells<RealOf<C>>(
            "host", topology_.bricks(),
            Accelerate<RealOf<C>>{
                walls_.aperture(), grid_.velocity.in(), 0, {}, grid_.shift.out()});
    } else {
        const auto ride = is_on_grid(result.viscous.mode)
                              ? riding_.find(backend_, topology_.bricks(), contacts(), grid_)
                              : Ride<RealOf<C>>{};
        if (!solve(density_.pose(backend_, scene_.numerics, step, walls_.capacity(), pressure_,
                                 ride, grid_),
                   result.density, result.events)) {
            return false;
        }
        density_.apply(backend_, pressure_, ride, grid_);
    }
    host_.run(Stage::density, grid_.shift);
    return true;
}

/// From `transferred` to `forced`. It also chooses the viscous mode.
template <class C>
auto Solver<C>::push_on_grid(const Span& span, const BodyForces& forces, const StepScales& step,
                             SubstepResult& result) -> Pushed {
    ViscosityMode& mode = result.viscous.mode;
    const VorticityConfinement& vorticity = scene_.forces.vorticity;
    const bool is_own = !host_.replaces(Stage::forces);
    Pushed pushed{{}, {contacts(), is_own ? forces : BodyForces{}}};
    PressureMedium<RealOf<C>>& medium = pushed.medium;
    medium.wall_velocity = wall_motion_.lay(backend_, walls_, contacts(), grid_);
    mixture_.measure(backend_, walls_.view(), particles_, grid_);
    const WallDrag<C> rub = wall_drag(scene_, span, walls_, contacts(), mixture_.view(), grid_);
    mode = scene_.numerics.viscosity_mode;
    pushed.measures_viscosity = viscosity_.is_needed(span);
    if (pushed.measures_viscosity) {
        mode = viscosity_.prepare(span, rub, medium.wall_velocity,
                                  sources_.steered(backend_, span, walls_, grid_.velocity));
        medium.expansion = viscosity_.expansion();
    }

    apply_forces(backend_, walls_, pushed.around.forces, grid_);
    if (const double strength = vorticity.strength.mean(span.from, span.to);
        is_own && strength > 0) {
        confine_vorticity(backend_, walls_, vorticity, strength, span.dt, grid_);
    }
    pushed.around.hosts_kick = host_.run_forces();
    pushed.around.thickness = is_applied(mode) ? viscosity_.cling().thickness : nullptr;
    surface_.push(rub, step, pushed.around, result.paste);
    // A liquid cell can have a face that no particle has reached.
    extrapolate(backend_, "extrapolate", topology_.bricks(), walls_.aperture(), grid_.forced,
                grid_.scratch, 1);
    if (!is_on_grid(mode)) {
        pushed.around.mobility = friction_.apply(backend_, walls_, rub, bodies_.measures(), grid_);
    }
    medium.lightness = mixture_.lightness(backend_, topology_.bricks(), pushed.around.mobility);
    medium.surface_pressure = surface_.pull(
        rub, step, mixture_, is_on_grid(mode) ? viscosity_.roles() : walls_.aperture(),
        medium.lightness, pushed.around, result.paste);
    return pushed;
}

/// From `forced` to `velocity`: pressure, viscosity and pressure again, or both in one solve.
template <class C>
bool Solver<C>::find_velocity(const StepScales& step, const Pushed& pushed, SubstepResult& result) {
    const ViscosityMode mode = result.viscous.mode;
    const auto pose = [&] {
        return pressure_.pose(backend_, scene_.numerics.pressure, step, grid_);
    };
    const auto solve_viscosity = [&] {
        viscosity_.solve(step, pushed.medium.lightness, pushed.around.mobility, result.viscous,
                         result.events);
        return result.viscous.solve.result.converged();
    };
    const PoissonProblem<C> first = pose();
    if (mode == ViscosityMode::stokes) {
        const bool converged = solve_viscosity();
        result.pressure.result.residual_norm = pressure_.outflow_norm(backend_, grid_);
        result.pressure.result.relative_residual = result.viscous.solve.result.relative_residual;
        return converged;
    }
    if (!solve(first, result.pressure, result.events)) {
        return false;
    }
    if (is_applied(mode)) {
        if (is_on_grid(mode)) {
            pressure_.apply_as_change(backend_, grid_);
        } else {
            pressure_.apply(backend_, grid_);
            extend_velocity(backend_, walls_.view(), pressure_.faces(), grid_);
        }
        if (!solve_viscosity()) {
            return false;
        }
        pressure_.begin_correction(result.pressure.result);
        if (!solve(pose(), result.correction, result.events)) {
            return false;
        }
    }
    // Only an implicit solve gives the faces in air a velocity that is worth keeping.
    is_on_grid(mode) && mode != ViscosityMode::simple ? pressure_.apply_as_change(backend_, grid_)
                                                      : pressure_.apply(backend_, grid_);
    return true;
}

template <class C>
ContactFigures Solver<C>::move_particles(const Span& span, const StepScales& step,
                                         Surroundings<RealOf<C>> around, bool viscous) {
    Cling<RealOf<C>> cling = viscous ? viscosity_.cling() : Cling<RealOf<C>>{};
    cling.suction = surface_.suction(step.cell_size);
    if (scene_.numerics.pressure.release_from_walls && !clock_.is_sliver(span.dt)) {
        update_released(backend_, pressure_, step, cling, grid_);
    }
    around.nudge =
        surface_.finish(step, redistribution_.find(backend_, walls_, scene_.particles, span.dt,
                                                   particles_, topology_.field_size()));
    sources_.steer(backend_, span, walls_, grid_.velocity);
    update_attributes(backend_, walls_.view(), scene_.particles, span.dt, particles_, grid_);
    if (!scene_.collider.empty()) {
        tally_.write({});
        around.tally = tally_.data();
    }
    if (!host_.replaces(Stage::advection)) {
        grid_to_particles(backend_, walls_.view(), scene_.numerics, around,
                          span.dt / spec_.cell_size, grid_, particles_);
    }
    host_.run_on_particles();
    const ContactTally tally = around.tally != nullptr ? tally_.read() : ContactTally{};
    return {tally.touching, tally.trapped};
}

/// After particles have moved: adds and removes some, sorts them, and ends the substep.
template <class C> void Solver<C>::settle(const Span& span, SubstepResult& result) {
    const std::size_t before = particles_.count();
    const bool walls_moved = contacts().movers != nullptr;
    find_homes(backend_, spec_, topology_, particles_);
    result.ledger = sources_.exchange(backend_, span, contacts(), grid_.level_set.data(),
                                      topology_.index(), particles_, result.events);
    particles_.sort(backend_, "sort");
    result.ledger.lost =
        before + result.ledger.emitted - result.ledger.drained - particles_.count();
    colliders_.commit();
    clock_ = {span.to, clock_.physical + span.dt, std::max(span.dt, 0.1 * clock_.step)};
    follow_particles(span.to > span.from ? span.to - span.from : span.dt, walls_moved,
                     result.events);
    whole_ = true;
}

} // namespace undine::detail
