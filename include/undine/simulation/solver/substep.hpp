// One substep of the incompressible Navier-Stokes equations with a free surface,
//
//   Du/Dt = −∇p / ρ + ∇·τ / ρ + f,   ∇·u = 0,
//
// where τ is the viscous and elastic stress and f the body force per mass, in SI units. The terms
// are split in the order of `take_substep`. Forces, pressure and viscosity act on the grid's
// velocity. The particles then take that velocity (APIC: Jiang et al. 2015; or FLIP or PIC), and
// move by u dt plus the shift of a density projection (Kugelstadt et al. 2019).
#pragma once

#include <undine/core/raised_flag.hpp>
#include <undine/simulation/solver/solver_state.hpp>
#include <undine/stages/diagnostics/speed_check.hpp>

namespace undine::detail {

template <class C> StepDemands Solver<C>::demands_until(double end) {
    const double now = state_.clock.playback;
    const Bounds cells = grid_.liquid_bounds().grown(scene_.numerics.cfl);
    const Bounds liquid{spec().origin + spec().cell_size * cells.low,
                        spec().origin + spec().cell_size * cells.high};
    return {end - now,
            peak_of(scene_.time.scale, now, end),
            std::max({top_speed(), objects_.sources.top_speed(now, end), steps_.bodies.top_speed(),
                      sliding_speed(scene_, now, end)}),
            peak_acceleration(scene_, liquid, now, end),
            objects_.colliders.travel(now, end, grid_.liquid_bounds()),
            std::max(forcing_substeps(scene_, now), objects_.sources.aiming_substeps(now, end)),
            objects_.sources.has_fill_due(now, end)};
}

template <class C>
SubstepResult Solver<C>::substep(const Span& span, const HostStages<RealOf<C>>* stages,
                                 bool is_trial) {
    SubstepResult result;
    steps_.host.begin(stages, span);
    const RaisedFlag in_substep(in_substep_);
    take_substep(span, is_trial, result);
    return result;
}

/// The whole of a substep. A step returns false if one of its solves failed.
template <class C>
void Solver<C>::take_substep(const Span& span, bool is_trial, SubstepResult& result) {
    const Substep step = begin_substep(span);
    if (span.dt == 0) {
        objects_.colliders.plan(backend_, span, grid_.liquid_bounds());
        consistent_ = false;
        steps_.advection.push_aside(state_.particles);
    } else {
        // 1 to 3. Forces, pressure and viscosity give the velocity on the grid.
        Coefficients<Real> coefficients;
        Lease<C, 3> velocity = scratch().template lease<3>();
        if (!solve_velocity(step, coefficients, velocity, result)) {
            return;
        }
        result.is_dropped =
            is_trial && is_faster_than<C>(backend_, topology().bricks(), grid_.liquid.level_set,
                                          velocity, scene_.numerics.cfl / step.cells_per_speed());
        if (result.is_dropped) {
            return;
        }
        // 4. The density projection gives the shift that evens out the particles.
        Lease<C, 3> shift = scratch().template lease<3>();
        if (!steps_.projection.find_shift(step, coefficients, steps_.host, velocity, shift,
                                          result)) {
            return;
        }
        consistent_ = false; // Until here, the lasting state is unchanged.
        commit_solves(step, velocity, result);
        // 5. Conduction, then grid to particles, advection and collision.
        steps_.heat.conduct(span, coefficients.mixture, state_.particles, result.events);
        const Array<C, PosedEmitter>* holding =
            coefficients.medium.inflow_mobility[0] != nullptr
                ? &steps_.forces.inflows().holding(objects_.sources.open_inflows(span))
                : nullptr;
        result.contacts =
            steps_.advection.move(step, coefficients, holding, steps_.capillarity, steps_.viscosity,
                                  steps_.host, velocity, shift, state_.particles);
    }
    // 6. Emitters and outflows, and the sort.
    exchange_particles(step, result);
    // 7. Bricks, walls, particles to grid, the level set, and the air's labels.
    end_substep(span, result);
}

/// Poses the emitters for the substep's end, and makes a first guess at the floating bodies'
/// motion.
template <class C> Substep Solver<C>::begin_substep(const Span& span) {
    const BodyForces forces =
        body_forces(scene_.forces, span,
                    objects_.force_fields.plan(scene_.field, scene_.particles.seed, spec(), span,
                                               state_.clock.physical, grid_.liquid_reach(2)));
    steps_.bodies.begin(span, forces, objects_.force_fields.on_host(), top_speed());
    objects_.sources.plan(backend_, span);
    objects_.sources.spawner().take_temperatures(scene_, span.to);

    const double cell_size = spec().cell_size;
    const double gravity = span.dt > 0 ? length(forces.kick) / span.dt : 0;
    const bool has_shores =
        !scene_.collider.empty() && gravity_shapes_cells(scene_, gravity, cell_size);
    return {span,
            forces,
            {span.dt, cell_size, steps_.forces.reference_density(), forces.kick,
             top_speed() + length(forces.kick)},
            has_shores ? std::sqrt(gravity * cell_size) : 0,
            state_.clock.step};
}

/// Computes `velocity`, extended into air and walls, from the particles' velocity on the grid. The
/// solves are repeated until the floating bodies' motion agrees with their loads.
template <class C>
bool Solver<C>::solve_velocity(const Substep& step, Coefficients<Real>& coefficients,
                               FaceFields<C>& velocity, SubstepResult& result) {
    Lease<C, 3> forced = scratch().template lease<3>();
    do {
        objects_.colliders.plan(backend_, step.span, grid_.liquid_bounds());
        do {
            coefficients = steps_.forces.apply(step, objects_.sources.open_inflows(step.span),
                                               steps_.viscosity, steps_.capillarity, steps_.host,
                                               forced, result);
            steps_.projection.assemble(step, coefficients.medium, grid_.liquid_extent());
        } while (block_inflows(step, forced));
        if (!steps_.projection.solve(step, coefficients, steps_.viscosity, steps_.host, forced,
                                     velocity, result)) {
            return false;
        }
    } while (!bodies_agree(step, coefficients, velocity, result));
    steps_.projection.extend(step, coefficients, result.viscous.mode, steps_.viscosity, forced,
                             velocity);
    return true;
}

/// Shuts the inflows that feed a full vessel, and returns whether there were any.
template <class C> bool Solver<C>::block_inflows(const Substep& step, const FaceFields<C>& forced) {
    PressureSystem<C>& pressure = steps_.projection.pressure();
    const int* sealed = pressure.solver().sealed().regions();
    if (sealed == nullptr || pressure.faces().medium.source == nullptr) {
        return false;
    }
    const RegionSum* surplus = pressure.surplus(backend_, step.scales, forced);
    bool any_blocked = false;
    for (const OpenInflow& inflow : objects_.sources.open_inflows(step.span)) {
        if (steps_.forces.inflows().is_blocked(backend_, inflow, topology().bricks(), sealed,
                                               surplus)) {
            objects_.sources.block(inflow);
            any_blocked = true;
        }
    }
    return any_blocked;
}

/// Measures the loads. If they change the floating bodies' motion, it drops the result so far and
/// returns false.
template <class C>
bool Solver<C>::bodies_agree(const Substep& step, const Coefficients<Real>& coefficients,
                             const FaceFields<C>& velocity, SubstepResult& result) {
    if (!steps_.bodies.measures()) {
        return true;
    }
    WallShear<Real> shear;
    if (is_on_grid(result.viscous.mode)) {
        shear = steps_.viscosity.wall_shear(coefficients.medium.inflow_mobility);
    } else if (coefficients.around.mobility[0] != nullptr) {
        shear = {.friction_loss = steps_.forces.friction().friction_loss(),
                 .mobility = coefficients.around.mobility};
    }
    for (int side = 0; side < 6; ++side) {
        shear.side_has_friction[side] =
            friction_of(scene_, sides_of(scene_.domain)[side / 2][side % 2]) > 0;
    }
    if (steps_.bodies.converges(shear, step.scales, steps_.projection.pressure(),
                                steps_.projection.pockets().total(), velocity, result)) {
        return true;
    }
    const int solves = result.body_solves + 1;
    result = {};
    result.body_solves = solves;
    return false;
}

/// Keeps what the solves have found: the bodies' motion, the pressure, the air, viscosities and
/// elastic stress, and the cells that walls release.
template <class C>
void Solver<C>::commit_solves(const Substep& step, const FaceFields<C>& velocity,
                              SubstepResult& result) {
    const PressureSystem<C>& pressure = steps_.projection.pressure();
    LastingFields<C>& fields = state_.fields;
    const bool is_sliver = state_.clock.is_sliver(step.span.dt);
    steps_.bodies.commit(is_sliver);
    if (!is_sliver) {
        pressure.commit(backend_, step.scales, fields.pressure);
        steps_.bodies.add_chamber_pressures(pressure, fields.pressure);
    }
    if (scene_.air.enabled) {
        steps_.projection.commit_air(step, fields.air_label, state_.air);
        result.small_bubbles = grid_.air.shed();
    }
    result.memory = steps_.viscosity.commit(fields, state_.particles);
    if (scene_.numerics.pressure.release_from_walls && !is_sliver) {
        WallAttachment<Real> cling =
            is_applied(result.viscous.mode) ? steps_.viscosity.cling() : WallAttachment<Real>{};
        cling.suction = steps_.capillarity.suction(step.scales.cell_size);
        update_released(backend_, grid_.walls.view(), pressure, step.scales, cling,
                        {grid_.air.access(), steps_.projection.pockets().total(),
                         step.scales.pascals(), scene_.air.pressure},
                        grid_.liquid.level_set, velocity, fields.pressure, fields.released);
    }
}

/// Lets emitters and outflows add and remove particles after advection, and sorts the particles.
template <class C> void Solver<C>::exchange_particles(const Substep& step, SubstepResult& result) {
    const Span& span = step.span;
    ParticleStore<C>& particles = state_.particles;
    const std::size_t before = particles.count();
    const double travel = 2 * step.scales.speed * step.cells_per_speed() + contacts().most_travel;
    find_particle_bricks(backend_, spec(), topology(), particles);
    result.ledger = objects_.sources.exchange(
        backend_, span, contacts(), grid_.liquid_reach(C::brick_size + travel),
        grid_.liquid.level_set.data(), topology().index(), particles, result.events);
    if (span.dt > 0) {
        steps_.projection.compress_air(step, particles, before, state_.air);
    }
    particles.sort_leaving_affine(backend_, "sort");
    result.ledger.lost = before + result.ledger.emitted - result.ledger.drained - particles.count();
}

template <class C> void Solver<C>::end_substep(const Span& span, SubstepResult& result) {
    const bool walls_moved = contacts().movers != nullptr;
    Clock& clock = state_.clock;
    objects_.colliders.commit();
    clock = {span.to, clock.physical + span.dt, std::max(span.dt, 0.1 * clock.step)};
    follow_particles(span.to > span.from ? span.to - span.from : span.dt, walls_moved,
                     result.events);
    consistent_ = true;
}

} // namespace undine::detail
