// The members of a `WallCell` that depend on its neighbours.
//
// There are four steps, each of which reads the results of the one before: `FindCores`,
// `BlockLinks`, `FindReach` and `MeasureCapacity`. The last one computes
//
//   capacity_share = ∫ χ W dx / ∫ W dx,
//
// over the space inside the domain's walls. W is the trilinear kernel about the cell's centre, and
// χ is 1 in open space from which a particle reaches the cell. Lengths are in cells.
#pragma once

#include <undine/geometry/cut_cells/wall_view.hpp>

namespace undine::detail {

/// The slots of the 3³ bricks about a brick, or −1 for one that has no `WallCell`s.
using SlotsAbout = std::array<int, 27>;

/// One cell of a brick that is near a collider.
template <class C> struct WallSite {
    const WallView<C>& walls;
    const SlotsAbout& slots;
    int brick;
    Int3 cell;

    [[nodiscard]] UNDINE_HD Int3 global(const Int3& offset = {}) const {
        return walls.bricks.first_cell(brick) + cell + offset;
    }
    /// The index of a neighbour's `WallCell`, which is negative if it has none.
    [[nodiscard]] UNDINE_INLINE int index_at(const Int3& offset) const {
        constexpr unsigned n = C::brick_size;
        const Vec3<unsigned> at = convert<unsigned>(cell + offset) + Vec3<unsigned>{n, n, n};
        return slots[at[0] / n + 3 * (at[1] / n) + 9 * (at[2] / n)] * C::brick_cells +
               static_cast<int>(at[0] % n + n * (at[1] % n) + n * n * (at[2] % n));
    }
    [[nodiscard]] UNDINE_INLINE const WallCell* at(const Int3& offset) const {
        const int index = index_at(offset);
        return index >= 0 ? walls.cells + index : nullptr;
    }
    /// Calls `visit(slot, offset)` for each of the 3³ cells about this one.
    template <class Visit> UNDINE_INLINE static void for_neighbours(const Visit& visit) {
        for (int z = -1; z < 2; ++z) {
            UNDINE_UNROLL
            for (int k = 0; k < 9; ++k) {
                visit(9 * (z + 1) + k, Int3{k % 3 - 1, k / 3 - 1, z});
            }
        }
    }
    [[nodiscard]] UNDINE_HD Vector anchor(const Int3& offset) const {
        return anchor_point(walls.solids, global(offset), at(offset)->anchor);
    }
    [[nodiscard]] UNDINE_HD bool anchored(const Int3& offset) const {
        return at(offset) != nullptr && at(offset)->anchored();
    }
};

/// Marks the solid cells that lie between two open cells which a collider separates.
struct FindCores {
    static constexpr float band = 0.9F; ///< Cells with more clearance than this are skipped.
    static constexpr int depth = 1;     ///< The result depends on the cells within this distance.

    template <class C> UNDINE_HD void operator()(const WallSite<C>& site, WallCell& wall) const {
        wall.core = false;
        for (int axis = 0; axis < 3 && !wall.anchored() && wall.clearance > -1.6F; ++axis) {
            const Int3 low = along(axis, -1);
            const Int3 high = along(axis, 1);
            wall.core =
                wall.core || (site.anchored(low) && site.anchored(high) &&
                              site.walls.solids.separates(site.anchor(low), site.anchor(high)));
        }
    }
};

/// Sets each low face's aperture to its open share, to `blocked_face` if a thin wall cuts the link
/// through it, or to `buried_face` if it lies in a solid.
struct BlockLinks {
    static constexpr float band = 1.9F;
    static constexpr int depth = 2;

    template <class C> UNDINE_HD void operator()(const WallSite<C>& site, WallCell& wall) const {
        for (int axis = 0; axis < 3; ++axis) {
            wall.aperture[axis] = aperture_of(site, wall, axis);
        }
    }

    template <class C>
    UNDINE_HD static float aperture_of(const WallSite<C>& site, const WallCell& wall, int axis) {
        const WallCell* below = site.at(along(axis, -1));
        const bool joins_open_cells = wall.anchored() && (below == nullptr || below->anchored());
        const bool beside_core = wall.core || (below != nullptr && below->core);
        if (beside_core || (joins_open_cells && below != nullptr && is_cut(site, wall, axis))) {
            return blocked_face;
        }
        return joins_open_cells && wall.open_share[axis] > 0 ? wall.open_share[axis] : buried_face;
    }

