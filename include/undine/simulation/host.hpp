// The ways in which a simulation calls its host. Every call is on the thread that advances.
#pragma once

#include <undine/simulation/any_simulation.hpp>
#include <undine/simulation/views.hpp>

namespace undine {

/// These come between substeps, where the host may read, change and save the simulation.
struct Callbacks {
    /// After each substep, with the figures of the advance so far.
    std::function<void(const FrameStats&)> on_substep{};
    /// Once for each entry of `FrameStats::events`.
    std::function<void(const Event&)> on_event{};
    /// If it is true, the advance or the pre-roll returns early.
    StopRequest stop{};
};

/// The parts of a substep, in order.
enum class Stage : std::uint8_t {
    forces,     ///< Gravity, drag, force fields and vorticity confinement.
    projection, ///< Pressure and viscosity.
    density,    ///< The shift that evens out the particles.
    advection   ///< Particles take the grid's velocity, move and collide.
};

/// What a host's stage may read, and the stage's result, which it may change. In place of the
/// built-in stage, that result starts as if the stage had done nothing.
template <class Real> struct StageContext {
    double time = 0; ///< Playback seconds, at the substep's start.
    double dt = 0;   ///< Seconds of physics.
    /// As at the substep's start; but in `density` and `advection`, `velocity` is the new one.
    GridView<Real> grid{};
    ParticleView<Real> particles{};

    /// Laid out as `grid`, and empty in `advection`. In `density` it is the shift, in cells; else
    /// the velocity, in m/s. Faces that are zero have no liquid, and what is written there is
    /// dropped.
    std::array<std::span<Real>, 3> faces{};
    /// Pa. Only in place of `projection`, where it starts as zero; loads and probes read it.
    std::span<Real> pressure{};
    /// Those of `particles`, and only in `advection`. A position may leave its brick.
    std::array<std::span<Real>, 3> position{};
    std::array<std::span<Real>, 3> velocity{};
};

template <class Real> using StageFunction = std::function<void(const StageContext<Real>&)>;

namespace detail {

template <class Real> struct HostStage {
    StageFunction<Real> instead{};
    std::vector<StageFunction<Real>> after{};
};

/// One for each `Stage`.
template <class Real> using HostStages = std::array<HostStage<Real>, 4>;

} // namespace detail
} // namespace undine
