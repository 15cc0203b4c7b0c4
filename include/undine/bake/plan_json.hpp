// A bake's plan as JSON, for other programs to read.
#pragma once

#include <undine/bake/check.hpp>
#include <undine/bake/mesh_list.hpp>
#include <undine/io/cache/stats_table.hpp>
#include <undine/io/scene/preset_changes.hpp>
#include <undine/scene/scale.hpp>

namespace undine::detail {

inline OrderedJson plan_json(const Scene& scene, const BakePlan& plan) {
    OrderedJson json;
    json["grid"] = plan.grid.cells;
    json["voxel_size"] = plan.grid.cell_size;
    json["frames"] = scene.time.frames;
    json["particles"] = std::llround(plan.particles);
    json["active_cells"] = std::llround(plan.active_cells);
    json["viscosity_mode"] = name_in_effect(plan.viscosity_mode);
    json["memory_bytes"] = std::llround(plan.memory_bytes);
    json["on_gpu"] = {{"host_bytes", std::llround(plan.on_gpu.host_bytes)},
                      {"pinned_bytes", std::llround(plan.on_gpu.pinned_bytes)},
                      {"device_bytes", std::llround(plan.on_gpu.device_bytes)}};
    json["cache_bytes"] = std::llround(plan.cache_bytes);
    json["meshes"] = OrderedJson::array();
    for (const MeshSummary& mesh : list_meshes(scene)) {
        json["meshes"].push_back({{"file", mesh.file},
                                  {"triangles", mesh.triangles},
                                  {"min", mesh.bounds.min},
                                  {"max", mesh.bounds.max}});
    }
    json["presets"] = preset_changes(scene);
    json["warnings"] = events_json(plan.warnings);
    return json;
}

} // namespace undine::detail