    template <class C>
    UNDINE_HD static bool is_cut(const WallSite<C>& site, const WallCell& wall, int axis) {
        const WallCell& below = *site.at(along(axis, -1));
        const double room = below.clearance;
        // A cell's clearance is that of its centre, which says nothing of its hidden side.
        if (min<double>(room, wall.clearance) > 0.51 && wall.backing != Backing::hidden_side &&
            below.backing != Backing::hidden_side) {
            return false;
        }
        const Vector from = site.anchor(along(axis, -1));
        const Vector to = site.anchor({});
        if (is_plainly_joined(below, wall, to - from)) {
            return false;
        }
        const Solids solids = site.walls.solids.narrowed(wall.lone_shape);
        bool cut = solids.separates(from, to);
        // A straight line may only clip a thick collider's edge: look for a way round it. There is
        // none round a flat, thin wall that runs right across both cells.
        const bool is_spanned = is_plain(wall) && is_plain(below) && (wall.split || below.split);
        const bool is_thick =
            !is_spanned && (wall.open_share[axis] < 1 || min<double>(room, wall.clearance) < 0);
        for (int corner = 0; corner < 4 && cut && is_thick; ++corner) {
            const Vector via = solids.within_walls(
                face_corner(site.global(), axis, corner, anchor_spread), contact_gap);
            cut = solids.distance(via) < least_gap || is_hidden(solids, from, via, axis) ||
                  is_hidden(solids, to, via, axis);
        }
        return cut;
    }

    /// Whether the walls beside two anchors, which are `step` apart, leave the way between them
    /// free. Either the empty balls about them meet, or both stand over one flat face. A face that
    /// turns by the angle θ bulges by no more than θ / 4 of the step.
    UNDINE_HD static bool is_plainly_joined(const WallCell& a, const WallCell& b,
                                            const Vector& step) {
        if (a.lone_shape < 0 || a.lone_shape != b.lone_shape) {
            return false;
        }
        const Vector normal = 0.5 * convert<double>(a.anchor_facing + b.anchor_facing);
        const double turn = length(convert<double>(a.anchor_facing - b.anchor_facing));
        return a.anchor_distance + b.anchor_distance > length(step) + 0.25 ||
               (is_plain(a) && is_plain(b) && turn < 0.3 &&
                min(a.anchor_distance, b.anchor_distance) > 0.1 + turn * length(step) / 4 &&
                abs(a.anchor_distance + dot(normal, step) - b.anchor_distance) < 0.05);
    }

    /// Whether a cell holds no wall, or a flat one.
    UNDINE_HD static bool is_plain(const WallCell& cell) {
        return cell.is_flat || cell.clearance > 0.87F;
    }

    /// Whether colliders hide `via`, on a face along `axis`, from an anchor. A crack that crosses
    /// the face can be entered only along that axis, so a path with one bend is tried too.
    UNDINE_HD UNDINE_NOINLINE static bool is_hidden(const Solids& solids, const Vector& anchor,
                                                    const Vector& via, int axis) {
        const Vector bend = via + along(axis, anchor[axis] - via[axis]);
        return solids.separates(anchor, via) &&
               (solids.distance(bend) < least_gap || solids.separates(anchor, bend) ||
                solids.separates(bend, via));
    }
};

/// Floods the 3³ cells about an anchor through links that are not blocked.
struct FindReach {
    static constexpr float band = 2.6F;
    static constexpr int depth = 3;

    template <class C> UNDINE_HD void operator()(const WallSite<C>& site, WallCell& wall) const {
        if (wall.clearance < -band) {
            return;
        }
        Reach open = 0;
        Reach shared = 0; // Solid cells that only ever hold one side's values.
        Vec3<Reach> joined_below{};
        bool any_split = false;
        site.for_neighbours([&](int slot, const Int3& offset) {
            const WallCell* other = site.at(offset);
            const Reach bit = Reach{1} << slot;
            if (other == nullptr || !other->anchored()) {
                shared |= other != nullptr && other->core ? 0 : bit;
                return;
            }
            open |= bit;
            any_split = any_split || other->split;
            for (int axis = 0; axis < 3; ++axis) {
                joined_below[axis] |=
                    offset[axis] >= 0 && other->aperture[axis] != blocked_face ? bit : 0;
            }
        });
        Reach flooded = wall.anchored() ? Reach{1} << around_slot({}) : open;
        for (Reach before = 0; before != flooded;) {
            before = flooded;
            for (int axis = 0; axis < 3; ++axis) {
                const int stride = cube_index(along(axis, 1), 3);
                flooded |= open & ((flooded << stride & joined_below[axis]) |
                                   (flooded & joined_below[axis]) >> stride);
            }
        }
        wall.reach = {flooded | shared, (flooded == open ? open : open & ~flooded) | shared};
        wall.sees_other_side = any_split || wall.reach[0] != full_reach;
    }
};

/// The weight with which a particle-filled half cell counts at a cell's centre, along one axis.
/// The kernel covers four of them; `cell` is in the brick's coordinates.
template <class Lane>
UNDINE_HD Lane half_cell_weight(const Lane& cell, int half, int axis,
                                const BrickLimits<ScalarOf<Lane>>& limits) {
    const Lane zero = lanes<Lane>(0);
    const Lane one_half = lanes<Lane>(0.5);
    const Lane start = cell + lanes<Lane>(0.5 * (half - 1));
    const Lane size = select(start < Lane(limits.wall_low[axis]), zero,
                             clamp(Lane(limits.wall_high[axis]) - start, zero, one_half));
    const Lane middle = clamp(start + one_half * size, Lane(limits.centre_low[axis]),
                              Lane(limits.centre_high[axis]));
    return size * max(lanes<Lane>(1) - abs(middle - cell - one_half), zero);
}

/// The zeroth, first and second moments of a weighted distribution of heights.
struct Moments {
    double total = 0;
    double first = 0;
    double second = 0;

