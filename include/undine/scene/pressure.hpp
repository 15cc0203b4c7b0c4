// The [numerics.pressure] table.
#pragma once

#include <undine/core/key.hpp>
#include <undine/geometry/cut_cells/solid_boundary.hpp>
#include <undine/linalg/parameters.hpp>

#include <array>
#include <cstdint>
#include <optional>

namespace undine {

enum class PressurePreset : std::uint8_t { fast, balanced, precise };
enum class AirBoundary : std::uint8_t { ghost_fluid, voxel };
enum class LevelSetBuilder : std::uint8_t { density, centroid };

struct Multigrid {
    int max_levels = 24;
    int cycles = 1;
    std::optional<int> sweeps{};
    Smoother smoother = Smoother::red_black;
};

struct SafeRetry {
    int max_levels = 8;
    int cycles = 2;
    int sweeps = 3;
    double coarse_weight = 0.7;
};

struct PressureSettings {
    PressurePreset preset = PressurePreset::balanced;
    std::optional<double> tolerance{};
    std::optional<int> max_iterations{};
    int refresh_interval = 25;
    double float_safety = 4;
    int exact_below = 0;
    Preconditioner cpu_preconditioner = Preconditioner::multigrid;
    Preconditioner cuda_preconditioner = Preconditioner::multigrid;
    Multigrid multigrid{};
    SafeRetry safe_retry{};
    SolidBoundary solids = SolidBoundary::cut_cell;
    AirBoundary air = AirBoundary::ghost_fluid;
    LevelSetBuilder level_set = LevelSetBuilder::density;
    int reinitialize = 0;
    bool release_from_walls = true;
};

namespace detail {

/// The settings that a preset supplies unless the scene gives them.
struct PressureEffort {
    double tolerance;
    int max_iterations;
    int sweeps;
};

inline PressureEffort effort_of(const PressureSettings& settings) {
    constexpr std::array<PressureEffort, 3> presets{
        {{1e-3, 100, 2}, {1e-4, 200, 2}, {1e-7, 1000, 3}}};
    const PressureEffort& preset = presets[static_cast<std::size_t>(settings.preset)];
    return {settings.tolerance.value_or(preset.tolerance),
            settings.max_iterations.value_or(preset.max_iterations),
            settings.multigrid.sweeps.value_or(preset.sweeps)};
}

constexpr std::array<std::string_view, 3> choices(ChoiceOf<PressurePreset> /*tag*/) {
    return {"fast", "balanced", "precise"};
}
constexpr std::array<std::string_view, 2> choices(ChoiceOf<Preconditioner> /*tag*/) {
    return {"multigrid", "jacobi"};
}
constexpr std::array<std::string_view, 2> choices(ChoiceOf<Smoother> /*tag*/) {
    return {"red_black", "jacobi"};
}
constexpr std::array<std::string_view, 2> choices(ChoiceOf<SolidBoundary> /*tag*/) {
    return {"cut_cell", "voxel"};
}
constexpr std::array<std::string_view, 2> choices(ChoiceOf<AirBoundary> /*tag*/) {
    return {"ghost_fluid", "voxel"};
}
constexpr std::array<std::string_view, 2> choices(ChoiceOf<LevelSetBuilder> /*tag*/) {
    return {"density", "centroid"};
}

inline constexpr Key max_levels_key{
    .name = "max_levels",
    .range = between(2, 24),
    .meaning = "The most grids, the finest among them. Coarsening also ends at a few cells."};
inline constexpr Key cycles_key{
    .name = "cycles", .range = between(1, 8), .meaning = "V-cycles in each iteration."};

inline constexpr Key float_safety_key{
    .name = "float_safety",
    .range = between(0, 100),
    .meaning = "In float, the tolerance is at least this times the square root of the "
               "unknowns times 2^-23; 0 removes that floor."};

void declare(Is<Multigrid> auto& multigrid, auto&& visit) {
    visit(max_levels_key, multigrid.max_levels);
    visit(cycles_key, multigrid.cycles);
    visit(Key{.name = "sweeps",
              .range = between(1, 16),
              .meaning = "Smoothing sweeps each way on each grid; the preset's if not given."},
          multigrid.sweeps);
    visit(Key{.name = "smoother", .meaning = "Symmetric red-black Gauss-Seidel, or damped Jacobi."},
          multigrid.smoother);
}

void declare(Is<SafeRetry> auto& retry, auto&& visit) {
    visit(max_levels_key, retry.max_levels);
    visit(cycles_key, retry.cycles);
    visit(Key{.name = "sweeps",
              .range = between(1, 16),
              .meaning = "Smoothing sweeps each way on each grid."},
          retry.sweeps);
    visit(Key{.name = "coarse_weight",
              .range = between(0.01, 0.99),
              .meaning = "The weight of the Jacobi passes that solve the coarsest grid."},
          retry.coarse_weight);
}

void declare(Is<PressureSettings> auto& pressure, auto&& visit) {
    visit(Key{.name = "preset",
              .meaning =
                  "Sets tolerance, max_iterations and multigrid.sweeps where they are not "
                  "given: fast is 1e-3, 100, 2; balanced 1e-4, 200, 2; precise 1e-7, 1000, 3."},
          pressure.preset);
    visit(Key{.name = "tolerance",
              .range = between(1e-14, 0.1),
              .meaning = "The residual at which a solve stops, relative to its right-hand side. "
                         "Rounding sets a floor under it. A Stokes solve takes viscosity.tolerance "
                         "instead."},
          pressure.tolerance);
    visit(Key{.name = "max_iterations",
              .range = between(1, 1e5),
              .meaning = "A solve that needs more has broken down."},
          pressure.max_iterations);
    visit(Key{.name = "refresh_interval",
              .unit = "iterations",
              .range = between(1, 1e5),
              .meaning = "How often the residual is recomputed from the solution. It always is "
                         "before a solve is accepted."},
          pressure.refresh_interval);
    visit(float_safety_key, pressure.float_safety);
    visit(Key{.name = "exact_below",
              .unit = "cells",
              .range = between(0, 1e5),
              .meaning = "A system with fewer unknowns is factorised, in double on the CPU."},
          pressure.exact_below);
    visit(Key{.name = "cpu_preconditioner", .meaning = "The preconditioner on the CPU."},
          pressure.cpu_preconditioner);
    visit(Key{.name = "cuda_preconditioner", .meaning = "The preconditioner on a GPU."},
          pressure.cuda_preconditioner);
    visit(Key{.name = "multigrid", .meaning = "The V-cycle."}, pressure.multigrid);
    visit(Key{.name = "safe_retry", .meaning = "The slower, surer V-cycle of the retry chain."},
          pressure.safe_retry);
    visit(Key{.name = "solids",
              .meaning = "Whether pressure sees a face as partly open, or only as open or closed."},
          pressure.solids);
    visit(Key{.name = "air",
              .meaning = "Whether pressure is zero at the surface itself, or at the centre of the "
                         "first cell of air."},
          pressure.air);
    visit(Key{.name = "level_set",
              .meaning =
                  "The surface encloses the particles' volume (density), or also any cell "
                  "that particles surround (centroid), so that thinner sheets have pressure."},
          pressure.level_set);
    visit(Key{.name = "reinitialize",
              .unit = "passes",
              .range = between(0, 64),
              .meaning = "Passes that bring the level set closer to a true distance."},
          pressure.reinitialize);
    visit(Key{.name = "release_from_walls",
              .meaning = "Liquid leaves a wall that would have to pull on it, wherever air can "
                         "get in. With this off, walls hold it by any suction."},
          pressure.release_from_walls);
}

} // namespace detail
} // namespace undine
