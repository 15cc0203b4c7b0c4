// What `./dev gpu-check` asks of a device: the CPU's answers, the same bytes twice, and its speed.
#pragma once

#include <undine/bake/backend_choice.hpp>

#include <fmt/format.h>

#include <chrono>
#include <ostream>

namespace undine::app {

struct GpuFactories {
    detail::SimulationFactory in_float;
    detail::SimulationFactory in_double;
};

inline std::vector<std::pair<std::string, Scene>> parity_cases(double refinement) {
    Scene large = detail::parity_scene();
    large.domain.voxels_per_meter = 100 * refinement;
    large.time.frames = 1;
    large.numerics.pressure.preset = PressurePreset::precise;
    Scene retried = detail::parity_scene();
    retried.numerics.strict = false;
    retried.numerics.pressure.cpu_preconditioner = Preconditioner::jacobi;
    retried.numerics.pressure.cuda_preconditioner = Preconditioner::jacobi;
    retried.numerics.pressure.max_iterations = 5;
    retried.output.pinned_budget = 0.004;
    Scene exact = detail::parity_scene();
    exact.numerics.strict = false;
    exact.numerics.pressure.exact_below = 10000;
    exact.output.pinning = Pinning::off;
    std::vector<std::pair<std::string, Scene>> cases{
        {"defaults", detail::parity_scene()},
        {"options", detail::parity_scene_with_options()},
        {"shot", detail::parity_shot()},
        {"elastic", detail::parity_elastic()},
        {"floating", detail::parity_floating(false)},
        {"floating in honey", detail::parity_floating(true)},
        {"retries", retried},
        {"host trip", exact},
        {"large", large}};
    for (const ViscosityMode mode : detail::thick_parity_modes) {
        cases.emplace_back(detail::word_of(mode), detail::parity_thick(mode));
    }
    return cases;
}

inline bool check_case(const Scene& scene, Precision precision,
                       const detail::SimulationFactory& gpu, std::ostream& out) {
    const auto first = gpu(scene, {});
    const auto second = gpu(scene, {});
    const detail::Disagreement apart = compare_simulations(
        *detail::factory_for<Cpu>(precision)(scene, {}), *first, scene.time.frames);
    while (second->stats().frame < scene.time.frames) {
        second->advance_frame();
    }
    const bool repeats = particle_states(*first) == particle_states(*second);
    const bool passed = repeats && apart.within_tolerance(precision == Precision::float32);
    out << fmt::format("{:6}  {:.1e} cells, {:.1e} m/s, {:.1e} of a probe; {}; {}\n",
                       passed ? "ok" : "FAILED", apart.cells, apart.speed, apart.probes,
                       repeats ? "repeats" : "does not repeat", first->stats().route);
    return passed;
}

/// The large scene has `refinement` times as many cells to a side as the others.
inline bool check_parity(const GpuFactories& gpu, int refinement, std::ostream& out) {
    bool passed = true;
    for (const auto& [name, scene] : parity_cases(refinement)) {
        for (const Precision precision : {Precision::float32, Precision::float64}) {
            const bool single = precision == Precision::float32;
            out << fmt::format("{:17} {:7}", name, single ? "float" : "double") << std::flush;
            try {
                passed = check_case(scene, precision, single ? gpu.in_float : gpu.in_double, out) &&
                         passed;
            } catch (const Error& error) {
                out << "FAILED  " << error.what() << '\n';
                passed = false;
            }
        }
    }
    return passed;
}

/// A sixteenth of a cube, which at 256³ is 8.4 million particles. The first frame, in which
/// kernels are loaded and buffers grow, is not timed. Says whether the liquid stayed plausible.
inline bool time_dam_break(const detail::SimulationFactory& factory, int resolution, int frames,
                           std::ostream& out) {
    Scene scene;
    scene.domain.resolution = resolution;
    scene.emitter.emplace_back().box = Box{{0, 0, 0}, {0.25, 0.5, 0.5}};
    scene.numerics.strict = true;
    const auto simulation = factory(scene, {});
    const std::size_t particles = simulation->stats().particles;
    simulation->advance_frame();

    std::vector<StageTime> times;
    double substeps = 0;
    double iterations = 0;
    int retries = 0;
    const auto start = std::chrono::steady_clock::now();
    for (int frame = 0; frame < frames; ++frame) {
        const FrameStats& stats = simulation->advance_frame();
        substeps += stats.substeps;
        iterations += stats.substeps * stats.pressure_iterations;
        retries += stats.retries;
        for (const StageTime& time : stats.stage_times) {
            detail::add_time(times, time.stage, time.seconds);
        }
    }
    times.push_back(
        {"in all",
         std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count()});

    out << fmt::format("\nDam break at {}^3 in float: {} particles, {} substeps, {:.1f} pressure "
                       "iterations each, {} retries\n",
                       resolution, simulation->stats().particles, substeps, iterations / substeps,
                       retries);
    for (const StageTime& time : times) {
        out << fmt::format("{:12} {:9.3f} ms a substep\n", time.stage,
                           1000 * time.seconds / substeps);
    }
    // The front runs at under 4.5 m/s, and jets in the corners at a few times that.
    const FrameStats& last = simulation->stats();
    const bool plausible =
        last.particles == particles && last.max_speed > 0.3 && last.max_speed < 40;
    out << fmt::format("{}: {} particles lost, top speed {:.2f} m/s\n", plausible ? "ok" : "FAILED",
                       particles - last.particles, last.max_speed);
    return plausible;
}

} // namespace undine::app
