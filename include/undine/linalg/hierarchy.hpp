// The grids of a multigrid solve. A cell of each level covers 2³ cells of the next finer one, and
// level 0 is the finest.
#pragma once

#include <undine/grid/field.hpp>

#include <deque>

namespace undine {

namespace detail {

/// A non-owning view of how a level's bricks relate to those of the next finer level.
template <int N> struct Coarsening {
    const int* children = nullptr; ///< 2³ for each coarse brick; the empty brick where none is.
    const int* parent = nullptr;   ///< For each fine brick that is visited.
    const BrickKey* fine_keys = nullptr;

    /// The first of a coarse cell's children. The others are a fine stride away along each axis.
    [[nodiscard]] UNDINE_HD int first_child(int brick, const Int3& cell) const {
        constexpr int half = N / 2;
        const int child =
            children[8 * brick + cube_index({cell[0] / half, cell[1] / half, cell[2] / half}, 2)];
        return child * Bricks<N>::cells +
               2 * cube_index({cell[0] % half, cell[1] % half, cell[2] % half}, N);
    }

    /// The sum over each coarse cell's eight children; or, given an axis, over the four on its low
    /// side.
    template <class Site, class Real>
    [[nodiscard]] UNDINE_HD LaneOf<Site> sum_children(const Site& site, const Real* fine,
                                                      int low_along = -1) const {
        using Lane = LaneOf<Site>;
        // The children of a run of lanes lie in four whole rows of one fine brick.
        constexpr int run = std::min(width_of<Lane>, N / 2);
        PerLane<Real, Lane> sums;
        UNDINE_UNROLL
        for (int lane = 0; lane < width_of<Lane>; lane += run) {
            const Real* first = fine + first_child(site.brick(), site.cell(lane));
            std::array<Real, 2 * run> columns;
            for (int x = 0; x < 2 * run; ++x) {
                const Real low = first[x] + (low_along == 1 ? 0 : first[x + N]);
                const Real high = first[x + N * N] + (low_along == 1 ? 0 : first[x + N * N + N]);
                columns[x] = low_along == 2 ? low : low + high;
            }
            for (int x = 0; x < run; ++x) {
                sums[lane + x] = columns[2 * x] + (low_along == 0 ? 0 : columns[2 * x + 1]);
            }
        }
        return LaneTraits<Lane>::load(sums.data());
    }

    /// The value of the coarse cell that contains each fine cell.
    template <class Site, class Real>
    [[nodiscard]] UNDINE_HD LaneOf<Site> parent_value(const Site& site, const Real* coarse) const {
        const Int3 brick = coordinates_of(fine_keys[site.brick()]);
        const Real* octant =
            coarse + (parent[site.brick()] * Bricks<N>::cells +
                      N / 2 * cube_index({brick[0] & 1, brick[1] & 1, brick[2] & 1}, N));
        return lanes_from<LaneOf<Site>>([&](int lane) {
            const Int3 cell = site.cell(lane);
            return octant[cube_index({cell[0] >> 1, cell[1] >> 1, cell[2] >> 1}, N)];
        });
    }
};

/// Stores the key of each fine brick's parent, or `no_key` if the brick is not in use.
struct ParentKeys {
    const BrickKey* keys;
    const int* in_use; ///< Null if all bricks are in use.
    BrickKey* parents;

    UNDINE_HD void operator()(std::size_t brick) const {
        const Int3 at = coordinates_of(keys[brick]);
        const bool used = brick > 0 && (in_use == nullptr || in_use[brick] != 0);
        parents[brick] = used ? key_of({at[0] >> 1, at[1] >> 1, at[2] >> 1}) : no_key;
    }
};

/// Records the children of each coarse brick, and the parent of each of those children.
struct LinkParentsAndChildren {
    const BrickKey* fine_keys;
    const std::uint32_t* starts;
    const std::uint32_t* order;
    int* children;
    int* parent;

