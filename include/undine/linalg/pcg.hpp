// Preconditioned conjugate gradients, matrix-free, for unknowns of any number of fields.
#pragma once

#include <undine/grid/field.hpp>

#include <limits>

namespace undine::detail {

enum class SolveStatus : std::uint8_t { converged, iteration_cap, not_finite, stalled, no_memory };

struct SolveLimits {
    double tolerance = 1e-4; ///< On the residual's norm, relative to the right-hand side's.
    double negligible = 0;   ///< A residual norm that is small enough in any case.
    int max_iterations = 200;
    int refresh_interval = 25;
    /// MINRES goes on to `tolerance` times this norm, if that is less and rounding allows.
    double scale = std::numeric_limits<double>::infinity();
};

struct SolveResult {
    SolveStatus status = SolveStatus::converged;
    int iterations = 0;
    double residual_norm = 0;
    double relative_residual = 0;
    /// Rounding in the solution itself kept the residual above the tolerance.
    bool stopped_at_rounding = false;

    [[nodiscard]] bool converged() const { return status == SolveStatus::converged; }
};

/// Notices a plateau. CG's residual may rise for a while, so it is patient for a share of the cap.
class StallWatch {
public:
    explicit StallWatch(const SolveLimits& limits)
        : patience_(std::max(limits.max_iterations / 4, 20)) {}

    [[nodiscard]] bool has_stalled(const SolveResult& now) {
        if (now.residual_norm < 0.9 * best_) {
            best_ = now.residual_norm;
            best_iteration_ = now.iterations;
        }
        return now.iterations - best_iteration_ >= patience_;
    }

private:
    int patience_;
    double best_ = std::numeric_limits<double>::infinity();
    int best_iteration_ = 0;
};

/// Kept in backend memory, so that a device need not wait for the host between kernels.
struct PcgScalars {
    std::array<double, 3> squares{}; ///< Of the norms of r, x and b.
    double product = 0;              ///< The latest dot product.
    double r_dot_z = 0;
};

template <class Real> struct PcgFactor {
    enum class Step : std::uint8_t { first_direction, next_direction, length };

    Step step;
    PcgScalars* scalars;
    Real* factor;

    UNDINE_HD void operator()(std::size_t /*index*/) const {
        const double above = step == Step::length ? scalars->r_dot_z : scalars->product;
        const double below = step == Step::length ? scalars->product : scalars->r_dot_z;
        *factor =
            static_cast<Real>(step != Step::first_direction && below != 0 ? above / below : 0);
        if (step != Step::length) {
            scalars->r_dot_z = scalars->product;
        }
    }
};

template <class Real, class View, std::size_t K> struct TrueResidual {
    View matrix;
    std::array<const Real*, K> b;
    std::array<const Real*, K> x;
    std::array<Real*, K> r;

    [[nodiscard]] UNDINE_HD const Real* stencil_field() const { return x[0]; }

    template <class Site> UNDINE_HD Vec3<LaneOf<Site>> operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        const auto product = matrix.apply(site, x);
        Vec3<Lane> squares{lanes<Lane>(0), lanes<Lane>(0), lanes<Lane>(0)};
        UNDINE_UNROLL
        for (std::size_t k = 0; k < K; ++k) {
            const Vec3<Lane> values{site.load(b[k]) - product[k], site.load(x[k]), site.load(b[k])};
            site.store(r[k], values[0]);
            squares = squares + Vec3<Lane>{values[0] * values[0], values[1] * values[1],
                                           values[2] * values[2]};
        }
        return squares;
    }
};

template <class Real, std::size_t K> struct DotProduct {
    std::array<const Real*, K> a;
    std::array<const Real*, K> b;

    template <class Site> UNDINE_HD std::array<LaneOf<Site>, 1> operator()(const Site& site) const {
        auto sum = lanes<LaneOf<Site>>(0);
        UNDINE_UNROLL
        for (std::size_t k = 0; k < K; ++k) {
            sum += site.load(a[k]) * site.load(b[k]);
        }
        return {sum};
    }
};

template <class Real, std::size_t K> struct NextDirection {
    const Real* factor;
    std::array<const Real*, K> z;
    std::array<Real*, K> p;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        UNDINE_UNROLL
        for (std::size_t k = 0; k < K; ++k) {
            site.store(p[k], site.load(z[k]) + LaneOf<Site>(*factor) * site.load(p[k]));
        }
    }
};

template <class Real, class View, std::size_t K> struct ApplyToDirection {
    View matrix;
    std::array<const Real*, K> p;
    std::array<Real*, K> q;

    [[nodiscard]] UNDINE_HD const Real* stencil_field() const { return p[0]; }

    template <class Site> UNDINE_HD std::array<LaneOf<Site>, 1> operator()(const Site& site) const {
        const auto product = matrix.apply(site, p);
        auto sum = lanes<LaneOf<Site>>(0);
        UNDINE_UNROLL
        for (std::size_t k = 0; k < K; ++k) {
            sum += site.load(p[k]) * product[k];
            site.store(q[k], product[k]);
        }
        return {sum};
    }
};

