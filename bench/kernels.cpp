// Each kernel on a dam break in mid-splash: its time for one particle or cell, and the bytes that
// it must move as a share of what this machine's memory can. A share above 1 is served by caches.
// --system=FILE, given last, also writes out the system of `pressure_solve` for other solvers.
#include "dam_break.hpp"

#include <undine/backend/cpu.hpp>
#include <undine/simulation/definition.hpp>
#include <undine/undine.hpp>

#include <benchmark/benchmark.h>

#include <fstream>
#include <functional>

using namespace undine;
using namespace undine::detail;
using C = Config<float, Cpu, 8>;

extern template class undine::detail::Solver<C>;

namespace {

template <class Work> double seconds_of(const Work& work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Bytes a second on all threads: the best of five passes of a = b + 3 c, far too long for caches.
double memory_bandwidth() {
    constexpr std::size_t count = std::size_t{1} << 26;
    Cpu backend;
    std::vector<float> a(count);
    const std::vector<float> b(count, 1);
    const std::vector<float> c(count, 2);
    double best = 0;
    for (int pass = 0; pass < 5; ++pass) {
        const double seconds = seconds_of([&] {
            backend.map("triad", count, [to = a.data(), x = b.data(), y = c.data()](std::size_t i) {
                to[i] = x[i] + 3 * y[i];
            });
        });
        best = std::max(best, 3 * sizeof(float) * count / seconds);
    }
    return best;
}

class Kernels {
public:
    Kernels() {
        solver_.fill_emitters();
        while (steps_ < 40) {
            take_substep();
        }
        forced_.resize(solver_.topology().field_size());
        apply_forces(backend(), solver_.walls(), {.kick = step_.kick}, liquid().transferred,
                     forced_);
        assemble();
        benchmark::DoNotOptimize(pressure_.solver().solve(backend(), pose_from_zero()));
        faces_.resize(solver_.topology().field_size());
        pressure_.apply(backend(), forced_, faces_);
        benchmark::AddCustomContext("memory_bandwidth", text(bandwidth_ / 1e9, " GB/s"));
        benchmark::AddCustomContext("pressure_tolerance", text(tolerance));
        benchmark::AddCustomContext("particles", text(solver_.particles().count()));
    }

    /// A line for each unknown: its cell, its couplings to those below, its leak and its right
    /// side.
    void write_system(const std::string& path) {
        std::ofstream file;
        file.exceptions(std::ios::failbit | std::ios::badbit);
        file.open(path);
        file.precision(9);
        const float* right = (*pose_from_zero().b)[0].data();
        const PoissonView<float> matrix = pressure_.solver().matrix().view();
        for (int i = 0; i < static_cast<int>(solver_.topology().field_size()); ++i) {
            if (matrix.inverse_diagonals[i] > 0) {
                for (const int at : solver_.topology().bricks().first_cell(i / C::brick_cells) +
                                        cube_coordinates(i % C::brick_cells, C::brick_size)) {
                    file << at << ' ';
                }
                for (const float* coupling : matrix.coupling) {
                    file << coupling[i] << ' ';
                }
                file << matrix.dirichlet[i] << ' ' << right[i] << '\n';
            }
        }
    }

    /// The numbers are the floats that each item is read and written as, at the least.
    void register_all() {
        const auto particles = static_cast<double>(solver_.particles().count());
        const double cells = C::brick_cells * solver_.topology().count();
        const double solver_cells = C::brick_cells * pressure_.solver().bricks().count;
        const BricksOf<C> bricks = solver_.topology().bricks();
        const Walls<C>& walls = solver_.walls();
        x_.resize(solver_.topology().field_size());
        y_.resize(solver_.topology().field_size());
        x_[0].upload(solver_.lasting().pressure.download());
        faces_.resize(solver_.topology().field_size());

        add("p2g", "particle", particles, 15, [&] {
            particles_to_grid(backend(), solver_.scratch(), walls.view(), solver_.particles(),
                              1.0 / 8, liquid().transferred, liquid().volume);
        });
        add("level_set", "cell", cells, 3, [&] {
            build_level_set(backend(), walls, 0, true, liquid().volume, solver_.lasting().pressure,
                            liquid().level_set);
        });
        add("extrapolate_layer", "cell", cells, 9, [this, &walls, bricks] {
            backend().for_cells<float>(
                "bench", bricks,
                ExtrapolateLayer<float>{walls.aperture(), liquid().transferred.in(), faces_.out()});
        });
        add("pressure_set_up", "cell", cells, 20, [this] { assemble(); });
        add("operator", "cell", solver_cells, 7, [this] {
            backend().for_cells<float>(
                "bench", pressure_.solver().bricks(),
                Residual<float, PoissonView<float>, 1>{pressure_.solver().matrix().view(), x_.in(),
                                                       x_.in(), y_.out()});
        });
        add("v_cycle", "cell", solver_cells, 66 * 8 / 7.0,
            [this] { pressure_.solver().apply(backend(), "bench", x_, y_); });
        benchmark::RegisterBenchmark(
            "pressure_solve",
            [this](benchmark::State& state) {
                for ([[maybe_unused]] auto iteration : state) {
                    assemble();
                    const SolveResult result =
                        pressure_.solver().solve(backend(), pose_from_zero());
                    if (!(result.relative_residual <= tolerance)) {
                        throw Error("the pressure solve missed its tolerance");
                    }
                    state.counters["steps"] = result.iterations;
                }
            })
            ->UseRealTime()
            ->Unit(benchmark::kMillisecond);
        // With no time step and no shift the work is the same, and the particles stay in their
        // bins.
        add("g2p_and_advection", "particle", particles, 18, [&] {
            advect_particles(backend(), walls.view(), {.density_projection = {.cap = 0}}, {}, 0,
                             liquid(), liquid().transferred, faces_, solver_.particles());
        });
        // Its cost depends on how many particles change brick, so they have to move.
        add_timed("sort", "particle", particles, 39, [this] {
            backend().take_times();
            take_substep();
            const std::vector<StageTime> times = backend().take_times();
            return std::ranges::find(times, "sort", &StageTime::stage)->seconds;
        })->Iterations(10);
    }

private:
    static constexpr double tolerance = 1e-4;

    Cpu& backend() { return solver_.backend(); }
    LiquidFields<C>& liquid() { return solver_.liquid(); }

    void take_substep() {
        solver_.substep({steps_ * step_.dt, (steps_ + 1) * step_.dt, step_.dt});
        ++steps_;
    }

    void assemble() {
        pressure_.assemble(backend(), solver_.topology(), solver_.walls().aperture(),
                           liquid().level_set.data(), solver_.lasting().released.data(), {}, true,
                           {128, {}, false});
    }

    PoissonProblem<C> pose_from_zero() {
        return pressure_.pose(backend(), {.tolerance = tolerance}, step_, forced_, nullptr);
    }

    void add(const char* name, const std::string& item, double items, double floats,
             const std::function<void()>& kernel) const {
        add_timed(name, item, items, floats, [kernel] { return seconds_of(kernel); });
    }

    /// `timed` returns the seconds that count.
    benchmark::internal::Benchmark* add_timed(const char* name, const std::string& item,
                                              double items, double floats,
                                              const std::function<double()>& timed) const {
        const double bytes = items * floats * sizeof(float);
        const auto measure = [=, bandwidth = bandwidth_](benchmark::State& state) {
            double mean = 0;
            for ([[maybe_unused]] auto iteration : state) {
                const double seconds = timed();
                state.SetIterationTime(seconds);
                mean += seconds / static_cast<double>(state.max_iterations);
            }
            state.counters["ns_per_" + item] = 1e9 * mean / items;
            state.counters["share_of_bandwidth"] = bytes / mean / bandwidth;
        };
        return benchmark::RegisterBenchmark(name, measure)
            ->UseManualTime()
            ->Unit(benchmark::kMillisecond);
    }

    double bandwidth_ = memory_bandwidth();
    StepScales step_{1.0 / 120, 1.0 / 64, 1000, {0, 0, -0.08}, 4};
    int steps_ = 0;
    Solver<C> solver_{dam_break()};
    PressureSystem<C> pressure_;
    Fields<C, 1> x_;
    Fields<C, 1> y_;
    FaceFields<C> faces_;
    FaceFields<C> forced_;
};

} // namespace

int main(int argc, char** argv) {
    benchmark::Initialize(&argc, argv);
    constexpr std::string_view flag = "--system=";
    const std::string last = argv[argc - 1];
    const bool writes = last.starts_with(flag);
    if (benchmark::ReportUnrecognizedArguments(writes ? argc - 1 : argc, argv)) {
        return 2;
    }
    Kernels kernels;
    if (writes) {
        kernels.write_system(last.substr(flag.size()));
    }
    kernels.register_all();
    benchmark::RunSpecifiedBenchmarks();
}
