// What optional stages report. Each is the most of any substep, and zero if the stage is off.
#pragma once

#include <cstdint>

namespace undine {

/// Of cohesion, or of adhesion.
struct PasteFigures {
    std::uint64_t particles = 0; ///< That it pulled on.
    std::uint64_t limited = 0;   ///< Those on which its limit held it back.
    double max_kick = 0;         ///< m/s, the most that it added to a particle's velocity.
};

struct MemoryFigures {
    double max_stress = 0;       ///< Pa: the root of the sum of a particle's nine squares.
    std::uint64_t limited = 0;   ///< Particles at `max_stretch`.
    std::uint64_t rollbacks = 0; ///< Updates that were not finite, added up over the substeps.
};

/// Of particles against colliders. The domain's walls do not count.
struct ContactFigures {
    std::uint64_t touching = 0; ///< Those that a collider stopped, turned or pushed.
    std::uint64_t trapped = 0;  ///< Those that a moving one left no room, so that they are in it.
};

namespace detail {

struct PasteWork {
    PasteFigures cohesion;
    PasteFigures adhesion;
};

} // namespace detail
} // namespace undine