    UNDINE_HD void add(double weight, double mean, double variance = 0) {
        total += weight;
        first += weight * mean;
        second += weight * (variance + mean * mean);
    }
    /// Adds another distribution, times `weight` and raised by `height`.
    UNDINE_HD void add(const Moments& other, double weight, double height) {
        total += weight * other.total;
        first += weight * (other.first + height * other.total);
        second += weight * (other.second + height * (2 * other.first + height * other.total));
    }
    [[nodiscard]] UNDINE_HD double mean() const { return first / max(total, 1e-9); }
    [[nodiscard]] UNDINE_HD double variance() const {
        return max(second / max(total, 1e-9) - mean() * mean(), 0.0);
    }
};

/// Integrates the kernel over the open space from which a particle would count at this cell.
struct MeasureCapacity {
    static constexpr float band = kernel_reach;
    static constexpr int depth = 4;

    Vector up;

    template <class C> UNDINE_HD void operator()(const WallSite<C>& site, WallCell& wall) const {
        using Real = RealOf<C>;
        if (wall.clearance < -band) {
            wall.capacity_share = 0;
            return;
        }
        // The dry space behind a backed wall is no room for the liquid in front of it.
        const bool is_backing = wall.is_backing();
        // How much of each octant of the 3³ cells counts here, out of `WallCell::whole`.
        std::array<std::array<std::uint16_t, 8>, 27> shares{};
        site.for_neighbours([&](int slot, const Int3& offset) {
            const WallCell* other = site.at(offset);
            if (other == nullptr) {
                for (std::uint16_t& share : shares[slot]) {
                    share = WallCell::whole;
                }
            } else if (!is_backing || other->is_backed()) {
                const auto reaches = [&](int side) {
                    return static_cast<std::uint16_t>(other->reach[side] >> (26 - slot) & 1U);
                };
                const std::array<std::uint16_t, 2> counts{reaches(0), reaches(1)};
                for (int octant = 0; octant < 8; ++octant) {
                    shares[slot][octant] =
                        static_cast<std::uint16_t>(counts[0] * other->octants[0][octant] +
                                                   counts[1] * other->octants[1][octant]);
                }
            }
        });
        Vec3<std::array<Real, 4>> weights{};
        for (int i = 0; i < 12; ++i) {
            weights[i / 4][i % 4] =
                half_cell_weight(static_cast<Real>(site.cell[i / 4]), i % 4, i / 4,
                                 site.walls.brick_walls[site.brick].limits);
        }
        // The moments of a row of half cells along x, about the height of the row's middle.
        constexpr double half_cell_variance = 1.0 / 48;
        const auto row_of = [&](const auto& share) {
            Moments row;
            UNDINE_UNROLL
            for (int x = 0; x < 4; ++x) {
                row.add(share(x) * weights[0][x], up[0] * (0.5 * x - 0.75), half_cell_variance);
            }
            return row;
        };
        const Moments whole_row = row_of([](int) { return 1.0; });
        Moments all;
        Moments reachable;
        UNDINE_UNROLL
        for (int row = 0; row < 16; ++row) {
            const int y = row % 4 + 1;
            const int z = row / 4 + 1;
            const double weight = weights[1][y - 1] * weights[2][z - 1];
            const double height = up[1] * (0.5 * y - 1.25) + up[2] * (0.5 * z - 1.25);
            all.add(whole_row, weight, height);
            reachable.add(row_of([&](int x) {
                              return shares[cube_index({(x + 1) / 2, y / 2, z / 2}, 3)]
                                           [cube_index({(x + 1) % 2, y % 2, z % 2}, 2)] *
                                     (1.0 / WallCell::whole);
                          }),
                          weight, height);
        }
        wall.capacity_share = static_cast<float>(reachable.total / max(all.total, 1e-9));
        wall.rise = static_cast<float>(reachable.mean() - all.mean());
        wall.spread = static_cast<float>(sqrt(reachable.variance() / max(all.variance(), 1e-9)));
    }
};

} // namespace undine::detail
