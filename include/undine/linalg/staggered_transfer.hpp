// Linear interpolation from a staggered grid to one twice as fine (prolongation), and its transpose
// (restriction).
//
// Interpolation copies each parent's value to its children, and then filters along each axis in
// turn:
//
//   x[i] ← (x[i − 1] + 2 x[i] + x[i + 1]) / 4    where samples lie at cell centres along the axis,
//   x[i] ← (x[i] + x[i + 1]) / 2                 where they lie on the cells' low sides.
//
// It preserves rigid motions, and each fine strain is a weighted mean of coarse ones. The coarse
// grid reaches a brick further than the fine one's unknowns, so that this holds up to a free
// surface.
#pragma once

#include <undine/grid/rows_in_use.hpp>
#include <undine/linalg/hierarchy.hpp>

namespace undine::detail {

/// Where a field's samples lie. Bit k is set if they are on the cells' low sides along axis k.
using Stagger = unsigned;
inline constexpr Vec3<Stagger> on_faces{1, 2, 4};
inline constexpr Vec3<Stagger> on_edges{6, 5, 3};
inline constexpr Vec3<Stagger> on_centres{0, 0, 0};

/// The three-point filter along one axis. A cell that does not exist mirrors the one beside it.
template <class Real, int Axis> struct BlurAlong {
    /// For each component: the low neighbour's weight and the weight that the cell gives up in
    /// exchange, and then the same two for the high neighbour.
    Vec3<std::array<Real, 4>> shares;
    const Real* exists;
    Vec3<const Real*> from;
    Vec3<Real*> to;

    [[nodiscard]] auto halo() const { return std::tie(exists, from); }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        const Lane here = site.load(exists);
        const Lane below = site.load(exists, Axis, 0);
        const Lane above = site.load(exists, Axis, 1);
        UNDINE_UNROLL
        for (int k = 0; k < 3; ++k) {
            const Lane own = site.load(from[k]);
            const Lane low =
                Lane(shares[k][0]) * site.load(from[k], Axis, 0) - Lane(shares[k][1]) * own;
            const Lane high =
                Lane(shares[k][2]) * site.load(from[k], Axis, 1) - Lane(shares[k][3]) * own;
            site.store(to[k], here * (own + below * low + above * high));
        }
    }
};

/// Stores 1 in the cells that exist, and 0 in those beyond the point where a coarse periodic level
/// wraps, which may be before a brick's end.
template <class C> struct MarkExisting {
    const BrickLinks* links;
    RealOf<C>* exists;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        Lane result = lanes<Lane>(1);
        UNDINE_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            result = select(site.coordinate(axis) > lanes<Lane>(links[site.brick()].last[axis]),
                            lanes<Lane>(0), result);
        }
        site.store(exists, result);
    }
};

template <class C> struct CopyFromParents {
    Coarsening<C::brick_size> coarsening;
    Vec3<const RealOf<C>*> coarse;
    Vec3<RealOf<C>*> fine;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        UNDINE_UNROLL
        for (int k = 0; k < 3; ++k) {
            site.store(fine[k], coarsening.parent_value(site, coarse[k]));
        }
    }
};

template <class C> struct SumChildren {
    Coarsening<C::brick_size> coarsening;
    RealOf<C> factor;
    Vec3<const RealOf<C>*> fine;
    Vec3<RealOf<C>*> coarse;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        // Where liquid is thin, most of a coarse brick has no children. The first and the last lane
        // tell for all, unless a batch spans both halves along y.
        const bool childless =
            coarsening.first_child(site.brick(), site.cell(0)) < C::brick_cells &&
            coarsening.first_child(site.brick(), site.cell(width_of<Lane> - 1)) < C::brick_cells &&
            2 * width_of<Lane> <= C::brick_size * C::brick_size;
        UNDINE_UNROLL
        for (int k = 0; k < 3; ++k) {
            site.store(coarse[k], childless
                                      ? lanes<Lane>(0)
                                      : Lane(factor) * coarsening.sum_children(site, fine[k]));
        }
    }
};

/// Stores the parent keys of the 3³ bricks around each fine brick in use.
template <int N> struct ParentsAround {
    Bricks<N> in_use;
    BrickIndex index;
    BrickKey* parents;

    UNDINE_HD void operator()(std::size_t i) const {
        const Int3 at =
            index.wrapped(coordinates_of(in_use.keys[in_use.visit(static_cast<int>(i / 27))]) +
                          around_offset(static_cast<int>(i % 27)));
        parents[i] = key_of({at[0] >> 1, at[1] >> 1, at[2] >> 1});
    }
};

/// Records the children of each coarse brick, and the parent of each of those children.
struct FindChildren {
    BrickIndex fine;
    const BrickKey* coarse_keys;
    int* children;
    int* parent;

    UNDINE_HD void operator()(std::size_t i) const {
        const auto coarse = static_cast<int>(i / 8);
        const Int3 at =
            2 * coordinates_of(coarse_keys[coarse]) + cube_coordinates(static_cast<int>(i % 8), 2);
        children[i] = coarse > 0 ? fine.find(key_of(at)) : 0;
        if (children[i] != 0) {
            parent[children[i]] = coarse;
        }
    }
};

