// The one way in which the library starts a loop on oneTBB's threads.
#pragma once

#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/parallel_for.h>

namespace undine::detail {

/// A reference to a loop's body, so that oneTBB's machinery is compiled once for all loops.
struct LoopBody {
    const void* work;
    void (*call)(const void* work, std::size_t first, std::size_t last);

    void operator()(const tbb::blocked_range<std::size_t>& range) const {
        call(work, range.begin(), range.end());
    }
};

template <class Work> LoopBody loop_body(const Work& work) {
    return {&work, [](const void* own, std::size_t first, std::size_t last) {
                (*static_cast<const Work*>(own))(first, last);
            }};
}

/// Runs `body` over [0, count) in the caller's arena, with the caller's floating-point mode on
/// every thread. The loop is isolated, because a host that cancelled its own tasks would otherwise
/// cut it short silently.
inline void run_in_parallel(std::size_t count, std::size_t grain, const LoopBody& body) {
    if (count <= grain) {
        body.call(body.work, 0, count);
        return;
    }
    tbb::task_group_context context(tbb::task_group_context::isolated,
                                    tbb::task_group_context::fp_settings);
    tbb::parallel_for(tbb::blocked_range<std::size_t>(0, count, grain), body, context);
}

} // namespace undine::detail
