// Statistics of optional stages. Unless stated, each is the maximum over a frame's substeps, and is
// zero if the stage is off.
#pragma once

#include <undine/core/vec.hpp>

#include <cstdint>

namespace undine {

/// Statistics of the cohesion force, or of the adhesion force.
struct PasteFigures {
    std::uint64_t particles = 0; ///< Particles on which the force acted.
    std::uint64_t limited = 0;   ///< Particles on which the force was clamped to its limit.
    double max_kick = 0;         ///< m/s, the largest change of a particle's velocity.
};

/// Statistics of the viscoelastic stress.
struct MemoryFigures {
    double max_stress = 0;       ///< Pa, the largest Frobenius norm of a particle's stress.
    std::uint64_t limited = 0;   ///< Particles at `max_stretch`.
    std::uint64_t rollbacks = 0; ///< Updates that were not finite, added up over the substeps.
};

/// Statistics of particles' contacts with colliders. The domain's walls do not count.
struct ContactFigures {
    std::uint64_t touching = 0; ///< Particles that a collider stopped, turned or pushed.
    std::uint64_t trapped = 0;  ///< Particles inside a moving collider that left them no room.
};

/// The pockets of air that liquid encloses, as they are now. Pressures are relative to the
/// atmosphere's, and are zero without a pocket.
struct AirFigures {
    std::uint64_t pockets = 0;
    double volume = 0;       ///< m³, of all pockets together.
    double min_pressure = 0; ///< Pa
    double max_pressure = 0; ///< Pa
};

/// A bubble that was too small for the grid, and has left the simulation.
struct SmallBubble {
    Vector position{}; ///< m
    double volume = 0; ///< m³
};

namespace detail {

struct PasteWork {
    PasteFigures cohesion;
    PasteFigures adhesion;
};

} // namespace detail
} // namespace undine
