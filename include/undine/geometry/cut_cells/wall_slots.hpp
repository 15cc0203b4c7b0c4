// Storage for the bricks that are near a collider, and launches over those of their cells that have
// work to do.
//
// A brick keeps its slot for as long as it stays active and near, so its `WallCell`s are never
// moved. Work is flagged by rows of cells, along x.
#pragma once

#include <undine/backend/list.hpp>
#include <undine/geometry/cut_cells/wall_links.hpp>

namespace undine::detail {

/// A place for the `WallCell`s of one brick.
struct WallSlot {
    int brick = 0;             ///< Zero if the slot is free.
    bool is_new = false;       ///< The brick had no slot before the last update.
    bool needs_survey = false; ///< It is new, or a collider near it has moved.
    Reach present = 0;         ///< Which of the 3³ bricks about it have slots.
    /// Those of them that have come or gone, or all of them if it needs a survey.
    Reach changed = 0;
    Reach surveyed = 0; ///< Those of them that need a survey.
    SlotsAbout about{};
};

/// Which of the 3³ bricks about one of size `N` come within `depth` cells of the box of its cells
/// from `low` to `high`.
template <int N> UNDINE_HD Reach bricks_within(int depth, const Int3& low, const Int3& high) {
    Reach near = 1;
    for (int axis = 0, stride = 1; axis < 3; ++axis, stride *= 3) {
        near = (low[axis] < depth ? near : 0) | near << stride |
               (high[axis] >= N - depth ? near << 2 * stride : 0);
    }
    return near;
}

/// The same for a row, given by its index into the slots' rows.
template <int N> UNDINE_HD Reach bricks_within(int depth, std::size_t row) {
    const Int3 first = cube_coordinates(static_cast<int>(row % (N * N)) * N, N);
    return bricks_within<N>(depth, first, first + along(0, N - 1));
}

/// The cell at an index into the slots' cells.
template <class C>
UNDINE_HD WallSite<C> site_of(const WallView<C>& walls, const WallSlot* slots, std::size_t i) {
    return {walls, slots[i / C::brick_cells].about, slots[i / C::brick_cells].brick,
            cube_coordinates(static_cast<int>(i % C::brick_cells), C::brick_size)};
}

/// A byte for each row of the slots' cells.
template <class C> using RowFlags = Array<C, std::uint8_t>;

/// Flags the rows that hold a cell within two of `site`.
template <class C> UNDINE_HD void flag_rows_near(const WallSite<C>& site, std::uint8_t* rows) {
    for (int row = 0; row < 25; ++row) {
        for (int x = -2; x <= 2; x += 4) {
            if (const int index = site.index_at({x, row % 5 - 2, row / 5 - 2}); index >= 0) {
                atomic_store(rows + index / C::brick_size, std::uint8_t{1});
            }
        }
        // In a brick of four cells, both ends may lie outside it.
        if constexpr (C::brick_size == 4) {
            if (const int index = site.index_at({0, row % 5 - 2, row / 5 - 2}); index >= 0) {
                atomic_store(rows + index / C::brick_size, std::uint8_t{1});
            }
        }
    }
}

template <class C, class Kernel> struct InFlaggedRows {
    /// A host's thread skips a whole row with one test, and a device has a thread for each cell.
    static constexpr std::size_t cells =
        BackendOf<C>::memory_space == MemorySpace::host ? C::brick_size : 1;
    static constexpr std::size_t grain = 64;

    const std::uint8_t* rows;
    Kernel kernel;

    UNDINE_HD void operator()(std::size_t item) const {
        if (rows[cells * item / C::brick_size] != 0) {
            UNDINE_KEEP_ROLLED
            for (std::size_t i = cells * item; i < cells * (item + 1); ++i) {
                kernel(i);
            }
        }
    }
};

/// Calls `kernel(i)` with the index of each cell of the flagged rows.
template <class C, class Kernel>
void for_flagged_rows(BackendOf<C>& backend, const RowFlags<C>& rows, const Kernel& kernel) {
    using Launch = InFlaggedRows<C, Kernel>;
    backend.map("walls", rows.size() * C::brick_size / Launch::cells, Launch{rows.data(), kernel});
}

/// Applies one `Step` of wall_links.hpp to a cell.
template <class C, class Step> struct RelinkCell {
    Step step;
    WallView<C> walls;
    const WallSlot* slots;
    WallCell* cells;
    /// Only cells this near to a change of the slots are visited, or all of them if it is 0.
    int depth = 0;

    UNDINE_HD UNDINE_FLATTEN void operator()(std::size_t i) const {
        if (cells[i].clearance >= Step::band) {
            return;
        }
        const WallSite<C> site = site_of(walls, slots, i);
        if (depth == 0 || (slots[i / C::brick_cells].changed &
                           bricks_within<C::brick_size>(depth, site.cell, site.cell)) != 0) {
            step(site, cells[i]);
        }
    }
};

/// Lets each brick that is still near a collider keep its slot.
template <class C> struct KeepSlots {
    const int* former_brick;
    const BrickWalls<RealOf<C>>* former_walls;
    BrickWalls<RealOf<C>>* walls;
    int* owners;

    UNDINE_HD void operator()(std::size_t i) const {
        if (i > 0 && walls[i].clearance < wall_band && former_brick[i] != 0) {
            walls[i].slot = former_walls[former_brick[i]].slot;
        }
        if (walls[i].slot >= 0) {
            owners[walls[i].slot] = static_cast<int>(i);
        }
    }
};

template <class C> struct ListNearBricks {
    const BrickWalls<RealOf<C>>* walls;
    bool only_without_slot;

    template <class Take> UNDINE_HD void operator()(std::size_t i, const Take& take) const {
        if (i > 0 && walls[i].clearance < wall_band && !(only_without_slot && walls[i].slot >= 0)) {
            take(static_cast<std::uint32_t>(i));
        }
    }
};

struct ListFreeSlots {
    const int* owners;

