// The public interface that turns particles into a surface mesh, with no cache. Link
// undine::passes.
#pragma once

#include <undine/scene/validate.hpp>
#include <undine/surface/shared.hpp>
#include <undine/surface/surface_mesh.hpp>

#include <memory>

#if defined(UNDINE_DEFINE_PASS_KERNELS)
#include <undine/surface/meshing.hpp>
#endif

namespace undine {
namespace detail::meshing {
class Meshing;
} // namespace detail::meshing

/// Meshes any frames of one scene, in any order, with its [surface] settings. It runs in the
/// caller's oneTBB arena, and gives the same bytes on any number of threads.
class Mesher {
public:
    /// Throws a SceneError if the scene is wrong, and an Error if OpenVDB is not there.
    UNDINE_SHARED_PASS explicit Mesher(const Scene& scene);
    UNDINE_SHARED_PASS Mesher(Mesher&& other) noexcept;
    UNDINE_SHARED_PASS Mesher& operator=(Mesher&& other) noexcept;
    UNDINE_SHARED_PASS ~Mesher();

    /// `time` is in playback seconds, and says where the colliders are.
    UNDINE_SHARED_PASS SurfaceMesh mesh(const ParticleSpans& particles, double time);

private:
    std::unique_ptr<detail::meshing::Meshing> meshing_;
};

#if defined(UNDINE_DEFINE_PASS_KERNELS)
// NOLINTBEGIN(misc-definitions-in-headers)
UNDINE_SHARED_PASS Mesher::Mesher(const Scene& scene) {
    validate(scene);
    meshing_ = std::make_unique<detail::meshing::Meshing>(scene);
}
UNDINE_SHARED_PASS Mesher::Mesher(Mesher&& other) noexcept = default;
UNDINE_SHARED_PASS Mesher& Mesher::operator=(Mesher&& other) noexcept = default;
UNDINE_SHARED_PASS Mesher::~Mesher() = default;

UNDINE_SHARED_PASS SurfaceMesh Mesher::mesh(const ParticleSpans& particles, double time) {
    return meshing_->mesh(particles, time);
}
// NOLINTEND(misc-definitions-in-headers)
#endif

} // namespace undine
