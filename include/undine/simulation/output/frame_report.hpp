// Turns what substeps return into a frame's figures, events and errors.
#pragma once

#include <undine/simulation/solver/time_step.hpp>
#include <undine/simulation/stats.hpp>
#include <undine/simulation/steps/substep_result.hpp>

namespace undine::detail {

inline double particle_volume(const Scene& scene) {
    return std::pow(cell_size_of(scene.domain), 3) / scene.particles.per_cell;
}

/// Keeps every retry event, and only the first event of each other code.
inline void add_events(FrameStats& stats, const std::vector<Event>& events) {
    for (const Event& event : events) {
        if (event.solve ||
            std::ranges::find(stats.events, event.code, &Event::code) == stats.events.end()) {
            stats.events.push_back(event);
        }
    }
}

inline void add_warning(FrameStats& stats, std::string_view code, std::string message) {
    add_events(stats, {{std::string(code), std::move(message)}});
}

/// Records the events and solver routes of a substep, even one that failed. `detour` is the frame's
/// highest `RoutedSolve::detour` so far, and starts at -1.
inline void record_routes(FrameStats& stats, int& detour, const SubstepResult& result) {
    add_events(stats, result.events);
    for (const RoutedSolve* solve : result.solves()) {
        stats.retries += solve->retries;
        if (solve->detour > detour && !solve->route.empty()) {
            detour = solve->detour;
            stats.route = solve->route;
            stats.route_reason = solve->reason;
        }
    }
}

[[noreturn]] inline void throw_failure(const SubstepResult& result, double time) {
    const RoutedSolve& solve = *result.failure();
    throw SolveError(
        text("at ", time, " s the ", solve.stage, " solve by ", solve.route, " ",
             outcome_text(solve.result),
             solve.refusal.empty()
                 ? text(" after ", solve.retries, solve.retries == 1 ? " retry" : " retries")
                 : ", and " + solve.refusal,
             solve.result.status == SolveStatus::not_finite
                 ? "; shorter steps (numerics.cfl, numerics.dt) may help"
             : &solve == &result.viscous.solve ? "; raise numerics.viscosity.max_iterations"
                                               : "; raise numerics.pressure.max_iterations"));
}

inline void record_ledger(FrameStats& stats, const ParticleLedger& ledger, double particle_volume) {
    stats.emitted += particle_volume * static_cast<double>(ledger.emitted);
    stats.drained += particle_volume * static_cast<double>(ledger.drained);
    stats.lost += particle_volume * static_cast<double>(ledger.lost);
}

/// `share` is the substep's weight in the frame's running means.
inline void record_viscosity(FrameStats& stats, const ViscousWork& work, double share) {
    const std::string mode(name_in_effect(work.mode));
    if (stats.viscosity_mode.find(mode) == std::string::npos) {
        stats.viscosity_mode += (stats.viscosity_mode.empty() ? "" : "+") + mode;
    }
    if (!work.solve.route.empty()) {
        stats.viscosity_route = work.solve.route;
    }
    stats.viscosity_iterations = mix<double>(stats.viscosity_iterations, work.iterations, share);
    stats.rheology_iterations =
        mix<double>(stats.rheology_iterations, work.rheology_iterations, share);
    if (work.solve.result.stopped_at_rounding) {
        add_warning(stats, "rounding_floor",
                    text("rounding stops the viscous solve at a relative residual of ",
                         work.solve.result.relative_residual,
                         ", above numerics.viscosity.tolerance"));
    }
}

inline void record_paste(FrameStats& stats, PasteFigures& frame, const PasteFigures& substep,
                         const std::string& name) {
    frame = {std::max(frame.particles, substep.particles), std::max(frame.limited, substep.limited),
             std::max(frame.max_kick, substep.max_kick)};
    if (substep.limited > 0) {
        add_events(stats,
                   {{name + "_limit",
                     text("numerics.", name, ".max_kick holds ", name, " below its strength"),
                     Severity::note}});
    }
}

inline void record_memory(FrameStats& stats, const MemoryFigures& substep) {
    MemoryFigures& frame = stats.memory;
    frame = {std::max(frame.max_stress, substep.max_stress),
             std::max(frame.limited, substep.limited), frame.rollbacks + substep.rollbacks};
    if (substep.limited > 0) {
        add_events(stats, {{"stretch_limit",
                            "numerics.memory.max_stretch holds some particles' stress down",
                            Severity::note}});
    }
    if (substep.rollbacks > 0) {
        add_warning(stats, "memory_rollback",
                    text("the stress of ", substep.rollbacks,
                         " particles was not finite, and they keep their last that was"));
    }
}

inline void record_contacts(FrameStats& stats, const ContactFigures& substep) {
    stats.contacts = {std::max(stats.contacts.touching, substep.touching),
                      std::max(stats.contacts.trapped, substep.trapped)};
    if (substep.trapped > 0) {
        add_warning(stats, "trapped",
                    text("a collider has left ", substep.trapped,
                         " particles no way out, and they wait inside it"));
    }
}

/// Updates the mean loads. `share` is the substep's fraction of the time advanced so far.
inline void record_loads(FrameStats& stats, const SubstepResult& result, double share) {
    stats.body_solves += result.body_solves;
    for (std::size_t i = 0; i < result.loads.size(); ++i) {
        Load& mean = stats.loads[i];
        mean.force = mean.force + share * (result.loads[i].force - mean.force);
        mean.torque = mean.torque + share * (result.loads[i].torque - mean.torque);
    }
}

/// `speed` is the top speed after the substep.
inline void record_substep(FrameStats& stats, const Numerics& numerics, double cell_size,
                           const StepPlan& plan, double dt, const SubstepResult& result,
                           double speed) {
    const SolveResult& pressure = result.pressure.result;
    const double share = 1.0 / ++stats.substeps;
    const double cfl = speed * dt / cell_size;
    stats.cfl = std::max(stats.cfl, cfl);
    const bool twice = !result.correction.route.empty();
    const SolveResult& last = twice ? result.correction.result : pressure;
    stats.pressure_iterations =
        mix(stats.pressure_iterations, (pressure.iterations + last.iterations) / 2.0, share);
    record_viscosity(stats, result.viscous, share);
    record_paste(stats, stats.cohesion, result.paste.cohesion, "cohesion");
    record_paste(stats, stats.adhesion, result.paste.adhesion, "adhesion");
    record_memory(stats, result.memory);
    record_contacts(stats, result.contacts);
    std::ranges::copy(result.small_bubbles, std::back_inserter(stats.small_bubbles));
    stats.density_iterations =
        mix<double>(stats.density_iterations, result.density.result.iterations, share);
    stats.residual = std::max(stats.residual, pressure.relative_residual);
    stats.divergence =
        std::max(stats.divergence,
                 last.residual_norm / std::sqrt(std::max(result.liquid_cells, 1.0)) / cell_size);

    if (plan.substeps_wanted > 0) {
        add_warning(stats, "substep_cap",
                    text("a frame needs about ", plan.substeps_wanted,
                         " substeps, but numerics.max_substeps is ", numerics.max_substeps,
                         ", so steps are too long to be accurate"));
    }
    if (numerics.dt && cfl > 2 * numerics.cfl) {
        add_warning(stats, "fixed_step_too_long",
                    text("numerics.dt carries particles ", cfl,
                         " cells in a step, where numerics.cfl asks for ", numerics.cfl));
    }
    if (numerics.max_speed && speed > 0.9999 * *numerics.max_speed) {
        add_warning(stats, "speed_limit",
                    text("numerics.max_speed holds particles to ", *numerics.max_speed, " m/s"));
    }
    if (pressure.stopped_at_rounding) {
        add_warning(stats, "rounding_floor",
                    text("rounding stops the pressure solve at a relative residual of ",
                         pressure.relative_residual, ", above numerics.pressure.tolerance"));
    }
}

} // namespace undine::detail
