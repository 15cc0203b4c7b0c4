// All that the report's scripts know about a bake, as one JSON object in scene coordinates.
#pragma once

#include "blobs.hpp"
#include "colliders.hpp"
#include "plots.hpp"

#include <undine/core/version.hpp>
#include <undine/io/cache_reader.hpp>

#include <fmt/ranges.h>

namespace undine::detail::reporting {

/// At 8 bytes a blob and a third more for base64, the liquid takes at most 24 MB of the page.
inline constexpr std::size_t most_blobs_in_page = 2'250'000;
/// More than this in a frame draws too slowly to play.
inline constexpr std::size_t most_blobs_in_frame = 60'000;
/// More frames would leave each too few blobs to show a splash.
inline constexpr std::size_t most_frames_in_page = 250;

inline Json domain_json(const Domain& domain) {
    Json json = box_json({domain.min, domain.max});
    for (const SidePair& pair : sides_of(domain)) {
        Json& names = json["sides"].emplace_back();
        for (const Side& side : pair) {
            names.push_back(word_of(side.kind));
        }
    }
    return json;
}

/// Adds the liquid, and the view that suits it.
inline void add_clouds(Json& data, const CacheReader& cache, const std::vector<int>& frames,
                       double most_particles) {
    const std::size_t budget =
        std::min(most_blobs_in_frame, most_blobs_in_page / std::max<std::size_t>(frames.size(), 1));
    // One size of blob for every frame keeps playback steady. A splash needs the room to spare.
    const double particles_per_blob = 1.5 * most_particles / static_cast<double>(budget);
    const int merge = std::max(1, static_cast<int>(std::ceil(std::cbrt(particles_per_blob))));

    Bounds liquid;
    double top_speed = 0;
    data["clouds"] = Json::array();
    for (const int frame : frames) {
        const Cloud cloud = cloud_of(cache.read_particles(frame), cache.scene(), merge, budget);
        if (!cloud.bytes.empty()) {
            const Vector reach{cloud.radius, cloud.radius, cloud.radius};
            liquid.include(cloud.min - reach);
            liquid.include(cloud.min + 65535.0 * cloud.step + reach);
        }
        // A few drops are far faster than the rest, and would leave it all one colour.
        top_speed = std::max(top_speed, cloud.percentile_98_speed);
        data["clouds"].push_back({{"frame", frame},
                                  {"min", cloud.min},
                                  {"step", cloud.step},
                                  {"radius", cloud.radius},
                                  {"topSpeed", cloud.top_speed},
                                  {"data", base64(cloud.bytes)}});
    }
    const Box focus = framing::focus_of(cache.scene().domain, framing::box_of(liquid));
    data["focus"] = box_json(focus);
    data["tile"] = framing::tile_of(focus);
    // The floor keeps rounding noise in still liquid from showing as motion.
    const Scene& scene = cache.scene();
    data["topSpeed"] = std::max(top_speed, 0.1 * cell_size_of(scene.domain) * scene.time.fps);
}

/// Pairs of a term and its value, to head the page.
inline Json summary_json(const CacheReader& cache, const Json& rows) {
    const Scene& scene = cache.scene();
    const GridSpec grid = grid_of(scene.domain);
    double seconds = 0;
    for (const Json& stage : stage_series(rows)) {
        seconds += total(stage["values"]);
    }
    const Vector size = scene.domain.max - scene.domain.min;
    return std::vector<std::array<std::string, 2>>{
        {"Domain", fmt::format("{:g} m", fmt::join(size, " × "))},
        {"Grid", fmt::format("{} cells of {:.4g} m", fmt::join(grid.cells, " × "), grid.cell_size)},
        {"Frames", fmt::format("{} at {:g} fps", scene.time.frames, scene.time.fps)},
        {"Most particles", fmt::format("{:.0f}", largest(column(rows, "particles")))},
        {"Substeps", fmt::format("{:.0f}", total(column(rows, "substeps")))},
        {"Time in stages", fmt::format("{:.2f} s", seconds)},
        {"Baked by", fmt::format("Undine {}, {}, {}", cache.program_version(), cache.backend(),
                                 cache.precision())},
    };
}

inline Json bake_json(const CacheReader& cache, const std::string& title) {
    const Scene& scene = cache.scene();
    const framing::Basis basis = framing::basis_of(scene);
    const Json rows = cache.stats();
    Json data{
        {"title", title},
        {"version", version},
        {"summary", summary_json(cache, rows)},
        {"fps", scene.time.fps},
        {"plannedFrames", scene.time.frames},
        {"cellSize", cell_size_of(scene.domain)},
        {"domain", domain_json(scene.domain)},
        {"basis", {{"east", basis.east}, {"north", basis.north}, {"up", basis.up}}},
        {"times", column(rows, "time")},
        {"stats", stats_plots(rows, scene.numerics)},
        {"probes", probe_plots(cache.probes(), scene, rows.size())},
        {"events", event_runs(rows)},
    };
    const std::vector<int> frames = framing::subsampled(cache.frames(), most_frames_in_page);
    add_colliders(data, cache.with_bodies_placed(scene, frames), frames);
    add_clouds(data, cache, frames, largest(column(rows, "particles")));
    return data;
}

} // namespace undine::detail::reporting
