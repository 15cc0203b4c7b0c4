// The colliders' meshes of the scenes that restarts replaced, which their frames' passes need.
#pragma once

#include <undine/io/cache/ownership.hpp>

namespace undine::detail {

/// Links or copies the files of geometry/ into earlier/, before a restart replaces them.
inline void keep_earlier_geometry(const std::filesystem::path& cache, const EarlierScene& earlier) {
    const std::filesystem::path folder = earlier_path(cache, earlier.first_frame) / geometry_name;
    for (const std::string& name : file_names_in(cache / geometry_name)) {
        if (const auto mesh = geometry_named(name);
            mesh && stores(earlier.scene, earlier.geometry, *mesh)) {
            make_folder(folder);
            remove_file(folder / name);
            std::error_code error;
            std::filesystem::create_hard_link(cache / geometry_name / name, folder / name, error);
            if (error) {
                write_file_atomically(folder / name, read_file(cache / geometry_name / name),
                                      Survives::a_power_cut);
            }
        }
    }
}

/// Removes the geometry of a scene that has no frames left. Other files stay, and so do their
/// folders.
inline void remove_earlier_geometry(const std::filesystem::path& cache,
                                    const EarlierScene& earlier) {
    const std::filesystem::path folder = earlier_path(cache, earlier.first_frame);
    remove_files(folder / geometry_name, geometry_named, [&](const GeometryName& mesh) {
        return stores(earlier.scene, earlier.geometry, mesh);
    });
    for (const std::filesystem::path& path :
         {folder / geometry_name, folder, folder.parent_path()}) {
        rmdir(path.c_str());
    }
}

/// Brings earlier/ from one manifest to the next.
inline void update_earlier_geometry(const std::filesystem::path& cache,
                                    const std::vector<EarlierScene>& before,
                                    const std::vector<EarlierScene>& now) {
    if (now.size() > before.size()) {
        keep_earlier_geometry(cache, now.back());
    }
    for (std::size_t gone = now.size(); gone < before.size(); ++gone) {
        remove_earlier_geometry(cache, before[gone]);
    }
}

} // namespace undine::detail
