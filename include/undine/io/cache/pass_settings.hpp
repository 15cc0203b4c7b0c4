// A cache's scene, with other settings for a pass over it.
#pragma once

#include <undine/io/cache/manifest.hpp>
#include <undine/io/scene_file.hpp>

namespace undine::detail {

/// The overrides may change only `table`.
inline Scene scene_of_cache(const std::filesystem::path& cache, std::string_view table,
                            const std::vector<std::string>& overrides) {
    // Parsing comes first, since it suggests the right spelling.
    const DecodedScene decoded =
        parse_scene(scene_json(read_manifest(cache).scene), "scene.json", overrides);
    for (const std::string& assignment : overrides) {
        if (trimmed(assignment.substr(0, assignment.find_first_of(".="))) != table) {
            throw UsageError(text("--set ", assignment, ": only keys of [", table,
                                  "] can be changed here; the others are baked"));
        }
    }
    return decoded.scene();
}

/// With `settings`, if there are any, in place of all of `table`.
inline Scene scene_of_cache(const std::filesystem::path& cache, std::string_view table,
                            const std::optional<Node>& settings) {
    Node root = parse_json(scene_json(read_manifest(cache).scene), "the cache's scene");
    if (settings) {
        find_member(root, table)->children = settings->children;
    }
    return DecodedScene(root, cache.string()).scene();
}

} // namespace undine::detail
