#include "support/catch.hpp"
#include "support/scratch.hpp"

#include <undine/backend/cpu/parallel.hpp>
#include <undine/bake/threads.hpp>
#include <undine/io/files/atomic_file.hpp>

#include <oneapi/tbb/global_control.h>

#include <condition_variable>
#include <set>
#include <thread>

using namespace undine;
using namespace undine::detail;

namespace {

/// The threads that take part in a loop, whose items wait until `expected` threads have come.
std::size_t threads_in_loop(std::size_t expected) {
    std::mutex mutex;
    std::condition_variable arrival;
    std::set<std::thread::id> threads;
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(60);
    const auto work = [&](std::size_t /*first*/, std::size_t /*last*/) {
        std::unique_lock lock(mutex);
        threads.insert(std::this_thread::get_id());
        arrival.notify_all();
        arrival.wait_until(lock, deadline, [&] { return threads.size() >= expected; });
    };
    run_in_parallel(4096, 1, loop_body(work));
    return threads.size();
}

} // namespace

TEST_CASE("a job has the threads that it asks for, even beyond the cores", "[threads]") {
    for (const int threads : {1, 2, tbb::this_task_arena::max_concurrency() + 3}) {
        ThreadTeam team(threads);
        for (int loop = 0; loop < 3; ++loop) {
            team.execute([&] { CHECK(std::cmp_equal(threads_in_loop(threads), threads)); });
            // Long enough for idle threads to fall asleep.
            std::this_thread::sleep_for(std::chrono::milliseconds(20));
        }
    }
}

TEST_CASE("a job on one thread leaves the rest of the process its own", "[threads]") {
    const auto allowed = [] {
        return tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism);
    };
    const std::size_t before = allowed();
    with_threads(1, [&] {
        CHECK(allowed() == before);
        std::size_t of_host = 0;
        in_background([&] { of_host = threads_in_loop(before); }).get();
        CHECK(of_host == before);
    });
}

TEST_CASE("a job's error reaches its caller, and its threads end", "[threads]") {
    const auto fail = [](std::size_t /*first*/, std::size_t /*last*/) { throw Error("failed"); };
    CHECK_THROWS_WITH(with_threads(4, [&] { run_in_parallel(99, 1, loop_body(fail)); }), "failed");
    CHECK_THROWS_AS(ThreadTeam(-1), UsageError);
}

TEST_CASE("the default number of threads keeps within a CPU quota", "[threads]") {
    const test::Scratch scratch;
    const auto threads_for = [&](std::string_view groups) {
        write_file_atomically(scratch / "groups", groups);
        return tbb::task_arena(8, 8).execute(
            [&] { return default_thread_count({scratch / "groups", scratch.path()}); });
    };
    make_folder(scratch / "pod/box");
    make_folder(scratch / "cpu,cpuacct/job");
    write_file_atomically(scratch / "pod/box/cpu.max", "max 100000\n");
    write_file_atomically(scratch / "pod/cpu.max", "250000 100000\n");
    write_file_atomically(scratch / "cpu,cpuacct/job/cpu.cfs_quota_us", "25000\n");
    write_file_atomically(scratch / "cpu,cpuacct/job/cpu.cfs_period_us", "50000\n");
    write_file_atomically(scratch / "cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
    write_file_atomically(scratch / "cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    CHECK(threads_for("0::/pod/box\n") == 3);
    CHECK(threads_for("5:cpuset:/pod\n4:cpu,cpuacct:/job\n") == 1);
    CHECK(threads_for("4:cpu,cpuacct:/\n0::/\n") == 8);
}
