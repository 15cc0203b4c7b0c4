// The force and torque of the liquid on each collider.
//
// They are the momentum that the substep's own equations pass to walls: pressure on the closed part
// of each face, and friction or viscous stress. Units are those of the pressure's unknown, times a
// cell's face; arms are in cells.
#pragma once

#include <undine/geometry/body_state.hpp>
#include <undine/stages/pressure.hpp>
#include <undine/stages/wall_motion.hpp>

namespace undine::detail {

/// In fixed point, so that the order of its terms does not matter; in two words, for the range.
struct ExactSum {
    AtomicSum whole = 0;
    AtomicSum fraction = 0;

    UNDINE_HD void add(double value) {
        const double scaled = clamp(value * 0x1p8, -0x1p60, 0x1p60);
        const auto high = static_cast<long long>(scaled);
        const auto low = static_cast<long long>((scaled - static_cast<double>(high)) * 0x1p34);
        if (high != 0) {
            atomic_add(&whole, static_cast<AtomicSum>(high));
        }
        if (low != 0) {
            atomic_add(&fraction, static_cast<AtomicSum>(low));
        }
    }

    [[nodiscard]] double value() const {
        return static_cast<double>(static_cast<long long>(whole)) * 0x1p-8 +
               static_cast<double>(static_cast<long long>(fraction)) * 0x1p-42;
    }
};

struct ShapeLoad {
    Vector pivot{};
    Vector gain{}; ///< m/s that a floating body gains in the substep.
    Vec3<ExactSum> force{};
    Vec3<ExactSum> torque{};
};

/// What walls take from each face, besides pressure. Each is null where it has no part.
template <class Real> struct WallShear {
    // Of a viscous solve on the grid.
    Vec3<const Real*> traction{};
    Vec3<const Real*> role{}; ///< Negative on the faces that it holds.
    Vec3<const Real*> gap{};  ///< Cells from each face to a no-slip wall.
    // Of friction without one.
    Vec3<const Real*> rubbed{}; ///< m/s
    Vec3<const Real*> mobility{};

    std::array<bool, 6> side_rubs{}; ///< Whether each side of the domain has friction.
};

template <class C> struct SumLoads {
    using Real = RealOf<C>;
    using Cell = CellAt<C::brick_size>;

    ClosedFaces<C> closed;
    PressureFaces<Real> faces;
    const Real* unknowns;                ///< Positive in the cells that carry pressure.
    std::array<const Real*, 2> solution; ///< Their sum. The second may be null.
    WallShear<Real> shear;
    Vector kick; ///< m/s that gravity adds.
    ShapeLoad* loads;

    UNDINE_HD void operator()(const Cell& cell) const {
        const WallCell& wall = *closed.walls.find(cell.index);
        if (abs(wall.clearance) > 2.5F) {
            return;
        }
        const Solids& solids = closed.walls.solids;
        for (int axis = 0; axis < 3; ++axis) {
            const double drop = pressure_in(cell.beside(axis, 0)) - pressure_in(cell.index);
            if (const double pressed = drop != 0 ? drop * closed_share(cell, axis) : 0;
                pressed != 0) {
                add_pressure(cell, axis, wall.aperture[axis], pressed);
            }
            if (const double dragged = shear_on(cell, axis, drop);
                dragged != 0 && touches_collider(cell, axis)) {
                add(solids.nearest_shape(cell.point(axis)), cell, axis, dragged);
            }
            if (const double more = beyond_centre(cell, wall, axis); more != 0) {
                add(solids.nearest_shape(cell.point()), cell, axis, more);
            }
        }
    }

    UNDINE_HD void add_pressure(const Cell& cell, int axis, double aperture, double force) const {
        if (const SharedFace shared = closed.shared(cell, axis, aperture); shared.moving >= 0) {
            add(shared.moving, cell, axis, shared.moving_share * force);
            add(shared.still, cell, axis, (1 - shared.moving_share) * force);
        } else {
            add(closed.walls.solids.count > 1 ? closed.closer_of(cell, axis) : 0, cell, axis,
                force);
        }
    }

    [[nodiscard]] UNDINE_HD double pressure_in(int cell) const {
        return unknowns[cell] > 0
                   ? solution[0][cell] + (solution[1] != nullptr ? solution[1][cell] : Real{0})
                   : 0;
    }

    /// Of a cell's low face, the part on which pressure is a collider's to bear.
    [[nodiscard]] UNDINE_HD UNDINE_NOINLINE double closed_share(const Cell& cell, int axis) const {
        const WallCell* wall = closed.walls.find(cell.index);
        if (wall == nullptr || wall->aperture[axis] == 1) {
            return 0;
        }
        const bool held = shear.role[0] != nullptr && shear.role[axis][cell.index] < 0;
        return (held ? 1 : 1 - max<double>(faces.aperture[axis][cell.index], 0)) *
               closed.collider_share(cell, axis, wall->aperture[axis]);
    }

    /// Pressure is known at centres, and a wall lies anywhere in its cell. Without this, a flat
    /// hull would gain its buoyancy in steps of a whole cell.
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
        // Liquid that sticks to the wall passes all its weight on, whatever the pressure's slope,
        // but for what goes into keeping up with the wall.
        if (sticks(cell)) {
            const int shape = closed.walls.solids.nearest_shape(cell.point());
            return -solid * (kick[axis] - loads[shape].gain[axis]);
        }
        // In a crack there is no neighbour to tell the slope, and it is taken to be that at rest.
        const double at_rest = pressure_in(cell.index) > 0 ? kick[axis] : 0;
        return -solid * (slopes > 0 ? slope / slopes : at_rest);
    }

