// The [air] table.
#pragma once

#include <undine/core/key.hpp>

namespace undine {

struct AirSettings {
    bool enabled = true;
    double pressure = 101325;
};

namespace detail {

void declare(Is<AirSettings> auto& air, auto&& visit) {
    visit(Key{.name = "enabled",
              .meaning = "Trapped air takes up room, and the atmosphere presses on the liquid. "
                         "With this off, all empty space is a vacuum."},
          air.enabled);
    visit(Key{.name = "pressure",
              .unit = "Pa",
              .range = between(1, 1e9),
              .scale_power = 2,
              .meaning = "The atmosphere's absolute pressure. All other pressures are relative "
                         "to it."},
          air.pressure);
}

} // namespace detail
} // namespace undine
