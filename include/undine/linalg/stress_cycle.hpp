// A multigrid V-cycle for the stress operator A of stress.hpp, as a symmetric preconditioner.
//
// Coarse weights are the fine ones restricted by the transpose of the interpolation. By Jensen's
// inequality a coarse operator is then at least as stiff as Galerkin's, yet it keeps the stencil
// and leaves rigid motions free, which aggregation would not. The smoother is a Chebyshev
// polynomial (Adams et al. 2003), so components need no colouring. It takes the steps
//
//   x ← x + D⁻¹ (b − A x) / λ_k,
//
// where D holds the rows' ℓ₁ norms, and λ_k are the polynomial's roots.
#pragma once

#include <undine/linalg/staggered_transfer.hpp>
#include <undine/linalg/stress.hpp>

#include <numbers>

namespace undine {

namespace detail {

/// The step sizes of the Jacobi iteration that best damps the eigenvalues in [lowest, 1]. They come
/// in Leja order, in which no partial product grows enough for rounding to matter.
inline std::vector<double> chebyshev_steps(int degree, double lowest) {
    std::vector<double> roots(degree);
    for (int k = 0; k < degree; ++k) {
        roots[k] = mix(lowest, 1.0, (1 + std::cos(std::numbers::pi * (k + 0.5) / degree)) / 2);
    }
    std::vector<double> apart(degree, 1);
    std::vector<double> steps;
    for (std::size_t next = 0; std::ssize(steps) < degree;) {
        const double root = roots[next];
        steps.push_back(1 / root);
        for (int k = 0; k < degree; ++k) {
            apart[k] *= abs(roots[k] - root);
        }
        next = std::ranges::max_element(apart) - apart.begin();
    }
    return steps;
}

/// Stores each unknown's total coupling to fixed values: its Dirichlet term, and its links to faces
/// that are not unknowns.
template <class Real> struct SumFixedCouplings {
    StressView<Real> matrix;
    Vec3<Real*> total;

    [[nodiscard]] auto halo() const { return std::tie(matrix, matrix.inverse); }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        const auto zero = lanes<LaneOf<Site>>(0);
        UNDINE_UNROLL
        for (int a = 0; a < 3; ++a) {
            auto sum = site.load(matrix.dirichlet[a]);
            UNDINE_UNROLL
            for (int side = 0; side < 6; ++side) {
                sum += select(site.load(matrix.inverse[a], side / 2, side % 2) > zero, zero,
                              matrix.link(site, a, side));
            }
            site.store(total[a], select(matrix.is_unknown(site, a), sum, zero));
        }
    }
};

/// Stores `from` (zero if null) plus, on the unknowns, `factor` times `change`. If it `scales`, the
/// change is also multiplied by the inverse row norms.
template <class Real> struct AddOnUnknowns {
    Vec3<const Real*> inverse;
    bool scales;
    Real factor;
    Vec3<const Real*> from;
    Vec3<const Real*> change;
    Vec3<Real*> to;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        const Lane zero = lanes<Lane>(0);
        UNDINE_UNROLL
        for (int a = 0; a < 3; ++a) {
            const Lane scale = site.load(inverse[a]);
            const Lane step = Lane(factor) * site.load(change[a]);
            site.store(to[a], (from[0] != nullptr ? site.load(from[a]) : zero) +
                                  (scales ? scale * step : select(scale > zero, step, zero)));
        }
    }
};

} // namespace detail

/// The options of a `StressCycle`.
struct StressCycleShape {
    int extent = 0;       ///< The approximate width of the unknowns, in cells.
    double stiffness = 1; ///< The largest ratio of a row's sum to its mass, in the bulk.
    int degree = 3;       ///< The degree of the Chebyshev smoother.
    /// Keeps the coupling to walls as strong on coarse grids as Galerkin coarsening would. That
    /// converges more slowly, but no coarse correction can then overshoot.
    bool safe = false;
};

