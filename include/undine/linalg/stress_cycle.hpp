// A multigrid V-cycle for the stress operator, as a symmetric preconditioner.
//
// Coarse weights are the fine ones gathered by the transpose of the interpolation. By Jensen's
// inequality a coarse operator is then at least as stiff as Galerkin's, yet it keeps the stencil
// and leaves rigid motions free, which aggregation would not. The smoother is a Chebyshev
// polynomial (Adams et al. 2003), so components need no colouring.
#pragma once

#include <undine/linalg/staggered_transfer.hpp>
#include <undine/linalg/stress.hpp>

#include <numbers>

namespace undine::detail {

/// The steps of a Jacobi iteration that damps the eigenvalues in [lowest, 1] best. They come in
/// Leja's order, in which no partial product grows enough for rounding to matter.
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

/// What holds each unknown to fixed values: its leak, and its links to faces that are fixed.
template <class Real> struct MeasureHold {
    StressView<Real> matrix;
    Vec3<Real*> hold;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        const auto zero = lanes<LaneOf<Site>>(0);
        UNDINE_UNROLL
        for (int a = 0; a < 3; ++a) {
            auto sum = site.load(matrix.leak[a]);
            UNDINE_UNROLL
            for (int side = 0; side < 6; ++side) {
                sum += select(site.load(matrix.inverse[a], side / 2, side % 2) > zero, zero,
                              matrix.link(site, a, side));
            }
            site.store(hold[a], select(matrix.is_unknown(site, a), sum, zero));
        }
    }
};

/// On the unknowns, `to` becomes `from` (if any) plus `factor` times `change`; scaled by the
/// inverse row sums if `scales`.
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

struct StressCycleShape {
    int extent = 0;       ///< Cells across the unknowns, roughly.
    double stiffness = 1; ///< The largest ratio of a row's sum to its mass, in the bulk.
    int degree = 3;       ///< Of the smoother.
    /// Holds walls as firmly on coarse grids as Galerkin would. That is slower, but no coarse
    /// correction can then overshoot.
    bool safe = false;
};

template <class C> class StressCycle {
public:
    using Real = RealOf<C>;

    /// The topology and the operator must outlive every `apply`.
    void set_up(BackendOf<C>& backend, StageName stage, const Topology<C>& topology,
                Stress<C>& finest, const StressCycleShape& shape) {
        stage_ = stage;
        finest_ = &finest;
        count_ = 0;
        const Topology<C>* grid = &topology;
        // The mass gains fourfold on the weights at each level, until smoothing alone is a solve.
        for (double stiffness = shape.stiffness;; stiffness = 1 + (stiffness - 1) / 4) {
            levels_.resize(std::max<std::size_t>(levels_.size(), ++count_));
            Level& level = levels_[count_ - 1];
            level.spare.resize(grid->field_size());
            if (stiffness < mild_stiffness || (shape.extent >> (count_ - 1)) <= coarsest_extent) {
                const double degree = std::ceil(0.4 * shape.degree * sqrt(stiffness));
                const double most = 8.0 * shape.degree;
                level.steps = chebyshev_steps(static_cast<int>(min(degree, most)),
                                              max(1 / stiffness, 1.5 / (most * most)));
                return;
            }
            level.steps = chebyshev_steps(shape.degree, finest.coupled() ? 0.08 : 0.16);
            // A wall's leak is that of half a cell's distance on each grid, as in `CoarsenPoisson`.
            coarsen(backend, *grid, shape.safe ? 1 : 0.5);
            grid = &level.transfer.coarse();
        }
    }

    void apply(BackendOf<C>& backend, const FaceFields<C>& b, FaceFields<C>& x) {
        const auto b_of = [&](int at) { return at == 0 ? b.in() : levels_[at].b.in(); };
        const auto x_of = [&](int at) -> FaceFields<C>& { return at == 0 ? x : levels_[at].x; };
        const auto add = [&](int at, bool scales, double factor, const Vec3<const Real*>& from,
                             const Vec3<const Real*>& change) {
            backend.template for_cells<Real>(stage_, matrix(at).bricks(),
                                             AddOnUnknowns<Real>{matrix(at).view().inverse, scales,
                                                                 static_cast<Real>(factor), from,
                                                                 change, x_of(at).out()});
        };
        const auto smooth = [&](int at, std::size_t first_step) {
            Level& level = levels_[at];
            for (std::size_t step = first_step; step < level.steps.size(); ++step) {
                matrix(at).sweep(backend, stage_, true, level.steps[step], b_of(at), x_of(at),
                                 level.spare);
                swap(x_of(at), level.spare);
            }
        };

        for (int at = 0; at < count_; ++at) {
            Level& level = levels_[at];
            add(at, true, level.steps[0], {}, b_of(at));
            smooth(at, 1);
            if (at + 1 < count_) {
                matrix(at).sweep(backend, stage_, false, 1, b_of(at), x_of(at), level.residual);
                level.transfer.gather(backend, on_faces, level.residual.in(), 1,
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
    static constexpr int coarsest_extent = 2;

    struct Level {
        Stress<C> matrix;
        StaggeredTransfer<C> transfer; ///< To the next level.
        std::vector<double> steps;
        FaceFields<C> b;
        FaceFields<C> x;
        FaceFields<C> residual; ///< Zero on bricks that are not in use.
        FaceFields<C> spare;
    };

    [[nodiscard]] Stress<C>& matrix(int at) { return at == 0 ? *finest_ : levels_[at].matrix; }

    /// Makes the level after the last.
    void coarsen(BackendOf<C>& backend, const Topology<C>& grid, double leak_kept) {
        levels_.resize(std::max<std::size_t>(levels_.size(), count_ + 1));
        Level& level = levels_[count_ - 1];
        Level& next = levels_[count_];
        const Stress<C>& fine = matrix(count_ - 1);
        StaggeredTransfer<C>& transfer = level.transfer;
        transfer.build(backend, stage_, grid, fine.bricks());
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
        transfer.gather(backend, on_centres, {cell, cell, cell}, 0.25, all,
                        {next.matrix.cell.data(), next.b[0].data(), next.b[1].data()});
        transfer.gather(backend, on_edges, fine.edge.in(), 0.25, all, next.matrix.edge.out());
        transfer.gather(backend, on_faces, fine.mass.in(), 1, all, next.matrix.mass.out());
        backend.template for_cells<Real>(stage_, fine.bricks(),
                                         MeasureHold<Real>{fine.view(), level.residual.out()});
        transfer.gather(backend, on_faces, level.residual.in(), leak_kept, all,
                        next.matrix.leak.out());
        next.matrix.finish(backend, stage_, all, {}, fine.coupled());
    }

    StageName stage_;
    Stress<C>* finest_ = nullptr;
    int count_ = 0;
    std::deque<Level> levels_;
};

} // namespace undine::detail
