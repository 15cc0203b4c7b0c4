// The scales of one substep, by which stages turn physical quantities into the grid's units.
#pragma once

#include <undine/core/vec.hpp>

namespace undine::detail {

/// The time step, cell size, reference density and speeds of one substep.
struct StepScales {
    double dt = 0;        ///< s
    double cell_size = 0; ///< m
    double density = 0;   ///< kg/m³
    Vector kick{};        ///< The velocity that gravity adds in the substep, in m/s.
    double speed = 0;     ///< The top speed, including that kick, in m/s.

    /// The pressure, in Pa, that one unit of the pressure equation's unknown stands for.
    [[nodiscard]] double pascals() const { return density * cell_size / dt; }
};

} // namespace undine::detail
