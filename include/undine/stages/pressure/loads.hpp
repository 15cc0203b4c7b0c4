// The force and torque of the liquid on each collider.
//
// The load is the momentum that the substep's own equations pass to the collider:
//
//   F = Σ (c (p_below − p_above) + τ) e,    T = Σ r × (the same terms),
//
// summed over faces, where e is the face's axis, c is the share of the face that the collider
// closes, τ is the friction or viscous stress, and r is the arm from the load's centre. A further
// term allows for the wall's position within its cell. Kernels measure forces in the units of the
// pressure unknown (m/s) times the area of a face, and arms in cells. Results are in N and N m.
#pragma once

#include <undine/backend/exact_sum.hpp>
#include <undine/objects/rigid/body_state.hpp>
#include <undine/stages/liquid_fields.hpp>
#include <undine/stages/pressure/pressure_system.hpp>
#include <undine/stages/viscosity/carried_liquid.hpp>
#include <undine/stages/walls/wall_motion.hpp>

namespace undine::detail {

/// The running totals of the load on one shape. The torque is about `pivot`, which is in cells.
struct ShapeLoad {
    Vector pivot{};
    Vector gain{}; ///< The velocity that a floating body gains in the substep, in m/s.
    Vec3<ExactSum> force{};
    Vec3<ExactSum> torque{};
};

/// The momentum that walls take from each face other than by pressure. Unused fields are null.
template <class Real> struct WallShear {
    // These three come from a viscous solve on the grid.
    Vec3<const Real*> traction{};
    Vec3<const Real*> role{}; ///< Negative on the faces whose velocity that solve prescribes.
    Vec3<const Real*> gap{};  ///< The distance from each face to a no-slip wall, in cells.
    // These two come from an implicit solve. See carried_liquid.hpp.
    Vec3<const Real*> residual{};
    Carriers carriers{};
    // These two come from wall friction, where there is no such solve.
    Vec3<const Real*> friction_loss{}; ///< m/s
    Vec3<const Real*> mobility{};

    std::array<bool, 6> side_has_friction{}; ///< Whether each side of the domain has friction.
};

/// The pressure that loads are measured for, in the unknown's units.
template <class Real> struct LoadingPressure {
    /// In the liquid it is the sum of these two. The second may be null.
    std::array<const Real*, 2> solution{};
    AirPressure<Real> air{};
    std::span<const DryWall> dry_walls{}; ///< In the backend's memory.
};

/// Adds a force along an axis, at a point in cells, to a shape's load.
UNDINE_HD inline void add_load(const Shape& shape, const Vector& at, int axis, double force,
                               ShapeLoad& load) {
    const Vector torque = cross(shape.nearest_image(at) - load.pivot, along(axis, force));
    load.force[axis].add(force);
    load.torque[(axis + 1) % 3].add(torque[(axis + 1) % 3]);
    load.torque[(axis + 2) % 3].add(torque[(axis + 2) % 3]);
}

/// Adds the pressure of pockets on the walls that are off the active bricks.
template <class Real> struct SumDryLoads {
    const Shape* shapes;
    const DryWall* walls;
    const Real* pressure; ///< By label.
    ShapeLoad* loads;

    UNDINE_HD void operator()(std::size_t i) const {
        const DryWall& wall = walls[i];
        add_load(shapes[wall.shape], wall.at, wall.axis(), wall.outwards() * pressure[wall.label],
                 loads[wall.shape]);
    }
};

/// Adds a viscous solve's residual to the load of the collider that carries the liquid.
template <class C> struct SumResidualLoads {
    const Shape* shapes;
    Vec3<const RealOf<C>*> role;
    Vec3<const RealOf<C>*> residual;
    Carriers carriers;
    ShapeLoad* loads;

    UNDINE_HD void operator()(const CellAt<C::brick_size>& cell) const {
        const int shape = carriers.of(cell.index);
        for (int axis = 0; axis < 3 && shape >= 0; ++axis) {
            if (role[axis][cell.index] > 0 && residual[axis][cell.index] != 0) {
                add_load(shapes[shape], cell.point(), axis, residual[axis][cell.index],
                         loads[shape]);
            }
        }
    }
};

/// Adds the forces on each cell's three low faces to the loads of the colliders that bear them.
template <class C> struct SumLoads {
    using Real = RealOf<C>;
    using Cell = CellAt<C::brick_size>;

    ClosedFaces<C> closed;
    PressureFaces<Real> faces;
    const Real* unknowns; ///< Positive in the cells that carry pressure.
    /// The pressure unknown is the sum of these two. The second may be null.
    std::array<const Real*, 2> solution;
    AirPressure<Real> air;
    WallShear<Real> shear;
    Vector kick; ///< The velocity that gravity adds in the substep, in m/s.
    ShapeLoad* loads;

    UNDINE_HD void operator()(const Cell& cell) const {
        const WallCell& wall = *closed.walls.find(cell.index);
        if (abs(wall.clearance) > 2.5F) {
            return;
        }
        const Solids& solids = closed.walls.solids;
        for (int axis = 0; axis < 3; ++axis) {
            const int below = cell.beside(axis, 0);
            // The faces between air and the bricks that are not active are `DryWall`s.
            const bool is_dry = below < C::brick_cells && unknowns[cell.index] == 0;
            const double drop = is_dry ? 0 : pressure_in(below) - pressure_in(cell.index);
            if (const double pressed = drop != 0 ? drop * closed_share(cell, axis) : 0;
                pressed != 0) {
                add_pressure(cell, axis, wall.aperture[axis], pressed);
            }
            if (const double dragged = shear_on(cell, axis, drop);
                dragged != 0 && touches_collider(cell, axis)) {
                add(wall.nearest_shape(solids, cell.point(axis)), cell, axis, dragged);
            }
            if (const double more = beyond_centre(cell, wall, axis); more != 0) {
                add(wall.shape_at_centre(solids, cell.point()), cell, axis, more);
            }
        }
    }

    UNDINE_HD void add_pressure(const Cell& cell, int axis, double aperture, double force) const {
        if (const SharedFace shared = closed.shared(cell, axis, aperture); shared.moving >= 0) {
            add(shared.moving, cell, axis, shared.moving_share * force);
            add(shared.still, cell, axis, (1 - shared.moving_share) * force);
        } else {
            add(closed.walls.solids.count > 1 ? closed.closing_shape(cell, axis) : 0, cell, axis,
                force);
        }
    }

    [[nodiscard]] UNDINE_HD double pressure_in(int cell) const {
        if (unknowns[cell] <= 0) {
            return air.in(cell);
        }
        const double own =
            solution[0][cell] + (solution[1] != nullptr ? solution[1][cell] : Real{0});
        return own < 0 && is_in_inflow({closed.walls.bricks, cell}) ? 0 : own;
    }

    /// An inflow gives its cells the liquid that they lack, so suction there is only the error of
    /// its prescribed velocity, which its faces' slight mobility magnifies.
    [[nodiscard]] UNDINE_HD bool is_in_inflow(const Cell& cell) const {
        const Vec3<const Real*>& mobility = faces.medium.inflow_mobility;
        bool is_held = mobility[0] != nullptr;
        for (int side = 0; side < 6 && is_held; ++side) {
            const int face = side % 2 == 0 ? cell.index : cell.beside(side / 2, 1);
            is_held = faces.aperture[side / 2][face] <= 0 || mobility[side / 2][face] < 0.5;
        }
        return is_held;
    }

    /// The share of a cell's low face on which a collider bears the pressure.
    [[nodiscard]] UNDINE_HD UNDINE_NOINLINE double closed_share(const Cell& cell, int axis) const {
        const WallCell* wall = closed.walls.find(cell.index);
        if (wall == nullptr || wall->aperture[axis] == 1) {
            return 0;
        }
        const bool held = shear.role[0] != nullptr && shear.role[axis][cell.index] < 0;
        return (held ? 1 : 1 - max<double>(faces.aperture[axis][cell.index], 0)) *
               closed.collider_share(cell, axis, wall->aperture[axis]);
    }

    /// The correction to the force for the wall's position within its cell, since pressure is known
    /// only at centres. Without it, a flat hull would gain its buoyancy in steps of a whole cell.
    [[nodiscard]] UNDINE_HD UNDINE_NOINLINE double
    beyond_centre(const Cell& cell, const WallCell& wall, int axis) const {
        if (unknowns[cell.index] == 0 || wall.clearance > 1) {
            return 0;
        }
        double solid = 1 - wall.open_volume(0) - wall.open_volume(1);
        double slope = 0;
        int slopes = 0;
        for (int end = 0; end < 2; ++end) {
            const int other = cell.beside(axis, end);
            const Cell face{cell.bricks, end == 0 ? cell.index : other};
            const Real aperture = faces.aperture[axis][face.index];
            const double share = closed_share(face, axis);
            solid -= share / 2;
            if (aperture > 0 && unknowns[other] > 0) {
                slope += (2 * end - 1) * (pressure_in(other) - pressure_in(cell.index));
                ++slopes;
            } else if (const WallCell* dry = closed.walls.find(other);
                       aperture == blocked_face && unknowns[other] == 0 && dry != nullptr) {
                // The air behind a thin hull displaces liquid as a solid would.
                solid += share * (wall.open_volume(1) - dry->open_volume(1));
            }
        }
        // Liquid that sticks to the wall passes on all its weight, whatever the pressure gradient,
        // less the force that accelerates it along with the wall.
        if (sticks(cell)) {
            const int shape = wall.shape_at_centre(closed.walls.solids, cell.point());
            return -solid * (kick[axis] - loads[shape].gain[axis]);
        }
        // In a crack no neighbour gives the pressure gradient, so it is taken to be hydrostatic.
        const double at_rest = pressure_in(cell.index) > 0 ? kick[axis] : 0;
        return -solid * (slopes > 0 ? slope / slopes : at_rest);
    }

    [[nodiscard]] UNDINE_HD bool sticks(const Cell& cell) const {
        bool found = false;
        // A face that a thin wall blocks has no gap, so each of the six is tried.
        for (int side = 0; side < 6 && shear.gap[0] != nullptr; ++side) {
            const int face = side % 2 == 0 ? cell.index : cell.beside(side / 2, 1);
            found = found || (face >= C::brick_cells && shear.gap[side / 2][face] < 2);
        }
        return found;
    }

    [[nodiscard]] UNDINE_HD double shear_on(const Cell& cell, int axis, double drop) const {
        const int face = cell.index;
        if (shear.traction[0] != nullptr) {
            return shear.traction[axis][face];
        }
        const int wet = (unknowns[face] > 0 ? 1 : 0) + (unknowns[cell.beside(axis, 0)] > 0 ? 1 : 0);
        if (shear.friction_loss[0] == nullptr || wet == 0) {
            return 0;
        }
        // Friction also takes the share 1 − mobility of the pressure drop across the face.
        const double mobility = shear.mobility[axis][face];
        const double weight = mobility / faces.medium.inverse_density[axis][face];
        return max<double>(faces.aperture[axis][face], 0) *
               (0.5 * wet * weight * shear.friction_loss[axis][face] + (1 - mobility) * drop);
    }

    /// Whether the shear on a face is due to a collider, and not to a domain wall or an inflow.
    [[nodiscard]] UNDINE_HD bool touches_collider(const Cell& cell, int axis) const {
        const auto& limits = closed.walls.brick_walls[cell.brick()].limits;
        const Vector at = centre_of(cell.local()) - along(axis, 0.5);
        double nearest = 1.75;
        for (int side = 0; side < 6; ++side) {
            const int k = side / 2;
            if (k == axis || shear.side_has_friction[side]) {
                nearest = min(nearest, side % 2 == 0 ? at[k] - limits.wall_low[k]
                                                     : limits.wall_high[k] - at[k]);
            }
        }
        return nearest > 0 && closed.walls.solids.distance(cell.point(axis)) < nearest;
    }

    UNDINE_HD UNDINE_NOINLINE void add(int shape, const Cell& cell, int axis, double force) const {
        add_load(closed.walls.solids.shapes[shape], cell.point(), axis, force, loads[shape]);
    }
};

/// Measures the liquid's force and torque on every collider.
template <class C> class LoadMeter {
public:
    /// Adds the force and torque to each of `loads`, whose centres must be set.
    /// `gains` has a `ShapeLoad::gain` for each collider.
    void measure(BackendOf<C>& backend, const Colliders<BackendOf<C>>& colliders,
                 const Walls<C>& walls, const PressureSystem<C>& pressure,
                 const LoadingPressure<RealOf<C>>& loading, const WallShear<RealOf<C>>& shear,
                 const StepScales& step, const Field<C>& volume, const std::vector<Vector>& gains,
                 std::vector<Load>& loads) {
        std::vector<ShapeLoad> sums(walls.solids().count);
        for (std::size_t shape = 0; shape < sums.size(); ++shape) {
            sums[shape].pivot = (1 / step.cell_size) * (loads[colliders.collider_of(shape)].center -
                                                        walls.solids().grid.origin);
            sums[shape].gain = gains[colliders.collider_of(shape)];
        }
        sums_.upload(sums);
        backend.accumulate(sums_, [&](ShapeLoad* totals) {
            for_each_cell(
                backend, "loads", walls.near_bricks(),
                SumLoads<C>{{walls.view(), volume.data(), colliders.contacts().still_count},
                            pressure.faces(),
                            pressure.solver().matrix().view().inverse_diagonals,
                            loading.solution,
                            loading.air,
                            shear,
                            step.kick,
                            totals});
            if (shear.carriers.root != nullptr) {
                for_each_cell(backend, "loads", walls.view().bricks,
                              SumResidualLoads<C>{walls.solids().shapes, shear.role, shear.residual,
                                                  shear.carriers, totals});
            }
            backend.map("loads", loading.dry_walls.size(),
                        SumDryLoads<RealOf<C>>{walls.solids().shapes, loading.dry_walls.data(),
                                               loading.air.by_label, totals});
        });
        sums_.download(sums.data());
        const double newtons = step.pascals() * step.cell_size * step.cell_size;
        for (std::size_t shape = 0; shape < sums.size(); ++shape) {
            Load& load = loads[colliders.collider_of(shape)];
            for (int axis = 0; axis < 3; ++axis) {
                load.force[axis] += newtons * sums[shape].force[axis].value();
                load.torque[axis] += newtons * step.cell_size * sums[shape].torque[axis].value();
            }
        }
    }

private:
    Array<C, ShapeLoad> sums_;
};

} // namespace undine::detail