/// A `LinearOperator` that approximates the inverse of a `Stress` matrix by one V-cycle.
template <class C> class StressCycle {
public:
    using Real = RealOf<C>;

    /// Builds the coarse levels of a finished matrix. Call it again whenever the matrix changes.
    /// The topology and the matrix must outlive every `apply`.
    void set_up(BackendOf<C>& backend, StageName stage, const Topology<C>& topology,
                Stress<C>& finest, const StressCycleShape& shape) {
        stage_ = stage;
        finest_ = &finest;
        count_ = 0;
        const Topology<C>* grid = &topology;
        // Each level makes the mass four times larger relative to the weights. Coarsening stops
        // once smoothing alone solves the system.
        for (double stiffness = shape.stiffness;; stiffness = 1 + (stiffness - 1) / 4) {
            levels_.resize(std::max<std::size_t>(levels_.size(), ++count_));
            Level& level = levels_[count_ - 1];
            level.spare.resize(grid->field_size());
            if (stiffness < mild_stiffness || (shape.extent >> (count_ - 1)) <= coarsest_extent) {
                const double degree = std::ceil(0.4 * shape.degree * math::sqrt(stiffness));
                const double most = 8.0 * shape.degree;
                level.steps =
                    detail::chebyshev_steps(static_cast<int>(math::min(degree, most)),
                                            math::max(1 / stiffness, 1.5 / (most * most)));
                return;
            }
            level.steps = detail::chebyshev_steps(shape.degree, finest.coupled() ? 0.08 : 0.16);
            // A coarse grid's faces lie further from a wall, so their coupling to it is weaker.
            coarsen(backend, *grid, shape.safe ? 1 : 0.75);
            grid = &level.transfer.coarse();
        }
    }

    /// Stores x ≈ A⁻¹ b, by one cycle from a zero guess. It may swap the memory of `x` with its
    /// own.
    void apply(BackendOf<C>& backend, StageName stage, const FaceFields<C>& b, FaceFields<C>& x) {
        const auto b_of = [&](int at) { return at == 0 ? b.in() : levels_[at].b.in(); };
        const auto x_of = [&](int at) -> FaceFields<C>& { return at == 0 ? x : levels_[at].x; };
        const auto add = [&](int at, bool scales, double factor, const Vec3<const Real*>& from,
                             const Vec3<const Real*>& change) {
            backend.template for_cells<Real>(
                stage, matrix(at).bricks(),
                detail::AddOnUnknowns<Real>{matrix(at).view().inverse, scales,
                                            static_cast<Real>(factor), from, change,
                                            x_of(at).out()});
        };
        const auto smooth = [&](int at, std::size_t first_step) {
            Level& level = levels_[at];
            for (std::size_t step = first_step; step < level.steps.size(); ++step) {
                matrix(at).sweep(backend, stage, true, level.steps[step], b_of(at), x_of(at),
                                 level.spare);
                swap(x_of(at), level.spare);
            }
        };

        for (int at = 0; at < count_; ++at) {
            Level& level = levels_[at];
            add(at, true, level.steps[0], {}, b_of(at));
            smooth(at, 1);
            if (at + 1 < count_) {
                matrix(at).sweep(backend, stage, false, 1, b_of(at), x_of(at), level.residual);
                level.transfer.gather(backend, detail::on_faces, level.residual.in(), 1,
                                      matrix(at + 1).bricks(), levels_[at + 1].b.out());
            }
        }
        for (int at = count_ - 2; at >= 0; --at) {
            add(at, false, 1, x_of(at).in(),
                levels_[at].transfer.interpolate(backend, x_of(at + 1).in()));
            smooth(at, 0);
        }
    }

private:
    static constexpr double mild_stiffness = 50;
    static constexpr int coarsest_extent = 8;

    struct Level {
        Stress<C> matrix;
        detail::StaggeredTransfer<C> transfer; ///< To the next level.
        std::vector<double> steps;
        FaceFields<C> b;
        FaceFields<C> x;
        FaceFields<C> residual; ///< Zero on bricks that are not in use.
        FaceFields<C> spare;
    };

    [[nodiscard]] Stress<C>& matrix(int at) { return at == 0 ? *finest_ : levels_[at].matrix; }

    /// Builds the operator of the next coarser level from that of the coarsest so far.
    void coarsen(BackendOf<C>& backend, const Topology<C>& grid, double dirichlet_kept) {
        levels_.resize(std::max<std::size_t>(levels_.size(), count_ + 1));
        Level& level = levels_[count_ - 1];
        Level& next = levels_[count_];
        const Stress<C>& fine = matrix(count_ - 1);
        detail::StaggeredTransfer<C>& transfer = level.transfer;
        transfer.build(backend, stage_, grid, fine.bricks(), fine.rows());
        const BricksOf<C> all = transfer.coarse().bricks();
        const std::size_t size = transfer.coarse().field_size();
        next.matrix.resize(size);
        next.b.resize(size);
        for (int a = 0; a < 3; ++a) {
            next.x[a].resize_zeroed(size);
            level.residual[a].resize_zeroed(grid.field_size());
        }

        // A coarse difference is two fine ones, and the energy squares it.
        const Real* cell = fine.cell.data();
        transfer.gather(backend, detail::on_centres, {cell, cell, cell}, 0.25, all,
                        {next.matrix.cell.data(), next.b[0].data(), next.b[1].data()});
        transfer.gather(backend, detail::on_edges, fine.edge.in(), 0.25, all,
                        next.matrix.edge.out());
        transfer.gather(backend, detail::on_faces, fine.mass.in(), 1, all, next.matrix.mass.out());
        backend.template for_cells<Real>(
            stage_, fine.bricks(),
            detail::SumFixedCouplings<Real>{fine.view(), level.residual.out()});
        transfer.gather(backend, detail::on_faces, level.residual.in(), dirichlet_kept, all,
                        next.matrix.dirichlet.out());
        next.matrix.finish(backend, stage_, all, {}, fine.coupled());
    }

    StageName stage_;
    Stress<C>* finest_ = nullptr;
    int count_ = 0;
    std::deque<Level> levels_;
};

} // namespace undine
