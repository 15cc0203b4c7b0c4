// Multigrid V-cycles from a zero guess, as a symmetric preconditioner. On each level a cycle
// smooths, corrects, and smooths again:
//
//   smoothing:   x ← x + ω D⁻¹ (b − A x), on the cells of one colour or on all cells
//   correction:  x ← x + P (a cycle on the coarser level for Pᵀ (b − A x))
//
// D is the diagonal of A, and P is piecewise constant interpolation.
//
// Every pass reads one field and writes another, and the way up repeats the way down in reverse. So
// the cycle is symmetric, and the same on any thread count, even where an odd period puts two cells
// of one colour side by side.
#pragma once

#include <undine/backend/copy.hpp>
#include <undine/linalg/hierarchy.hpp>
#include <undine/linalg/operator.hpp>

namespace undine {

/// The options of a `VCycle`.
struct CycleShape {
    int cycles = 1; ///< V-cycles in each application.
    int sweeps = 2; ///< Smoothing sweeps on the way down, and again on the way up.
    Smoother smoother = Smoother::red_black;
    /// If positive, the weight of Jacobi passes on the coarsest grid. Coarse corrections are then
    /// also halved, which undoes the halving of the coarse operators. That converges more slowly,
    /// but is positive definite for any operator and number of cycles.
    double safe_weight = 0;
};

namespace detail {

/// The relaxation weight ω of the cells of each colour in one pass.
template <class Real> struct RelaxationWeights {
    Real red;
    Real black;

    template <class Site> [[nodiscard]] UNDINE_HD LaneOf<Site> at(const Site& site) const {
        return LaneOf<Site>(red) + site.parity() * LaneOf<Site>(black - red);
    }
};

/// The first smoothing pass, from x = 0: it stores ω D⁻¹ b.
template <class Real, class View, std::size_t K> struct RelaxFromZero {
    View matrix;
    RelaxationWeights<Real> shares;
    std::array<const Real*, K> b;
    std::array<Real*, K> to;

    [[nodiscard]] auto halo() const { return std::tie(matrix); }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        const auto inverse = matrix.inverse_diagonal(site);
        UNDINE_UNROLL
        for (std::size_t k = 0; k < K; ++k) {
            site.store(to[k], shares.at(site) * inverse[k] * site.load(b[k]));
        }
    }
};

/// One smoothing pass: it stores x + ω D⁻¹ (b − A x).
template <class Real, class View, std::size_t K> struct Relax {
    View matrix;
    RelaxationWeights<Real> shares;
    std::array<const Real*, K> b;
    std::array<const Real*, K> x;
    std::array<Real*, K> to;

    [[nodiscard]] auto halo() const { return std::tie(matrix, x); }

    [[nodiscard]] UNDINE_HD const Real* stencil_field() const { return x[0]; }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        const auto updated = matrix.jacobi_update(site, b, x);
        UNDINE_UNROLL
        for (std::size_t k = 0; k < K; ++k) {
            site.store(to[k], mix(site.load(x[k]), updated[k], shares.at(site)));
        }
    }
};

/// Stores b − A x on the unknowns, and zero elsewhere.
template <class Real, class View, std::size_t K> struct Residual {
    View matrix;
    std::array<const Real*, K> b;
    std::array<const Real*, K> x;
    std::array<Real*, K> to;

    [[nodiscard]] auto halo() const { return std::tie(matrix, x); }

    [[nodiscard]] UNDINE_HD const Real* stencil_field() const { return x[0]; }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        const auto product = matrix.apply(site, x);
        const auto inverse = matrix.inverse_diagonal(site);
        const auto zero = lanes<LaneOf<Site>>(0);
        UNDINE_UNROLL
        for (std::size_t k = 0; k < K; ++k) {
            site.store(to[k], select(inverse[k] > zero, site.load(b[k]) - product[k], zero));
        }
    }
};

/// Stores in each coarse cell the sum over its children.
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

/// Adds `share` times its parent's value to each fine unknown.
template <class C, class View, std::size_t K> struct Prolong {
    Coarsening<C::brick_size> coarsening;
    View matrix;
    RealOf<C> share;
    std::array<const RealOf<C>*, K> coarse;
    std::array<RealOf<C>*, K> fine;

    [[nodiscard]] auto halo() const { return std::tie(matrix); }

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

/// Stands for the terms of an operator that has none besides its stencil.
struct NoFurtherTerms {};

} // namespace detail

/// A `StencilOperator` that can make itself the coarse version of another of its kind, with
/// `coarsen(backend, stage, hierarchy, level, fine)`. Besides `apply` and `halo`, its view has
/// `inverse_diagonal(site)`, which is zero outside the unknowns, and `jacobi_update(site, b, x)`,
/// which solves each row for its own unknown. `Poisson` is an example.
template <class Operator, class C>
concept MultigridOperator =
    StencilOperator<Operator> &&
    requires(Operator op, BackendOf<C> backend, StageName stage, const Hierarchy<C> hierarchy) {
        { Operator::components } -> std::convertible_to<std::size_t>;
        op.coarsen(backend, stage, hierarchy, 1, op);
    };

