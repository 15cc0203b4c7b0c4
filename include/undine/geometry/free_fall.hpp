// Tells liquid and rigid bodies that are in free fall from those that something supports.
//
// A symplectic Euler substep moves things by the velocity that it ends with, which in free fall is
// g dt² / 2 too far. That distance is taken back wherever most of gravity's kick g dt has been
// kept. With r the change of velocity as a multiple of the kick, the share taken back is
//
//   s = clamp((0.5 − |r − 1|) / 0.3, 0, 1).
//
// Taking back half of every change of velocity would make waves grow, since their restoring force
// is that of the substep's start.
#pragma once

#include <undine/core/vec.hpp>

namespace undine::detail {

/// The share s above, for r = `gained`: 1 in free fall, and 0 for something that is supported.
template <class Lane> UNDINE_HD Lane flight_share(const Lane& gained) {
    return clamp((lanes<Lane>(0.5) - abs(gained - lanes<Lane>(1))) * lanes<Lane>(1 / 0.3),
                 lanes<Lane>(0), lanes<Lane>(1));
}

/// The unit vector against gravity, or zero without gravity.
inline Vector up_of(const Vector& gravity) { return (-1 / max(length(gravity), 1e-300)) * gravity; }

} // namespace undine::detail
