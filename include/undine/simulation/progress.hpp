// How far a simulation has got with a frame or its pre-roll, so that it can stop between substeps.
#pragma once

#include <cstdint>

namespace undine::detail {

struct Progress {
    // The values of `phase`, as checkpoints hold them.
    static constexpr std::int32_t at_rest = 0;
    static constexpr std::int32_t in_pre_roll = 1;
    static constexpr std::int32_t in_frame = 2;

    std::int32_t phase = at_rest;
    double end = 0;              ///< The playback time at which the advance ends.
    std::int32_t steps_left = 0; ///< The substeps that `max_substeps` still allows.
    std::int32_t detour = -1;    ///< The highest `RoutedSolve::detour` of the advance so far.
    double seconds = 0;          ///< The physical time advanced so far.
    double pre_roll_frames = 0;  ///< The frames of the pre-roll that have begun.
    double pre_roll_seconds = 0; ///< The time left in the current frame of the pre-roll.
    /// The mechanical energy at the start of the advance, in J; negative if something may have
    /// added to it since.
    double energy = -1;
};

} // namespace undine::detail
