// Mesh files of any supported kind.
#pragma once

#include <undine/io/mesh/level_set.hpp>
#include <undine/io/mesh/obj.hpp>
#include <undine/io/mesh/ply.hpp>
#include <undine/io/mesh/stl.hpp>
#include <undine/io/scene/spelling.hpp>

namespace undine {
namespace detail {

inline Polygons read_polygons(const std::filesystem::path& path) {
    const std::string extension = lower_case(path.extension().string());
    if (extension == ".obj") {
        return ObjReader(read_file(path, max_mesh_bytes), path).read();
    }
    if (extension == ".stl") {
        return read_stl(read_file(path, max_mesh_bytes), path);
    }
    if (extension == ".ply") {
        return PlyReader(read_file(path, max_mesh_bytes), path).read();
    }
    if (extension == ".vdb") {
        return read_level_set(path);
    }
    throw file_error(path, "is not a mesh file: its name must end in .obj, .stl, .ply or .vdb");
}

} // namespace detail

/// Reads OBJ, STL, PLY or an OpenVDB level set, by the extension in any case. Polygons become
/// triangles, and nothing is welded or turned. Throws a FileError that names the file and cause.
inline TriangleMesh read_mesh(const std::filesystem::path& path) {
    try {
        return detail::triangulated(detail::read_polygons(path), path);
    } catch (const std::bad_alloc&) {
        throw detail::too_large_for_memory(path);
    }
}

} // namespace undine
