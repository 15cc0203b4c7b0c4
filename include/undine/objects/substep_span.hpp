// The time that one substep covers.
#pragma once

#include <undine/grid/grid_spec.hpp>

#include <algorithm>

namespace undine::detail {

struct Span {
    double from = 0; ///< Playback seconds. The two are equal during a pre-roll.
    double to = 0;
    double dt = 0; ///< Seconds of physics; 0 while time is frozen.

    /// The speed in m/s of an object that travels one cell in this substep. Objects follow playback
    /// time even in slow motion, so their physical speed would grow without bound as time comes to
    /// a stop. It is capped at the value that it has at a tenth of full speed.
    [[nodiscard]] double speed_per_cell(const GridSpec& grid) const {
        return dt > 0 ? grid.cell_size / std::max(dt, 0.1 * (to - from)) : 0;
    }
};

} // namespace undine::detail
