// Rasterizes the domain's walls and the colliders onto the active bricks.
//
// There are two dimensionless fields. A face's aperture is the open share of its area (Batty,
// Bertails and Bridson 2007). A cell's capacity is ∫ W(x − centre) dx over the open space on the
// cell's side of the walls, where W is the trilinear kernel; it is 1 far from any wall. Bricks near
// a collider also get a `WallCell` for each cell.
#pragma once

#include <undine/core/random.hpp>
#include <undine/geometry/cut_cells/backed_cells.hpp>
#include <undine/geometry/cut_cells/solid_boundary.hpp>

namespace undine::detail {

/// Finds each brick's clearance from the colliders, and flags the bricks that need `WallCell`s.
template <class C> struct SurveyBricks {
    BricksOf<C> bricks;
    Solids solids;
    int still_count;
    BrickWalls<RealOf<C>>* walls;
    std::uint32_t* is_near;

    UNDINE_HD void operator()(std::size_t i) const {
        constexpr double half = C::brick_size / 2.0;
        constexpr double half_diagonal = 1.7321 * half;
        const Int3 first = bricks.first_cell(static_cast<int>(i));
        const Vector centre = convert<double>(first) + Vector{half, half, half};
        const Solids movers = solids.part(still_count, solids.count - still_count);
        walls[i] = {limits_of<RealOf<C>>(solids.grid, first),
                    static_cast<RealOf<C>>(solids.clearance(centre) - half_diagonal)};
        constexpr double reach = half_diagonal + wall_band;
        movers.for_shapes([&](const Bounds& box) { return box.gap_to(centre) < reach + 1; },
                          [&](int k) {
                              const bool is_close = movers.part(k, 1).clearance(centre) < reach;
                              walls[i].near_moving_collider |= is_close;
                              // Within its bounds, a shape's clearance may be far too low.
                              if (is_close || movers.shapes[k].solid_bounds().gap_to(centre) <
                                                  half + wall_band) {
                                  walls[i].poses += RandomKey(movers.shapes[k].pose).with(k).bits();
                              }
                          });
        is_near[i] = i > 0 && walls[i].clearance < wall_band ? 1 : 0;
    }
};

/// Gives each brick near a collider a slot, and decides whether its former cells and links can be
/// reused.
template <class C> struct AssignSlots {
    BricksOf<C> bricks;
    const std::uint32_t* slot_of_brick;
    const int* former_brick;
    const BrickWalls<RealOf<C>>* former_walls;
    const WallSlot* former_slots;
    BrickWalls<RealOf<C>>* walls;
    WallSlot* slots;
    std::uint32_t* near_bricks;

    UNDINE_HD void operator()(std::size_t i) const {
        if (i == 0 || walls[i].clearance >= wall_band) {
            return;
        }
        WallSlot slot{static_cast<int>(i)};
        for (int k = 0; k < 27; ++k) {
            slot.present |= bricks.around[27 * i + k] != 0 ? Reach{1} << k : 0;
        }
        slot.earlier = former_brick[i] != 0 ? former_walls[former_brick[i]].slot : -1;
        if (slot.earlier >= 0 && walls[i].poses == former_walls[former_brick[i]].poses) {
            slot.former = slot.earlier;
            slot.changed = former_slots[slot.former].present ^ slot.present;
        }
        walls[i].slot = static_cast<int>(slot_of_brick[i]);
        slots[slot_of_brick[i]] = slot;
        near_bricks[slot_of_brick[i]] = static_cast<std::uint32_t>(i);
    }
};

/// Copies each `WallCell` from its former slot, or else computes it from the colliders.
template <class C> struct SurveyCells {
    BricksOf<C> bricks;
    Solids solids;
    int still_count;
    double flatness;
    const WallSlot* slots;
    const WallCell* former_cells;
    WallCell* cells;

    UNDINE_HD void operator()(std::size_t i) const {
        const WallSlot& slot = slots[i / C::brick_cells];
        const int local = static_cast<int>(i % C::brick_cells);
        const Int3 cell = bricks.first_cell(slot.brick) + cube_coordinates(local, C::brick_size);
        if (slot.earlier >= 0) {
            const WallCell& earlier =
                former_cells[std::ptrdiff_t{slot.earlier} * C::brick_cells + local];
            if (slot.former >= 0 || is_untouched(earlier, centre_of(cell))) {
                cells[i] = earlier;
                return;
            }
        }
        cells[i] = survey_cell(solids, cell, flatness);
    }

    /// Whether a cell lies beside a collider that never moves, and still has no other near it.
    [[nodiscard]] UNDINE_HD bool is_untouched(const WallCell& wall, const Vector& centre) const {
        return wall.lone_shape >= 0 && wall.lone_shape < still_count &&
               solids.lone_shape(centre, lone_reach) == wall.lone_shape;
    }
};

template <class C> struct ClearNodeMasking {
    const WallSlot* slots;
    BrickWalls<RealOf<C>>* walls;

    UNDINE_HD void operator()(std::size_t slot) const { walls[slots[slot].brick].masks_nodes = 0; }
};

/// Flags the bricks in which a wall hides some cell from one of its 3³ neighbours.
template <class C> struct MarkNodeMasking {
    const WallSlot* slots;
    const WallCell* cells;
    BrickWalls<RealOf<C>>* walls;
    int* any_masking;

    UNDINE_HD void operator()(std::size_t i) const {
        int& masks_nodes = walls[slots[i / C::brick_cells].brick].masks_nodes;
        if (cells[i].reach[0] != full_reach && atomic_load(&masks_nodes) == 0) {
            atomic_store(&masks_nodes, 1);
            if (any_masking != nullptr) {
                atomic_store(any_masking, 1);
            }
        }
    }
};

/// Writes the aperture and capacity fields, combining the domain's sides with the `WallCell`s.
template <class C> struct FillWallFields {
    using Real = RealOf<C>;

    WallView<C> walls;
    SolidBoundary boundary;
    Vec3<Real*> aperture;
    Real* capacity;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        const BrickLimits<Real>& limits = walls.brick_walls[site.brick()].limits;
        const Lane zero = lanes<Lane>(0);
        const Vec3<Lane> inside = box_apertures(site, limits);
        Lane volume = lanes<Lane>(1);
        UNDINE_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            const Lane cell = site.coordinate(axis);
            Lane weight = zero;
            UNDINE_UNROLL
            for (int half = 0; half < 4; ++half) {
                weight += half_cell_weight(cell, half, axis, limits);
            }
            volume *= weight;
        }
        const WallCell* cells = walls.find(site.index());
        UNDINE_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            Lane open = inside[axis];
            if (cells != nullptr) {
                open *=
                    lanes_from<Lane>([&](int lane) { return rounded(cells[lane].aperture[axis]); });
            }
            site.store(aperture[axis], select(open < zero, lanes<Lane>(buried_face), open));
        }
        if (cells != nullptr) {
            volume *= lanes_from<Lane>(
                [&](int lane) { return static_cast<Real>(cells[lane].capacity_share); });
        }
        site.store(capacity, volume);
    }

    [[nodiscard]] UNDINE_HD Real rounded(float open) const {
        if (boundary == SolidBoundary::voxel && open > 0) {
            return open >= 0.5F ? 1 : buried_face;
        }
        return open;
    }
};

