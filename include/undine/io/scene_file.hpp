// Scene files, in TOML or in JSON of the same shape.
#pragma once

#include <undine/io/scene/assets.hpp>
#include <undine/io/scene/decoder.hpp>
#include <undine/io/scene/encoder.hpp>
#include <undine/io/scene/json_document.hpp>

#if defined(UNDINE_DEFINE_SHARED_IO)
#include <undine/io/files/encoding.hpp>
#include <undine/io/scene/overrides.hpp>
#include <undine/io/scene/toml_document.hpp>
#endif

namespace undine {
namespace detail {

inline bool has_json_extension(const std::filesystem::path& file) {
    return lower_case(file.extension().string()) == ".json";
}

/// The extension of `file` chooses the syntax.
UNDINE_SHARED_IO DecodedScene parse_scene(std::string_view bytes, const std::filesystem::path& file,
                                          const std::vector<std::string>& overrides = {});

#if defined(UNDINE_DEFINE_SHARED_IO)
// NOLINTNEXTLINE(misc-definitions-in-headers)
UNDINE_SHARED_IO DecodedScene parse_scene(std::string_view bytes, const std::filesystem::path& file,
                                          const std::vector<std::string>& overrides) {
    const std::string name = file.string();
    const std::string source =
        with_syntax_normalised(with_line_endings_normalised(decode_text(bytes, file)));
    Node root = has_json_extension(file) ? parse_json(source, name) : parse_toml(source, name);
    if (root.kind != Node::Kind::table) {
        throw SceneError({}, "must hold one object, in braces", name);
    }
    int priority = 0;
    for (const std::string& assignment : overrides) {
        Override(assignment, ++priority).apply(root);
    }
    return {root, name};
}
#endif

inline DecodedScene load_scene(const std::filesystem::path& file,
                               const std::vector<std::string>& overrides) {
    try {
        const std::string bytes = read_file(file, max_scene_bytes);
        // It is valid TOML, but is more likely what a failed export left.
        if (bytes.empty()) {
            throw file_error(file, "is empty");
        }
        DecodedScene decoded = parse_scene(bytes, file, overrides);
        decoded.amend([&](Scene& scene) { AssetLoader(file.parent_path()).fill(scene); });
        return decoded;
    } catch (const FileError& error) {
        throw SceneError({}, error.what());
    } catch (const std::bad_alloc&) {
        throw SceneError({}, too_large_for_memory(file).what());
    }
}

} // namespace detail

/// Reads JSON if the name ends in ".json", and TOML otherwise, applies each "key.path=value" of
/// `overrides` in turn, validates, and reads the meshes and textures that it names. Throws a
/// SceneError that names the file, line and key.
inline Scene read_scene(const std::filesystem::path& file,
                        const std::vector<std::string>& overrides = {}) {
    return detail::load_scene(file, overrides).scene();
}

/// JSON with every default filled in. Saved as a ".json" file, it reads back as the same scene.
inline std::string scene_json(const Scene& scene) {
    validate(scene);
    return detail::json_text(detail::encode_scene(scene), 2);
}

} // namespace undine