/// A `LinearOperator` that approximates the inverse of `Operator`.
template <SolverConfig C, MultigridOperator<C> Operator> class VCycle {
public:
    using Real = RealOf<C>;
    using View = typename Operator::View;
    static constexpr std::size_t components = Operator::components;
    using Values = Fields<C, components>;

    /// Builds the coarse operators. Call it again whenever the operator changes. The hierarchy and
    /// the operator must outlive every `apply`.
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
                // A fine unknown may have a parent that is none, in a row that no pass writes.
                for (std::size_t k = 0; k < components; ++k) {
                    levels_[level].x[k].resize_zeroed(size);
                    levels_[level].scratch[k].resize_zeroed(size);
                }
            }
        }
    }

    /// Stores x ≈ A⁻¹ b, ignoring the contents of `x`, which must have the length of `b`. It may
    /// swap the memory of `x` with its own.
    void apply(BackendOf<C>& backend, StageName stage, const Values& b, Values& x) {
        apply(backend, stage, b, x, detail::NoFurtherTerms{});
    }

    /// The same for A − B, where B is symmetric and of low rank, and `add_terms(x, y)` adds B x to
    /// y. The finest level's residual has those terms, and so has its smoothing on the way up.
    template <class AddTerms>
    void apply(BackendOf<C>& backend, StageName stage, const Values& b, Values& x,
               const AddTerms& add_terms) {
        run_cycle(backend, stage, b, x, add_terms);
        for (int cycle = 1; cycle < shape_.cycles; ++cycle) {
            // The finest level has no other use for its own vectors.
            Values& residual = levels_[0].b;
            Values& correction = levels_[0].x;
            residual.resize(b[0].size());
            correction.resize(b[0].size());
            backend.template for_cells<Real>(stage, hierarchy_->bricks(0),
                                             detail::Residual<Real, View, components>{
                                                 finest_->view(), b.in(), x.in(), residual.out()});
            if constexpr (has_terms<AddTerms>) {
                add_terms(x, residual);
            }
            run_cycle(backend, stage, residual, correction, add_terms);
            backend.template for_cells<Real>(
                stage, hierarchy_->bricks(0),
                detail::AddCorrection<Real, components>{correction.in(), x.out()});
        }
    }

private:
    template <class AddTerms>
    static constexpr bool has_terms = !std::same_as<AddTerms, detail::NoFurtherTerms>;

    template <class AddTerms>
    void run_cycle(BackendOf<C>& backend, StageName stage, const Values& b, Values& x,
                   const AddTerms& add_terms) {
        const Values* finest_b = &b;
        const int coarsest = hierarchy_->levels() - 1;
        const auto b_of = [&](int level) {
            return level == 0 ? finest_b->in() : levels_[level].b.in();
        };
        const auto x_of = [&](int level) -> Values& { return level == 0 ? x : levels_[level].x; };
        const auto passes_of = [&](int level) {
            return shape_.sweeps * (level == coarsest ? coarsest_passes : passes);
        };
        const auto launch = [&](int level, const auto& kernel) {
            backend.template for_cells<Real>(stage, unknowns_of(level), kernel);
        };
        const auto relax = [&](int level, int pass) {
            Values& scratch = levels_[level].scratch;
            launch(level, detail::Relax<Real, View, components>{matrix(level).view(),
                                                                shares(level, pass), b_of(level),
                                                                x_of(level).in(), scratch.out()});
            swap(x_of(level), scratch);
        };

        for (int level = 0; level <= coarsest; ++level) {
            const View view = matrix(level).view();
            launch(level, detail::RelaxFromZero<Real, View, components>{
                              view, shares(level, 0), b_of(level), x_of(level).out()});
            for (int pass = 1; pass < passes_of(level); ++pass) {
                relax(level, pass);
            }
            if (level < coarsest) {
                Values& residual = levels_[level].scratch;
                backend.template for_cells<Real>(
                    stage, hierarchy_->bricks(level),
                    detail::Residual<Real, View, components>{view, b_of(level), x_of(level).in(),
                                                             residual.out()});
                if constexpr (has_terms<AddTerms>) {
                    if (level == 0) {
                        add_terms(x, residual);
                    }
                }
                launch(level + 1,
                       detail::Restrict<C, components>{hierarchy_->coarsening(level + 1),
                                                       residual.in(), levels_[level + 1].b.out()});
            }
        }
        for (int level = coarsest; level >= 0; --level) {
            if (level < coarsest) {
                launch(level, detail::Prolong<C, View, components>{
                                  hierarchy_->coarsening(level + 1), matrix(level).view(),
                                  static_cast<Real>(shape_.safe_weight > 0 ? 0.5 : 1),
                                  x_of(level + 1).in(), x_of(level).out()});
            }
            if constexpr (has_terms<AddTerms>) {
                if (level == 0) {
                    for (std::size_t k = 0; k < components; ++k) {
                        detail::copy_items(backend, stage, b[k].data(), b[k].size(),
                                           with_terms_[k]);
                    }
                    add_terms(x, with_terms_);
                    finest_b = &with_terms_;
                }
            }
            for (int pass = passes_of(level) - 1; pass >= 0; --pass) {
                relax(level, pass);
            }
        }
    }

    /// Passes in each sweep. Two passes are one red-black sweep, or two Jacobi iterations.
    static constexpr int passes = 2;
    static constexpr int coarsest_passes = 8;
    /// Red-black sweeps smooth best with a weight a little above 1 (Yavneh 1996).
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

    [[nodiscard]] BricksOf<C> unknowns_of(int level) const {
        const BricksOf<C> bricks = hierarchy_->bricks(level);
        if constexpr (requires { matrix(level).narrowed(bricks); }) {
            return matrix(level).narrowed(bricks);
        } else {
            return bricks;
        }
    }

    [[nodiscard]] detail::RelaxationWeights<Real> shares(int level, int pass) const {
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
        return pass % 2 == 0 ? detail::RelaxationWeights<Real>{weight, 0}
                             : detail::RelaxationWeights<Real>{0, weight};
    }

    const Hierarchy<C>* hierarchy_ = nullptr;
    const Operator* finest_ = nullptr;
    CycleShape shape_;
    std::deque<Level> levels_;
    Values with_terms_; ///< b + B x
};

} // namespace undine
