// Keeps the backed wall cells of wall_backing.hpp up to date as the liquid moves. A cell's backing
// is chosen again only within two cells of one that has become wet or dry, and its links are found
// again only within two cells of one whose backing has changed.
#pragma once

#include <undine/geometry/cut_cells/flagged_rows.hpp>
#include <undine/geometry/cut_cells/slot_cells.hpp>
#include <undine/geometry/cut_cells/wall_backing.hpp>
#include <undine/particles/store.hpp>

namespace undine::detail {

/// Flags the rows in which a change of the slots calls for a new choice of backing, or new links.
template <int N> struct FlagChangedRows {
    const WallSlot* slots;
    const std::uint8_t* stale;
    bool is_first; ///< There are no backed cells yet.
    std::uint8_t* to_back;
    std::uint8_t* due;

    UNDINE_HD void operator()(std::size_t row) const {
        const WallSlot& slot = slots[row / (N * N)];
        if (stale[row] != 0 ||
            (slot.surveyed != 0 && (slot.surveyed & bricks_within<N>(2, row)) != 0)) {
            to_back[row] = 1;
            // A slot that was surveyed has lost its backing, and all of its links are up to date.
            due[row] = !is_first && !slot.needs_survey();
        }
    }
};

/// Gives a cell its new two-sided state, unless it is backed and its walls have not moved.
template <class C> struct CopyTwoSided {
    const WallSlot* slots;
    const WallCell* two_sided;
    bool is_first;
    WallCell* cells;

    UNDINE_HD void operator()(std::size_t i) const {
        if (is_first || slots[i / C::brick_cells].needs_survey() || !cells[i].is_backed()) {
            cells[i] = two_sided[i];
        }
    }
};

/// Updates a cell's wet marks. If they change, it flags the rows near it.
template <class C> struct EncodeWetSides {
    WallView<C> walls;
    const WallSlot* slots;
    const WetSides* wet;
    std::uint8_t* marks;
    std::uint8_t* to_back;

    UNDINE_HD void operator()(std::size_t i) const {
        const std::uint8_t mark =
            (wet[i][0] | wet[i][1]) != 0 ? WetMarks::of(walls.cells[i], wet[i]) : 0;
        if (mark != marks[i]) {
            marks[i] = mark;
            if (slots[i / C::brick_cells].brick != 0) {
                flag_rows_near(site_of(walls, slots, i), to_back);
            }
        }
    }
};

/// Dilates the wet marks by one cell, keeping the two sides of a wall apart.
template <class C> struct SpreadWetSides {
    WallView<C> walls;
    const WallSlot* slots;
    const std::uint8_t* from;
    std::uint8_t* to;

    UNDINE_HD UNDINE_FLATTEN void operator()(std::size_t i) const {
        const WallCell& wall = walls.cells[i];
        to[i] = wall.anchored() && wall.sees_other_side
                    ? WetMarks::of(wall, wet_around(site_of(walls, slots, i), wall, from))
                    : from[i];
    }
};

/// Chooses a cell's backing, and flags as `due` the rows whose links must then be recomputed.
template <class C> struct BackCell {
    WallView<C> two_sided;
    const WallSlot* slots;
    const std::uint8_t* marks;
    const std::uint8_t* spread;
    WallCell* cells;
    std::uint8_t* due;

    UNDINE_HD UNDINE_FLATTEN void operator()(std::size_t i) const {
        const WallSite<C> site = site_of(two_sided, slots, i);
        const Backing backing = choose_backing(site, two_sided.cells[i], marks, spread);
        const bool changes = backing != cells[i].backing;
        if (changes) {
            cells[i] = backed_cell(two_sided.solids, site.global(), two_sided.cells[i], backing);
        }
        // A cell's capacity depends on its neighbours' reach, and that on their neighbours. Those
        // in a slot that was surveyed have yet to learn of this cell's backing.
        if (changes || (backing != Backing::none &&
                        (slots[i / C::brick_cells].surveyed &
                         bricks_within<C::brick_size>(2, site.cell, site.cell)) != 0)) {
            flag_rows_near(site, due);
        }
    }
};

/// Raises each flag that is raised in `more`.
struct UniteFlags {
    const std::uint8_t* more;
    std::uint8_t* flags;

