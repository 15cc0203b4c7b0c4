// The viscous stress operator: a symmetric matrix A on the three components of a staggered vector,
// from the variational form of Batty and Bridson (2008):
//
//   xᵀ A x = Σ over faces of (mass + dirichlet) x²
//          + Σ over cells and axes k of cell (∂x_k/∂k)²
//          + Σ over edges of edge (∂x_a/∂b + ∂x_b/∂a)²
//
// Each derivative is a plain difference of neighbouring faces, so the non-negative weights carry
// the viscosity, the time step and the cell size. In the uncoupled form an edge squares its two
// terms separately, and each component diffuses by itself. A is applied as differences of
// differences, so that in float a rigid motion meets no resistance however large the weights are.
#pragma once

#include <undine/backend/atomics.hpp>
#include <undine/grid/rows_in_use.hpp>

namespace undine {

namespace detail {

/// Edge k of a cell runs along axis k, through the cell's low corner.
UNDINE_HD constexpr int edge_between(int axis, int other) { return 3 - axis - other; }

/// Twice the strain on edge k.
template <class Site, class Real>
UNDINE_HD LaneOf<Site> shear_strain(const Site& site, const Vec3<const Real*>& x, int k) {
    const int a = (k + 1) % 3;
    const int b = (k + 2) % 3;
    return (site.load(x[a]) - site.load(x[a], b, 0)) + (site.load(x[b]) - site.load(x[b], a, 0));
}

/// The operator's weights, as kernels use them.
template <class Real> struct StressView {
    const Real* cell;
    Vec3<const Real*> edge;
    Vec3<const Real*> mass;
    Vec3<const Real*> dirichlet; ///< The coupling to fixed values.
    /// The inverse of each row's sum of magnitudes (its ℓ₁ norm). Zero outside the unknowns.
    Vec3<const Real*> inverse;
    /// The shear stress on edges of the vector that is being multiplied. Null if uncoupled.
    Vec3<const Real*> shear;

    [[nodiscard]] auto halo() const { return std::tie(cell, edge, shear); }

    /// The viscous part of component `a` of A x: the terms of the cells and the edges.
    template <class Site>
    [[nodiscard]] UNDINE_HD LaneOf<Site> resistance(const Site& site, const Vec3<const Real*>& x,
                                                    int a) const {
        const LaneOf<Site> own = site.load(x[a]);
        LaneOf<Site> sum = site.load(cell, a, 0) * (own - site.load(x[a], a, 0)) -
                           site.load(cell) * (site.load(x[a], a, 1) - own);
        UNDINE_UNROLL
        for (int turn = 1; turn < 3; ++turn) {
            const int b = (a + turn) % 3;
            const int k = edge_between(a, b);
            if (shear[0] != nullptr) {
                sum += site.load(shear[k]) - site.load(shear[k], b, 1);
            } else {
                sum += site.load(edge[k]) * (own - site.load(x[a], b, 0)) -
                       site.load(edge[k], b, 1) * (site.load(x[a], b, 1) - own);
            }
        }
        return sum;
    }

    /// The weight between a face normal to axis `a` and the parallel face on one of its six sides.
    template <class Site>
    [[nodiscard]] UNDINE_HD LaneOf<Site> link(const Site& site, int a, int side) const {
        const int b = side / 2;
        if (b == a) {
            return side % 2 == 0 ? site.load(cell, a, 0) : site.load(cell);
        }
        const Real* weights = edge[edge_between(a, b)];
        return side % 2 == 0 ? site.load(weights) : site.load(weights, b, 1);
    }

    template <class Site>
    [[nodiscard]] UNDINE_HD Vec3<LaneOf<Site>> inverse_diagonal(const Site& site) const {
        return {site.load(inverse[0]), site.load(inverse[1]), site.load(inverse[2])};
    }

    template <class Site> [[nodiscard]] UNDINE_HD auto is_unknown(const Site& site, int a) const {
        return site.load(inverse[a]) > lanes<LaneOf<Site>>(0);
    }

    template <class Site>
    [[nodiscard]] UNDINE_HD LaneOf<Site> diagonal(const Site& site, int a) const {
        LaneOf<Site> sum = site.load(mass[a]) + site.load(dirichlet[a]);
        UNDINE_UNROLL
        for (int side = 0; side < 6; ++side) {
            sum += link(site, a, side);
        }
        return sum;
    }
};

/// Stores the shear stress on each edge: its weight times twice its strain.
template <class Real> struct FindShear {
    Vec3<const Real*> edge;
    Vec3<const Real*> x;
    Vec3<Real*> shear;

    [[nodiscard]] auto halo() const { return std::tie(x); }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        UNDINE_UNROLL
        for (int k = 0; k < 3; ++k) {
            site.store(shear[k], site.load(edge[k]) * shear_strain(site, x, k));
        }
    }
};

/// With r = b − A x, where a null `b` is zero, stores gain × r. If it `relaxes`, it stores the
/// ℓ₁-Jacobi step x + gain × inverse × r instead.
template <class Real> struct SweepFaces {
    StressView<Real> matrix;
    bool relaxes;
    Real gain;
    Vec3<const Real*> b;
    Vec3<const Real*> x;
    Vec3<Real*> to;

    [[nodiscard]] auto halo() const { return std::tie(matrix, x); }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        const Lane zero = lanes<Lane>(0);
        UNDINE_UNROLL
        for (int a = 0; a < 3; ++a) {
            const Lane inverse = site.load(matrix.inverse[a]);
            if (!any(inverse > zero)) {
                site.store(to[a], zero);
                continue;
            }
            const Lane own = site.load(x[a]);
            const Lane right = b[0] != nullptr ? site.load(b[a]) : zero;
            const Lane step =
                Lane(gain) *
                (right - (site.load(matrix.mass[a]) + site.load(matrix.dirichlet[a])) * own -
                 matrix.resistance(site, x, a));
            site.store(to[a], relaxes ? own + inverse * step : select(inverse > zero, step, zero));
        }
    }
};

