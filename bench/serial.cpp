// The share of a substep that is spent outside parallel loops, which no more cores would shorten.
//
// The linker sends each of oneTBB's loops through the clock here, so the solver has none for it.
#include "dam_break.hpp"

#include <undine/undine.hpp>

#include <benchmark/benchmark.h>
#include <oneapi/tbb/task_arena.h>

#include <chrono>

namespace {

using Clock = std::chrono::steady_clock;

Clock::duration& in_loops() {
    thread_local Clock::duration total{};
    return total;
}

void serial_share(benchmark::State& state) {
    undine::Scene scene = dam_break();
    scene.domain.resolution = static_cast<int>(state.range(0));
    undine::Simulation<float> simulation(scene);
    simulation.advance_frame();
    const Clock::duration before = in_loops();
    const Clock::time_point start = Clock::now();
    for ([[maybe_unused]] auto iteration : state) {
        tbb::task_arena(1).execute([&] { simulation.advance_frame(); });
    }
    const std::chrono::duration<double> whole = Clock::now() - start;
    state.counters["serial_share"] = 1 - (in_loops() - before) / whole;
    state.counters["particles"] = static_cast<double>(simulation.stats().particles);
}

} // namespace

void run_loop(void* task, void* context, void* wait,
              void* wait_context) asm("__real_" TBB_RUN_LOOP);
void time_loop(void* task, void* context, void* wait,
               void* wait_context) asm("__wrap_" TBB_RUN_LOOP);

void time_loop(void* task, void* context, void* wait, void* wait_context) {
    const Clock::duration before = in_loops(); // An inner loop must not count twice.
    const Clock::time_point start = Clock::now();
    run_loop(task, context, wait, wait_context);
    in_loops() = before + (Clock::now() - start);
}

// NOLINTNEXTLINE
BENCHMARK(serial_share)->Arg(128)->Arg(256)->Iterations(4)->Unit(benchmark::kMillisecond);
