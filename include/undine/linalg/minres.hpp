// Preconditioned MINRES (Paige and Saunders 1975), for symmetric systems that may be indefinite.
//
// With a positive definite preconditioner P ≈ A⁻¹, iteration k finds the x in the Krylov space of P
// A and P b that minimises
//
//   ‖r‖ = √(rᵀ P r),    r = b − A x.
//
// Convergence is tested in this norm. With a good preconditioner it measures the error's energy,
// which stays meaningful where a stiff operator makes the Euclidean norm blind to rigid motion.
#pragma once

#include <undine/linalg/operator.hpp>

namespace undine {

namespace detail {

/// The recurrence's scalars, which stay in backend memory. Their names follow Elman, Silvester and
/// Wathen (2005), algorithm 6.1.
struct MinresScalars {
    double product = 0; ///< The latest dot product.
    double gamma = 0;
    double former_gamma = 0;
    double delta = 0;
    double eta = 0; ///< The residual's norm, with a sign.
    std::array<double, 2> cosines{};
    std::array<double, 2> sines{};
};

/// Advances the scalars after a dot product, and stores the coefficients of the next vector update:
/// the Lanczos recurrence, or the search direction after a Givens rotation.
template <class Real> struct MinresFactors {
    enum class Step : std::uint8_t { start, lanczos, rotate };

    Step step;
    MinresScalars* scalars;
    Real* factors;

    UNDINE_HD void operator()(std::size_t /*index*/) const {
        MinresScalars& s = *scalars;
        const auto over = [](double above, double below) {
            return static_cast<Real>(below != 0 ? above / below : 0);
        };
        if (step == Step::start) {
            const double norm = sqrt(abs(s.product));
            s = {s.product, norm, 0, 0, norm, {1, 1}, {0, 0}};
        } else if (step == Step::lanczos) {
            s.delta = s.gamma != 0 ? s.product / (s.gamma * s.gamma) : 0;
            factors[0] = over(1, s.gamma);
            factors[1] = over(-s.delta, s.gamma);
            factors[2] = over(-s.gamma, s.former_gamma);
        } else {
            const double next_gamma = sqrt(abs(s.product));
            const double turned = s.cosines[1] * s.delta - s.cosines[0] * s.sines[1] * s.gamma;
            const double pivot = max(sqrt(turned * turned + next_gamma * next_gamma), 1e-300);
            const bool first = s.former_gamma == 0;
            factors[0] = over(1, s.gamma * pivot);
            factors[1] = over(
                first ? 0 : -s.sines[1] * s.delta - s.cosines[0] * s.cosines[1] * s.gamma, pivot);
            factors[2] = over(-s.sines[0] * s.gamma, pivot);
            factors[3] = over(turned * s.eta, pivot);
            s.cosines = {s.cosines[1], turned / pivot};
            s.sines = {s.sines[1], next_gamma / pivot};
            s.eta *= -s.sines[1];
            s.former_gamma = s.gamma;
            s.gamma = next_gamma;
        }
    }
};

/// The dot product of the first `count` components of two vectors.
template <class Real, std::size_t K = 4> struct MinresDotProduct {
    int count;
    std::array<const Real*, K> a;
    std::array<const Real*, K> b;

    template <class Site> UNDINE_HD std::array<LaneOf<Site>, 1> operator()(const Site& site) const {
        auto sum = lanes<LaneOf<Site>>(0);
        UNDINE_UNROLL
        for (int k = 0; k < static_cast<int>(K); ++k) {
            if (k < count) {
                sum += site.load(a[k]) * site.load(b[k]);
            }
        }
        return {sum};
    }
};

/// A three-term recurrence with f = `factors`: older ← f₀ a + f₁ b + f₂ older. Unless `x` is null,
/// it then takes the step x ← x + f₃ older.
template <class Real, std::size_t K = 4> struct ThreeTermRecurrence {
    int count;
    const Real* factors;
    std::array<const Real*, K> a;
    std::array<const Real*, K> b;
    std::array<Real*, K> older;
    std::array<Real*, K> x;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        UNDINE_UNROLL
        for (int k = 0; k < static_cast<int>(K); ++k) {
            if (k < count) {
                const Lane next = Lane(factors[0]) * site.load(a[k]) +
                                  Lane(factors[1]) * site.load(b[k]) +
                                  Lane(factors[2]) * site.load(older[k]);
                site.store(older[k], next);
                if (x[0] != nullptr) {
                    site.store(x[k], site.load(x[k]) + Lane(factors[3]) * next);
                }
            }
        }
    }
};

/// to = a + factor * b, where `a` may be null.
template <class Real, std::size_t K = 4> struct AddFlows {
    int count;
    std::array<const Real*, K> a;
    Real factor;
    std::array<const Real*, K> b;
    std::array<Real*, K> to;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        UNDINE_UNROLL
        for (int k = 0; k < static_cast<int>(K); ++k) {
            if (k < count) {
                site.store(to[k], (a[k] != nullptr ? site.load(a[k]) : lanes<Lane>(0)) +
                                      Lane(factor) * site.load(b[k]));
            }
        }
    }
};