/// Stores the inverse ℓ₁ norm of each row, counts the unknowns, and flags the bricks in use.
/// Scaling by that inverse puts every eigenvalue in (0, 1] (Baker et al. 2011).
template <class Real> struct InvertRowNorms {
    StressView<Real> matrix;
    Vec3<const Real*> free; ///< Positive where a face may be an unknown. Null if all may.
    Vec3<Real*> inverse;
    Real* cell_in_use; ///< Positive if any of the cell's faces has a weight.
    std::uint32_t* brick_in_use;

    [[nodiscard]] auto halo() const { return std::tie(matrix, matrix.mass); }

    template <class Site> UNDINE_HD std::array<LaneOf<Site>, 1> operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        const Lane zero = lanes<Lane>(0);
        const Lane least = lanes<Lane>(1e-20);
        Lane unknowns = zero;
        Lane weights = zero;
        UNDINE_UNROLL
        for (int a = 0; a < 3; ++a) {
            Lane row = site.load(matrix.mass[a]) + site.load(matrix.dirichlet[a]);
            UNDINE_UNROLL
            for (int side = 0; side < 6; ++side) {
                const bool crossed = side / 2 != a && matrix.shear[0] != nullptr;
                row += lanes<Lane>(crossed ? 4 : 2) * matrix.link(site, a, side);
            }
            weights += row + site.load(matrix.mass[a], a, 1);
            row = free[0] != nullptr ? select(site.load(free[a]) > zero, row, zero) : row;
            site.store(inverse[a], select(row > least, lanes<Lane>(1) / max(row, least), zero));
            unknowns += select(row > least, lanes<Lane>(1), zero);
        }
        site.store(cell_in_use, weights);
        if (any(weights > zero)) {
            atomic_store(brick_in_use + site.brick(), 1U);
        }
        return {unknowns};
    }
};

/// Lists the flagged bricks, given the exclusive scan of their flags.
struct ListFlagged {
    const std::uint32_t* places;
    std::uint32_t* list;

    UNDINE_HD void operator()(std::size_t brick) const {
        if (places[brick + 1] > places[brick]) {
            list[places[brick]] = static_cast<std::uint32_t>(brick);
        }
    }
};

} // namespace detail

