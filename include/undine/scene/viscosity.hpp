// How viscosity is solved: numerics.viscosity_mode, [numerics.viscosity] and [numerics.rheology].
#pragma once

#include <undine/core/key.hpp>
#include <undine/linalg/parameters.hpp>

#include <array>
#include <cstdint>
#include <optional>

namespace undine {

enum class ViscosityMode : std::uint8_t {
    automatic,
    off,
    simple,
    advanced,
    pro_strain_rate,
    stokes,
    weighted_implicit,
    smoothing
};
enum class ViscosityPreset : std::uint8_t { fast, balanced, quality, thick_exact };

struct ViscositySettings {
    ViscosityPreset preset = ViscosityPreset::balanced;
    std::optional<double> tolerance{};
    double absolute_tolerance = 1e-9;
    std::optional<int> max_iterations{};
    std::optional<int> min_substeps{};
    ViscosityPreconditioner preconditioner = ViscosityPreconditioner::multigrid;
    double bypass_below = 2e-6;
    int max_passes = 16;
    std::optional<double> xi{};
    double wavelength = 32;
};

struct RheologySettings {
    std::optional<int> max_iterations{};
    std::optional<double> tolerance{};
    double relaxation = 1;
    bool rebalance = true;
    double regularization = 1e-4;
    double min_shear_rate = 0;
    double max_shear_rate = 1e6;
    double min_viscosity = 0;
    double max_viscosity = 1e3;
    double blend_time = 0;
    bool boundary_aware = true;
};

namespace detail {

/// These predicates take the method in effect, where `automatic` means that viscosity is bypassed.
inline bool is_applied(ViscosityMode mode) { return mode > ViscosityMode::off; }
inline bool is_on_grid(ViscosityMode mode) {
    return is_applied(mode) && mode <= ViscosityMode::stokes;
}
inline bool has_full_stress(ViscosityMode mode) {
    return is_on_grid(mode) && mode != ViscosityMode::advanced;
}

inline bool is_bypassed(double viscosity, double dt, double cell_size,
                        const ViscositySettings& settings) {
    return viscosity <= settings.bypass_below && viscosity * dt <= 0.02 * cell_size * cell_size;
}

/// A bound on the eigenvalues of the full viscous stress operator, in units of ν / Δx².
inline constexpr double stiffest_mode = 24;

/// What decides the automatic mode, apart from the diffusion number.
struct ViscousFlow {
    bool has_surface = true;
    bool is_pumped = false; ///< By an inflow, or by pockets of air.
    bool moves_bodies = false;
};

/// The diffusion numbers up to which explicit passes are used, with and without a free surface.
inline constexpr double most_explicit_at_surface = 1 / stiffest_mode;
inline constexpr double most_explicit = 0.5;

/// The cheapest mode that is accurate at the diffusion number `diffusion`, ν dt / Δx². Explicit
/// passes do not carry the liquid's rotation into the air, which puts a false traction on a turning
/// surface. Nor do they report the momentum that they give to walls, which floating bodies need.
/// The error of solving for pressure apart from viscosity grows with the diffusion number. Where
/// pressure drives the flow, as it does in pumped liquid, that error is a slip along the walls.
inline ViscosityMode cheapest_mode(double diffusion, ViscosityPreset preset,
                                   const ViscousFlow& flow) {
    constexpr std::array<double, 4> split_below{20, 2, 1, 0.5};
    if (diffusion <= (flow.has_surface ? most_explicit_at_surface : most_explicit) &&
        !flow.moves_bodies) {
        return ViscosityMode::simple;
    }
    const double limit = split_below[static_cast<std::size_t>(preset)];
    return diffusion < (flow.is_pumped ? 0.5 : limit) ? ViscosityMode::pro_strain_rate
                                                      : ViscosityMode::stokes;
}

/// The settings that a preset supplies unless the scene gives them.
struct ViscosityEffort {
    double tolerance;
    int max_iterations;
    int min_substeps;
    int picard_iterations;
    double picard_tolerance;
};

inline ViscosityEffort effort_of(const ViscositySettings& viscosity,
                                 const RheologySettings& rheology) {
    constexpr std::array<ViscosityEffort, 4> presets{{{1e-2, 200, 1, 4, 5e-2},
                                                      {2e-3, 400, 1, 8, 4e-3},
                                                      {1e-4, 800, 1, 16, 2e-3},
                                                      {1e-5, 2000, 2, 32, 1e-3}}};
    const ViscosityEffort& preset = presets[static_cast<std::size_t>(viscosity.preset)];
    return {viscosity.tolerance.value_or(preset.tolerance),
            viscosity.max_iterations.value_or(preset.max_iterations),
            viscosity.min_substeps.value_or(preset.min_substeps),
            rheology.max_iterations.value_or(preset.picard_iterations),
            rheology.tolerance.value_or(preset.picard_tolerance)};
}

constexpr std::array<std::string_view, 8> choices(ChoiceOf<ViscosityMode> /*tag*/) {
    return {
        "auto",     "off", "simple", "advanced", "pro_strain_rate", "stokes", "weighted_implicit",
        "smoothing"};
}
constexpr std::array<std::string_view, 4> choices(ChoiceOf<ViscosityPreset> /*tag*/) {
    return {"fast", "balanced", "quality", "thick_exact"};
}
constexpr std::array<std::string_view, 3> choices(ChoiceOf<ViscosityPreconditioner> /*tag*/) {
    return {"multigrid", "jacobi", "block_jacobi"};
}

inline std::string_view name_in_effect(ViscosityMode mode) {
    return mode == ViscosityMode::automatic ? "bypass" : word_of(mode);
}

void declare(Is<ViscositySettings> auto& viscosity, auto&& visit) {
    visit(Key{.name = "preset",
              .meaning = "Sets the tolerances, iterations and substeps of viscosity and rheology "
                         "that are not given, and how soon auto turns to the Stokes solve."},
          viscosity.preset);
    visit(Key{.name = "tolerance",
              .range = between(1e-14, 0.1),
              .meaning = "The error at which a solve stops, relative to the substep's change of "
                         "velocity. Both are measured by their energy. Under stokes it bounds the "
                         "divergence too."},
          viscosity.tolerance);
    visit(Key{.name = "absolute_tolerance",
              .unit = "m/s",
              .range = between(0, 1),
              .scale_power = 1,
              .meaning = "An error that is small enough in any case."},
          viscosity.absolute_tolerance);
    visit(Key{.name = "max_iterations",
              .range = between(1, 1e5),
              .meaning = "A solve that needs more has broken down."},
          viscosity.max_iterations);
    visit(Key{.name = "min_substeps",
              .range = between(1, 1000),
              .meaning = "The fewest viscous steps in each substep, in the modes on the grid."},
          viscosity.min_substeps);
    visit(Key{.name = "preconditioner",
              .meaning = "For the implicit solves on the grid. Under advanced, whose components "
                         "are apart, block_jacobi is jacobi."},
          viscosity.preconditioner);
    visit(Key{.name = "bypass_below",
              .unit = "m^2/s",
              .range = between(0, 1e3),
              .scale_power = 2,
              .meaning = "Under auto, liquid thinner than this skips the stage, as water does, "
                         "unless cells are tiny."},
          viscosity.bypass_below);
    visit(Key{.name = "max_passes",
              .range = between(1, 1e4),
              .meaning = "The most passes of the smoothing mode in a substep. It is reported when "
                         "it binds."},
          viscosity.max_passes);
    visit(Key{.name = "xi",
              .range = between(0, 1),
              .meaning = "The share of shear that weighted_implicit keeps in a substep, so smaller "
                         "is thicker. If not given, it follows from the viscosity."},
          viscosity.xi);
    visit(Key{.name = "wavelength",
              .unit = "cells",
              .range = between(2, 1e6),
              .meaning = "Without xi, weighted_implicit damps shear of this wavelength as the "
                         "viscosity would."},
          viscosity.wavelength);
}

void declare(Is<RheologySettings> auto& rheology, auto&& visit) {
    visit(Key{.name = "max_iterations",
              .range = between(1, 1e4),
              .meaning = "The most Picard iterations in a substep. Only the implicit modes on the "
                         "grid iterate; the others apply a law once."},
          rheology.max_iterations);
    visit(Key{.name = "tolerance",
              .range = between(0, 1),
              .meaning = "They end once the shear rates change by less than this share."},
          rheology.tolerance);
    visit(Key{.name = "relaxation",
              .range = between(0.05, 1.9),
              .meaning = "The share of the change in a shear rate's logarithm that one takes."},
          rheology.relaxation);
    visit(Key{.name = "rebalance",
              .meaning = "Raises the relaxation while they crawl, and lowers it if they swing."},
          rheology.rebalance);
    visit(Key{.name = "regularization",
              .unit = "1/s",
              .range = between(1e-12, 1e3),
              .meaning = "A law sees the root of the sum of the squares of this and the shear "
                         "rate. Unyielded liquid creeps at about this rate."},
          rheology.regularization);
    visit(Key{.name = "min_shear_rate",
              .unit = "1/s",
              .range = between(0, 1e12),
              .meaning = "The lowest rate that a law sees. It is reported when it binds."},
          rheology.min_shear_rate);
    visit(Key{.name = "max_shear_rate",
              .unit = "1/s",
              .range = above_zero(1e12),
              .meaning = "The highest rate that a law sees. It is reported when it binds."},
          rheology.max_shear_rate);
    visit(Key{.name = "min_viscosity",
              .unit = "m^2/s",
              .range = between(0, 1e6),
              .scale_power = 2,
              .meaning = "The least that a law may give. It is reported when it binds."},
          rheology.min_viscosity);
    visit(Key{.name = "max_viscosity",
              .unit = "m^2/s",
              .range = above_zero(1e6),
              .scale_power = 2,
              .meaning = "The most that a law may give. It is reported when it binds."},
          rheology.max_viscosity);
    visit(Key{.name = "blend_time",
              .unit = "s",
              .range = between(0, 1e6),
              .meaning = "The shear rate that a law sees lags by this long, which calms flicker "
                         "between yielded and unyielded."},
          rheology.blend_time);
    visit(Key{.name = "boundary_aware",
              .meaning = "Counts the shear between a no-slip wall and the first cell, so that a "
                         "plug can slide on a layer thinner than a cell."},
          rheology.boundary_aware);
}

} // namespace detail
} // namespace undine
