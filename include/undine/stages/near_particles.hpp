// Visits the particles that are near one particle and on the same side of every wall.
#pragma once

#include <undine/geometry/cut_cells/walls.hpp>
#include <undine/grid/field.hpp>
#include <undine/particles/neighbours.hpp>

namespace undine::detail {

/// Calls `visit(j, apart)` for each other particle within `radius` cells, which is at most 1.
/// `apart` is the vector from j to i, with the optional `nudge` added to both positions. A pair
/// counts only if no wall hides either from the other, so that a system of pairs is symmetric.
template <class C, class Visit>
UNDINE_HD void
for_neighbours(const WallView<C>& walls, const CellLists& lists, const CellAt<C::brick_size>& cell,
               std::uint32_t i, const Vec3<const RealOf<C>*>& position,
               const Vec3<const RealOf<C>*>& nudge, double radius, const Visit& visit) {
    const auto place_of = [&](std::uint32_t j) {
        return vector_at(position, j) + (nudge[0] != nullptr ? vector_at(nudge, j) : Vector{});
    };
    const Vector at = place_of(i);
    const Reach reach = walls.reach_at(cell.brick(), vector_at(position, i));
    for (int slot = 0; slot < 27; ++slot) {
        const Int3 other = cell.local() + around_offset(slot);
        const Bounds box{convert<double>(other), convert<double>(other + Int3{1, 1, 1})};
        if ((reach >> slot & 1U) == 0 || box.squared_distance(at) > radius * radius) {
            continue;
        }
        const int index = cell.bricks.locate(cell.brick(), other);
        // The offset that converts the other cell's brick coordinates to this brick's.
        const Vector shift =
            convert<double>(other - CellAt<C::brick_size>{cell.bricks, index}.local());
        lists.for_particles(index, [&](std::uint32_t j) {
            if (const Vector apart = at - (shift + place_of(j));
                dot(apart, apart) < radius * radius && j != i &&
                (walls.reach_at(index / C::brick_cells, vector_at(position, j)) >> (26 - slot) &
                 1U) != 0) {
                visit(j, apart);
            }
        });
    }
}

} // namespace undine::detail