    template <class Take> UNDINE_HD void operator()(std::size_t slot, const Take& take) const {
        if (owners[slot] == 0) {
            take(static_cast<std::uint32_t>(slot));
        }
    }
};

template <class C> struct GiveSlots {
    const std::uint32_t* bricks;
    const std::uint32_t* free_slots;
    BrickWalls<RealOf<C>>* walls;
    int* owners;

    UNDINE_HD void operator()(std::size_t k) const {
        walls[bricks[k]].slot = static_cast<int>(free_slots[k]);
        owners[free_slots[k]] = static_cast<int>(bricks[k]);
    }
};

/// Finds what has changed in and about each slot.
template <class C> struct UpdateSlots {
    BricksOf<C> bricks;
    const int* former_brick;
    const BrickWalls<RealOf<C>>* former_walls;
    const BrickWalls<RealOf<C>>* walls;
    const int* owners;
    WallSlot* slots;

    UNDINE_HD void operator()(std::size_t i) const {
        WallSlot slot{owners[i]};
        for (int k = 0; k < 27 && slot.brick != 0; ++k) {
            const int other = bricks.around[27 * slot.brick + k];
            slot.about[k] = walls[other].slot;
            slot.present |= slot.about[k] >= 0 ? Reach{1} << k : 0;
            slot.surveyed |= slot.about[k] >= 0 && needs_survey(other) ? Reach{1} << k : 0;
        }
        if (slot.brick != 0) {
            slot.is_new = is_new(slot.brick);
            slot.needs_survey = needs_survey(slot.brick);
            slot.changed = slot.needs_survey ? full_reach : slots[i].present ^ slot.present;
        }
        slots[i] = slot;
    }

    [[nodiscard]] UNDINE_HD bool is_new(int brick) const {
        return former_brick[brick] == 0 || former_walls[former_brick[brick]].slot < 0;
    }
    [[nodiscard]] UNDINE_HD bool needs_survey(int brick) const {
        return is_new(brick) || walls[brick].poses != former_walls[former_brick[brick]].poses;
    }
};

/// Flags the rows whose links a change of the slots may have reached.
template <int N> struct FlagStaleRows {
    const WallSlot* slots;
    bool flags_all;
    std::uint8_t* stale;

    UNDINE_HD void operator()(std::size_t row) const {
        const WallSlot& slot = slots[row / (N * N)];
        const Reach changed = flags_all && slot.brick != 0 ? full_reach : slot.changed;
        stale[row] = changed != 0 && (changed & bricks_within<N>(MeasureCapacity::depth, row)) != 0;
    }
};

template <class C> class WallSlots {
public:
    /// Gives a slot to each of `walls` that is near a collider. They must have none yet.
    void update(BackendOf<C>& backend, const BricksOf<C>& bricks, const int* former_brick,
                const BrickWalls<RealOf<C>>* former_walls, Array<C, BrickWalls<RealOf<C>>>& walls) {
        list_items(backend, stage, walls.size(), ListNearBricks<C>{walls.data(), false}, starts_,
                   near_);
        slots_.resize_keeping(std::max(slots_.size(), near_.size()));
        owners_.resize_zeroed(slots_.size());
        backend.map(stage, walls.size(),
                    KeepSlots<C>{former_brick, former_walls, walls.data(), owners_.data()});
        list_items(backend, stage, walls.size(), ListNearBricks<C>{walls.data(), true}, starts_,
                   newcomers_);
        if (newcomers_.size() > 0) {
            list_items(backend, stage, slots_.size(), ListFreeSlots{owners_.data()}, starts_,
                       free_);
            backend.map(
                stage, newcomers_.size(),
                GiveSlots<C>{newcomers_.data(), free_.data(), walls.data(), owners_.data()});
        }
        backend.map(stage, slots_.size(),
                    UpdateSlots<C>{bricks, former_brick, former_walls, walls.data(), owners_.data(),
                                   slots_.data()});
        stale_.resize(row_count());
        backend.map(stage, stale_.size(),
                    FlagStaleRows<C::brick_size>{slots_.data(), false, stale_.data()});
    }

    [[nodiscard]] const WallSlot* data() const { return slots_.data(); }
    /// These three counts include the free slots.
    [[nodiscard]] std::size_t count() const { return slots_.size(); }
    [[nodiscard]] std::size_t row_count() const { return cell_count() / C::brick_size; }
    [[nodiscard]] std::size_t cell_count() const { return count() * C::brick_cells; }
    /// Makes every row of every brick stale.
    void invalidate(BackendOf<C>& backend) {
        backend.map(stage, stale_.size(),
                    FlagStaleRows<C::brick_size>{slots_.data(), true, stale_.data()});
    }
    /// The rows that the last update may have changed.
    [[nodiscard]] const RowFlags<C>& stale_rows() const { return stale_; }

    /// Narrows `all` to the bricks that have slots.
    [[nodiscard]] BricksOf<C> near_bricks(BricksOf<C> all) const {
        all.list = near_.data();
        all.count = static_cast<int>(near_.size());
        return all;
    }

private:
    static constexpr StageName stage = "walls";

    Array<C, WallSlot> slots_;
    Array<C, int> owners_; ///< Each slot's brick, or zero.
    Array<C, std::uint32_t> near_;
    Array<C, std::uint32_t> newcomers_;
    Array<C, std::uint32_t> free_;
    Array<C, std::uint32_t> starts_;
    RowFlags<C> stale_;
};

/// Notes whether a wall hides some cell of a row from one of its 3³ neighbours.
template <int N> struct FindMaskingRows {
    const std::uint8_t* due;
    const WallCell* cells;
    std::uint8_t* masks;

    UNDINE_HD void operator()(std::size_t row) const {
        if (due[row] != 0) {
            bool found = false;
            for (int x = 0; x < N && !found; ++x) {
                found = cells[N * row + x].reach[0] != full_reach;
            }
            masks[row] = found;
        }
    }
};

/// Sets each brick's `masks_nodes` from its rows. `any` may be null.
template <class C> struct FindMaskingBricks {
    const WallSlot* slots;
    const std::uint8_t* masks;
    BrickWalls<RealOf<C>>* walls;
    int* any;

    UNDINE_HD void operator()(std::size_t slot) const {
        constexpr int rows = C::brick_size * C::brick_size;
        std::uint8_t found = 0;
        for (int row = 0; row < rows; ++row) {
            found |= masks[rows * slot + row];
        }
        if (slots[slot].brick != 0) {
            walls[slots[slot].brick].masks_nodes = found;
            if (found != 0 && any != nullptr) {
                atomic_store(any, 1);
            }
        }
    }
};

/// The `WallCell`s of all slots.
template <class C> struct SlotCells {
    Array<C, WallCell> cells;
    RowFlags<C> masks; ///< See `FindMaskingRows`.

    void fit(const WallSlots<C>& slots) {
        cells.resize_keeping(slots.cell_count());
        masks.resize_keeping(slots.row_count());
    }

    /// Sets each brick's `masks_nodes`, after a change of the rows that are `due`. `any`, which may
    /// be null, is set to 1 if some brick needs it.
    void find_masking(BackendOf<C>& backend, const WallSlots<C>& slots, const RowFlags<C>& due,
                      BrickWalls<RealOf<C>>* walls, int* any) {
        backend.map("walls", masks.size(),
                    FindMaskingRows<C::brick_size>{due.data(), cells.data(), masks.data()});
        backend.map("walls", slots.count(),
                    FindMaskingBricks<C>{slots.data(), masks.data(), walls, any});
    }
};

} // namespace undine::detail
