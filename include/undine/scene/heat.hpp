// The [heat] table, and a liquid's `thermal` and `setting` tables. Temperatures are in °C.
#pragma once

#include <undine/scene/animated.hpp>

#include <optional>

namespace undine {

struct HeatSettings {
    Animated<double> speed{1};
    std::optional<Animated<double>> air_temperature{};
    double air_transfer = 10;
};

/// A value that is not set comes from the liquid's preset, or else is that of water.
struct Thermal {
    std::optional<double> temperature{};
    std::optional<double> specific_heat{};
    std::optional<double> conductivity{};
    std::optional<double> emissivity{};
    std::optional<double> halving{};

    bool operator==(const Thermal&) const = default;
};

/// When a liquid turns solid: below a temperature, beyond an age, or both.
struct Setting {
    std::optional<double> solidus{};
    std::optional<double> liquidus{};
    std::optional<double> latent_heat{};
    std::optional<double> from_age{};
    std::optional<double> by_age{};
    std::optional<double> strength{};
};

namespace detail {

inline constexpr double room_temperature = 20;
inline constexpr double usual_strength = 1e5; ///< Pa

constexpr Key temperature_key(std::string_view name, std::string_view meaning) {
    return {.name = name, .unit = "deg C", .range = between(-273, 1e4), .meaning = meaning};
}

constexpr Key transfer_key(std::string_view name, std::string_view meaning) {
    return {.name = name,
            .unit = "W/(m^2 K)",
            .range = between(0, 1e9),
            .scale_power = 1,
            .meaning = meaning};
}

void declare(Is<HeatSettings> auto& heat, auto&& visit) {
    visit(Key{.name = "speed",
              .range = between(0, 1e9),
              .meaning = "Heat flows this many times as fast as it really does, so at 60 a "
                         "minute's cooling takes a second."},
          heat.speed);
    visit(temperature_key("air_temperature", "Of the air and the surroundings; 20 if not given."),
          heat.air_temperature);
    visit(transfer_key("air_transfer", "How fast the air cools or warms the surface, besides "
                                       "radiation: about 10 if it is still, and 100 under a fan."),
          heat.air_transfer);
}

void declare(Is<Thermal> auto& thermal, auto&& visit) {
    visit(temperature_key("temperature", "Where the liquid's viscosity is as given. Emitters with "
                                         "no temperature give it at this one."),
          thermal.temperature);
    visit(Key{.name = "specific_heat",
              .unit = "J/(kg K)",
              .range = between(1, 1e6),
              .meaning = "The heat that warms a kilogram by a degree."},
          thermal.specific_heat);
    visit(Key{.name = "conductivity",
              .unit = "W/(m K)",
              .range = between(1e-6, 1e6),
              .scale_power = 2,
              .meaning = "How well heat passes through it."},
          thermal.conductivity);
    visit(Key{.name = "emissivity",
              .range = between(0, 1),
              .scale_power = 1,
              .meaning = "How much its surface radiates, where a black body has 1."},
          thermal.emissivity);
    visit(Key{.name = "halving",
              .unit = "K",
              .range = between(0.01, 1e9),
              .meaning = "Warming by this much halves viscosity and yield stress; they do not "
                         "change if it is not given."},
          thermal.halving);
}

void declare(Is<Setting> auto& setting, auto&& visit) {
    visit(temperature_key("solidus", "Below this it is solid."), setting.solidus);
    visit(temperature_key("liquidus", "Above this it is wholly molten."), setting.liquidus);
    visit(Key{.name = "latent_heat",
              .unit = "J/kg",
              .range = between(0, 1e8),
              .meaning = "What melting takes up, and setting gives off; 0 if not given."},
          setting.latent_heat);
    visit(Key{.name = "from_age",
              .unit = "s",
              .range = between(0, 1e9),
              .meaning = "It begins to set at this age; half of by_age if not given."},
          setting.from_age);
    visit(Key{.name = "by_age",
              .unit = "s",
              .range = between(1e-9, 1e9),
              .meaning = "It is solid at this age, whatever its temperature."},
          setting.by_age);
    visit(Key{.name = "strength",
              .unit = "Pa",
              .range = between(1e-3, 1e9),
              .scale_power = 2,
              .meaning = "The yield stress of the solid; 100,000 if not given."},
          setting.strength);
}

} // namespace detail
} // namespace undine
