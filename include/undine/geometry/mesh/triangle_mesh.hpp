// An indexed triangle mesh, as a file or a host program supplies it.
#pragma once

#include <undine/core/vec.hpp>

#include <cstdint>
#include <vector>

namespace undine {

/// The mesh need not be closed, welded or consistently wound.
struct TriangleMesh {
    std::vector<Vector> vertices{};
    std::vector<std::array<std::uint32_t, 3>> triangles{};
    std::vector<float> values{};            ///< One per vertex, from 0 to 1; or empty.
    std::vector<std::array<float, 2>> uv{}; ///< One per triangle corner; or empty.
};

} // namespace undine
