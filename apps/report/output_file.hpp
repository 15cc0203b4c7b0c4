// Where a cache's report and its picture may be written.
#pragma once

#include <undine/io/cache/input_protection.hpp>
#include <undine/io/scene/spelling.hpp>

namespace undine::detail {

struct OutputKind {
    std::string_view name;      ///< For messages.
    std::string_view extension; ///< How the usual extensions start.
    std::string_view signature; ///< How a file of this kind starts, in lower case.
};

inline constexpr OutputKind html_output{"an HTML page", ".htm", "<!doctype html"};
inline constexpr OutputKind png_output{"a PNG picture", ".png", "\x89png"};

/// Throws a UsageError unless `path` is free, empty, or a file of the same kind that the cache
/// does not depend on. So a slip of the keyboard cannot replace a scene or a mesh.
inline void require_safe_output_path(const std::filesystem::path& cache,
                                     const std::filesystem::path& path, const OutputKind& kind) {
    require_outside_caches(cache, path);
    const std::string start = lower_case(start_of_file(path, kind.signature.size()));
    if (!start.empty() && start != kind.signature &&
        !lower_case(path.extension().string()).starts_with(kind.extension)) {
        throw UsageError(text(path.string(), ": is not ", kind.name,
                              ", and would be lost; remove it, or choose another name"));
    }
    require_inputs_not_overwritten(cache, path.parent_path(), {path.filename().string()});
}

} // namespace undine::detail
