// Which files of a folder a bake may replace or remove: only those with a cache's own names, and
// only in a cache.
#pragma once

#include <undine/io/manifest.hpp>

namespace undine::detail {

inline void require_no_file_at(const std::filesystem::path& folder) {
    std::error_code absent;
    if (std::filesystem::exists(folder, absent) && !std::filesystem::is_directory(folder, absent)) {
        throw UsageError(folder.string() + ": is a file, where the cache needs a folder");
    }
}

/// Throws a UsageError if a bake into `folder` would replace a file that it may not. The manifest
/// is written first and never removed, so files that lie there without one are someone else's.
inline void require_room_for_cache(const std::filesystem::path& folder, bool may_write_cache,
                                   bool has_geometry, bool has_fields) {
    namespace fs = std::filesystem;
    for (const fs::path& needed : {folder / particles_name, folder / checkpoints_name,
                                   has_geometry ? folder / geometry_name : folder,
                                   has_fields ? folder / fields_name : folder}) {
        require_no_file_at(needed);
    }
    if (holds_cache(folder)) {
        if (!may_write_cache) {
            throw UsageError(folder.string() +
                             ": already holds a cache; go on with it with --resume, replace it "
                             "with --overwrite, or choose another folder");
        }
        return;
    }
    std::vector<fs::path> paths{folder / manifest_name, folder / stats_name, folder / probes_name};
    for (const int frame : list_frames(folder)) {
        paths.push_back(frame_path(folder, frame));
    }
    for (const std::string& name : file_names_in(folder / fields_name)) {
        if (frame_named(name)) {
            paths.push_back(folder / fields_name / name);
        }
    }
    for (const Checkpoint& at : list_checkpoints(folder)) {
        paths.push_back(checkpoint_path(folder, at));
    }
    for (const std::string& name : file_names_in(folder / geometry_name)) {
        if (is_geometry_file_name(name)) {
            paths.push_back(folder / geometry_name / name);
        }
    }
    for (const fs::path& path : paths) {
        if (std::error_code absent; fs::exists(fs::symlink_status(path, absent))) {
            throw UsageError(path.string() + ": is in the way, and is not part of an Undine cache; "
                                             "move it, or choose another folder");
        }
    }
}

inline void remove_file(const std::filesystem::path& path) {
    std::error_code error;
    std::filesystem::remove(path, error);
    if (error) {
        throw file_error(path, "cannot be removed", error);
    }
}

/// Of the files for whose names `ours` gives something, removes those for which that `is_stale`,
/// and those that a killed bake left half written.
inline void remove_files(const std::filesystem::path& folder, const auto& ours,
                         const auto& is_stale) {
    for (const std::string& name : file_names_in(folder)) {
        const bool partial = name.ends_with(partial_suffix);
        if (const auto known =
                ours(name.substr(0, name.size() - (partial ? partial_suffix.size() : 0)));
            known && (partial || is_stale(known))) {
            remove_file(folder / name);
        }
    }
}

} // namespace undine::detail