    [[nodiscard]] UNDINE_HD bool sticks(const Cell& cell) const {
        return shear.gap[0] != nullptr && shear.gap[0][cell.index] < 2;
    }

    [[nodiscard]] UNDINE_HD double shear_on(const Cell& cell, int axis, double drop) const {
        const int face = cell.index;
        if (shear.traction[0] != nullptr) {
            return shear.traction[axis][face];
        }
        const int wet = (unknowns[face] > 0 ? 1 : 0) + (unknowns[cell.beside(axis, 0)] > 0 ? 1 : 0);
        if (shear.rubbed[0] == nullptr || wet == 0) {
            return 0;
        }
        // Friction also takes a share of the pressure's push.
        const double mobility = shear.mobility[axis][face];
        const double weight = mobility / faces.medium.lightness[axis][face];
        return max<double>(faces.aperture[axis][face], 0) *
               (0.5 * wet * weight * shear.rubbed[axis][face] + (1 - mobility) * drop);
    }

    /// Whether what holds a face is a collider, and not a side of the domain or an inflow.
    [[nodiscard]] UNDINE_HD bool touches_collider(const Cell& cell, int axis) const {
        const auto& limits = closed.walls.brick_walls[cell.brick()].limits;
        const Vector at = centre_of(cell.local()) - along(axis, 0.5);
        double nearest = 1.75;
        for (int side = 0; side < 6; ++side) {
            const int k = side / 2;
            if (k == axis || shear.side_rubs[side]) {
                nearest = min(nearest, side % 2 == 0 ? at[k] - limits.wall_low[k]
                                                     : limits.wall_high[k] - at[k]);
            }
        }
        return nearest > 0 && closed.walls.solids.distance(cell.point(axis)) < nearest;
    }

    UNDINE_HD UNDINE_NOINLINE void add(int shape, const Cell& cell, int axis, double force) const {
        ShapeLoad& load = loads[shape];
        const Vector torque =
            cross(closed.walls.solids.shapes[shape].nearest_image(cell.point()) - load.pivot,
                  along(axis, force));
        load.force[axis].add(force);
        load.torque[(axis + 1) % 3].add(torque[(axis + 1) % 3]);
        load.torque[(axis + 2) % 3].add(torque[(axis + 2) % 3]);
    }
};

template <class C> class LoadMeter {
public:
    /// Gives each load, whose centre is set, its force and torque. `solution` is as in `SumLoads`.
    /// `gains` has a `ShapeLoad::gain` for each collider.
    void measure(BackendOf<C>& backend, const Colliders<BackendOf<C>>& colliders,
                 const Walls<C>& walls, const Pressure<C>& pressure,
                 const std::array<const RealOf<C>*, 2>& solution, const WallShear<RealOf<C>>& shear,
                 const StepScales& step, const LiquidGrid<C>& grid,
                 const std::vector<Vector>& gains, std::vector<Load>& loads) {
        std::vector<ShapeLoad> sums(walls.solids().count);
        for (std::size_t shape = 0; shape < sums.size(); ++shape) {
            sums[shape].pivot = (1 / step.cell_size) * (loads[colliders.collider_of(shape)].center -
                                                        walls.solids().grid.origin);
            sums[shape].gain = gains[colliders.collider_of(shape)];
        }
        sums_.upload(sums);
        for_each_cell(
            backend, "loads", walls.near_bricks(),
            SumLoads<C>{{walls.view(), grid.volume.data(), colliders.contacts().still_count},
                        pressure.faces(),
                        pressure.solver().matrix().view().inverse_diagonals,
                        solution,
                        shear,
                        step.kick,
                        sums_.data()});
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
