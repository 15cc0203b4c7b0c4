// Runs a host's kernel on a simulation's particles, on whichever backend holds them.
#pragma once

#include <undine/simulation/views.hpp>

namespace undine {

namespace detail {

/// Calls a host's kernel with each particle's index and its position in scene coordinates.
template <class Real, class Kernel> struct VisitParticles {
    Kernel kernel;
    const BrickKey* brick_keys;
    Vec3<const Real*> position;
    Vector origin;
    double cell_size;
    int brick_size;

    template <class Particles> UNDINE_HD void operator()(const Particles& particles) const {
        const Vector corner =
            convert<double>(brick_size * coordinates_of(brick_keys[particles.brick()]));
        for (int lane = 0; lane < particles.count(); ++lane) {
            const std::size_t i = particles.index() + lane;
            const Vector cells = corner + Vector{position[0][i], position[1][i], position[2][i]};
            kernel(i, origin + cell_size * cells);
        }
    }
};

} // namespace detail

/// Calls `kernel(index, position in scene coordinates)` for each particle of a view, in parallel.
/// `backend` is the simulation's own, so the kernel runs in order with the simulation's.
template <BackendType Backend, class Real, KernelOf<std::size_t, const Vector&> Kernel>
void for_each_particle(Backend& backend, const ParticleView<Real>& view, const Kernel& kernel) {
    const auto& [x, y, z] = view.position;
    backend.template for_particles<Real>(
        "host", view.bins,
        detail::VisitParticles<Real, Kernel>{kernel,
                                             view.brick_keys,
                                             {x.data(), y.data(), z.data()},
                                             view.origin,
                                             view.cell_size,
                                             view.brick_size});
}

} // namespace undine
