// The [numerics] table: time steps, transfers and solves.
#pragma once

#include <undine/scene/bricks.hpp>
#include <undine/scene/material_numerics.hpp>
#include <undine/scene/pressure.hpp>
#include <undine/scene/viscosity.hpp>

#include <array>
#include <cstdint>
#include <optional>

namespace undine {

enum class Transfer : std::uint8_t { apic, flip, pic };
enum class Fallback : std::uint8_t { warn, abort };

struct DensityProjection {
    double strength = 1;
    double cap = 0.5;
    bool enabled = true;
};

struct Numerics {
    double cfl = 2;
    std::optional<int> substeps{};
    std::optional<double> dt{};
    int max_substeps = 256;
    std::optional<double> max_speed{};
    Transfer transfer = Transfer::apic;
    std::optional<double> pic_blend{};
    PressureSettings pressure{};
    ViscosityMode viscosity_mode = ViscosityMode::automatic;
    ViscositySettings viscosity{};
    RheologySettings rheology{};
    MemorySettings memory{};
    SurfaceTensionSettings surface_tension{};
    PasteForceSettings cohesion{};
    PasteForceSettings adhesion{};
    DensityProjection density_projection{};
    BrickSettings bricks{};
    Fallback fallback = Fallback::warn;
    bool strict = false;
};

namespace detail {

constexpr std::array<std::string_view, 3> choices(ChoiceOf<Transfer> /*tag*/) {
    return {"apic", "flip", "pic"};
}

constexpr std::array<std::string_view, 2> choices(ChoiceOf<Fallback> /*tag*/) {
    return {"warn", "abort"};
}

void declare(Is<DensityProjection> auto& projection, auto&& visit) {
    visit(Key{.name = "enabled",
              .meaning = "Volume equalisation. Without it, splashing liquid shrinks."},
          projection.enabled);
    visit(Key{.name = "strength",
              .range = between(0, 1),
              .meaning = "The share of a density error that one substep removes."},
          projection.strength);
    visit(Key{.name = "cap",
              .unit = "cells",
              .range = above_zero(1),
              .meaning = "The furthest that it and advection's second-order term move a particle "
                         "along an axis in one substep."},
          projection.cap);
}

void declare(Is<Numerics> auto& numerics, auto&& visit) {
    visit(Key{.name = "cfl",
              .unit = "cells",
              .range = between(0.01, 16),
              .meaning = "How far the fastest particle should travel in one substep."},
          numerics.cfl);
    visit(Key{.name = "substeps",
              .range = between(1, 1e6),
              .one_of = "step",
              .meaning = "The fewest substeps in a frame; 1 if not given."},
          numerics.substeps);
    visit(Key{.name = "dt",
              .unit = "s",
              .range = between(1e-9, 1e6),
              .one_of = "step",
              .meaning = "A fixed step in place of automatic ones, shortened to divide the frame."},
          numerics.dt);
    visit(Key{.name = "max_substeps",
              .range = between(1, 1e6),
              .meaning = "The most automatic substeps in a frame. It is reported when it binds."},
          numerics.max_substeps);
    visit(Key{.name = "max_speed",
              .unit = "m/s",
              .range = above_zero(1e6),
              .scale_power = 1,
              .meaning = "A speed limit for particles. It is reported when it binds."},
          numerics.max_speed);
    visit(Key{.name = "transfer",
              .meaning = "How velocity passes between particles and grid. APIC is calm and keeps "
                         "rotation, FLIP is lively and noisy, PIC is heavily damped."},
          numerics.transfer);
    visit(Key{.name = "pic_blend",
              .range = between(0, 1),
              .meaning = "The share of PIC mixed in at each substep; if not given, 0 for APIC and "
                         "0.05 for FLIP."},
          numerics.pic_blend);
    visit(Key{.name = "pressure", .meaning = "The pressure solve."}, numerics.pressure);
    visit(Key{.name = "viscosity_mode",
              .meaning = "How viscosity is solved. Auto takes the cheapest that is accurate, in "
                         "each substep."},
          numerics.viscosity_mode);
    visit(Key{.name = "viscosity", .meaning = "The viscous solve."}, numerics.viscosity);
    visit(Key{.name = "rheology", .meaning = "The iterations for liquids that are not Newtonian."},
          numerics.rheology);
    visit(Key{.name = "memory", .meaning = "Limits on a liquid's memory."}, numerics.memory);
    visit(Key{.name = "surface_tension", .meaning = "How the surface's curvature is measured."},
          numerics.surface_tension);
    visit(Key{.name = "cohesion", .meaning = "Where below the surface it acts, and its limit."},
          numerics.cohesion);
    visit(Key{.name = "adhesion", .meaning = "How far from walls it acts, and its limit."},
          numerics.adhesion);
    visit(Key{.name = "density_projection",
              .meaning = "Holds volume by moving particles towards an even density."},
          numerics.density_projection);
    visit(Key{.name = "bricks", .meaning = "Which bricks of the grid are active."},
          numerics.bricks);
    visit(Key{.name = "fallback",
              .meaning = "When a solve breaks down: warn and walk the retry chain, or stop."},
          numerics.fallback);
    visit(Key{.name = "strict",
              .meaning = "Refuses any other preconditioner, precision or backend than was asked "
                         "for, and any trip to the host."},
          numerics.strict);
}

/// Returns the settings with the presets' values in the keys that were left out.
inline Numerics completed_numerics(Numerics numerics) {
    const PressureEffort pressure = effort_of(numerics.pressure);
    numerics.pressure.tolerance = pressure.tolerance;
    numerics.pressure.max_iterations = pressure.max_iterations;
    numerics.pressure.multigrid.sweeps = pressure.sweeps;
    const ViscosityEffort viscous = effort_of(numerics.viscosity, numerics.rheology);
    numerics.viscosity.tolerance = viscous.tolerance;
    numerics.viscosity.max_iterations = viscous.max_iterations;
    numerics.viscosity.min_substeps = viscous.min_substeps;
    numerics.rheology.max_iterations = viscous.picard_iterations;
    numerics.rheology.tolerance = viscous.picard_tolerance;
    return numerics;
}

} // namespace detail
} // namespace undine