template <class Real, std::size_t K> struct TakeStep {
    const Real* factor;
    std::array<const Real*, K> p;
    std::array<const Real*, K> q;
    std::array<Real*, K> x;
    std::array<Real*, K> r;

    template <class Site> UNDINE_HD std::array<LaneOf<Site>, 2> operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        const Lane step(*factor);
        std::array<Lane, 2> squares{lanes<Lane>(0), lanes<Lane>(0)};
        UNDINE_UNROLL
        for (std::size_t k = 0; k < K; ++k) {
            const Lane residual = site.load(r[k]) - step * site.load(q[k]);
            const Lane solution = site.load(x[k]) + step * site.load(p[k]);
            site.store(r[k], residual);
            site.store(x[k], solution);
            squares = {squares[0] + residual * residual, squares[1] + solution * solution};
        }
        return squares;
    }
};

/// The matrix is any view with `apply(site, x)`, so it may add terms that no stencil holds, such
/// as a floating body's. Its entries are taken to be of order one. It may be singular if `b` is
/// in its range. `b` and the starting `x` are zero outside the unknowns.
template <class C, std::size_t K> class Pcg {
public:
    using Real = RealOf<C>;
    using Values = Fields<C, K>;

    template <class View, class Preconditioner>
    [[nodiscard]] SolveResult
    solve(BackendOf<C>& backend, StageName stage, const BricksOf<C>& bricks, const View& matrix,
          Preconditioner& preconditioner, const Values& b, Values& x, const SolveLimits& limits) {
        using Step = typename PcgFactor<Real>::Step;
        for (Values* values : {&r_, &z_, &p_}) {
            values->resize(b[0].size());
        }
        scalars_.write({});
        factor_.resize(1);
        double* squares = scalar_at(offsetof(PcgScalars, squares));
        double* product = scalar_at(offsetof(PcgScalars, product));
        const auto sum = [&](double* to, const auto& kernel) {
            backend.template sum_cells<Real>(stage, bricks, to, kernel);
        };
        const auto find_factor = [&](Step step) {
            backend.map(stage, 1, PcgFactor<Real>{step, scalars_.data(), factor_.data()});
        };

        Step direction = Step::first_direction;
        bool refresh = true;
        StallWatch watch(limits);
        bool stalled = false;
        double true_norm = 0;
        for (int iteration = 0;; ++iteration) {
            if (refresh) {
                sum(squares, TrueResidual<Real, View, K>{matrix, b.in(), x.in(), r_.out()});
                SolveResult result = judge(iteration, limits);
                true_norm = result.residual_norm;
                if (result.status == SolveStatus::iteration_cap && stalled) {
                    result.status = SolveStatus::stalled;
                }
                if (result.status != SolveStatus::iteration_cap ||
                    iteration == limits.max_iterations) {
                    return result;
                }
            }
            preconditioner.apply(backend, stage, r_, z_);
            sum(product, DotProduct<Real, K>{r_.in(), z_.in()});
            find_factor(direction);
            backend.template for_cells<Real>(
                stage, bricks, NextDirection<Real, K>{factor_.data(), z_.in(), p_.out()});
            Values& q = z_;
            sum(product, ApplyToDirection<Real, View, K>{matrix, p_.in(), q.out()});
            find_factor(Step::length);
            sum(squares, TakeStep<Real, K>{factor_.data(), p_.in(), q.in(), x.out(), r_.out()});

            // The updated residual drifts from the true one, so it is never the last word, nor
            // trusted down to the rounding of the last true one. The directions built on it are
            // then dropped.
            const SolveResult seen = judge(iteration + 1, limits);
            const bool doubtful = seen.status != SolveStatus::iteration_cap ||
                                  seen.residual_norm < 10 * rounding * true_norm;
            stalled = watch.has_stalled(seen);
            refresh = doubtful || stalled || (iteration + 1) % limits.refresh_interval == 0 ||
                      iteration + 1 == limits.max_iterations;
            direction = doubtful ? Step::first_direction : Step::next_direction;
        }
    }

private:
    /// Rounding each of a row's seven unknowns leaves about half of this in the residual.
    static constexpr double rounding = 3 * std::numeric_limits<Real>::epsilon();

    [[nodiscard]] double* scalar_at(std::size_t offset) {
        return reinterpret_cast<double*>(reinterpret_cast<std::byte*>(scalars_.data()) +
                                         offset); // NOLINT
    }

    /// The result if the solve were to stop now.
    [[nodiscard]] SolveResult judge(int iterations, const SolveLimits& limits) const {
        const auto [r_squared, x_squared, b_squared] = scalars_.read().squares;
        const double residual = sqrt(r_squared);
        // Nothing is measured against a right-hand side that is itself little more than rounding.
        const double scale = std::max(sqrt(b_squared), 1e4 * limits.negligible);
        SolveResult result{SolveStatus::converged, iterations, residual,
                           scale == 0 ? 0 : residual / scale};
        if (!std::isfinite(r_squared + x_squared + b_squared)) {
            result.status = SolveStatus::not_finite;
        } else if (residual > std::max(limits.tolerance * sqrt(b_squared), limits.negligible)) {
            // A solution that has run away is no excuse for a large residual.
            result.stopped_at_rounding =
                residual <= std::min(rounding * sqrt(x_squared), 0.1 * scale);
            result.status =
                result.stopped_at_rounding ? SolveStatus::converged : SolveStatus::iteration_cap;
        } else {
            result.stopped_at_rounding = result.relative_residual > 1.001 * limits.tolerance;
        }
        return result;
    }

    Values r_;
    Values z_;
    Values p_;
    Array<C, PcgScalars> scalars_;
    Array<C, Real> factor_;
};

} // namespace undine::detail