/// The next coarser grid, and the transfers between it and a fine one.
template <class C> class StaggeredTransfer {
public:
    using Real = RealOf<C>;

    /// Builds a coarse grid that covers the bricks `in_use` and their neighbours. `fine` must
    /// outlive every use. Fine values must be zero outside `rows`, and are interpolated only there.
    void build(BackendOf<C>& backend, StageName stage, const Topology<C>& fine,
               const BricksOf<C>& in_use, const RowsInUse<C>& rows) {
        fine_ = &fine;
        stage_ = stage;
        keys_.resize(std::size_t{27} * in_use.count);
        backend.map(stage, keys_.size(),
                    ParentsAround<C::brick_size>{in_use, fine.index(), keys_.data()});
        backend.group(stage, keys_.data(), keys_.size(), groups_);
        Int3 period = fine.period_cells();
        for (int& cells : period) {
            cells = (cells + 1) / 2;
        }
        coarse_.assign(backend, stage, groups_.keys, period);
        children_.resize(8 * (std::size_t{1} + coarse_.count()));
        parent_.resize_zeroed(fine.count() + 1);
        backend.map(
            stage, children_.size(),
            FindChildren{fine.index(), coarse_.index().keys, children_.data(), parent_.data()});
        exists_.resize(fine.field_size());
        for (int k = 0; k < 6; ++k) {
            buffers_[k / 3][k % 3].resize_zeroed(fine.field_size());
        }
        // A period that ends within a brick joins rows that `widened` takes to be far apart.
        const bool wraps_early = std::ranges::any_of(
            fine.period_cells(), [](int cells) { return cells % C::brick_size != 0; });
        near_ =
            wraps_early ? fine.bricks() : rows.widened(backend, stage, fine.bricks(), near_rows_);
        backend.template for_cells<Real>(stage, fine.bricks(),
                                         MarkExisting<C>{fine.bricks().links, exists_.data()});
    }

    [[nodiscard]] const Topology<C>& coarse() const { return coarse_; }

    /// Restricts: applies the transpose of the interpolation, times `factor`. `fine` is read on
    /// every brick, and `coarse` is written on the bricks `on`.
    void gather(BackendOf<C>& backend, const Vec3<Stagger>& stagger, const Vec3<const Real*>& fine,
                double factor, const BricksOf<C>& on, const Vec3<Real*>& coarse) {
        blur<2>(backend, stagger, true, fine, buffers_[0].out());
        blur<1>(backend, stagger, true, buffers_[0].in(), buffers_[1].out());
        blur<0>(backend, stagger, true, buffers_[1].in(), buffers_[0].out());
        backend.template for_cells<Real>(
            stage_, on,
            SumChildren<C>{coarsening(), static_cast<Real>(factor), buffers_[0].in(), coarse});
    }

    /// Interpolates face values to the fine grid. The result is valid until the next transfer.
    [[nodiscard]] Vec3<const Real*> interpolate(BackendOf<C>& backend,
                                                const Vec3<const Real*>& coarse) {
        backend.template for_cells<Real>(
            stage_, near_, CopyFromParents<C>{coarsening(), coarse, buffers_[0].out()});
        blur<0>(backend, on_faces, false, buffers_[0].in(), buffers_[1].out());
        blur<1>(backend, on_faces, false, buffers_[1].in(), buffers_[0].out());
        blur<2>(backend, on_faces, false, buffers_[0].in(), buffers_[1].out());
        return buffers_[1].in();
    }

private:
    [[nodiscard]] Coarsening<C::brick_size> coarsening() const {
        return {children_.data(), parent_.data(), fine_->index().keys};
    }

    template <int Axis>
    void blur(BackendOf<C>& backend, const Vec3<Stagger>& stagger, bool transposed,
              const Vec3<const Real*>& from, const Vec3<Real*>& to) const {
        BlurAlong<Real, Axis> kernel{{}, exists_.data(), from, to};
        for (int k = 0; k < 3; ++k) {
            const bool on_side = (stagger[k] >> static_cast<unsigned>(Axis) & 1U) != 0;
            const auto low = static_cast<Real>(on_side ? 0 : 0.25);
            const auto high = static_cast<Real>(on_side ? 0.5 : 0.25);
            kernel.shares[k] = {transposed ? high : low, low, transposed ? low : high, high};
        }
        backend.template for_cells<Real>(stage_, near_, kernel);
    }

    const Topology<C>* fine_ = nullptr;
    StageName stage_;
    Topology<C> coarse_;
    Array<C, BrickKey> keys_;
    Groups<BackendOf<C>> groups_;
    Array<C, int> children_;
    Array<C, int> parent_;
    Field<C> exists_;
    BricksOf<C> near_; ///< All that the filters can reach from the rows in use.
    Array<C, std::uint32_t> near_rows_;
    std::array<FaceFields<C>, 2> buffers_;
};

} // namespace undine::detail
