// The [liquid] table, and each of [materials].
#pragma once

#include <undine/scene/animated.hpp>
#include <undine/scene/domain.hpp>

#include <functional>

namespace undine {

enum class RheologyModel : std::uint8_t {
    newtonian,
    bingham,
    herschel_bulkley,
    power_law,
    cross,
    carreau,
    custom
};

/// Apparent dynamic viscosity in Pa·s, from a shear rate in 1/s. It is sampled on the host, on the
/// thread that advances the simulation, so one law serves every backend.
using RheologyLaw = std::function<double(double)>;

struct Rheology {
    RheologyModel model = RheologyModel::newtonian;
    std::optional<double> yield_stress{};
    std::optional<double> consistency{};
    std::optional<double> flow_index{};
    std::optional<double> time_constant{};
    std::optional<double> infinite_viscosity{};
    RheologyLaw law{}; ///< For the custom model, which only a program can give.
};

struct Liquid {
    double density = 1000;
    std::optional<Animated<double>> viscosity{};
    std::optional<Animated<double>> dynamic_viscosity{};
    std::optional<Animated<double>> viscosity_percent{};
    Rheology rheology{};
    double surface_tension = 0;
    double friction = 0;
    double friction_speed = 0.05;
};

/// m²/s. The slider is logarithmic, from water at 0 to 1000 m²/s at 100.
inline double viscosity_of_percent(double percent) { return std::pow(10.0, 0.09 * percent - 6); }
inline double percent_of_viscosity(double viscosity) { return std::log10(1e6 * viscosity) / 0.09; }

namespace detail {

inline bool has_viscosity(const Liquid& liquid) {
    return liquid.viscosity || liquid.dynamic_viscosity || liquid.viscosity_percent;
}

inline bool is_newtonian(const Liquid& liquid) {
    return liquid.rheology.model == RheologyModel::newtonian;
}

/// m²/s, however it is spelt. `read` takes one number from a value that may change in time.
inline double kinematic_viscosity(const Liquid& liquid, const auto& read) {
    if (liquid.viscosity_percent) {
        return viscosity_of_percent(read(*liquid.viscosity_percent));
    }
    if (liquid.dynamic_viscosity) {
        return read(*liquid.dynamic_viscosity) / liquid.density;
    }
    return liquid.viscosity ? read(*liquid.viscosity) : 0;
}

inline double peak_viscosity(const Liquid& liquid) {
    // Not `peak_of`, since a percentage is negative in a scene that has been scaled down.
    return kinematic_viscosity(liquid, [](const Animated<double>& animated) {
        double peak = animated.at(0);
        for (const Keyframe<double>& keyframe : animated.keyframes) {
            peak = std::max(peak, keyframe.value);
        }
        return peak;
    });
}

constexpr std::array<std::string_view, 7> choices(RheologyModel /*tag*/) {
    return {"newtonian", "bingham", "herschel_bulkley", "power_law", "cross", "carreau", "custom"};
}

void declare(Is<Rheology> auto& rheology, auto&& visit) {
    visit(Key{.name = "model",
              .meaning = "How viscosity depends on the shear rate. A custom law comes from a "
                         "program."},
          rheology.model);
    visit(Key{.name = "yield_stress",
              .unit = "Pa",
              .range = between(0, 1e9),
              .scale_power = 2,
              .meaning = "The stress below which Bingham and Herschel-Bulkley liquids stand."},
          rheology.yield_stress);
    visit(Key{.name = "consistency",
              .unit = "Pa s^n",
              .range = between(0, 1e9),
              .scale_power = 2,
              .meaning = "Takes the place of the liquid's viscosity."},
          rheology.consistency);
    visit(Key{.name = "flow_index",
              .range = between(0.01, 2),
              .meaning = "Stress grows as this power of the shear rate: below 1 it thins, and "
                         "above 1 it thickens."},
          rheology.flow_index);
    visit(Key{.name = "time_constant",
              .unit = "s",
              .range = above_zero(1e9),
              .meaning = "Cross and Carreau liquids leave their viscosity at rest near one over "
                         "this shear rate."},
          rheology.time_constant);
    visit(Key{.name = "infinite_viscosity",
              .unit = "Pa s",
              .range = between(0, 1e9),
              .scale_power = 2,
              .meaning = "What Cross and Carreau liquids thin towards; 0 if not given."},
          rheology.infinite_viscosity);
}

void declare(Is<Liquid> auto& liquid, auto&& visit) {
    visit(Key{.name = "density",
              .unit = "kg/m^3",
              .range = between(1e-3, 1e6),
              .meaning = "Mass per volume."},
          liquid.density);
    visit(Key{.name = "viscosity",
              .unit = "m^2/s",
              .range = between(0, 1e3),
              .scale_power = 2,
              .one_of = "viscosity",
              .meaning = "Kinematic viscosity; none if no spelling of it is given."},
          liquid.viscosity);
    visit(Key{.name = "dynamic_viscosity",
              .unit = "Pa s",
              .range = between(0, 1e9),
              .scale_power = 2,
              .one_of = "viscosity",
              .meaning = "Kinematic viscosity times density."},
          liquid.dynamic_viscosity);
    visit(Key{.name = "viscosity_percent",
              .range = between(0, 100),
              .one_of = "viscosity",
              .meaning = "A logarithmic slider: 0 is water, 33.3 is 0.001 m^2/s and 100 is 1000."},
          liquid.viscosity_percent);
    visit(Key{.name = "rheology", .meaning = "For a liquid that is not Newtonian."},
          liquid.rheology);
    visit(Key{.name = "surface_tension",
              .unit = "N/m",
              .range = between(0, 1e6),
              .scale_power = 3,
              .meaning = "0.072 for water."},
          liquid.surface_tension);
    visit(friction_key("For walls and colliders that give none."), liquid.friction);
    visit(
        Key{.name = "friction_speed",
            .unit = "m/s",
            .range = above_zero(1e6),
            .scale_power = 1,
            .meaning =
                "At friction 0.5, a wall's stress is this times density times the speed of slip."},
        liquid.friction_speed);
}

} // namespace detail
} // namespace undine
