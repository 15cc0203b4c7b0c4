// The ways in which a simulation calls its host, the program that embeds it. Every call is made on
// the thread that advances the simulation.
#pragma once

#include <undine/simulation/any_simulation.hpp>
#include <undine/simulation/views.hpp>

namespace undine {

/// Callbacks run between substeps, where the host may read, change and save the simulation.
struct Callbacks {
    /// After each substep, with the figures of the advance so far.
    std::function<void(const FrameStats&)> on_substep{};
    /// Once for each entry of `FrameStats::events`.
    std::function<void(const Event&)> on_event{};
    /// If this returns true, the advance or the pre-roll returns early.
    StopRequest stop{};
};

/// The parts of a substep, in order.
enum class Stage : std::uint8_t {
    forces,     ///< Gravity, drag, force fields and vorticity confinement.
    projection, ///< Pressure and viscosity.
    density,    ///< The shift that evens out the particles.
    advection   ///< Particles take the grid's velocity, move and collide.
};

/// What a host's stage may read, and the stage's result, which it may change. If the host replaces
/// the built-in stage, the result starts as if the stage had done nothing.
template <class Real> struct StageContext {
    double time = 0; ///< Playback seconds, at the substep's start.
    double dt = 0;   ///< Seconds of physics.
    /// The grid at the substep's start, except that in `density` and `advection` its `velocity` is
    /// the new one.
    GridView<Real> grid{};
    ParticleView<Real> particles{};

    /// Face values, laid out as in `grid`: the shift in cells in `density`, empty in `advection`,
    /// and otherwise the velocity in m/s. Faces that are zero have no liquid, and what is written
    /// there is dropped.
    std::array<std::span<Real>, 3> faces{};
    /// The pressure in Pa, which loads and probes read. It is given only to a stage that replaces
    /// `projection`, and starts as zero.
    std::span<Real> pressure{};
    /// The writable arrays of `particles`, given only in `advection`. A position may leave its
    /// brick.
    std::array<std::span<Real>, 3> position{};
    std::array<std::span<Real>, 3> velocity{};
    ChannelSpans<Real> channels{};
};

template <class Real> using StageFunction = std::function<void(const StageContext<Real>&)>;

namespace detail {

/// The prefix of each channel that a host adds, so that none can clash with Undine's own.
inline constexpr std::string_view host_channel_prefix = "host.";
inline constexpr int most_channel_components = 64;

inline bool is_channel_name(std::string_view name) {
    constexpr std::string_view allowed =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
    return !name.empty() && name.size() <= 200 &&
           name.find_first_not_of(allowed) == std::string_view::npos;
}

/// The host's functions that replace or follow one built-in stage.
template <class Real> struct HostStage {
    StageFunction<Real> instead{};
    std::vector<StageFunction<Real>> after{};
};

/// One for each `Stage`.
template <class Real> using HostStages = std::array<HostStage<Real>, 4>;

} // namespace detail
} // namespace undine
