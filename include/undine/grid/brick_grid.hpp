// A sparse grid: the active bricks of a domain, and the loops over their cells.
#pragma once

#include <undine/backend/cuda/sites.hpp>
#include <undine/core/error.hpp>
#include <undine/grid/brick_range.hpp>
#include <undine/grid/scratch_pool.hpp>

#include <numeric>

namespace undine::detail {

/// Moves a field to a new topology. Bricks that are new get the empty brick's zeros.
template <class C> struct CarryCells {
    const int* former_brick;
    const RealOf<C>* from;
    RealOf<C>* to;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        const std::ptrdiff_t moved = former_brick[site.brick()] - site.brick();
        site.store(to,
                   LaneTraits<LaneOf<Site>>::load(from + (site.index() + moved * C::brick_cells)));
    }
};

} // namespace undine::detail

namespace undine {

/// A sparse grid of bricks over a rectangular domain. It starts with no active brick:
/// `activate_all` makes it a dense grid, and `ActiveBricks` makes it follow particles.
template <SolverConfig C> class BrickGrid {
public:
    using Real = RealOf<C>;

    /// Throws a `UsageError` unless the cells have a size, and each periodic axis is a whole number
    /// of bricks long.
    explicit BrickGrid(const GridSpec& spec) : spec_(spec), range_(spec, C::brick_size) {
        if (!(spec.cell_size > 0)) {
            throw UsageError("a grid's cell size must be positive");
        }
        for (int axis = 0; axis < 3; ++axis) {
            if (spec.cells[axis] < 1 ||
                (spec.periodic(axis) && spec.cells[axis] % C::brick_size != 0)) {
                throw UsageError("a grid needs at least one cell along each axis, and a whole "
                                 "number of bricks along a periodic one");
            }
        }
    }

    /// Activates every brick of the domain. Throws a `UsageError` if that would reach 2³¹ cells.
    void activate_all(BackendOf<C>& backend) {
        if ((range_.count() + 1) * C::brick_cells > std::numeric_limits<int>::max()) {
            throw UsageError("a grid can have at most 2^31 active cells");
        }
        std::vector<detail::BrickKey> all(static_cast<std::size_t>(range_.count()));
        for (std::size_t n = 0; n < all.size(); ++n) {
            all[n] = range_.nth_key(static_cast<int>(n));
        }
        Array<C, detail::BrickKey> keys;
        keys.upload(all);
        activate(backend, keys);
    }

    /// Makes exactly the bricks with these keys active. The keys must ascend. Existing fields must
    /// then be passed to `carry`, or made anew.
    void activate(BackendOf<C>& backend, const Array<C, detail::BrickKey>& keys) {
        using math::operator*;
        topology_.change(backend, stage, keys, C::brick_size * range_.period);
        scratch_.resize(field_size());
    }

    /// Moves a field from the bricks that were active before the last change to the present ones.
    /// It is zero in new bricks.
    void carry(BackendOf<C>& backend, Field<C>& field) {
        field.resize(std::max<std::size_t>(field.size(), C::brick_cells));
        Lease<C, 1> carried = scratch_.template lease<1>();
        backend.template for_cells<Real>(
            stage, bricks(),
            detail::CarryCells<C>{topology_.former_brick(), field.data(), carried[0].data()});
        swap(field, carried[0]);
    }

    /// K fields of zeros on the active bricks.
    template <std::size_t K = 1> [[nodiscard]] Fields<C, K> make_fields() const {
        Fields<C, K> fields;
        fields.resize(field_size());
        return fields;
    }

    /// Copies a field to the host as a dense array of the domain's cells, x fastest. Cells of
    /// inactive bricks are zero.
    [[nodiscard]] std::vector<Real> download_dense(const Field<C>& field) const {
        using namespace math; // NOLINT(google-build-using-namespace)
        const Int3& size = spec_.cells;
        const std::vector<Real> values = field.download();
        std::vector<detail::BrickKey> keys(topology_.count() + 1);
        BackendOf<C>::download(keys.data(), bricks().keys, keys.size() * sizeof(keys[0]));
        std::vector<Real> dense(std::size_t{1} * size[0] * size[1] * size[2]);
        for (std::size_t i = C::brick_cells; i < std::min(values.size(), field_size()); ++i) {
            const auto [x, y, z] =
                C::brick_size * detail::coordinates_of(keys[i / C::brick_cells]) +
                detail::cube_coordinates(static_cast<int>(i % C::brick_cells), C::brick_size);
            if (std::min({x, y, z}) >= 0 && x < size[0] && y < size[1] && z < size[2]) {
                dense[x + size[0] * (y + std::size_t{1} * size[1] * z)] = values[i];
            }
        }
        return dense;
    }

    /// The domain's size and sides.
    [[nodiscard]] const GridSpec& spec() const { return spec_; }
    /// The active bricks and their adjacency, as the linear solvers take them.
    [[nodiscard]] const Topology<C>& topology() const { return topology_; }
    /// A view of all active bricks, for launches. It is valid until the next `activate`.
    [[nodiscard]] BricksOf<C> bricks() const { return topology_.bricks(); }
    /// The number of values in a field, including the empty brick's.
    [[nodiscard]] std::size_t field_size() const { return topology_.field_size(); }
    /// For each brick, its index before the last change, or 0 if it is new. In backend memory.
    [[nodiscard]] const int* former_brick() const { return topology_.former_brick(); }
    /// A pool of temporary fields, which always have the length `field_size()`.
    [[nodiscard]] ScratchPool<C>& scratch() { return scratch_; }

private:
    static constexpr StageName stage = "bricks";

    GridSpec spec_;
    detail::BrickRange range_;
    detail::ChangingTopology<C> topology_;
    ScratchPool<C> scratch_;
};

/// A cell kernel, which has `template <class Site> void operator()(const Site&) const`. A site is a
/// few neighbouring cells, one in each lane of `LaneOf<Site>`. It has `load(field)`, `load(field,
/// axis, end)` for the neighbours at the low (0) or high (1) end of an axis, and `store(field,
/// lanes)`. A kernel must list the fields that it reads at neighbours in a member `halo()`, as
/// backend/halo.hpp describes, and must not write to those fields.
template <class Kernel, class C>
concept SiteKernel = KernelOf<Kernel, const detail::GpuSite<RealOf<C>, C::brick_size>&>;

/// Calls `kernel(site)` on every cell of the active bricks, in SIMD lanes on the CPU.
template <class C, SiteKernel<C> Kernel>
void for_cells(BackendOf<C>& backend, StageName stage, const BrickGrid<C>& grid,
               const Kernel& kernel) {
    backend.template for_cells<RealOf<C>>(stage, grid.bricks(), kernel);
}

/// Like `for_cells`, for a kernel that returns a `std::array` of lanes. Returns each entry's sum
/// over the cells, added up in double and in an order that does not depend on the threads.
template <class C, SiteKernel<C> Kernel>
[[nodiscard]] auto sum_cells(BackendOf<C>& backend, StageName stage, const BrickGrid<C>& grid,
                             const Kernel& kernel) {
    using Terms = std::invoke_result_t<Kernel, const detail::GpuSite<RealOf<C>, C::brick_size>&>;
    return backend.template total_of<std::array<double, std::tuple_size_v<Terms>>>([&](auto* sums) {
        backend.template sum_cells<RealOf<C>>(
            stage, grid.bricks(), static_cast<double*>(static_cast<void*>(sums)), kernel);
    });
}

} // namespace undine
