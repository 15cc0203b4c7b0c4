// Keeps the backed wall cells of wall_backing.hpp up to date as the liquid moves. Only the cells
// within two cells of one whose backing has changed are recomputed.
#pragma once

#include <undine/geometry/cut_cells/wall_backing.hpp>
#include <undine/geometry/cut_cells/wall_slots.hpp>
#include <undine/particles/store.hpp>

namespace undine::detail {

struct EncodeWetSides {
    const WallCell* cells;
    const WetSides* wet;
    std::uint8_t* marks;

    UNDINE_HD void operator()(std::size_t i) const {
        marks[i] = (wet[i][0] | wet[i][1]) != 0 ? WetMarks::of(cells[i], wet[i]) : 0;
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

/// What happened to a slot and its neighbours when the slots last changed.
struct NearbyChanges {
    bool any_stale = false;
    bool any_surveyed = false; ///< Some slot was surveyed anew, so its former cells are lost.
};

struct FindNearbyChanges {
    const WallSlot* slots;
    NearbyChanges* around;

    UNDINE_HD void operator()(std::size_t i) const {
        NearbyChanges found;
        for (const int slot : slots[i].about) {
            found.any_stale = found.any_stale || (slot >= 0 && slots[slot].changed != 0);
            found.any_surveyed =
                found.any_surveyed || (slot >= 0 && slots[slot].former != slots[slot].earlier);
        }
        around[i] = found;
    }
};

/// Moves the backed cells into their new slots. Stale cells without backing take
/// their new links from `two_sided`.
template <class C> struct CarryBackedCells {
    const WallSlot* slots;
    const NearbyChanges* around;
    const WallCell* two_sided;
    const WallCell* former; ///< Null if there are none.
    WallCell* cells;
    std::uint8_t* stale;
    std::uint8_t* due;

    UNDINE_HD void operator()(std::size_t i) const {
        const WallSlot& slot = slots[i / C::brick_cells];
        const WallCell* before =
            former != nullptr && slot.former >= 0
                ? former + (std::size_t{C::brick_cells} * slot.former + i % C::brick_cells)
                : nullptr;
        stale[i] = slot.template is_stale<C::brick_size>(
            cube_coordinates(static_cast<int>(i % C::brick_cells), C::brick_size),
            MeasureCapacity::depth);
        const bool is_kept = before != nullptr && (stale[i] == 0 || before->is_backed());
        cells[i] = is_kept ? *before : two_sided[i];
        due[i] = is_kept && around[i / C::brick_cells].any_surveyed ? 1 : 0;
    }
};

/// Chooses each cell's backing, and marks as `due` the cells whose links must then be recomputed.
template <class C> struct BackCells {
    WallView<C> two_sided;
    const WallSlot* slots;
    const std::uint8_t* wet;
    const NearbyChanges* around; ///< Null unless the slots are new.
    const std::uint8_t* stale;
    WallCell* cells;
    std::uint8_t* due;

    UNDINE_HD UNDINE_FLATTEN void operator()(std::size_t i) const {
        const WallSite<C> site = site_of(two_sided, slots, i);
        const Backing backing = choose_backing(site, two_sided.cells[i], wet);
        const bool changes = backing != cells[i].backing;
        if (changes) {
            cells[i] = backed_cell(two_sided.solids, site.global(), two_sided.cells[i], backing);
        } else if (backing == Backing::none || around == nullptr ||
                   !around[i / C::brick_cells].any_stale) {
            return;
        }
        // A cell's capacity depends on its neighbours' reach, and that on their neighbours.
        for (int row = 0; row < 25; ++row) {
            UNDINE_UNROLL
            for (int x = -2; x <= 2; ++x) {
                const int index = site.index_at({x, row % 5 - 2, row / 5 - 2});
                if (index >= 0 && (changes || stale[index] != 0)) {
                    atomic_store(&due[index], std::uint8_t{1});
                }
            }
        }
    }
};

/// Owns a copy of the wall cells in which thin walls that are wet on one side are backed.
template <class C> class BackedCells {
public:
    /// Call this after each change of the slots. `data` is then null until the next `follow`.
    void invalidate() { age_ = std::min(age_ + 1, too_old); }

    /// The backed cells, or null while they are out of date.
    [[nodiscard]] const WallCell* data() const { return age_ == 0 ? cells_.data() : nullptr; }

    /// Updates the backing from the particles, which must be sorted. `two_sided` holds the cells as
    /// the colliders alone make them.
    void follow(BackendOf<C>& backend, const WallView<C>& two_sided,
                const Array<C, WallSlot>& slots, const Vector& up,
                const ParticleStore<C>& particles) {
        const std::size_t count = slots.size() * C::brick_cells;
        holds_particle_.resize_zeroed(count);
        marks_.resize(count);
        wet_.resize(count);
        due_.resize_zeroed(count);
        backend.template for_particles<RealOf<C>>(
            stage, particles.bins(),
            MarkWetSides<C>{two_sided, particles.position().in(), holds_particle_.data()});
        backend.map(stage, count,
                    EncodeWetSides{two_sided.cells, holds_particle_.data(), marks_.data()});
        backend.map(stage, count,
                    SpreadWetSides<C>{two_sided, slots.data(), marks_.data(), wet_.data()});
        if (age_ > 0) {
            std::swap(cells_, former_);
            cells_.resize(count);
            stale_.resize(count);
            around_.resize(slots.size());
            backend.map(stage, slots.size(), FindNearbyChanges{slots.data(), around_.data()});
            backend.map(stage, count,
                        CarryBackedCells<C>{slots.data(), around_.data(), two_sided.cells,
                                            age_ < too_old ? former_.data() : nullptr,
                                            cells_.data(), stale_.data(), due_.data()});
        }
        backend.map(stage, count,
                    BackCells<C>{two_sided, slots.data(), wet_.data(),
                                 age_ > 0 ? around_.data() : nullptr, stale_.data(), cells_.data(),
                                 due_.data()});
        WallView<C> backed = two_sided;
        backed.cells = cells_.data();
        const auto relink = [&]<class Step>(const Step& step) {
            backend.map(
                stage, count,
                RelinkCells<C, Step>{step, backed, slots.data(), cells_.data(), due_.data()});
        };
        relink(BlockBackedLinks{two_sided.cells});
        relink(FindReach{});
        relink(MeasureCapacity{up});
        age_ = 0;
    }

private:
    static constexpr StageName stage = "walls";
    static constexpr int too_old = 2; ///< A slot records only its previous index.

    int age_ = too_old; ///< How often the slots have changed since `cells_` was computed.
    Array<C, WallCell> cells_;
    Array<C, WallCell> former_;
    Array<C, WetSides> holds_particle_;
    Array<C, std::uint8_t> marks_;
    Array<C, std::uint8_t> wet_; ///< `marks_`, dilated.
    Array<C, NearbyChanges> around_;
    Array<C, std::uint8_t> stale_;
    Array<C, std::uint8_t> due_;
};

} // namespace undine::detail
