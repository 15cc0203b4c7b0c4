// Multigrid V-cycles from a zero guess, as a symmetric preconditioner.
//
// Every pass reads one field and writes another, and the way up repeats the way down in reverse.
// So the cycle is symmetric, and the same on any thread count, even where an odd period puts two
// cells of one colour side by side.
#pragma once

#include <undine/linalg/hierarchy.hpp>
#include <undine/scene/pressure.hpp>

namespace undine::detail {

struct CycleShape {
    int cycles = 1;
    int sweeps = effort_of(PressureSettings{}).sweeps;
    Smoother smoother = Smoother::red_black;
    /// If not 0, the weight of Jacobi passes on the coarsest grid. Coarse corrections are then
    /// not doubled: that is slower, but positive definite for any operator and count of cycles.
    double safe_weight = 0;
};

/// How much of its Jacobi correction a cell of each colour takes in one pass.
template <class Real> struct PassShares {
    Real red;
    Real black;

    template <class Site> [[nodiscard]] UNDINE_HD LaneOf<Site> at(const Site& site) const {
        return LaneOf<Site>(red) + site.parity() * LaneOf<Site>(black - red);
    }
};

template <class Real, class View, std::size_t K> struct RelaxFromZero {
    View matrix;
    PassShares<Real> shares;
    std::array<const Real*, K> b;
    std::array<Real*, K> to;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        const auto inverse = matrix.inverse_diagonal(site);
        UNDINE_UNROLL
        for (std::size_t k = 0; k < K; ++k) {
            site.store(to[k], shares.at(site) * inverse[k] * site.load(b[k]));
        }
    }
};

template <class Real, class View, std::size_t K> struct Relax {
    View matrix;
    PassShares<Real> shares;
    std::array<const Real*, K> b;
    std::array<const Real*, K> x;
    std::array<Real*, K> to;

    [[nodiscard]] UNDINE_HD const Real* stencil_field() const { return x[0]; }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        const auto balanced = matrix.balanced(site, b, x);
        UNDINE_UNROLL
        for (std::size_t k = 0; k < K; ++k) {
            site.store(to[k], mix(site.load(x[k]), balanced[k], shares.at(site)));
        }
    }
};

template <class Real, class View, std::size_t K> struct Residual {
    View matrix;
    std::array<const Real*, K> b;
    std::array<const Real*, K> x;
    std::array<Real*, K> to;

    [[nodiscard]] UNDINE_HD const Real* stencil_field() const { return x[0]; }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        const auto product = matrix.apply(site, x);
        UNDINE_UNROLL
        for (std::size_t k = 0; k < K; ++k) {
            site.store(to[k], site.load(b[k]) - product[k]);
        }
    }
};

template <class C, std::size_t K> struct Restrict {
    Coarsening<C::brick_size> coarsening;
    std::array<const RealOf<C>*, K> fine;
    std::array<RealOf<C>*, K> coarse;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        UNDINE_UNROLL
        for (std::size_t k = 0; k < K; ++k) {
            site.store(coarse[k], coarsening.sum_children(site, fine[k]));
        }
    }
};

template <class C, class View, std::size_t K> struct Prolong {
    Coarsening<C::brick_size> coarsening;
    View matrix;
    RealOf<C> share;
    std::array<const RealOf<C>*, K> coarse;
    std::array<RealOf<C>*, K> fine;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        const auto zero = lanes<LaneOf<Site>>(0);
        const auto inverse = matrix.inverse_diagonal(site);
        UNDINE_UNROLL
        for (std::size_t k = 0; k < K; ++k) {
            const auto corrected =
                site.load(fine[k]) + LaneOf<Site>(share) * coarsening.parent_value(site, coarse[k]);
            site.store(fine[k], select(inverse[k] > zero, corrected, zero));
        }
    }
};

template <class Real, std::size_t K> struct AddCorrection {
    std::array<const Real*, K> correction;
    std::array<Real*, K> x;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        UNDINE_UNROLL
        for (std::size_t k = 0; k < K; ++k) {
            site.store(x[k], site.load(x[k]) + site.load(correction[k]));
        }
    }
};

