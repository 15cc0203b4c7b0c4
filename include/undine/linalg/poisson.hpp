// A symmetric seven-point operator with a coefficient on every face:
//
//   (A x)[cell] = leak[cell] x[cell] + sum over its faces of coupling[face] (x[cell] - x[other])
//
// It is applied as differences. A summed diagonal would round the small ones away in float.
#pragma once

#include <undine/linalg/hierarchy.hpp>

namespace undine::detail {

template <class Real> struct PoissonView {
    Vec3<const Real*> coupling;
    const Real* leak;              ///< The coupling to fixed values: air, usually.
    const Real* inverse_diagonals; ///< Zero on cells that are not unknowns.

    template <class Site>
    [[nodiscard]] UNDINE_HD std::array<LaneOf<Site>, 1>
    apply(const Site& site, const std::array<const Real*, 1>& x) const {
        const LaneOf<Site> own = site.load(x[0]);
        LaneOf<Site> sum = site.load(leak) * own;
        UNDINE_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            sum += site.load(coupling[axis]) * (own - site.load(x[0], axis, 0)) +
                   site.load(coupling[axis], axis, 1) * (own - site.load(x[0], axis, 1));
        }
        return {sum};
    }

    /// The values that satisfy their own rows, given their neighbours'.
    template <class Site>
    [[nodiscard]] UNDINE_HD std::array<LaneOf<Site>, 1>
    balanced(const Site& site, const std::array<const Real*, 1>& b,
             const std::array<const Real*, 1>& x) const {
        const auto pull = [&](int axis, int end) {
            return on_side(site, coupling, 2 * axis + end) * site.load(x[0], axis, end);
        };
        const auto first = site.load(b[0]) + pull(2, 0) + pull(1, 0) + pull(0, 0);
        const auto second = pull(2, 1) + pull(1, 1) + pull(0, 1);
        return {site.load(inverse_diagonals) * (first + second)};
    }

    template <class Site>
    [[nodiscard]] UNDINE_HD std::array<LaneOf<Site>, 1> inverse_diagonal(const Site& site) const {
        return {site.load(inverse_diagonals)};
    }
};

template <class Real> struct InvertDiagonal {
    PoissonView<Real> poisson;
    Real* inverse;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        Lane diagonal = site.load(poisson.leak);
        UNDINE_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            diagonal +=
                site.load(poisson.coupling[axis]) + site.load(poisson.coupling[axis], axis, 1);
        }
        const Lane least = lanes<Lane>(1e-20);
        site.store(inverse,
                   select(diagonal > least, lanes<Lane>(1) / max(diagonal, least), lanes<Lane>(0)));
    }
};

/// Galerkin aggregation (Shao, Huang and Michels 2022), halved: constant interpolation makes the
/// plain product twice as stiff as the same operator discretised on the coarse grid.
template <class C> struct CoarsenPoisson {
    using Real = RealOf<C>;

    Coarsening<C::brick_size> coarsening;
    Int3 period_cells;
    PoissonView<Real> fine;
    Vec3<Real*> coupling;
    Real* leak;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        UNDINE_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            // In a period of one cell, the face joins that cell to itself.
            const Lane factor = lanes<Lane>(period_cells[axis] == 1 ? 0 : 0.5);
            site.store(coupling[axis],
                       factor * coarsening.sum_children(site, fine.coupling[axis], axis));
        }
        site.store(leak, lanes<Lane>(0.5) * coarsening.sum_children(site, fine.leak));
    }
};

/// An operator in the sense of `Pcg` and `VCycle`.
template <class C> class Poisson {
public:
    using Real = RealOf<C>;
    using View = PoissonView<Real>;
    static constexpr std::size_t components = 1;

    /// Fill these in on every brick, with zeros outside the unknowns, and then call `finish`.
    FaceFields<C> coupling;
    Field<C> leak;

    void resize(std::size_t size) {
        coupling.resize(size);
        leak.resize(size);
        inverse_diagonal_.resize(size);
    }

    void finish(BackendOf<C>& backend, StageName stage, const BricksOf<C>& bricks) {
        backend.template for_cells<Real>(stage, bricks,
                                         InvertDiagonal<Real>{view(), inverse_diagonal_.data()});
    }

    void coarsen(BackendOf<C>& backend, StageName stage, const Hierarchy<C>& hierarchy, int level,
                 const Poisson& fine) {
        const Topology<C>& topology = hierarchy.topology(level);
        resize(topology.field_size());
        backend.template for_cells<Real>(stage, topology.bricks(),
                                         CoarsenPoisson<C>{hierarchy.coarsening(level),
                                                           topology.period_cells(), fine.view(),
                                                           coupling.out(), leak.data()});
        finish(backend, stage, topology.bricks());
    }

    [[nodiscard]] View view() const {
        return {coupling.in(), leak.data(), inverse_diagonal_.data()};
    }

private:
    Field<C> inverse_diagonal_;
};

} // namespace undine::detail
