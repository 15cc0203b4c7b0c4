// The bricks that are near a collider, and a launch over their cells.
#pragma once

#include <undine/geometry/cut_cells/wall_links.hpp>

namespace undine::detail {

/// A brick that has `WallCell`s.
struct WallSlot {
    int brick = 0;
    int earlier = -1;  ///< The brick's slot before the topology changed, or -1 if it had none.
    int former = -1;   ///< The same, but -1 too if a collider near the brick has moved.
    Reach present = 0; ///< Which of the 3³ bricks about it are active.
    /// Those of them that have come or gone, or all of them if there is no `former` slot.
    Reach changed = full_reach;
    SlotsAbout about{};

    /// Whether a cell of a brick of size `N` is within `depth` cells of one that has changed.
    template <int N> [[nodiscard]] UNDINE_HD bool is_stale(const Int3& cell, int depth) const {
        Reach near = 1;
        for (int axis = 0, stride = 1; axis < 3 && changed != 0; ++axis, stride *= 3) {
            near = (cell[axis] < depth ? near : 0) | near << stride |
                   (cell[axis] >= N - depth ? near << 2 * stride : 0);
        }
        return (near & changed) != 0;
    }
};

template <class C> struct FindSlotsAbout {
    WallView<C> walls;
    WallSlot* slots;

    UNDINE_HD void operator()(std::size_t i) const {
        for (int k = 0; k < 27; ++k) {
            slots[i].about[k] =
                walls.brick_walls[walls.bricks.around[27 * slots[i].brick + k]].slot;
        }
    }
};

/// The cell at an index into the slots' cells.
template <class C>
UNDINE_HD WallSite<C> site_of(const WallView<C>& walls, const WallSlot* slots, std::size_t i) {
    return {walls, slots[i / C::brick_cells].about, slots[i / C::brick_cells].brick,
            cube_coordinates(static_cast<int>(i % C::brick_cells), C::brick_size)};
}

/// Applies one `Step` of wall_links.hpp to the cells that are `due`; or, if `due` is null, to the
/// cells that are stale.
template <class C, class Step> struct RelinkCells {
    Step step;
    WallView<C> walls;
    const WallSlot* slots;
    WallCell* cells;
    const std::uint8_t* due = nullptr;

    UNDINE_HD UNDINE_FLATTEN void operator()(std::size_t i) const {
        const bool is_due =
            due != nullptr
                ? due[i] != 0
                : slots[i / C::brick_cells].template is_stale<C::brick_size>(
                      cube_coordinates(static_cast<int>(i % C::brick_cells), C::brick_size),
                      Step::depth);
        if (is_due && cells[i].clearance < Step::band) {
            step(site_of(walls, slots, i), cells[i]);
        }
    }
};

} // namespace undine::detail
