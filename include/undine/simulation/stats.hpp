// What a simulation reports about itself.
#pragma once

#include <undine/core/event.hpp>
#include <undine/core/figures.hpp>
#include <undine/core/timings.hpp>
#include <undine/objects/rigid/body_state.hpp>
#include <undine/scene/bricks.hpp>

#include <cstddef>
#include <vector>

namespace undine {

/// The state after a call to advance, and the work that the call did.
struct FrameStats {
    int frame = 0;            ///< Whole frames since the start.
    double time = 0;          ///< Playback seconds.
    double physical_time = 0; ///< Seconds of physics since frame 0.
    int substeps = 0;
    std::size_t particles = 0;
    double volume = 0;          ///< m³ that the particles stand for.
    double occupied_volume = 0; ///< m³ of room that they take up; less, if they are packed.

    // These and `occupied_volume` are measured when a call ends, and not after each substep.
    double kinetic_energy = 0;   ///< J
    double potential_energy = 0; ///< J, of gravity; zero at the scene's origin.
    Vector momentum{};           ///< kg·m/s

    // The volume now is the volume before, plus `emitted`, minus `drained` and `lost`.
    double emitted = 0; ///< m³
    double drained = 0; ///< m³, by outflows.
    double lost = 0;    ///< m³, through open sides.

    std::size_t bricks = 0; ///< Active bricks.
    /// Active bricks for each bit of `brick_reason`, lowest first. A brick may have several
    /// reasons.
    std::array<std::size_t, detail::brick_reason_names.size()> bricks_by_reason{};

    double max_speed = 0;           ///< m/s, of the fastest particle.
    double cfl = 0;                 ///< The most cells that a particle crossed in one substep.
    double pressure_iterations = 0; ///< The mean over the velocity projections.
    double density_iterations = 0;  ///< The mean over the density projections.
    double residual = 0;            ///< The worst true residual of a velocity projection, relative.
    double divergence = 0;          ///< 1/s: the worst root mean square over the liquid's cells.
    /// The preconditioner, precision and backend, as in "multigrid/float/cpu", of the solve that
    /// went furthest from the route asked for. Empty before any substep.
    std::string route{};
    std::string route_reason{}; ///< Why `route` is not the one asked for; empty if it is.
    int retries = 0;            ///< Steps of the retry chain.
    /// The methods that were in effect, joined by "+": those of `numerics.viscosity_mode`, or
    /// "bypass" where auto found the liquid too thin to need one. Empty before any substep.
    std::string viscosity_mode{};
    std::string viscosity_route{};   ///< Like `route`, of the last implicit viscous solve, if any.
    double viscosity_iterations = 0; ///< Iterations or passes; the mean over the substeps.
    double rheology_iterations = 0;  ///< Picard iterations; the mean over the substeps.
    PasteFigures cohesion{};
    PasteFigures adhesion{};
    MemoryFigures memory{};
    ContactFigures contacts{};
    AirFigures air{};
    /// The bubbles that became too small for the grid during the call. Whitewater takes them over.
    std::vector<SmallBubble> small_bubbles{};
    /// The mean over the call, for each collider; empty without `output.loads` or a floating body.
    std::vector<Load> loads{};
    std::vector<BodyState> bodies{}; ///< The floating bodies.
    /// How often the velocity was solved for again, to agree with the floating bodies' motion.
    int body_solves = 0;
    std::vector<StageTime> stage_times{};
    std::vector<Event> events{}; ///< Each retry, and at most one of each other code.
};

} // namespace undine
