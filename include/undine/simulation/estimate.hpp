// What a scene will need, worked out without building it.
#pragma once

#include <undine/geometry/bodies.hpp>
#include <undine/geometry/solids.hpp>
#include <undine/scene/diagnostics.hpp>
#include <undine/scene/solver_choice.hpp>
#include <undine/simulation/spread.hpp>

namespace undine {

struct Estimate {
    /// With what inflows add; if liquid can leave, only their first second's.
    double particles = 0;
    double memory_bytes = 0; ///< Of the simulation's own memory, at its peak.
    std::vector<Event> warnings{};
    double splash_bytes =
        0; ///< The part of `memory_bytes` that is needed only if the liquid spreads.
    double active_cells = 0; ///< Of the grid: the liquid's, and those round it.
    /// The likeliest method; `automatic` if that would bypass the stage.
    ViscosityMode viscosity_mode = ViscosityMode::automatic;
};

namespace detail {

/// One warning for all the emitters that are not `used`.
inline std::vector<Event> empty_emitter_warnings(const Scene& scene, const std::vector<int>& used) {
    std::string names;
    for (std::size_t i = 0; i < used.size(); ++i) {
        if (used[i] == 0) {
            names += (names.empty() ? "" : ", ") + label_of("emitter", i, scene.emitter[i].name);
        }
    }
    if (used.empty()) {
        return {{"no_liquid", "the scene has no emitter, so there is no liquid"}};
    }
    if (names.empty()) {
        return {};
    }
    return {{"empty_emitter", "no liquid comes from " + names +
                                  ": an emitter must lie in the domain, outside colliders and "
                                  "earlier emitters, and be about half a cell thick"}};
}

/// Joins the messages of each code, so that every object is named though a code is reported once.
inline void add_warnings(std::vector<Event>& warnings, const std::vector<Event>& more) {
    for (const Event& event : more) {
        if (const auto same = std::ranges::find(warnings, event.code, &Event::code);
            same != warnings.end()) {
            same->message += "; " + event.message;
        } else {
            warnings.push_back(event);
        }
    }
}

inline void add_warnings(std::vector<Event>& warnings, const Bodies& bodies) {
    for (const auto& body : bodies) {
        add_warnings(warnings, body->warnings());
    }
}

/// Cells of liquid that an inflow adds. It holds `share` of a box of `size` cells.
inline double inflow_cells(const Scene& scene, const GridSpec& grid, const Emitter& emitter,
                           const Vector& size, double share) {
    const double from = std::max(emitter.start.value_or(0), 0.0);
    const double to = std::max(
        std::min(emitter.stop.value_or(far_away), scene.time.frames / scene.time.fps), from);
    const bool can_leave =
        !scene.outflow.empty() || std::ranges::any_of(grid.sides, [](const auto& pair) {
            return pair[0] == SideKind::open || pair[1] == SideKind::open;
        });
    const double seconds = std::min((to - from) * scene.time.scale.mean(from, to) +
                                        (from == 0 ? scene.time.pre_roll : 0),
                                    can_leave ? 1 : far_away);
    if (emitter.rate) {
        return emitter.rate->mean(from, to) * seconds / std::pow(grid.cell_size, 3);
    }
    const Vector way = (seconds / grid.cell_size) * emitter.velocity.mean(from, to);
    return share * (abs(way[0]) * size[1] * size[2] + abs(way[1]) * size[0] * size[2] +
                    abs(way[2]) * size[0] * size[1]);
}

struct LiquidSize {
    double cells = 0;
    double active_cells = 0; ///< Of the grid.
    std::vector<int> used{}; ///< For each emitter: whether it may give any.
    Bounds bounds{};         ///< Round the emitters.
};

/// The scene must be physical.
inline LiquidSize size_of_liquid(const Scene& scene, const Bodies& emitters, const Solids& solids) {
    const GridSpec& grid = solids.grid;
    // Cells that halos and whole bricks add to a body's width.
    const double padding = 11 + 2 * scene.numerics.bricks.extra_halo;
    std::vector<Shape> earlier;
    LiquidSize liquid;
    double poured = 0;
    for (std::size_t i = 0; i < emitters.size(); ++i) {
        const Emitter& emitter = scene.emitter[i];
        const bool late = emitter.start.value_or(0) > 0;
        const Shape shape = emitters[i]->shapes_at(0)[0].shape;
        const Bounds box = Bounds{shape.low, shape.high}.within({{}, grid.extent});
        const Vector size = box.empty() ? Vector{} : box.high - box.low;
        const bool pours = emitter.mode == EmitterMode::inflow;
        const double share = share_of_box(box, [&](const Vector& at) {
            const auto holds = [&](const Shape& other) { return other.distance(at) < 0; };
            return holds(shape) && solids.distance(at) > 0 &&
                   (pours || late || std::ranges::none_of(earlier, holds));
        });
        double padded = share;
        for (int axis = 0; axis < 3; ++axis) {
            padded *= std::min(size[axis] + padding,
                               grid.extent[axis] + (grid.periodic(axis) ? 0 : padding / 2));
        }
        liquid.cells += emitter.rate ? 0 : share * size[0] * size[1] * size[2];
        liquid.active_cells += padded;
        liquid.bounds.include(share > 0 ? box : Bounds{});
        poured += pours ? inflow_cells(scene, grid, emitter, size, share) : 0;
        liquid.used.push_back(share > 0 || ((pours || late) && emitters[i]->animated()) ? 1 : 0);
        if (!late && !emitter.rate) {
            earlier.push_back(shape);
        }
    }
    poured = clamp(grid.extent[0] * grid.extent[1] * grid.extent[2] - liquid.cells, 0.0, poured);
    liquid.cells += poured;
    liquid.active_cells += 2 * poured;

    const BrickSettings& bricks = scene.numerics.bricks;
    const double all_cells = (grid.extent[0] + 8) * (grid.extent[1] + 8) * (grid.extent[2] + 8);
    if (bricks.dense_fallback && liquid.active_cells >= bricks.dense_above * all_cells) {
        liquid.active_cells = all_cells;
    }
    return liquid;
}

/// Numbers that each particle carries because of output.channels.
inline double attribute_components(const Output& output) {
    double sum = 0;
    for (std::size_t k = 0; k < attribute_sizes.size(); ++k) {
        sum += has_channel(output, static_cast<Attribute>(k)) ? attribute_sizes[k] : 0;
    }
    return sum;
}

/// Numbers of the solver's precision that optional stages add.
struct AddedNumbers {
    double per_cell = 0;
    double per_particle = 0;
};

/// In a calm substep. The scene must be physical.
inline ViscosityMode expected_viscosity_mode(const Scene& scene) {
    const Numerics& numerics = scene.numerics;
    const double cell_size = cell_size_of(scene.domain);
    const double gravity = std::max(peak_of(scene.forces.gravity), 1e-9);
    const double dt = numerics.dt.value_or(
        std::min(peak_of(scene.time.scale) / scene.time.fps / numerics.substeps.value_or(1),
                 std::sqrt(cell_size / gravity)));
    const double viscosity = highest_viscosity(scene);
    return numerics.viscosity_mode != ViscosityMode::automatic ||
                   is_bypassed(viscosity, dt, cell_size, numerics.viscosity)
               ? numerics.viscosity_mode
               : cheapest_mode(viscosity * dt / (cell_size * cell_size), numerics.viscosity.preset);
}

/// For viscosity and mixed liquids. The scene must be physical.
inline AddedNumbers viscous_numbers(const Scene& scene, double real_size) {
    const ViscosityMode mode = expected_viscosity_mode(scene);
    const KeptFields kept = fields_kept_by(scene);
    const auto liquids = liquids_in_use(scene);
    const bool measures = kept.any() || !std::ranges::all_of(liquids, [](const Liquid* liquid) {
                              return is_newtonian(*liquid);
                          });
    // In the order of the modes.
    constexpr std::array<double, 8> fields{0, 0, 66, 100, 108, 132, 42, 42};
    AddedNumbers memory{std::max(fields[static_cast<std::size_t>(mode)], kept.any() ? 41.0 : 0)};
    memory.per_cell += (measures ? 11 : 0) + (kept.stress ? 12 : 0) +
                       (liquids.size() > 1 ? 3 + static_cast<double>(liquids.size()) : 0);
    if (is_applied(mode) && !is_on_grid(mode)) {
        // A pair is an index and a weight, and there are those of a ball of up to a cell's radius.
        const double pairs = 3.5 * std::min(scene.particles.per_cell, 8);
        memory.per_particle =
            2 * pairs + 8 / real_size + (mode == ViscosityMode::smoothing ? 23 : 41);
    }
    return memory;
}

/// Likewise, for surface tension, paste forces and memory.
inline AddedNumbers material_numbers(const Scene& scene, double real_size) {
    const bool has_tension = highest_among_liquids(scene, tension_of) > 0;
    const bool coheres = highest_among_liquids(scene, &Liquid::cohesion) > 0;
    const double integer = 4 / real_size;
    AddedNumbers memory;
    const auto add = [&](bool is_on, double per_cell, double per_particle) {
        memory.per_cell += is_on ? per_cell : 0;
        memory.per_particle += is_on ? per_particle : 0;
    };
    add(has_tension || coheres, 12 + 2 * integer, 0);
    add(has_tension, 5, 3);
    add(coheres, 0, 3);
    add(has_adhesion(scene), 0, 3);
    add(has_memory(scene), 29, 6);
    add(measures_loads(scene), 3, 0);
    return memory;
}

} // namespace detail

/// Throws a `SceneError` for a wrong scene.
UNDINE_SHARED Estimate estimate(const Scene& given, Precision precision = Precision::float32);

#if defined(UNDINE_DEFINE_SHARED)
// NOLINTNEXTLINE(misc-definitions-in-headers)
UNDINE_SHARED Estimate estimate(const Scene& given, Precision precision) {
    using namespace detail;
    validate(given);
    const Scene scene = physical_scene(given);
    Bodies emitters = bodies_of(scene, scene.emitter, "emitter");
    Bodies colliders = bodies_of(scene, scene.collider, "collider");
    const std::vector<Shape> shapes = host_shapes(colliders, 0);
    const Solids solids{shapes.data(), static_cast<int>(shapes.size()), grid_of(scene.domain)};
    const LiquidSize liquid = size_of_liquid(scene, emitters, solids);

    const auto real = static_cast<double>(bytes_of_number(precision));
    const AddedNumbers viscous = viscous_numbers(scene, real);
    const AddedNumbers material = material_numbers(scene, real);
    // A particle has its channels, spare ones to sort through, and 12 bytes of sort keys and order.
    const double channels =
        std::array{16, 9, 7}[static_cast<std::size_t>(scene.numerics.transfer)] +
        attribute_components(carried_by(scene)) + viscous.per_particle + material.per_particle;
    const double fields = 37 + viscous.per_cell + material.per_cell;
    const double particles = liquid.cells * scene.particles.per_cell;
    Estimate result{particles,
                    particles * (channels * real + 12) + liquid.active_cells * fields * real,
                    empty_emitter_warnings(scene, liquid.used)};
    result.active_cells = liquid.active_cells;
    result.viscosity_mode = expected_viscosity_mode(scene);
    const Spread spread =
        spread_of(scene, solids, liquid.bounds, liquid.cells, liquid.active_cells);
    result.splash_bytes = spread.splash_bytes(fields * real);
    result.memory_bytes += spread.wall_bytes() + result.splash_bytes;
    add_warnings(result.warnings, emitters);
    add_warnings(result.warnings, colliders);
    add_warnings(result.warnings, bodies_of(scene, scene.outflow, "outflow"));
    add_warnings(result.warnings, diagnose(given, liquid.active_cells));
    return result;
}
#endif

} // namespace undine
