// A grid field copied out of a simulation or a cache.
#pragma once

#include <undine/scene/scene.hpp>

#include <vector>

namespace undine {

/// The values of one field in the liquid's cells, in host memory that the caller owns. All fields
/// of one instant list the same cells in the same order.
///
/// Pressure is in Pa, velocity in m/s of playback, shear rate in 1/s and viscosity in m²/s. Stress
/// is in Pa, without the pressure: xx, yy, zz, yz, zx, xy.
struct CellField {
    std::vector<Vector> centers{}; ///< m, in scene coordinates.
    int components = 1;
    std::vector<double> values{}; ///< Component k of cell i is at components * i + k.
};

namespace detail {

inline constexpr std::array all_grid_fields{GridField::pressure, GridField::velocity,
                                            GridField::shear_rate, GridField::viscosity,
                                            GridField::stress};

constexpr std::string_view field_name(GridField field) { return word_of(field); }

constexpr int component_count(GridField field) {
    return std::array{1, 3, 1, 1, 6}[static_cast<std::size_t>(field)];
}

} // namespace detail
} // namespace undine
