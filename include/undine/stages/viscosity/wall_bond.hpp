// Keeps thick liquid that is in tension on a no-slip wall.
//
// The wall holds the grid's velocity only at the wall itself, so every particle beside it drifts
// away as the liquid stretches. The cells at the rim of the contact then empty one after another,
// and the liquid peels off with little resistance. So a particle within 0.6 cell of such a wall
// loses its move along the wall's normal n,
//
//   δx = −n max(n · ((u − u_wall) dt / Δx + shift), 0),
//
// if the liquid pulls on the wall. Elastic liquid does where n · τ n > 0. The viscous stress has no
// normal part at a no-slip wall, so other liquid pulls by suction. Lengths are in cells.
#pragma once

#include <undine/stages/viscosity/velocity_gradient.hpp>

namespace undine::detail {

template <class C> struct BondToWalls {
    using Real = RealOf<C>;

    WallView<C> walls;
    GripFields<const Real*> grip;
    Vec3<const Real*> velocity;
    Vec3<const Real*> shift;
    double cells_per_speed;
    Vec3<const Real*> position;
    std::array<const Real*, 6> stress; ///< Null without memory.
    const Real* pressure;
    /// In Pa. A film that only hangs by its own weight has less, and must be free to drip.
    Real least_suction;
    const Real* volume;
    const Real* capacity;
    Vec3<const Real*> other_nudge; ///< May be null.
    Vec3<Real*> nudge;

    template <class Particles> UNDINE_HD void operator()(const Particles& particles) const {
        for (std::size_t i = particles.index(); i < particles.index() + particles.count(); ++i) {
            const Vector other = other_nudge[0] != nullptr ? vector_at(other_nudge, i) : Vector{};
            const Vector at = vector_at(position, i);
            const int cell = walls.bricks.locate(particles.brick(), cell_of(at));
            const bool is_near =
                min(grip.gap[0][cell], min(grip.gap[1][cell], grip.gap[2][cell])) < 1;
            const bool is_torn = is_near && is_torn_off(particles.brick(), cell, at);
            set_vector(nudge, i,
                       is_torn || (is_near && stress[0] != nullptr)
                           ? other + held_back(particles.brick(), cell, i, is_torn)
                           : other);
        }
    }

    /// Whether a cell is short of particles, and there is suction in it or beside it. A full cell
    /// is left alone, or particles would pile up on the wall of a siphon.
    [[nodiscard]] UNDINE_HD bool is_torn_off(int brick, int cell, const Vector& at) const {
        if (volume[cell] >= capacity[cell]) {
            return false;
        }
        Real lowest = pressure[cell];
        for (int side = 0; side < 6; ++side) {
            const Int3 other = cell_of(at) + along(side / 2, 2 * (side % 2) - 1);
            lowest = min(lowest, pressure[walls.bricks.locate(brick, other)]);
        }
        return lowest < -least_suction;
    }

    [[nodiscard]] UNDINE_HD UNDINE_NOINLINE Vector held_back(int brick, int cell, std::size_t i,
                                                             bool is_torn) const {
        const Vector at = vector_at(position, i);
        const auto [distance, normal] = nearest_wall(brick, cell, at);
        double tension = 0;
        for (int k = 0; k < 9 && stress[0] != nullptr; ++k) {
            tension += normal[k / 3] * stress[component_of(k / 3, k % 3)][i] * normal[k % 3];
        }
        if (distance > 0.6 || !(tension > 0 || is_torn)) {
            return {};
        }
        double away = 0;
        for (int axis = 0; axis < 3; ++axis) {
            const auto sample = [&](const Real* field) {
                return walls.mean_about(brick, at, axis, field, [](int) { return true; }, 0);
            };
            away +=
                normal[axis] * (cells_per_speed * (sample(velocity[axis]) - grip.wall[axis][cell]) +
                                sample(shift[axis]));
        }
        return -max(away, 0.0) * normal;
    }

    [[nodiscard]] UNDINE_HD Nearby nearest_wall(int brick, int cell, const Vector& at) const {
        Nearby nearest;
        if (const WallCell* wall = walls.find(cell); wall != nullptr && wall->clearance < 1.5F) {
            nearest = walls.solids.nearby(convert<double>(walls.bricks.first_cell(brick)) + at);
        }
        for (int side = 0; side < 6; ++side) {
            const Nearby plane = walls.side_near(side, brick, at);
            nearest = plane.distance < nearest.distance ? plane : nearest;
        }
        return nearest;
    }
};

} // namespace undine::detail
