// The commands that start from a scene: run, check and schema.
#include "commands.hpp"
#include "progress.hpp"
#include "stop_signals.hpp"

#include <undine/bake/plan_json.hpp>
#include <undine/bake/run.hpp>
#include <undine/bake/threads.hpp>
#include <undine/io/scene_file.hpp>
#include <undine/io/schema.hpp>
#include <undine/scene/scale.hpp>

#include <fmt/ranges.h>

#include <charconv>
#include <iostream>

namespace undine::app {
namespace {

/// The environment's changes to a scene, which --set has the last word on.
std::vector<std::string> overrides_from_environment() {
    constexpr const char* name = "UNDINE_PRESSURE_PCG_FP32_TOL_SAFETY";
    const char* given =
        std::getenv(name); // NOLINT(concurrency-mt-unsafe): no other thread runs yet.
    const std::string_view word = given != nullptr ? given : "";
    if (word.empty()) {
        return {};
    }
    double safety = 0;
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), safety);
    if (error != std::errc{} || end != word.data() + word.size()) {
        throw UsageError(fmt::format("{}: must be a number, not \"{}\"", name, word));
    }
    try {
        detail::validate_number(detail::float_safety_key, safety, name);
    } catch (const SceneError& wrong) {
        throw UsageError(wrong.what());
    }
    return {fmt::format("numerics.pressure.float_safety={}", safety)};
}

/// Calls `work` with the scene, and adds the file and line to its complaints about the scene.
void with_scene(const SceneArguments& arguments, int threads, const auto& work) {
    std::vector<std::string> overrides = overrides_from_environment();
    overrides.insert(overrides.end(), arguments.overrides.begin(), arguments.overrides.end());
    if (arguments.frames) {
        overrides.push_back(fmt::format("time.frames={}", *arguments.frames));
    }
    // Level sets are read in parallel.
    const detail::DecodedScene decoded = detail::ThreadTeam(threads).execute(
        [&] { return detail::load_scene(arguments.file, overrides); });
    try {
        work(at_quality(decoded.scene(),
                        detail::choice_named<Quality>("--quality", arguments.quality)));
    } catch (const SceneError& error) {
        throw decoded.locate(error);
    }
}

std::string counted(std::size_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string presets_text(const Scene& scene) {
    const auto words = [](const detail::OrderedJson& value) {
        return value.is_null()     ? "not set"
               : value.is_number() ? fmt::format("{:.6g}", value.get<double>())
                                   : value.dump();
    };
    std::string lines;
    for (const auto& entry : detail::preset_changes(scene)) {
        lines += fmt::format("preset      {} is {}{}\n", entry["liquid"].get<std::string>(),
                             entry["preset"].get<std::string>(),
                             entry["changes"].empty() ? ", unchanged" : ", but:");
        for (const auto& change : entry["changes"]) {
            lines += fmt::format("              {} is {}, and in the preset {}\n",
                                 change["key"].get<std::string>(), words(change["scene"]),
                                 words(change["preset"]));
        }
    }
    return lines;
}

std::string plan_text(const Scene& scene, const BakePlan& plan) {
    const auto& cells = plan.grid.cells;
    std::string lines = fmt::format(
        "grid        {} x {} x {} cells\n"
        "voxel size  {:.6g} m\n"
        "frames      0 to {}, {:.6g} s at {:.6g} fps\n"
        "particles   about {:.0f}\n"
        "cells       about {:.0f} active\n"
        "viscosity   {}\n"
        "memory      about {}\n"
        "on a GPU    about {} on the device and {} on the host, {} of it pinned\n"
        "cache       about {}\n",
        cells[0], cells[1], cells[2], plan.grid.cell_size, scene.time.frames,
        scene.time.frames / scene.time.fps, scene.time.fps, plan.particles, plan.active_cells,
        detail::name_in_effect(plan.viscosity_mode), detail::bytes_text(plan.memory_bytes),
        detail::bytes_text(plan.on_gpu.device_bytes), detail::bytes_text(plan.on_gpu.host_bytes),
        detail::bytes_text(plan.on_gpu.pinned_bytes), detail::bytes_text(plan.cache_bytes));
    for (const MeshSummary& mesh : list_meshes(scene)) {
        lines += fmt::format("mesh        {}: {}, from ({:.6g}) to ({:.6g})\n", mesh.file,
                             counted(mesh.triangles, "triangle"), fmt::join(mesh.bounds.min, ", "),
                             fmt::join(mesh.bounds.max, ", "));
    }
    lines += presets_text(scene);
    for (const Event& warning : plan.warnings) {
        lines += fmt::format("warning     {}\n", warning.message);
    }
    return lines;
}

std::string outcome_text(const RunResult& result, const std::string& cache, double seconds) {
    if (result.stopped) {
        return fmt::format("Stopped {}; --resume goes on from there.",
                           detail::progress_text(result.last_frame));
    }
    if (result.first_frame > result.last_frame) {
        return fmt::format("{} already holds frames 0 to {}.", cache, result.last_frame);
    }
    return fmt::format("Baked frames {} to {} into {} in {}.", result.first_frame,
                       result.last_frame, cache, duration_text(seconds));
}

} // namespace

void run_command(const RunArguments& arguments) {
    with_scene(arguments.scene, thread_count(arguments.threads), [&](const Scene& scene) {
        Progress progress("frame");
        const auto on_frame = [&](const FrameStats& stats) {
            progress.update(stats.frame, scene.time.frames,
                            counted(stats.particles, "particle") + ", " +
                                counted(stats.substeps, "substep"));
        };
        const auto on_event = [&](const Event& event) {
            progress.note("undine: " + detail::name_of(event.severity) + ": " + event.message);
        };
        const RunResult result = run(
            scene, arguments.cache,
            {.backend = detail::choice_named<BackendChoice>("--backend", arguments.scene.backend),
             .precision = detail::choice_named<Precision>("--precision", arguments.scene.precision),
             .threads = thread_count(arguments.threads),
             .overwrite = arguments.overwrite,
             .resume = arguments.resume,
             .restart_from = arguments.restart_from,
             .on_frame = on_frame,
             .on_event = on_event,
             .stop = stop_signalled});
        progress.finish(outcome_text(result, arguments.cache, progress.elapsed_seconds()));
        if (result.stopped) {
            end_by_signal();
        }
    });
}

void check_command(const CheckArguments& arguments) {
    with_scene(arguments.scene, thread_count(0), [&](const Scene& scene) {
        const BakePlan plan =
            check(scene, detail::choice_named<Precision>("--precision", arguments.scene.precision),
                  detail::choice_named<BackendChoice>("--backend", arguments.scene.backend));
        std::cout << (arguments.json ? detail::json_text(detail::plan_json(scene, plan), 2)
                                     : plan_text(scene, plan));
    });
}

void schema_command() { std::cout << schema_json(); }

} // namespace undine::app
