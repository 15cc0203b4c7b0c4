// The module that reads, meshes and writes level sets: the one source file that compiles OpenVDB.
#include <undine/io/mesh/level_set.hpp>

// Boost 1.74, which OpenVDB includes, casts numbers to enumerations that cannot hold them.
#if defined(__clang__)
#if __has_warning("-Wenum-constexpr-conversion")
#pragma clang diagnostic ignored "-Wenum-constexpr-conversion"
#endif
#endif

#include "grids.hpp"
#include "room.hpp"
#include "vdb_reader.hpp"

void undine_read_level_set(const std::filesystem::path& path, undine::detail::Polygons& polygons) {
    undine::detail::read_level_set_surface(path, polygons);
}

void undine_extract_surface(const std::vector<undine::detail::LevelBlock>& blocks, float outside,
                            double adaptivity, const std::vector<undine::Int3>& fixed,
                            undine::detail::QuadMesh& mesh) {
    undine::detail::require_room_to_mesh(blocks.size());
    undine::detail::extract_surface(blocks, outside, adaptivity, fixed, mesh);
}

void undine_write_vdb(const undine::detail::VdbGrids& grids, std::string& bytes) {
    undine::detail::require_room_to_write(grids);
    bytes = undine::detail::vdb_bytes(grids);
}
