// A thin film that runs fast over a collider is left to its own momentum.
//
// Such a film is supercritical: its Froude number is well above 1, so its own pressure hardly
// affects it. The grid also sees it as only a few scattered particles, whose pressure would be
// noise that acts as a drag. A film at rest, such as the edge of a puddle, does need the pressure.
// So the share of a particle's velocity that comes from the grid is
//
//   1 − t clamp(2 Fr − 1, 0, 1),    Fr = |v − w| / √(g × cell size),
//
// where w is the collider's velocity, and the thinness t runs from 0 in bulk liquid to 1 in a film.
#pragma once

#include <undine/geometry/cut_cells/wall_view.hpp>

namespace undine::detail {

/// A kernel's view of the fields that tell films from bulk liquid.
template <class Real> struct Films {
    /// The fill (volume over capacity) above which liquid is not a film. At half this fill and
    /// below, it is wholly a film.
    static constexpr double thickest = 0.6;

    const Real* volume = nullptr; ///< Null where a scene has no films.
    const Real* capacity = nullptr;
    double wave_speed = 0; ///< m/s: √(g × cell size).

    /// The share of each particle's velocity that should come from the grid: 0 in a fast film, and
    /// 1 elsewhere.
    template <class C, class Lane>
    [[nodiscard]] UNDINE_HD UNDINE_NOINLINE Lane hold(const WallView<C>& walls,
                                                      const Contacts& contacts, int brick,
                                                      Vec3<Lane> at, Vec3<Lane> velocity) const {
        const auto points = unpack_vector(at);
        const auto velocities = unpack_vector(velocity);
        return lanes_from<Lane>([&](int lane) {
            const Vector point = lane_of(points, lane);
            const double thin = thinness(walls, brick, cell_of(point));
            Vector slip = lane_of(velocities, lane);
            if (thin > 0 && contacts.movers != nullptr) {
                const Vector global = convert<double>(walls.bricks.first_cell(brick)) + point;
                const int shape =
                    walls.find(brick, cell_of(point))->nearest_shape(walls.solids, global);
                slip = slip - contacts.velocity_of(shape, global);
            }
            return static_cast<Real>(1 - thin * clamp(2 * length(slip) / wave_speed - 1, 0.0, 1.0));
        });
    }

    /// Returns 1 beside a collider where neither a cell nor its neighbours hold much liquid for
    /// their capacity, and falls to 0 as they fill.
    template <class C>
    [[nodiscard]] UNDINE_HD double thinness(const WallView<C>& walls, int brick,
                                            const Int3& cell) const {
        const int index = walls.bricks.locate(brick, cell);
        const WallCell* wall = walls.find(index);
        if (wall == nullptr || wall->clearance > 1.5F || volume[index] > thickest) {
            return 0;
        }
        double fullest = volume[index];
        double roomiest = capacity[index];
        for (int side = 0; side < 6; ++side) {
            const int other = walls.bricks.beside(index, cell, side / 2, side % 2);
            fullest = max<double>(fullest, volume[other]);
            roomiest = max<double>(roomiest, capacity[other]);
        }
        return clamp(2 - 2 * fullest / (thickest * max(roomiest, 1e-3)), 0.0, 1.0);
    }
};

} // namespace undine::detail
