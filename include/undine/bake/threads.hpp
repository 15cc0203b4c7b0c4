// The threads on which a job runs its parallel loops.
#pragma once

#include <undine/io/system/background.hpp>
#include <undine/io/system/control_groups.hpp>

#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include <list>
#include <optional>

namespace undine::detail {

inline void require_thread_count(int threads) {
    if (threads < 0) {
        throw UsageError("the number of threads must not be negative");
    }
}

/// One thread for each core that the caller may use, as far as a container's CPU quota goes. oneTBB
/// reads that quota itself only from release 2022.3.
inline int default_thread_count(const ControlGroups& groups = {}) {
    return static_cast<int>(
        std::min<double>(tbb::this_task_arena::max_concurrency(), std::ceil(groups.cpu_quota())));
}

/// A oneTBB arena that is served by threads of its own, in place of oneTBB's workers. Those cannot
/// outnumber the cores without a setting that holds for the whole process, and one that the system
/// refuses to start aborts the process.
class ThreadTeam {
public:
    /// `threads` counts the caller. With 0, work stays in the caller's own arena, unless that is
    /// wider than the CPU quota. `guests` more threads may call `execute` while the caller does.
    /// Throws an Error if the threads cannot be started.
    explicit ThreadTeam(int threads, int guests = 0) {
        require_thread_count(threads);
        const int count = threads > 0 ? threads : default_thread_count();
        if (threads == 0 && count == tbb::this_task_arena::max_concurrency()) {
            return;
        }
        arena_.emplace(count + guests, count + guests).initialize();
        for (int worker = 1; worker < count; ++worker) {
            workers_.emplace_back(*arena_);
        }
    }

    /// Runs `work` on this thread, and its parallel loops on the team.
    auto execute(const auto& work) { return arena_ ? arena_->execute(work) : work(); }

private:
    /// A thread that waits in a task group runs the arena's other tasks meanwhile. This one waits
    /// for a task that is never run, until that task's handle is destroyed.
    class Worker {
    public:
        explicit Worker(tbb::task_arena& arena) : pending_task_(group_.defer([] {})) {
            thread_ = in_background([this, &arena] { arena.execute([this] { group_.wait(); }); });
        }

    private:
        // They are destroyed in reverse: the wait ends, the thread is joined, and the group goes.
        tbb::task_group group_;
        std::future<void> thread_;
        tbb::task_handle pending_task_;
    };

    std::optional<tbb::task_arena> arena_;
    std::list<Worker> workers_;
};

inline void with_threads(int threads, const auto& work) { ThreadTeam(threads).execute(work); }

} // namespace undine::detail
