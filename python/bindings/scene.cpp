// Scenes come through the file reader, so a new key needs nothing here.
#include "bindings.hpp"

#include <undine/io/scene_file.hpp>
#include <undine/io/schema.hpp>
#include <undine/scene/scale.hpp>

namespace undine::python {
namespace {

using Overrides = std::vector<std::string>;

/// So that its dict finds them from any folder, and beside files from other folders.
Scene with_absolute_paths(Scene scene, const std::filesystem::path& folder) {
    detail::for_each_asset(scene, [&](auto& asset, const std::string& /*key*/) {
        std::ranges::replace(asset.file, '\\', '/');
        asset.file = std::filesystem::absolute(folder / asset.file).string();
    });
    return scene;
}

Scene scene_from_file(const std::filesystem::path& file, const Overrides& overrides) {
    return with_absolute_paths(read_scene(file, overrides), file.parent_path());
}

Scene scene_from_json(const std::string& json, const std::filesystem::path& folder,
                      const Overrides& overrides) {
    try {
        detail::DecodedScene decoded = detail::parse_scene(json, "scene.json", overrides);
        decoded.amend([&](Scene& scene) { detail::AssetLoader(folder).fill(scene); });
        return with_absolute_paths(decoded.scene(), folder);
    } catch (const SceneError& error) {
        // Nobody wrote that file, so its name and line would mislead.
        throw SceneError(error.key(), error.problem());
    }
}

} // namespace

void bind_scene(nb::module_& module) {
    const auto released = nb::call_guard<GilReleased>();
    nb::class_<Scene>(module, "Scene")
        .def("json", scene_json)
        .def(
            "at_quality",
            [](const Scene& scene, std::string_view quality) {
                return at_quality(scene, choice_named<Quality>("quality", quality));
            },
            "quality"_a);
    module.def("read_scene", scene_from_file, "file"_a, "overrides"_a, released);
    module.def("scene_from_json", scene_from_json, "json"_a, "folder"_a, "overrides"_a, released);
    module.def("schema", schema_json);
}

} // namespace undine::python