/// The matrix of a viscous solve, as a `LinearOperator` on `FaceFields`. Call `resize`, fill in the
/// four weights on every brick, and then call `finish`.
template <class C> class Stress {
public:
    using Real = RealOf<C>;

    /// The weight of the normal strains in each cell.
    Field<C> cell;
    /// The weight of the shear strain on each edge. A cell's edge k runs along axis k, through its
    /// low corner.
    FaceFields<C> edge;
    /// The mass of each face.
    FaceFields<C> mass;
    /// Each face's coupling to fixed values, such as a wall's velocity.
    FaceFields<C> dirichlet;

    /// Sets the length of the fields, usually to a grid's `field_size()`. Their contents are lost.
    void resize(std::size_t size) {
        cell.resize(size);
        for (FaceFields<C>* fields : {&edge, &mass, &dirichlet, &inverse_}) {
            fields->resize(size);
        }
    }

    /// Finds the unknowns and their row norms. `all` is every active brick. A face can be an
    /// unknown only where `free` is positive, or anywhere if `free` is null. Weights may still
    /// touch other faces, which then stand for fixed values. `coupled` selects the full shear
    /// strain; otherwise each component diffuses by itself.
    void finish(BackendOf<C>& backend, StageName stage, const BricksOf<C>& all,
                const Vec3<const Real*>& free, bool coupled) {
        coupled_ = coupled;
        for (Field<C>& part : shear_.parts) {
            part.resize_zeroed(coupled ? cell.size() : 0);
        }
        places_.resize_zeroed(all.count + 2);
        in_use_.resize(cell.size());
        census_.resize(1);
        backend.template sum_cells<Real>(stage, all, census_.data(),
                                         detail::InvertRowNorms<Real>{view(), free, inverse_.out(),
                                                                      in_use_.data(),
                                                                      places_.data()});
        rows_.find(backend, stage, in_use_);
        list_.resize(backend.exclusive_scan(stage, places_.data(), places_.size()));
        backend.map(stage, all.count + 1, detail::ListFlagged{places_.data(), list_.data()});
        bricks_ = rows_.narrowed(all);
        bricks_.list = list_.data();
        bricks_.count = static_cast<int>(list_.size());
    }

    /// Computes the shear stresses of `x`. Call it before using the view's `resistance` with `x`.
    void find_shear(BackendOf<C>& backend, StageName stage, const Vec3<const Real*>& x) {
        if (coupled_) {
            backend.template for_cells<Real>(stage, bricks_,
                                             detail::FindShear<Real>{edge.in(), x, shear_.out()});
        }
    }

    /// Stores the product y = A x on `bricks()`, with zeros outside the unknowns.
    void apply(BackendOf<C>& backend, StageName stage, const FaceFields<C>& x, FaceFields<C>& y) {
        sweep(backend, stage, false, -1, {}, x, y);
    }

    /// Stores gain × (b − A x) in `to`, where a null `b` is zero. If it `relaxes`, it stores the
    /// Jacobi step x + gain × D⁻¹ (b − A x) instead, where D holds the rows' ℓ₁ norms. `to` must
    /// not be `x`.
    void sweep(BackendOf<C>& backend, StageName stage, bool relaxes, double gain,
               const Vec3<const Real*>& b, const FaceFields<C>& x, FaceFields<C>& to) {
        find_shear(backend, stage, x.in());
        backend.template for_cells<Real>(stage, bricks_,
                                         detail::SweepFaces<Real>{view(), relaxes,
                                                                  static_cast<Real>(gain), b,
                                                                  x.in(), to.out()});
    }

    /// A view of the weights, for kernels.
    [[nodiscard]] detail::StressView<Real> view() const {
        return {cell.data(),    edge.in(),     mass.in(),
                dirichlet.in(), inverse_.in(), coupled_ ? shear_.in() : Vec3<const Real*>{}};
    }
    /// The bricks in which some face has a mass or a weight.
    [[nodiscard]] const BricksOf<C>& bricks() const { return bricks_; }
    /// Whether the last `finish` chose to couple the components.
    [[nodiscard]] bool coupled() const { return coupled_; }
    /// The number of unknowns. Reading it waits for the backend.
    [[nodiscard]] double unknowns() const { return census_.read(); }
    /// The rows of cells that `bricks()` is narrowed to.
    [[nodiscard]] const detail::RowsInUse<C>& rows() const { return rows_; }

private:
    Field<C> in_use_;
    detail::RowsInUse<C> rows_;
    FaceFields<C> inverse_;
    FaceFields<C> shear_;
    bool coupled_ = true;
    BricksOf<C> bricks_;
    Array<C, std::uint32_t> places_;
    Array<C, std::uint32_t> list_;
    Array<C, double> census_;
};

} // namespace undine
