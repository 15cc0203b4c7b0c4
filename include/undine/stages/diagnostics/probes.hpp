// Probes, which measure the grid at a point: the pressure in Pa, the velocity in m/s, or the depth
// of liquid in metres along the vertical through the point.
//
// Values are interpolated trilinearly from the nodes on the point's side of every wall. The depth
// is the length of the vertical on which the interpolated level set is negative.
#pragma once

#include <undine/geometry/cut_cells/walls.hpp>
#include <undine/scene/objects.hpp>
#include <undine/stages/air/air.hpp>
#include <undine/stages/liquid_fields.hpp>

namespace undine::detail {

/// One probe, with its position in cells from the domain's low corner.
struct ProbeSpec {
    ProbeKind kind = ProbeKind::pressure;
    Vector at{};
    double dry_pressure = 0; ///< The air's pressure there in Pa, if that is off the active bricks.
};

template <class C> struct ReadProbes {
    using Real = RealOf<C>;

    const ProbeSpec* probes;
    BrickIndex index;
    WallView<C> walls;
    Vec3<const Real*> aperture;
    const Real* level_set;
    const Real* pressure;
    AirPressure<Real> air; ///< Pa
    Vec3<const Real*> velocity;
    Vector up;
    Vector low; ///< A box inside the domain that holds all the liquid.
    Vector high;
    Vector* readings;

    UNDINE_HD void operator()(std::size_t i) const {
        const Vector at = beside_solids(probes[i].at);
        if (probes[i].kind == ProbeKind::height) {
            readings[i] = {walls.solids.grid.cell_size * depth_through(at), 0, 0};
        } else if (probes[i].kind == ProbeKind::pressure) {
            readings[i] = {pressure_at(at) + air_pressure_at(at, probes[i].dry_pressure), 0, 0};
        } else {
            for (int axis = 0; axis < 3; ++axis) {
                const auto is_known = [&](int face) { return velocity[axis][face] != 0; };
                readings[i][axis] = mean_about(at, axis, velocity[axis], is_known, 0);
            }
        }
    }

    template <class Counts>
    [[nodiscard]] UNDINE_HD double mean_about(const Vector& point, int nodes, const Real* field,
                                              const Counts& counts, double otherwise) const {
        const Vector inside = walls.solids.within_walls(point, contact_gap);
        const Int3 home = cell_of((1.0 / C::brick_size) * inside);
        const int brick = index.find(home);
        if (brick == 0) {
            return otherwise;
        }
        const Vector local = inside - convert<double>(C::brick_size * home);
        return is_behind_wall(brick, local) ? otherwise
                                            : walls.mean_about(brick, local, nodes, field, counts,
                                                               static_cast<Real>(otherwise));
    }

    /// Whether a point is on the dry side of a thin wall that is treated as solid there (a backed
    /// wall). Those cells hold the wet side's values, which a probe on the dry side must not read.
    [[nodiscard]] UNDINE_HD bool is_behind_wall(int brick, const Vector& at) const {
        constexpr double margin = 0.05; // For the wall's curvature.
        const WallCell* wall = walls.find(brick, cell_of(at));
        return wall != nullptr && wall->reaches_behind() &&
               wall->height_at(at - centre_of(cell_of(at))) < -margin;
    }

    [[nodiscard]] UNDINE_HD bool is_open(int cell) const {
        const Int3 at = cube_coordinates(cell % C::brick_cells, C::brick_size);
        bool open = false;
        for (int axis = 0; axis < 3; ++axis) {
            open = open || aperture[axis][cell] > 0 ||
                   aperture[axis][walls.bricks.beside(cell, at, axis, 1)] > 0;
        }
        return open;
    }

    [[nodiscard]] UNDINE_HD double in_open_cells(const Vector& at, const Real* field,
                                                 double otherwise) const {
        return mean_about(
            at, cell_centres, field, [this](int cell) { return is_open(cell); }, otherwise);
    }

    /// Moves a point that lies on a collider just off it: to the wetter side, if it is a sheet.
    [[nodiscard]] UNDINE_HD Vector beside_solids(const Vector& at) const {
        Vector best = at;
        double lowest_level = far_away;
        for (int side = 0; side < 6 && abs(walls.solids.distance(at)) < least_gap; ++side) {
            const Vector moved = at + along(side / 2, side % 2 == 0 ? -contact_gap : contact_gap);
            const double level = in_open_cells(moved, level_set, 1);
            if (walls.solids.distance(moved) > least_gap && level < lowest_level) {
                lowest_level = level;
                best = moved;
            }
        }
        return best;
    }

    [[nodiscard]] UNDINE_HD double pressure_at(const Vector& at) const {
        return in_open_cells(at, level_set, 1) < 0 ? in_open_cells(at, pressure, 0) : 0;
    }

    /// In air, the air's pressure. In liquid, the share that the cells of air add to `pressure_at`.
    [[nodiscard]] UNDINE_HD double air_pressure_at(const Vector& at, double otherwise) const {
        const Vector inside = walls.solids.within_walls(at, contact_gap);
        const Int3 home = cell_of((1.0 / C::brick_size) * inside);
        const int brick = index.find(home);
        if (air.label == nullptr || brick == 0) {
            return otherwise;
        }
        const bool is_wet = in_open_cells(at, level_set, 1) < 0;
        double sum = 0;
        double total = 0;
        walls.for_nodes(brick, inside - convert<double>(C::brick_size * home), cell_centres,
                        [&](int cell, double weight) {
                            if (is_wet ? is_open(cell) : air.label[cell] != air_label::none) {
                                sum += weight * air.in(cell);
                                total += weight;
                            }
                        });
        return total > 0 ? sum / total : 0;
    }

    /// The length of liquid, in cells, on the vertical through a point.
    [[nodiscard]] UNDINE_HD double depth_through(const Vector& at) const {
        // The vertical wraps round periodic sides, unless it would then never end.
        const GridSpec& grid = walls.solids.grid;
        const auto ends_it = [&](int axis) { return abs(up[axis]) > 1e-3 && !grid.periodic(axis); };
        const bool wraps = ends_it(0) || ends_it(1) || ends_it(2);
        double first = -far_away;
        double last = far_away;
        for (int axis = 0; axis < 3; ++axis) {
            if (abs(up[axis]) > 1e-12 && !(wraps && grid.periodic(axis))) {
                const double a = (low[axis] - at[axis]) / up[axis];
                const double b = (high[axis] - at[axis]) / up[axis];
                first = max(first, min(a, b));
                last = min(last, max(a, b));
            }
        }
        if (!(first < last) || last >= far_away) {
            return 0;
        }
        const auto level = [&](double along_line) {
            const Vector point = at + along_line * up;
            // The margin lets a gauge stand on a collider's face.
            return max(in_open_cells(point, level_set, 1),
                       -walls.solids.volume_distance(point) - least_gap);
        };
        const int steps = 1 + static_cast<int>(4 * (last - first));
        const double step = (last - first) / steps;
        double depth = 0;
        double before = level(first);
        for (int i = 1; i <= steps; ++i) {
            const double after = level(first + i * step);
            const double wet = max(-before, 0.0) + max(-after, 0.0);
            depth += wet > 0 ? step * wet / (abs(before) + abs(after)) : 0;
            before = after;
        }
        return depth;
    }
};

/// `atmosphere` is in Pa. `bounds` is a box round the liquid, in cells.
template <class C>
std::vector<Vector> read_all_probes(BackendOf<C>& backend, const std::vector<Probe>& wanted,
                                    const Topology<C>& topology, const Walls<C>& walls,
                                    const LiquidFields<C>& liquid, const Field<C>& pressure,
                                    const Air<C>& air, double atmosphere, const Bounds& bounds) {
    const GridSpec& spec = walls.solids().grid;
    const std::vector<double> air_pressures = air.pressures(atmosphere);
    std::vector<ProbeSpec> specs;
    specs.reserve(wanted.size());
    for (const Probe& probe : wanted) {
        const Vector at = (1 / spec.cell_size) * (probe.at - spec.origin);
        specs.push_back({probe.kind, at, air_pressures[air.dry_label_at(cell_of(at))]});
    }
    Array<C, RealOf<C>> by_label;
    by_label.upload(std::vector<RealOf<C>>(air_pressures.begin(), air_pressures.end()));
    const AirPressure<RealOf<C>> in_air{air.has_pressure() ? air.label().data() : nullptr,
                                        by_label.data()};
    Array<C, ProbeSpec> probes;
    probes.upload(specs);
    Array<C, Vector> readings(specs.size());
    backend.map("probes", specs.size(),
                ReadProbes<C>{probes.data(), topology.index(), walls.view(), walls.aperture(),
                              liquid.level_set.data(), pressure.data(), in_air,
                              liquid.transferred.in(), walls.up(), bounds.low, bounds.high,
                              readings.data()});
    return readings.download();
}

} // namespace undine::detail
