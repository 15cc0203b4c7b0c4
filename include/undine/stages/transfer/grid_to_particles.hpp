// Grid to particles, and one step of advection, for a solver of one's own:
//
//   v ← u(x) + f (v − u₀(x)),    C ← ∇u(x),    x ← x + dt u(x),
//
// where u₀ is the velocity that the particles gave to the grid, u is what has become of it, and f
// is the share of FLIP (Zhu and Bridson 2005). C is APIC's affine term (Jiang et al. 2015).
// Sampling is trilinear. Undine's own solver does the same in stages/advection/, with spray, films
// and inflows.
#pragma once

#include <undine/stages/transfer/particles_to_grid.hpp>

namespace undine {

struct TransferParameters {
    double cells_per_speed = 0; ///< The time step over the cell size, in s/m.
    double flip_share = 0;      ///< 0 for PIC and APIC, and about 0.95 for FLIP.
};

namespace detail {

/// The tile's pairs are (u, u₀).
template <class C, class Walls> struct SampleAndAdvect {
    using Real = RealOf<C>;

    Walls walls;
    Real cells_per_speed;
    Real flip_share;
    Vec3<Real*> position;
    Vec3<Real*> velocity;
    Vec3<Vec3<Real*>> affine; ///< Null without APIC.

    template <class Particles, class Tile>
    UNDINE_HD void operator()(const Particles& particles, const Tile& tile) const {
        using Lane = LaneOf<Particles>;
        const Vec3<Lane> from = load_vector(particles, position);
        Vec3<Lane> own = load_vector(particles, velocity);
        Vec3<Lane> to = from;
        sample_faces(walls, particles.brick(), tile, from, [&](int axis, const auto& samples) {
            own[axis] = samples[0].value + Lane(flip_share) * (own[axis] - samples[1].value);
            to[axis] += Lane(cells_per_speed) * samples[0].value;
            if (affine[0][0] != nullptr) {
                store_vector(particles, affine[axis], samples[0].gradient);
            }
        });
        walls.confine(particles.brick(), to, own);
        store_vector(particles, position, to);
        store_vector(particles, velocity, own);
    }
};

} // namespace detail

/// `transferred` is u₀, as `particles_to_grid` gave it, and `velocity` is u. Afterwards particles
/// may lie outside their bricks, until `ActiveBricks::follow`.
template <SolverConfig C, WallPolicy<C> Walls>
void grid_to_particles(BackendOf<C>& backend, const Walls& walls, const FaceFields<C>& transferred,
                       const FaceFields<C>& velocity, const TransferParameters& parameters,
                       ParticleStore<C>& particles) {
    using Real = RealOf<C>;
    if (!particles.is_sorted()) {
        throw UsageError("call ActiveBricks::follow after adding particles");
    }
    detail::require_field_size(transferred[0].size(), walls.bricks, "the transferred velocity");
    detail::require_field_size(velocity[0].size(), walls.bricks, "the velocity");
    detail::SampleAndAdvect<C, Walls> kernel{walls,
                                             static_cast<Real>(parameters.cells_per_speed),
                                             static_cast<Real>(parameters.flip_share),
                                             particles.position().out(),
                                             particles.velocity().out(),
                                             {}};
    if (Channel<C>* affine = particles.find(affine_channel)) {
        kernel.affine = {affine->out(0), affine->out(3), affine->out(6)};
    }
    Vec3<detail::FieldPair<Real>> pairs{};
    for (int axis = 0; axis < 3; ++axis) {
        pairs[axis] = {velocity[axis].data(), transferred[axis].data()};
    }
    backend.gather("g2p", walls.bricks, particles.bins(), pairs, kernel);
}

} // namespace undine
