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
    /// The results of `index_at` for the 3³ cells about this one, in the order of `around_slot`.
    [[nodiscard]] UNDINE_INLINE std::array<int, 27> neighbours() const {
        std::array<int, 27> indices; // NOLINT(cppcoreguidelines-pro-type-member-init)
        UNDINE_UNROLL
        for (int row = 0; row < 9; ++row) {
            // A brick without a slot gives a negative index in the next cell too.
            const int middle = index_at({0, row % 3 - 1, row / 3 - 1});
            for (int x = 0; x < 3; ++x) {
                indices[3 * row + x] = middle + x - 1;
            }
        }
        if (cell[0] == 0 || cell[0] == C::brick_size - 1) {
            const int x = cell[0] == 0 ? -1 : 1;
            UNDINE_UNROLL
            for (int row = 0; row < 9; ++row) {
                indices[3 * row + x + 1] = index_at({x, row % 3 - 1, row / 3 - 1});
            }
        }
        return indices;
    }
    /// Calls `visit(slot, offset, index)` for each of the 3³ cells about this one.
    template <class Visit> UNDINE_INLINE void for_neighbours(const Visit& visit) const {
        const std::array<int, 27> indices = neighbours();
        UNDINE_UNROLL
        for (int z = 0; z < 3; ++z) {
            UNDINE_UNROLL
            for (int k = 0; k < 9; ++k) {
                visit(9 * z + k, Int3{k % 3 - 1, k / 3 - 1, z - 1}, indices[9 * z + k]);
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
        wall.summarise();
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
        // Multiplying by `copies` and masking moves bit k of a summary to bit 9 k. One word then
        // holds all six bits of the nine cells in a layer.
        constexpr std::uint64_t copies = 0x0101010101010101;
        constexpr std::uint64_t every_ninth = 0x8040201008040201;
        std::array<std::uint64_t, 3> layers{};
        site.for_neighbours([&](int slot, const Int3& /*offset*/, int index) {
            const std::uint64_t summary = index >= 0 ? site.walls.cells[index].summary : 0;
            layers[slot / 9] |= (summary * copies & every_ninth) << slot % 9;
        });
        const auto cells_with = [&](int bit) {
            const auto layer = [&](int z) {
                return static_cast<Reach>(layers[z] >> 9 * bit & 511);
            };
            return layer(0) | layer(1) << 9 | layer(2) << 18;
        };
        const Reach open = cells_with(WallCell::anchored_bit);
        // Solid cells that only ever hold one side's values.
        const Reach shared = full_reach & ~open & ~cells_with(WallCell::core_bit);
        // The cells that have a lower neighbour among the 3³, along each axis.
        constexpr Vec3<Reach> not_lowest{0666666666, 0770770770, 0777777000};
        Vec3<Reach> joined_below{};
        for (int axis = 0; axis < 3; ++axis) {
            joined_below[axis] = open & not_lowest[axis] & cells_with(axis);
        }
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
        wall.sees_other_side =
            (cells_with(WallCell::split_bit) & open) != 0 || wall.reach[0] != full_reach;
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
    [[nodiscard]] UNDINE_HD double mean() const { return first / max(total, 1e-9); }
    [[nodiscard]] UNDINE_HD double variance() const {
        return max(second / max(total, 1e-9) - mean() * mean(), 0.0);
    }
};

/// Integrates the kernel over the open space from which a particle would count at this cell.
struct MeasureCapacity {
    static constexpr float band = kernel_reach;
    static constexpr int depth = 4;

    using Shares = std::array<std::array<float, 16>, 4>;
    using Weights = Vec3<std::array<float, 4>>; ///< The kernel's, of four half cells on each axis.

    Vector up;

    template <class C> UNDINE_HD void operator()(const WallSite<C>& site, WallCell& wall) const {
        using Real = RealOf<C>;
        if (wall.clearance < -band) {
            wall.capacity_share = 0;
            return;
        }
        // The dry space behind a backed wall is no room for the liquid in front of it.
        const bool is_backing = wall.is_backing();
        // How much of each of the 4³ half cells under the kernel counts here, out of
        // `WallCell::whole`. It is indexed by x, and then by y + 4 z.
        Shares shares; // NOLINT(cppcoreguidelines-pro-type-member-init)
        site.for_neighbours([&](int slot, const Int3& offset, int index) {
            const WallCell& other = site.walls.cells[max(index, 0)];
            const int counts = index >= 0 && (!is_backing || other.is_backed()) ? 1 : 0;
            const int anchor_side = counts & static_cast<int>(other.reach[0] >> (26 - slot));
            const int hidden_side = counts & static_cast<int>(other.reach[1] >> (26 - slot));
            UNDINE_UNROLL
            for (int octant = 0; octant < 8; ++octant) {
                const Int3 half = 2 * offset + cube_coordinates(octant, 2) + Int3{1, 1, 1};
                if (min(half[0], min(half[1], half[2])) >= 0 &&
                    max(half[0], max(half[1], half[2])) < 4) {
                    shares[half[0]][half[1] + 4 * half[2]] = static_cast<float>(
                        (index < 0 ? WallCell::whole : 0) + anchor_side * other.octants[0][octant] +
                        hidden_side * other.octants[1][octant]);
                }
            }
        });
        Weights weights{};
        for (int axis = 0; axis < 3; ++axis) {
            for (int half = 0; half < 4; ++half) {
                weights[axis][half] = static_cast<float>(
                    half_cell_weight(static_cast<Real>(site.cell[axis]), half, axis,
                                     site.walls.brick_walls[site.brick].limits));
            }
        }
        const Moments reachable = moments_of(weights, shares);
        const Moments all = moments_of(weights);
        // Rounding must not make a cell that is wholly open seem to be beside a wall.
        const double share = reachable.total / max(all.total, 1e-9);
        wall.capacity_share = static_cast<float>(share > 1 - 2e-6 ? 1 : share);
        wall.rise = static_cast<float>(reachable.mean() - all.mean());
        wall.spread = static_cast<float>(sqrt(reachable.variance() / max(all.variance(), 1e-9)));
    }

    /// The moments of the half cells' heights, if they are all open.
    [[nodiscard]] UNDINE_INLINE Moments moments_of(const Weights& weights) const {
        double total = 1;
        double mean = 0;
        double variance = half_cell_variance;
        for (int axis = 0; axis < 3; ++axis) {
            Moments own;
            for (int half = 0; half < 4; ++half) {
                own.add(weights[axis][half], height_of(axis, half));
            }
            total *= own.total;
            mean += own.mean();
            variance += own.variance();
        }
        Moments all;
        all.add(total, mean, variance);
        return all;
    }

    /// The same if each is open by its share. The loops are arranged to be vectorised.
    [[nodiscard]] UNDINE_INLINE Moments moments_of(const Weights& weights,
                                                   const Shares& shares) const {
        // NOLINTBEGIN(cppcoreguidelines-pro-type-member-init)
        std::array<float, 16> row_weight;
        std::array<float, 16> row_height;
        std::array<std::array<float, 16>, 3> sums;
        // NOLINTEND(cppcoreguidelines-pro-type-member-init)
        UNDINE_UNROLL
        for (int row = 0; row < 16; ++row) {
            row_weight[row] = weights[1][row % 4] * weights[2][row / 4] * (1.0F / WallCell::whole);
            row_height[row] = height_of(1, row % 4) + height_of(2, row / 4);
        }
        const std::array<float, 4> along_row{height_of(0, 0), height_of(0, 1), height_of(0, 2),
                                             height_of(0, 3)};
        UNDINE_KEEP_ROLLED
        for (int row = 0; row < 16; ++row) {
            Vec3<float> own{};
            UNDINE_UNROLL
            for (int x = 0; x < 4; ++x) {
                const float weight = row_weight[row] * weights[0][x] * shares[x][row];
                const float height = row_height[row] + along_row[x];
                own = own + Vec3<float>{weight, weight * height, weight * height * height};
            }
            sums[0][row] = own[0];
            sums[1][row] = own[1];
            sums[2][row] = own[2];
        }
        const auto total_of = [](const std::array<float, 16>& terms) {
            std::array<float, 4> columns{};
            for (int k = 0; k < 4; ++k) {
                columns[k] = (terms[k] + terms[k + 4]) + (terms[k + 8] + terms[k + 12]);
            }
            return (columns[0] + columns[1]) + (columns[2] + columns[3]);
        };
        const double total = total_of(sums[0]);
        return {total, total_of(sums[1]), total_of(sums[2]) + half_cell_variance * total};
    }

    /// The height over the cell's centre that a half cell's place along one axis gives it.
    [[nodiscard]] UNDINE_INLINE float height_of(int axis, int half) const {
        return static_cast<float>(up[axis]) * (0.5F * static_cast<float>(half) - 0.75F);
    }

    static constexpr double half_cell_variance = 1.0 / 48;
};

} // namespace undine::detail
