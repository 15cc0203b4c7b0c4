// How the pressure solve sees a collider.
#pragma once

#include <cstdint>

namespace undine {

/// `cut_cell` weights each face by its open share. `voxel` makes each face fully open or closed.
enum class SolidBoundary : std::uint8_t { cut_cell, voxel };

} // namespace undine
