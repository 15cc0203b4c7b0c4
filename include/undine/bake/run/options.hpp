// The options, callbacks and result of a bake.
#pragma once

#include <undine/bake/check.hpp>
#include <undine/simulation/any_simulation.hpp>

#include <functional>

namespace undine {

struct RunOptions {
    BackendChoice backend = BackendChoice::automatic;
    Precision precision = Precision::float32;
    /// Threads of the bake's own, which simulate. With 0 it runs in the caller's oneTBB arena,
    /// within any CPU quota. One more thread writes the frames.
    int threads = 0;
    /// Replace a cache that is already in the folder. Other files are never touched.
    bool overwrite = false;
    /// Go on from the cache's last checkpoint, or start if there is none. A changed scene is
    /// refused.
    bool resume = false;
    /// Go on with the scene as it is now from the last checkpoint up to this frame, and replace the
    /// frames after that.
    std::optional<int> restart_from{};
    /// Called for each new frame once it is simulated; its files may still be on their way.
    /// All callbacks stop the bake if they throw, and all but `on_ready` run on the caller's
    /// thread.
    std::function<void(const FrameStats&)> on_frame{};
    /// Called once for each code, the first time it comes up. The stats keep every occurrence.
    std::function<void(const Event&)> on_event{};
    /// Asked after each substep. If it says so, `run` writes a checkpoint and returns.
    StopRequest stop{};
    /// Called from frame 0 on, for kept frames too, once all of a frame's files are whole, with
    /// those that are made `with_bake`. It runs on another thread, while the next frame is baked.
    std::function<void(int frame)> on_ready{};
};

struct RunResult {
    int first_frame = 0; ///< The first frame that was not in the cache already.
    int last_frame = 0;  ///< The last complete frame; -1 if stopped in the pre-roll.
    bool stopped = false;
};

namespace detail {

/// "in the pre-roll" or "after frame 12".
inline std::string progress_text(int last_frame) {
    return last_frame < 0 ? "in the pre-roll" : text("after frame ", last_frame);
}

} // namespace detail
} // namespace undine
