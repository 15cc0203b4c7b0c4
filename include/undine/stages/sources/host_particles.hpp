// Particles that a host adds or removes between substeps.
#pragma once

#include <undine/geometry/shapes/solids.hpp>
#include <undine/particles/store.hpp>

namespace undine::detail {

/// A generator for the `ParticleSpawner`, with an item for each particle.
struct GivenParticles {
    const std::array<Vector, 2>* given; ///< Each particle's position in cells, and its velocity.
    int source;
    Solids solids;

    template <class Take> UNDINE_HD void for_particles(std::size_t index, const Take& take) const {
        const Vector at = solids.wrapped(given[index][0]);
        if (solids.in_domain(at) &&
            solids.distance(solids.within_walls(at, contact_gap)) > least_gap) {
            take(solids.within_walls(at, contact_gap), given[index][1], source);
        }
    }
};

/// Marks the listed particles for removal.
struct DropListed {
    const std::size_t* indices;
    BrickKey* keys;

    UNDINE_HD void operator()(std::size_t i) const { keys[indices[i]] = no_key; }
};

/// Marks the particles that lie inside a collider for removal.
template <class C> struct DropBuried {
    Solids solids;
    Vec3<const RealOf<C>*> position;
    BrickKey* keys;

    UNDINE_HD void operator()(std::size_t i) const {
        const Vector at =
            convert<double>(C::brick_size * coordinates_of(keys[i])) + vector_at(position, i);
        keys[i] = solids.clearance(at) < 1 && solids.distance(at) <= 0 ? no_key : keys[i];
    }
};

} // namespace undine::detail
