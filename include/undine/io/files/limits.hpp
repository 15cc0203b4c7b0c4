// The most that a file may hold, as docs/limits.md states it.
#pragma once

#include <cstddef>
#include <cstdint>

namespace undine::detail {

inline constexpr std::size_t max_scene_bytes = std::size_t{1} << 24U;
/// Real scenes nest about six deep. The limit bounds every recursion over a document.
inline constexpr std::size_t max_nesting = 32;

/// The limit on a mesh or level set file. As binary STL, it is 85 million triangles.
inline constexpr std::size_t max_mesh_bytes = (std::uint64_t{1} << 32U) - 1;
/// Tests of a corner against an ear, over all the concave polygons of a file. It is some seconds'
/// worth, where one polygon could otherwise take the cube of its corners.
inline constexpr std::uint64_t max_ear_tests = std::uint64_t{1} << 31U;
inline constexpr std::uint64_t max_level_set_voxels = std::uint64_t{1} << 30U;

inline constexpr std::size_t max_texture_bytes = std::size_t{1} << 30U;
inline constexpr std::uint64_t max_texture_pixels = std::uint64_t{16384} * 16384;

} // namespace undine::detail