/// Owns the cut-cell data, and keeps it up to date as the bricks, colliders and liquid change.
template <class C> class Walls {
public:
    using Real = RealOf<C>;

    /// `up` is a unit vector, or zero without gravity. For `flatness`, see `survey_cell`.
    Walls(const Vector& up, SolidBoundary boundary, double flatness)
        : up_(up), boundary_(boundary), flatness_(flatness) {}

    /// Call this after a change of the topology or of the colliders.
    /// Only bricks that are new, or near a collider that has moved, are surveyed.
    void update(BackendOf<C>& backend, const Topology<C>& topology, const int* former_brick,
                const Contacts& colliders) {
        solids_ = colliders.before;
        solids_.slack = flatness_ / 2;
        const std::size_t count = topology.count() + 1;
        bricks_ = topology.bricks();
        std::swap(now_, former_);
        now_.bricks.resize(count);
        slot_of_brick_.resize(count);
        backend.map(stage, count,
                    SurveyBricks<C>{bricks_, solids(), colliders.still_count, now_.bricks.data(),
                                    slot_of_brick_.data()});
        if (solids_.count > 0) {
            update_cells(backend, former_brick, colliders.still_count);
        }
        aperture_.resize(topology.field_size());
        capacity_.resize(topology.field_size());
        fill_fields(backend, bricks_);
    }

    /// Treats the dry side of each thin wall that is wet on only one side as solid (see
    /// wall_backing.hpp). The particles must be sorted.
    void follow_liquid(BackendOf<C>& backend, const ParticleStore<C>& particles) {
        if (has_thin_wall_) {
            backed_.follow(backend, view_of(now_.cells.data()), now_.slots, up_, particles);
            mark_node_masking(backend, nullptr);
            fill_fields(backend, near_bricks());
        }
    }

    [[nodiscard]] const Vector& up() const { return up_; }
    [[nodiscard]] bool has_thin_wall() const { return has_thin_wall_; }
    [[nodiscard]] const Solids& solids() const { return solids_; }
    [[nodiscard]] WallView<C> view() const {
        return view_of(backed_.data() != nullptr ? backed_.data() : now_.cells.data());
    }
    /// The view's cells without any backing, or null if they have none anyway.
    [[nodiscard]] const WallCell* two_sided_cells() const {
        return backed_.data() != nullptr ? now_.cells.data() : nullptr;
    }
    /// The bricks that have `WallCell`s.
    [[nodiscard]] BricksOf<C> near_bricks() const {
        BricksOf<C> near = bricks_;
        near.list = near_bricks_.data();
        near.count = static_cast<int>(near_bricks_.size());
        return near;
    }
    /// Each face's open share, or `blocked_face`, or `buried_face`.
    [[nodiscard]] Vec3<const Real*> aperture() const { return aperture_.in(); }
    /// The liquid volume, in cells, that the kernel gathers at each cell centre when all the open
    /// space about that centre is full.
    [[nodiscard]] const Real* capacity() const { return capacity_.data(); }

private:
    static constexpr StageName stage = "walls";

    struct Survey {
        Array<C, BrickWalls<Real>> bricks;
        Array<C, WallSlot> slots;
        Array<C, WallCell> cells;
    };

    [[nodiscard]] WallView<C> view_of(const WallCell* cells) const {
        return {bricks_, solids(), now_.bricks.data(), cells};
    }

    void fill_fields(BackendOf<C>& backend, const BricksOf<C>& bricks) {
        backend.template for_cells<Real>(
            stage, bricks, FillWallFields<C>{view(), boundary_, aperture_.out(), capacity_.data()});
    }

    /// Sets each brick's `masks_nodes`. `any`, which may be null, is set to 1 if some brick needs
    /// it.
    void mark_node_masking(BackendOf<C>& backend, int* any) {
        backend.map(stage, now_.slots.size(),
                    ClearNodeMasking<C>{now_.slots.data(), now_.bricks.data()});
        backend.map(stage, now_.cells.size(),
                    MarkNodeMasking<C>{now_.slots.data(), view().cells, now_.bricks.data(), any});
    }

    void update_cells(BackendOf<C>& backend, const int* former_brick, int still_count) {
        backed_.invalidate();
        now_.slots.resize(
            backend.exclusive_scan(stage, slot_of_brick_.data(), slot_of_brick_.size()));
        now_.cells.resize(now_.slots.size() * C::brick_cells);
        near_bricks_.resize(now_.slots.size());
        const WallSlot* slots = now_.slots.data();
        WallCell* cells = now_.cells.data();
        const auto for_wall_cells = [&](const auto& kernel) {
            backend.map(stage, now_.cells.size(), kernel);
        };

        backend.map(stage, now_.bricks.size(),
                    AssignSlots<C>{bricks_, slot_of_brick_.data(), former_brick,
                                   former_.bricks.data(), former_.slots.data(), now_.bricks.data(),
                                   now_.slots.data(), near_bricks_.data()});
        backend.map(stage, now_.slots.size(), FindSlotsAbout<C>{view(), now_.slots.data()});
        for_wall_cells(SurveyCells<C>{bricks_, solids(), still_count, flatness_, slots,
                                      former_.cells.data(), cells});
        for_wall_cells(RelinkCells<C, FindCores>{{}, view(), slots, cells});
        for_wall_cells(RelinkCells<C, BlockLinks>{{}, view(), slots, cells});
        for_wall_cells(RelinkCells<C, FindReach>{{}, view(), slots, cells});
        for_wall_cells(RelinkCells<C, MeasureCapacity>{{up_}, view(), slots, cells});
        has_thin_wall_ =
            backend.template total_of<int>([&](int* any) { mark_node_masking(backend, any); }) != 0;
    }

    Vector up_;
    SolidBoundary boundary_;
    double flatness_;
    Solids solids_;
    BricksOf<C> bricks_;
    Survey now_;
    Survey former_;
    BackedCells<C> backed_;
    bool has_thin_wall_ = false;
    Array<C, std::uint32_t> slot_of_brick_;
    Array<C, std::uint32_t> near_bricks_;
    FaceFields<C> aperture_;
    Field<C> capacity_;
};

} // namespace undine::detail
