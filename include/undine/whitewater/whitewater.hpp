// Spray, foam and bubbles from a liquid's frames, with no cache. Link undine::passes.
#pragma once

#include <undine/core/figures.hpp>
#include <undine/scene/validate.hpp>
#include <undine/surface/shared.hpp>
#include <undine/surface/surface_mesh.hpp>
#include <undine/whitewater/state.hpp>

#include <algorithm>
#include <memory>

#if defined(UNDINE_DEFINE_PASS_KERNELS)
#include <undine/whitewater/host_whitewater.hpp>
#endif

namespace undine {

class Whitewater;

namespace detail::foaming {
class HostWhitewater;
inline State& state_of(Whitewater& whitewater);
/// For the `physical_scene` of a valid one, whose values may lie beyond their keys' ranges.
UNDINE_SHARED_PASS Whitewater whitewater_of_physical(const Scene& scene);
} // namespace detail::foaming

/// Follows a scene's frames in order, with its [whitewater] settings. It runs in the caller's
/// oneTBB arena, and gives the same bytes on any number of threads.
class Whitewater {
public:
    /// Throws a SceneError if the scene is wrong.
    UNDINE_SHARED_PASS explicit Whitewater(const Scene& scene);
    UNDINE_SHARED_PASS Whitewater(Whitewater&& other) noexcept;
    UNDINE_SHARED_PASS Whitewater& operator=(Whitewater&& other) noexcept;
    UNDINE_SHARED_PASS ~Whitewater();

    /// Takes the positions and velocities of the liquid's next frame, and that frame's
    /// `FrameStats::small_bubbles`. The first is frame 0.
    UNDINE_SHARED_PASS void advance_frame(const ParticleSpans& liquid,
                                          std::span<const SmallBubble> bubbles = {});
    [[nodiscard]] UNDINE_SHARED_PASS WhitewaterParticles copy_particles() const;

    /// The last frame that was given, or -1 before the first.
    [[nodiscard]] int frame() const { return state_.frame; }
    [[nodiscard]] std::size_t count() const {
        return static_cast<std::size_t>(
            std::ranges::count_if(state_.particles, &detail::foaming::DiffuseParticle::shown));
    }

private:
    friend detail::foaming::State& detail::foaming::state_of(Whitewater& whitewater);
    friend Whitewater detail::foaming::whitewater_of_physical(const Scene& scene);

    Whitewater() = default;

    std::unique_ptr<detail::foaming::HostWhitewater> solver_;
    detail::foaming::State state_;
};

inline detail::foaming::State& detail::foaming::state_of(Whitewater& whitewater) {
    return whitewater.state_;
}

#if defined(UNDINE_DEFINE_PASS_KERNELS)
// NOLINTBEGIN(misc-definitions-in-headers)
UNDINE_SHARED_PASS Whitewater::Whitewater(const Scene& scene) {
    validate(scene);
    solver_ = std::make_unique<detail::foaming::HostWhitewater>(scene);
}
UNDINE_SHARED_PASS Whitewater detail::foaming::whitewater_of_physical(const Scene& scene) {
    Whitewater whitewater;
    whitewater.solver_ = std::make_unique<HostWhitewater>(scene);
    return whitewater;
}
UNDINE_SHARED_PASS Whitewater::Whitewater(Whitewater&& other) noexcept = default;
UNDINE_SHARED_PASS Whitewater& Whitewater::operator=(Whitewater&& other) noexcept = default;
UNDINE_SHARED_PASS Whitewater::~Whitewater() = default;

UNDINE_SHARED_PASS void Whitewater::advance_frame(const ParticleSpans& liquid,
                                                  std::span<const SmallBubble> bubbles) {
    solver_->advance(state_, liquid, bubbles);
}

UNDINE_SHARED_PASS WhitewaterParticles Whitewater::copy_particles() const {
    return solver_->particles(state_);
}
// NOLINTEND(misc-definitions-in-headers)
#endif

} // namespace undine