/// An `Operator` has a number of `components`, can `coarsen` another, and gives a `view` with
/// `apply`, `balanced` and `inverse_diagonal`. `Poisson` is one.
template <class C, class Operator> class VCycle {
public:
    using Real = RealOf<C>;
    using View = typename Operator::View;
    static constexpr std::size_t components = Operator::components;
    using Values = Fields<C, components>;

    /// The hierarchy and the operator must outlive every `apply`.
    void set_up(BackendOf<C>& backend, StageName stage, const Hierarchy<C>& hierarchy,
                const Operator& finest, const CycleShape& shape) {
        hierarchy_ = &hierarchy;
        finest_ = &finest;
        shape_ = shape;
        levels_.resize(std::max<std::size_t>(levels_.size(), hierarchy.levels()));
        for (int level = 0; level < hierarchy.levels(); ++level) {
            const std::size_t size = hierarchy.topology(level).field_size();
            levels_[level].scratch.resize(size);
            if (level > 0) {
                levels_[level].matrix.coarsen(backend, stage, hierarchy, level, matrix(level - 1));
                levels_[level].b.resize(size);
                levels_[level].x.resize(size);
            }
        }
    }

    void apply(BackendOf<C>& backend, StageName stage, const Values& b, Values& x) {
        run_cycle(backend, stage, b, x);
        for (int cycle = 1; cycle < shape_.cycles; ++cycle) {
            // The finest level has no other use for its own vectors.
            Values& residual = levels_[0].b;
            Values& correction = levels_[0].x;
            residual.resize(b[0].size());
            correction.resize(b[0].size());
            backend.template for_cells<Real>(
                stage, hierarchy_->bricks(0),
                Residual<Real, View, components>{finest_->view(), b.in(), x.in(), residual.out()});
            run_cycle(backend, stage, residual, correction);
            backend.template for_cells<Real>(
                stage, hierarchy_->bricks(0),
                AddCorrection<Real, components>{correction.in(), x.out()});
        }
    }

private:
    void run_cycle(BackendOf<C>& backend, StageName stage, const Values& b, Values& x) {
        const int coarsest = hierarchy_->levels() - 1;
        const auto b_of = [&](int level) { return level == 0 ? b.in() : levels_[level].b.in(); };
        const auto x_of = [&](int level) -> Values& { return level == 0 ? x : levels_[level].x; };
        const auto passes_of = [&](int level) {
            return shape_.sweeps * (level == coarsest ? coarsest_passes : passes);
        };
        const auto launch = [&](int level, const auto& kernel) {
            backend.template for_cells<Real>(stage, hierarchy_->bricks(level), kernel);
        };
        const auto relax = [&](int level, int pass) {
            Values& scratch = levels_[level].scratch;
            launch(level,
                   Relax<Real, View, components>{matrix(level).view(), shares(level, pass),
                                                 b_of(level), x_of(level).in(), scratch.out()});
            swap(x_of(level), scratch);
        };

        for (int level = 0; level <= coarsest; ++level) {
            const View view = matrix(level).view();
            launch(level, RelaxFromZero<Real, View, components>{view, shares(level, 0), b_of(level),
                                                                x_of(level).out()});
            for (int pass = 1; pass < passes_of(level); ++pass) {
                relax(level, pass);
            }
            if (level < coarsest) {
                Values& residual = levels_[level].scratch;
                launch(level, Residual<Real, View, components>{view, b_of(level), x_of(level).in(),
                                                               residual.out()});
                launch(level + 1,
                       Restrict<C, components>{hierarchy_->coarsening(level + 1), residual.in(),
                                               levels_[level + 1].b.out()});
            }
        }
        for (int level = coarsest; level >= 0; --level) {
            if (level < coarsest) {
                launch(level, Prolong<C, View, components>{
                                  hierarchy_->coarsening(level + 1), matrix(level).view(),
                                  static_cast<Real>(shape_.safe_weight > 0 ? 0.5 : 1),
                                  x_of(level + 1).in(), x_of(level).out()});
            }
            for (int pass = passes_of(level) - 1; pass >= 0; --pass) {
                relax(level, pass);
            }
        }
    }

    /// For each sweep, each way. Two passes are one of red-black, or two of Jacobi.
    static constexpr int passes = 2;
    static constexpr int coarsest_passes = 8;
    /// Red-black sweeps smooth best a little above 1 (Yavneh 1996).
    static constexpr double over_relaxation = 1.2;

    struct Level {
        Operator matrix;
        Values b;
        Values x;
        Values scratch;
    };

    [[nodiscard]] const Operator& matrix(int level) const {
        return level == 0 ? *finest_ : levels_[level].matrix;
    }

    [[nodiscard]] PassShares<Real> shares(int level, int pass) const {
        if (shape_.safe_weight > 0 && level == hierarchy_->levels() - 1) {
            return {static_cast<Real>(shape_.safe_weight), static_cast<Real>(shape_.safe_weight)};
        }
        if (shape_.smoother == Smoother::jacobi) {
            constexpr auto damping =
                static_cast<Real>(6.0 / 7); // Smooths best in three dimensions.
            return {damping, damping};
        }
        // An odd period puts cells of one colour side by side, and those would overshoot.
        const bool cautious =
            shape_.safe_weight > 0 ||
            std::ranges::any_of(hierarchy_->topology(level).period_cells(),
                                [](int cells) { return cells > 1 && cells % 2 == 1; });
        const auto weight = static_cast<Real>(cautious ? 1 : over_relaxation);
        return pass % 2 == 0 ? PassShares<Real>{weight, 0} : PassShares<Real>{0, weight};
    }

    const Hierarchy<C>* hierarchy_ = nullptr;
    const Operator* finest_ = nullptr;
    CycleShape shape_;
    std::deque<Level> levels_;
};

} // namespace undine::detail
