// What the jobs that go over a cache's frames have in common: meshing, whitewater and exports.
#pragma once

#include <undine/core/event.hpp>

#include <functional>
#include <optional>
#include <vector>

namespace undine {

struct PassOptions {
    /// Both ends are included. By default, all that are baked. Those that the bake has not
    /// reached are left out, with a warning.
    std::optional<int> first_frame{};
    std::optional<int> last_frame{};
    /// Called after each frame, with how many are done and how many there will be.
    std::function<void(int done, int total)> on_progress{};
    int stride = 1;     ///< From one frame to the next, starting at the first.
    bool force = false; ///< Write even the files that are up to date.
    int threads = 0;    ///< As in `RunOptions`.
};

struct PassResult {
    int written = 0; ///< Frames that were written.
    int skipped = 0; ///< Frames that were already up to date.
    std::vector<Event> warnings{};
};

} // namespace undine
