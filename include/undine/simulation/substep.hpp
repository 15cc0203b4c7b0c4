// The substep that advances a solver.
#pragma once

#include <undine/core/raised_flag.hpp>
#include <undine/simulation/solver_state.hpp>

namespace undine::detail {

template <class C> StepDemands Solver<C>::demands_until(double end) {
    const double now = clock_.playback;
    const Bounds cells = liquid_bounds().grown(scene_.numerics.cfl);
    const Bounds liquid{spec_.origin + spec_.cell_size * cells.low,
                        spec_.origin + spec_.cell_size * cells.high};
    return {end - now,
            peak_of(scene_.time.scale, now, end),
            std::max({top_speed(), sources_.top_speed(now, end), bodies_.top_speed(),
                      sliding_speed(scene_, now, end)}),
            peak_acceleration(scene_, liquid, now, end),
            colliders_.travel(now, end, liquid_bounds()),
            forcing_substeps(scene_, now)};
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
    const BodyForces forces =
        body_forces(scene_.forces, span, fields_.plan(scene_, spec_, span, clock_.physical));
    bodies_.begin(span, forces, fields_.on_host(), top_speed());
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

    const StepScales step{span.dt, spec_.cell_size, mixture_.view().first.density, forces.kick,
                          top_speed() + length(forces.kick)};
    Pushed pushed;
    do {
        if (!project(span, step, forces, pushed, result)) {
            return;
        }
    } while (!bodies_agree(step, pushed, result));
    extend_velocity(backend_, walls_, pressure_.faces(), pushed.around.mobility, wave_speed(step),
                    grid_);
    if (pushed.measures_viscosity) {
        viscosity_.finish();
    }
    if (is_on_grid(result.viscous.mode) && !scene_.collider.empty()) {
        riding_.take_out(backend_, grid_.velocity);
        viscosity_.continue_into_walls();
        riding_.put_back(backend_, grid_.velocity);
    }
    if (!find_shift(step, pushed, result)) {
        return;
    }

    whole_ = false; // Up to here, nothing that lasts has changed.
    bodies_.commit(clock_.is_sliver(span.dt));
    if (!clock_.is_sliver(span.dt)) {
        pressure_.commit(backend_, step, grid_);
        bodies_.add_chamber_pressures();
    }
    result.memory = viscosity_.commit();
    result.contacts = move_particles(span, step, pushed, is_applied(result.viscous.mode));
    settle(span, result);
}

/// From `transferred` to `velocity`, with the colliders' present motion.
template <class C>
bool Solver<C>::project(const Span& span, const StepScales& step, const BodyForces& forces,
                        Pushed& pushed, SubstepResult& result) {
    colliders_.plan(backend_, span, liquid_bounds());
    do {
        pushed = push_on_grid(span, forces, step, result);
        pressure_.assemble(backend_, topology_, walls_.aperture(), grid_, pushed.medium,
                           scene_.numerics.pressure.air,
                           multigrid_options(pushed.medium.source != nullptr));
    } while (block_inflows(span, step));
    result.liquid_cells = pressure_.solver().unknowns();
    if (host_.replaces(Stage::projection)) {
        result.viscous.mode = ViscosityMode::off;
        host_.project(step);
    } else if (find_velocity(step, pushed, result)) {
        host_.run(Stage::projection, grid_.velocity);
    }
    return result.succeeded();
}

/// Shuts the inflows that feed a full vessel, and says whether there were any.
template <class C> bool Solver<C>::block_inflows(const Span& span, const StepScales& step) {
    const int* sealed = pressure_.solver().sealed().regions();
    if (sealed == nullptr || pressure_.faces().medium.source == nullptr) {
        return false;
    }
    const RegionSum* surplus = pressure_.surplus(backend_, scene_.numerics.pressure, step, grid_);
    bool any_blocked = false;
    for (const OpenInflow& inflow : sources_.open_inflows(span)) {
        if (inflows_.is_blocked(backend_, inflow, topology_.bricks(), sealed, surplus)) {
            sources_.block(inflow);
            any_blocked = true;
        }
    }
    return any_blocked;
}

/// Measures the loads. If floating bodies take another motion, the result so far is dropped.
template <class C>
bool Solver<C>::bodies_agree(const StepScales& step, const Pushed& pushed, SubstepResult& result) {
    if (!bodies_.measures()) {
        return true;
    }
    WallShear<RealOf<C>> shear;
    if (is_on_grid(result.viscous.mode)) {
        shear = {viscosity_.traction(), viscosity_.roles(), viscosity_.gaps()};
    } else if (pushed.around.mobility[0] != nullptr) {
        shear = {.rubbed = friction_.rubbed(), .mobility = pushed.around.mobility};
    }
    for (int side = 0; side < 6; ++side) {
        shear.side_rubs[side] =
            friction_of(scene_, sides_of(scene_.domain)[side / 2][side % 2]) > 0;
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
template <class C>
bool Solver<C>::find_shift(const StepScales& step, const Pushed& pushed, SubstepResult& result) {
    if (host_.replaces(Stage::density)) {
        // No shift, on each face that has a velocity.
        backend_.template for_cells<RealOf<C>>(
            "host", topology_.bricks(),
            Accelerate<RealOf<C>>{
                walls_.aperture(), grid_.velocity.in(), 0, {}, grid_.shift.out()});
    } else {
        if (!solve(density_.pose(backend_, scene_.numerics, pushed.around.forces,
                                 turning_context(step, pushed), pressure_, grid_),
                   result.density, result.events)) {
            return false;
        }
        density_.apply(backend_, pressure_, grid_);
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
    const InflowFields<RealOf<C>> inflows = inflows_.find(
        backend_, sources_.open_inflows(span), walls_, contacts(), topology_.index(), grid_);
    medium.source = inflows.source;
    medium.inflow_mobility = inflows.mobility;
    mixture_.measure(backend_, walls_.view(), particles_, grid_);
    const WallDrag<C> rub = wall_drag(scene_, span, walls_, contacts(), mixture_.view(), grid_);
    mode = scene_.numerics.viscosity_mode;
    pushed.measures_viscosity = viscosity_.is_needed(span);
    if (pushed.measures_viscosity) {
        mode = viscosity_.prepare(span, rub, medium.wall_velocity, inflows);
        medium.expansion = viscosity_.expansion();
    }
    find_turning<C>(backend_, turning_context(step, pushed), grid_.transferred, medium.expansion,
                    most_turning_of_velocity, grid_.scratch, turning_);
    pushed.turning = turning_.data();
    // Viscosity would resist the chords' strain, so they wait for the projection that follows it.
    medium.expansion = is_applied(mode) ? medium.expansion : pushed.turning;

    apply_forces(backend_, walls_, pushed.around.forces, grid_);
    if (const double speed = wave_speed(step); speed > 0) {
        mix_at_shores(backend_, walls_, speed * step.dt / step.cell_size, grid_);
    }
    if (const double strength = vorticity.strength.mean(span.from, span.to);
        is_own && strength > 0) {
        confine_vorticity(backend_, walls_, vorticity, strength, span.dt, grid_);
    }
    pushed.around.hosts_kick = host_.run_forces();
    pushed.around.thickness = is_applied(mode) ? viscosity_.cling().thickness : nullptr;
    surface_.push(rub, step, pushed.around, result.paste);
    // A liquid cell can have a face that no particle has reached, and at a shore all of them.
    extrapolate(backend_, "extrapolate", topology_.bricks(), walls_.aperture(), grid_.forced,
                grid_.scratch, scene_.collider.empty() ? 1 : 2);
    if (!is_on_grid(mode)) {
        pushed.around.mobility = friction_.apply(backend_, walls_, rub, bodies_.measures(), grid_);
    }
    Vec3<const RealOf<C>*> roles = walls_.aperture();
    if (inflows.mobility[0] != nullptr) {
        backend_.template for_cells<RealOf<C>>(
            "emit", topology_.bricks(), ImposeInflows<RealOf<C>>{inflows, grid_.forced.out()});
        roles = inflows.mobility;
    }
    medium.lightness =
        surface_.resist(mixture_.lightness(backend_, topology_.bricks(), pushed.around.mobility));
    medium.surface_pressure =
        surface_.pull(rub, step, mixture_, is_on_grid(mode) ? viscosity_.roles() : roles,
                      medium.lightness, pushed.around, result.paste);
    return pushed;
}

/// From `forced` to `velocity`: pressure, viscosity and pressure again, or both in one solve. Any
/// projection after viscosity is the one that turns the velocity along the paths' chords.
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
    if (is_on_grid(mode)) {
        riding_.find(backend_, topology_.bricks(), contacts(), grid_);
        riding_.take_out(backend_, grid_.forced);
    }
    const PoissonProblem<C> first = pose();
    if (mode == ViscosityMode::stokes) {
        if (!solve_viscosity()) {
            return false;
        }
        result.pressure.result.residual_norm = pressure_.outflow_norm(backend_, grid_);
        result.pressure.result.relative_residual = result.viscous.solve.result.relative_residual;
        swap(grid_.forced, grid_.velocity);
    } else if (!solve(first, result.pressure, result.events)) {
        return false;
    } else if (is_applied(mode)) {
        if (is_on_grid(mode)) {
            pressure_.apply_as_change(backend_, grid_);
        } else {
            pressure_.apply(backend_, grid_);
            extend_velocity(backend_, walls_, pressure_.faces(), pushed.around.mobility,
                            wave_speed(step), grid_);
        }
        if (!solve_viscosity()) {
            return false;
        }
    }
    if (is_on_grid(mode)) {
        riding_.put_back(backend_, grid_.forced);
    }
    if (is_applied(mode)) {
        // Creeping flow hardly turns, and the Stokes solve's answer then stands as it is.
        pressure_.begin_correction((mode == ViscosityMode::stokes ? 2 : 1) *
                                       result.pressure.result.residual_norm,
                                   pushed.turning);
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
                                         const Pushed& pushed, bool viscous) {
    Surroundings<RealOf<C>> around = pushed.around;
    Cling<RealOf<C>> cling = viscous ? viscosity_.cling() : Cling<RealOf<C>>{};
    cling.suction = surface_.suction(step.cell_size);
    if (scene_.numerics.pressure.release_from_walls && !clock_.is_sliver(span.dt)) {
        update_released(backend_, walls_.view(), pressure_, step, cling, grid_);
    }
    around.nudge = surface_.finish(step, around.forces,
                                   redistribution_.find(backend_, walls_, scene_.particles, span.dt,
                                                        particles_, topology_.field_size()));
    if (pushed.medium.inflow_mobility[0] != nullptr) {
        const Array<C, Spout>& spouts = inflows_.holding(sources_.open_inflows(span));
        around.inflows = {spouts.data(), static_cast<int>(spouts.size()),
                          pushed.medium.inflow_mobility, grid_.velocity.in(),
                          grid_.level_set.data()};
    }
    update_attributes(backend_, walls_.view(), scene_.particles, span.dt, particles_, grid_);
    if (!scene_.collider.empty()) {
        tally_.write({});
        around.tally = tally_.data();
    }
    if (const double speed = wave_speed(step); speed > 0) {
        around.films = {grid_.volume.data(), walls_.capacity(), speed};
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