    UNDINE_HD void operator()(std::size_t i) const { flags[i] |= more[i]; }
};

/// Owns a copy of the wall cells in which thin walls that are wet on one side are backed.
template <class C> class BackedCells {
public:
    /// The backed cells, or null if there are none. Only `follow` makes them fit the liquid.
    [[nodiscard]] const WallCell* data() const { return is_in_use_ ? own_.cells.data() : nullptr; }

    /// Forgets the cells, for as long as no wall is thin.
    void clear() { is_in_use_ = false; }

    /// Takes over the changes that an update of the slots has made to the `two_sided` cells, which
    /// are the cells as the colliders alone make them. If they were cleared, all rows must be
    /// stale. `follow` must come before the next update.
    void update(BackendOf<C>& backend, const WallSlots<C>& slots, const SlotCells<C>& two_sided) {
        const bool is_first = !std::exchange(is_in_use_, true);
        lacks_capacities_ = true;
        own_.fit(slots);
        marks_.resize_keeping(slots.cell_count());
        wet_.resize_keeping(slots.cell_count());
        to_back_.resize_zeroed(slots.row_count());
        due_.resize_zeroed(slots.row_count());
        backend.map(stage, due_.size(),
                    FlagChangedRows<C::brick_size>{slots.data(), slots.stale_rows().data(),
                                                   is_first, to_back_.data(), due_.data()});
        for_flagged_rows<C>(
            backend, slots.stale_rows(),
            CopyTwoSided<C>{slots.data(), two_sided.cells.data(), is_first, own_.cells.data()});
        backend.map(stage, to_back_.size(),
                    FindMaskingRows<C::brick_size>{to_back_.data(), data(), own_.masks.data()});
    }

    /// Updates the backing from the particles, which must be sorted, and the bricks' `masks_nodes`.
    /// Then it calls `publish(rows)` with the flags of the rows that have changed.
    void follow(BackendOf<C>& backend, const WallView<C>& two_sided, const WallSlots<C>& slots,
                const Vector& up, const ParticleStore<C>& particles, BrickWalls<RealOf<C>>* bricks,
                const auto& publish) {
        holds_particle_.resize_zeroed(slots.cell_count());
        backend.template for_particles<RealOf<C>>(
            stage, particles.bins(),
            MarkWetSides<C>{two_sided, particles.position().in(), holds_particle_.data()});
        backend.map(stage, slots.cell_count(),
                    EncodeWetSides<C>{two_sided, slots.data(), holds_particle_.data(),
                                      marks_.data(), to_back_.data()});
        for_flagged_rows<C>(backend, to_back_,
                            SpreadWetSides<C>{two_sided, slots.data(), marks_.data(), wet_.data()});
        for_flagged_rows<C>(backend, to_back_,
                            BackCell<C>{two_sided, slots.data(), marks_.data(), wet_.data(),
                                        own_.cells.data(), due_.data()});
        WallView<C> backed = two_sided;
        backed.cells = data();
        const auto relink = [&]<class Step>(const Step& step) {
            for_flagged_rows<C>(backend, due_,
                                RelinkCell<C, Step>{step, backed, slots.data(), own_.cells.data()});
        };
        relink(BlockBackedLinks{two_sided.cells});
        relink(FindReach{});
        // The two-sided cells come without capacities.
        if (std::exchange(lacks_capacities_, false)) {
            backend.map(stage, due_.size(), UniteFlags{slots.stale_rows().data(), due_.data()});
        }
        relink(MeasureCapacity{up});
        own_.find_masking(backend, slots, due_, bricks, nullptr);
        publish(due_);
        to_back_.resize_zeroed(slots.row_count());
        due_.resize_zeroed(slots.row_count());
    }

private:
    static constexpr StageName stage = "walls";

    bool is_in_use_ = false;
    bool lacks_capacities_ = false; ///< In the slots' stale rows.
    SlotCells<C> own_;
    Array<C, WetSides> holds_particle_;
    Array<C, std::uint8_t> marks_;
    Array<C, std::uint8_t> wet_; ///< `marks_`, dilated.
    RowFlags<C> to_back_;        ///< The rows whose backing must be chosen again.
    RowFlags<C> due_;            ///< The rows whose links must be found again.
};

} // namespace undine::detail