    UNDINE_HD void operator()(std::size_t family) const {
        const int coarse = static_cast<int>(family) + 1;
        for (int child = 0; child < 8; ++child) {
            children[8 * coarse + child] = 0;
        }
        for (std::uint32_t i = starts[family]; i < starts[family + 1]; ++i) {
            const int fine = static_cast<int>(order[i]);
            const Int3 at = coordinates_of(fine_keys[fine]);
            children[8 * coarse + cube_index({at[0] & 1, at[1] & 1, at[2] & 1}, 2)] = fine;
            parent[fine] = coarse;
        }
    }
};

} // namespace detail

/// The topologies of all multigrid levels, and the maps between them.
template <class C> class Hierarchy {
public:
    /// Builds at least two levels, and more until the coarsest is about three cells across or there
    /// are `max_levels`. Level 0 is the bricks of `finest` whose entry in `in_use` is nonzero, or
    /// all of them if `in_use` is null; that array is in backend memory. `extent` is the
    /// approximate width of the unknowns in cells. `finest` must outlive every use of the
    /// hierarchy.
    void build(BackendOf<C>& backend, StageName stage, const Topology<C>& finest, const int* in_use,
               int extent, int max_levels) {
        finest_ = &finest;
        levels_ = 2;
        while ((extent >> (levels_ - 1)) > coarsest_extent && levels_ < max_levels) {
            ++levels_;
        }
        coarse_.resize(std::max<std::size_t>(coarse_.size(), levels_ - 1));
        for (int level = 1; level < levels_; ++level) {
            const Topology<C>& fine = topology(level - 1);
            Level& coarse = coarse_[level - 1];
            const std::size_t fine_count = fine.count() + 1;
            parent_keys_.resize(fine_count);
            backend.map(stage, fine_count,
                        detail::ParentKeys{fine.index().keys, level == 1 ? in_use : nullptr,
                                           parent_keys_.data()});
            backend.group(stage, parent_keys_.data(), fine_count, coarse.families);

            Int3 period = fine.period_cells();
            for (int& cells : period) {
                cells = (cells + 1) / 2;
            }
            coarse.topology.assign(backend, stage, coarse.families.keys, period);
            coarse.children.resize(8 * (std::size_t{1} + coarse.topology.count()));
            coarse.parent.resize(fine_count);
            backend.map(
                stage, coarse.topology.count(),
                detail::LinkParentsAndChildren{fine.index().keys, coarse.families.starts.data(),
                                               coarse.families.order.data(), coarse.children.data(),
                                               coarse.parent.data()});
        }
    }

    /// The number of levels, including the finest.
    [[nodiscard]] int levels() const { return levels_; }

    /// All bricks of a level, which determine the layout of its fields.
    [[nodiscard]] const Topology<C>& topology(int level) const {
        return level == 0 ? *finest_ : coarse_[level - 1].topology;
    }

    /// The bricks of a level that hold unknowns.
    [[nodiscard]] BricksOf<C> bricks(int level) const {
        BricksOf<C> result = topology(level).bricks();
        if (level == 0) {
            result.list = coarse_[0].families.order.data();
            result.count = static_cast<int>(coarse_[0].families.order.size());
        }
        return result;
    }

    /// The map between the finer grid `level - 1` and the coarser grid `level`.
    [[nodiscard]] detail::Coarsening<C::brick_size> coarsening(int level) const {
        const Level& coarse = coarse_[level - 1];
        return {coarse.children.data(), coarse.parent.data(), topology(level - 1).index().keys};
    }

private:
    /// A few sweeps solve a grid this many cells across.
    static constexpr int coarsest_extent = 3;

    struct Level {
        Topology<C> topology;
        detail::Groups<BackendOf<C>> families;
        Array<C, int> children;
        Array<C, int> parent;
    };

    const Topology<C>* finest_ = nullptr;
    int levels_ = 0;
    std::deque<Level> coarse_;
    Array<C, detail::BrickKey> parent_keys_;
};

} // namespace undine