/// A recurrence's residual is driven down to `aim`. The true one need only reach `goal`, since the
/// error that rounding adds to it is high in frequency and does no harm.
struct ResidualTargets {
    double goal = 0;
    double aim = 0;
};

/// `start` is the norm of the first residual.
template <class Real> ResidualTargets targets_of(const SolveLimits& limits, double start) {
    const double goal = std::max(limits.tolerance * start, limits.negligible);
    const double rounding = 30 * std::numeric_limits<Real>::epsilon() * start;
    return {goal, std::min(goal, std::max({limits.tolerance * limits.scale, rounding,
                                           limits.negligible}))};
}

/// Where a Krylov solver launches its kernels, and how many of its vectors' fields are in use.
template <class C> struct KrylovLauncher {
    BackendOf<C>& backend;
    StageName stage;
    const BricksOf<C>& bricks;
    int components;

    template <class Kernel> void cells(const Kernel& kernel) const {
        backend.template for_cells<RealOf<C>>(stage, bricks, kernel);
    }
};

} // namespace detail

/// Solves A x = b for a symmetric matrix, which may be indefinite. The solver reuses its work
/// vectors from one solve to the next.
template <FieldVector Values> class Minres {
public:
    using C = typename Values::Config;
    using Real = RealOf<C>;

    /// Resizes `x`, and solves from a zero initial guess. `b` must be zero outside the unknowns,
    /// which lie in `bricks`. The result's norms are in the preconditioner's norm. `stiffness`
    /// bounds the matrix's condition number: it says how far rounding may carry the recurrence's
    /// residual from the true one, which is recomputed whenever that could matter.
    template <LinearOperator<Values> Matrix, LinearOperator<Values> Approximation>
    [[nodiscard]] SolveResult solve(BackendOf<C>& backend, StageName stage,
                                    const BricksOf<C>& bricks, Matrix&& matrix,
                                    Approximation&& preconditioner, const Values& b, Values& x,
                                    const SolveLimits& limits, double stiffness = 1e5) {
        const int count = b.count();
        const std::size_t size = b[0].size();
        for (Values* flow : {&v_, &older_v_, &z_, &next_z_, &w_, &older_w_, &x}) {
            flow->resize_like(b);
        }
        for (int k = 0; k < count; ++k) {
            x[k].resize_zeroed(size);
        }
        scalars_.resize(1);
        factors_.resize(4);
        const Launcher launcher{backend, stage, bricks, count};
        const double epsilon = std::numeric_limits<Real>::epsilon();

        launcher.cells(detail::AddFlows<Real, Values::components>{count, {}, 1, b.in(), v_.out()});
        const double start = restart(launcher, preconditioner);
        const auto [goal, aim] = detail::targets_of<Real>(limits, start);
        SolveResult result{SolveStatus::converged, 0, start, start > goal ? 1.0 : 0.0};
        detail::StallWatch watch(limits);
        for (double last_true = start; !(result.residual_norm <= aim);) {
            if (!std::isfinite(result.residual_norm)) {
                // Discard the work vectors. Their unused entries are masked by multiplying with
                // zero, which does not clear a NaN.
                *this = {};
                result.status = SolveStatus::not_finite;
                break;
            }
            if (result.iterations == limits.max_iterations || watch.has_stalled(result)) {
                result.status = result.iterations == limits.max_iterations
                                    ? SolveStatus::iteration_cap
                                    : SolveStatus::stalled;
                break;
            }
            ++result.iterations;
            result.residual_norm = iterate(launcher, matrix, preconditioner, x);
            const bool checks = result.residual_norm <= aim && epsilon * stiffness * start > goal;
            if (checks) {
                matrix.apply(backend, stage, x, v_);
                launcher.cells(detail::AddFlows<Real, Values::components>{count, b.in(), -1,
                                                                          v_.in(), v_.out()});
                result.residual_norm = restart(launcher, preconditioner);
                // If a whole restart cycle could not halve the true residual, what remains comes
                // from rounding the solution itself.
                result.stopped_at_rounding =
                    result.residual_norm > std::max(goal, 0.5 * last_true) &&
                    result.residual_norm <
                        std::min(4 * epsilon * std::sqrt(stiffness), 0.1) * start;
                last_true = result.residual_norm;
            }
            result.relative_residual = result.residual_norm / start;
            if (result.stopped_at_rounding || (checks && result.residual_norm <= goal)) {
                break;
            }
        }
        return result;
    }

private:
    using Launcher = detail::KrylovLauncher<C>;
    using Step = typename detail::MinresFactors<Real>::Step;

    /// Computes a · b, and then advances the scalars by `step`.
    void dot_then(const Launcher& on, const Values& a, const Values& b, Step step) {
        static_assert(offsetof(detail::MinresScalars, product) == 0);
        on.backend.template sum_cells<Real>(
            on.stage, on.bricks,
            reinterpret_cast<double*>(scalars_.data()), // NOLINT
            detail::MinresDotProduct<Real, Values::components>{on.components, a.in(), b.in()});
        on.backend.map(on.stage, 1,
                       detail::MinresFactors<Real>{step, scalars_.data(), factors_.data()});
    }

    /// Restarts the Lanczos process from the residual in `v_`, and returns that residual's norm.
    double restart(const Launcher& on, auto& preconditioner) {
        preconditioner.apply(on.backend, on.stage, v_, z_);
        dot_then(on, v_, z_, Step::start);
        return scalars_.read().eta;
    }

    /// Runs one iteration, and returns the recurrence's estimate of the residual's norm.
    double iterate(const Launcher& on, auto& matrix, auto& preconditioner, Values& x) {
        Values& product = next_z_;
        matrix.apply(on.backend, on.stage, z_, product);
        dot_then(on, product, z_, Step::lanczos);
        on.cells(detail::ThreeTermRecurrence<Real, Values::components>{
            on.components, factors_.data(), product.in(), v_.in(), older_v_.out(), {}});
        std::swap(v_, older_v_);
        preconditioner.apply(on.backend, on.stage, v_, next_z_);
        dot_then(on, v_, next_z_, Step::rotate);
        on.cells(detail::ThreeTermRecurrence<Real, Values::components>{
            on.components, factors_.data(), z_.in(), w_.in(), older_w_.out(), x.out()});
        std::swap(w_, older_w_);
        std::swap(z_, next_z_);
        return std::abs(scalars_.read().eta);
    }

    Values v_;
    Values older_v_;
    Values z_;
    Values next_z_;
    Values w_;
    Values older_w_;
    Array<C, detail::MinresScalars> scalars_;
    Array<C, Real> factors_;
};

} // namespace undine
