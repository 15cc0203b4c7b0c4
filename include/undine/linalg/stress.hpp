// A symmetric operator on the three components of a staggered vector. Its energy is
//
//   sum over faces of (mass + leak) x²  +  sum over cells of weight (∂x_k/∂k)²
//                                       +  sum over edges of weight (∂x_a/∂b + ∂x_b/∂a)²
//
// as in Batty and Bridson (2008). Uncoupled, an edge squares its two terms apart, and each
// component diffuses by itself. It is applied as differences of differences, so that in float a
// rigid motion stays free however large the weights are.
#pragma once

#include <undine/backend/atomics.hpp>
#include <undine/grid/field.hpp>

namespace undine::detail {

/// Edge k of a cell runs along axis k, through the cell's low corner.
UNDINE_HD constexpr int edge_between(int axis, int other) { return 3 - axis - other; }

/// Twice the strain on edge k.
template <class Site, class Real>
UNDINE_HD LaneOf<Site> shear_strain(const Site& site, const Vec3<const Real*>& x, int k) {
    const int a = (k + 1) % 3;
    const int b = (k + 2) % 3;
    return (site.load(x[a]) - site.load(x[a], b, 0)) + (site.load(x[b]) - site.load(x[b], a, 0));
}

template <class Real> struct StressView {
    const Real* cell;
    Vec3<const Real*> edge;
    Vec3<const Real*> mass;
    Vec3<const Real*> leak;    ///< The coupling to fixed values.
    Vec3<const Real*> inverse; ///< One over the sum of a row's sizes; zero outside the unknowns.
    Vec3<const Real*> shear;   ///< Of the vector that is being multiplied. Null if uncoupled.

    /// The cells' and edges' part of one component of the product.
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

    /// The weight between a face and the one of its kind on one of its six sides.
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
        LaneOf<Site> sum = site.load(mass[a]) + site.load(leak[a]);
        UNDINE_UNROLL
        for (int side = 0; side < 6; ++side) {
            sum += link(site, a, side);
        }
        return sum;
    }
};

template <class Real> struct FindShear {
    Vec3<const Real*> edge;
    Vec3<const Real*> x;
    Vec3<Real*> shear;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        UNDINE_UNROLL
        for (int k = 0; k < 3; ++k) {
            site.store(shear[k], site.load(edge[k]) * shear_strain(site, x, k));
        }
    }
};

/// With r = b - A x, where `b` may be null, it stores gain * r; or, relaxing, a Jacobi step of
/// that size.
template <class Real> struct SweepFaces {
    StressView<Real> matrix;
    bool relaxes;
    Real gain;
    Vec3<const Real*> b;
    Vec3<const Real*> x;
    Vec3<Real*> to;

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
                (right - (site.load(matrix.mass[a]) + site.load(matrix.leak[a])) * own -
                 matrix.resistance(site, x, a));
            site.store(to[a], relaxes ? own + inverse * step : select(inverse > zero, step, zero));
        }
    }
};

/// Dividing by the sum of a row's sizes puts every eigenvalue in (0, 1] (Baker et al. 2011).
template <class Real> struct InvertRows {
    StressView<Real> matrix;
    Vec3<const Real*> free; ///< Positive where a face may be an unknown. Null if all may.
    Vec3<Real*> inverse;
    std::uint32_t* brick_in_use;

    template <class Site> UNDINE_HD std::array<LaneOf<Site>, 1> operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        const Lane zero = lanes<Lane>(0);
        const Lane least = lanes<Lane>(1e-20);
        Lane unknowns = zero;
        Lane weights = zero;
        UNDINE_UNROLL
        for (int a = 0; a < 3; ++a) {
            Lane row = site.load(matrix.mass[a]) + site.load(matrix.leak[a]);
            UNDINE_UNROLL
            for (int side = 0; side < 6; ++side) {
                const bool crossed = side / 2 != a && matrix.shear[0] != nullptr;
                row += lanes<Lane>(crossed ? 4 : 2) * matrix.link(site, a, side);
            }
            weights += row;
            row = free[0] != nullptr ? select(site.load(free[a]) > zero, row, zero) : row;
            site.store(inverse[a], select(row > least, lanes<Lane>(1) / max(row, least), zero));
            unknowns += select(row > least, lanes<Lane>(1), zero);
        }
        if (any(weights > zero)) {
            atomic_store(brick_in_use + site.brick(), 1U);
        }
        return {unknowns};
    }
};

/// After an exclusive scan of the flags.
struct ListFlagged {
    const std::uint32_t* places;
    std::uint32_t* list;

    UNDINE_HD void operator()(std::size_t brick) const {
        if (places[brick + 1] > places[brick]) {
            list[places[brick]] = static_cast<std::uint32_t>(brick);
        }
    }
};

template <class C> class Stress {
public:
    using Real = RealOf<C>;

    /// Fill these in on every brick, and then call `finish`.
    Field<C> cell;
    FaceFields<C> edge;
    FaceFields<C> mass;
    FaceFields<C> leak;

    void resize(std::size_t size) {
        cell.resize(size);
        for (FaceFields<C>* fields : {&edge, &mass, &leak, &inverse_}) {
            fields->resize(size);
        }
    }

    /// A face that is not `free` may still be touched by weights, and then stands for a fixed
    /// value.
    void finish(BackendOf<C>& backend, StageName stage, const BricksOf<C>& all,
                const Vec3<const Real*>& free, bool coupled) {
        coupled_ = coupled;
        for (Field<C>& part : shear_.parts) {
            part.resize_zeroed(coupled ? cell.size() : 0);
        }
        places_.resize_zeroed(all.count + 2);
        census_.resize(1);
        backend.template sum_cells<Real>(
            stage, all, census_.data(),
            InvertRows<Real>{view(), free, inverse_.out(), places_.data()});
        list_.resize(backend.exclusive_scan(stage, places_.data(), places_.size()));
        backend.map(stage, all.count + 1, ListFlagged{places_.data(), list_.data()});
        bricks_ = all;
        bricks_.list = list_.data();
        bricks_.count = static_cast<int>(list_.size());
    }

    /// Must come before any use of the view's `resistance` with that vector.
    void find_shear(BackendOf<C>& backend, StageName stage, const Vec3<const Real*>& x) {
        if (coupled_) {
            backend.template for_cells<Real>(stage, bricks_,
                                             FindShear<Real>{edge.in(), x, shear_.out()});
        }
    }

    /// See `SweepFaces`.
    void sweep(BackendOf<C>& backend, StageName stage, bool relaxes, double gain,
               const Vec3<const Real*>& b, const FaceFields<C>& x, FaceFields<C>& to) {
        find_shear(backend, stage, x.in());
        backend.template for_cells<Real>(
            stage, bricks_,
            SweepFaces<Real>{view(), relaxes, static_cast<Real>(gain), b, x.in(), to.out()});
    }

    [[nodiscard]] StressView<Real> view() const {
        return {cell.data(), edge.in(),     mass.in(),
                leak.in(),   inverse_.in(), coupled_ ? shear_.in() : Vec3<const Real*>{}};
    }
    /// Those with a face that has any mass or weight.
    [[nodiscard]] const BricksOf<C>& bricks() const { return bricks_; }
    [[nodiscard]] bool coupled() const { return coupled_; }
    [[nodiscard]] double unknowns() const { return census_.read(); }

private:
    FaceFields<C> inverse_;
    FaceFields<C> shear_;
    bool coupled_ = true;
    BricksOf<C> bricks_;
    Array<C, std::uint32_t> places_;
    Array<C, std::uint32_t> list_;
    Array<C, double> census_;
};

} // namespace undine::detail
