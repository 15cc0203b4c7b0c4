// Restarted GMRES (Saad and Schultz 1986), with a left preconditioner P that need not be symmetric.
//
// Iteration k finds the x in the Krylov space of P A and P b that minimises
//
//   ‖z‖ = √(zᵀ H z),    z = P (b − A x),
//
// where H is symmetric and positive definite. The solver never applies H. The preconditioner gives
// H z together with z, and every combination of vectors is made of both.
#pragma once

#include <undine/linalg/minres.hpp>

namespace undine::detail {

/// The most iterations between two restarts.
inline constexpr std::size_t gmres_depth = 6;

/// The first `count` of some vectors, of which `components` fields are in use.
template <class Real, std::size_t K> struct VectorList {
    int components = 0;
    int count = 0;
    std::array<std::array<const Real*, K>, gmres_depth> vectors{};
};

/// The dot products of one vector with each of a list.
template <class Real, std::size_t K> struct DotWithEach {
    VectorList<Real, K> list;
    std::array<const Real*, K> with;

    template <class Site>
    UNDINE_HD std::array<LaneOf<Site>, gmres_depth> operator()(const Site& site) const {
        std::array<LaneOf<Site>, gmres_depth> sums;
        UNDINE_UNROLL
        for (std::size_t j = 0; j < gmres_depth; ++j) {
            sums[j] = lanes<LaneOf<Site>>(0);
            for (int k = 0; k < list.components && static_cast<int>(j) < list.count; ++k) {
                sums[j] += site.load(list.vectors[j][k]) * site.load(with[k]);
            }
        }
        return sums;
    }
};

/// Adds a combination of the vectors of a list to `to`.
template <class Real, std::size_t K> struct AddCombination {
    VectorList<Real, K> list;
    std::array<Real, gmres_depth> factors;
    std::array<Real*, K> to;

    template <class Site> UNDINE_HD LaneOf<Site> add(const Site& site, int k) const {
        LaneOf<Site> sum = site.load(to[k]);
        for (int j = 0; j < list.count; ++j) {
            sum += LaneOf<Site>(factors[j]) * site.load(list.vectors[j][k]);
        }
        site.store(to[k], sum);
        return sum;
    }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        for (int k = 0; k < list.components; ++k) {
            add(site, k);
        }
    }
};

/// Updates a vector z and H z alike, and sums zᵀ H z.
template <class Real, std::size_t K> struct Orthogonalize {
    AddCombination<Real, K> plain;
    AddCombination<Real, K> weighted;

    template <class Site> UNDINE_HD std::array<LaneOf<Site>, 1> operator()(const Site& site) const {
        auto sum = lanes<LaneOf<Site>>(0);
        for (int k = 0; k < plain.list.components; ++k) {
            sum += plain.add(site, k) * weighted.add(site, k);
        }
        return {sum};
    }
};

/// The least-squares problem of one cycle, which Givens rotations keep triangular.
class HessenbergProblem {
public:
    using Column = std::array<double, gmres_depth + 1>;

    explicit HessenbergProblem(double norm) { right_[0] = norm; }

    /// Adds a column of the Hessenberg matrix, and returns the norm of the residual that is left.
    double add(Column column) {
        const std::size_t k = count_++;
        for (std::size_t i = 0; i < k; ++i) {
            rotate(i, column);
        }
        const double pivot = std::max(std::hypot(column[k], column[k + 1]), 1e-300);
        rotations_[k] = {column[k] / pivot, column[k + 1] / pivot};
        rotate(k, column);
        rotate(k, right_);
        columns_[k] = column;
        return std::abs(right_[k + 1]);
    }

    [[nodiscard]] Column solution() const {
        Column y = right_;
        for (std::size_t k = count_; k-- > 0;) {
            y[k] = columns_[k][k] != 0 ? y[k] / columns_[k][k] : 0;
            for (std::size_t i = 0; i < k; ++i) {
                y[i] -= columns_[k][i] * y[k];
            }
        }
        return y;
    }

private:
    void rotate(std::size_t i, Column& column) const {
        const auto [cosine, sine] = rotations_[i];
        const double first = column[i];
        column[i] = cosine * first + sine * column[i + 1];
        column[i + 1] = cosine * column[i + 1] - sine * first;
    }

    std::size_t count_ = 0;
    std::array<Column, gmres_depth> columns_{};
    std::array<std::array<double, 2>, gmres_depth> rotations_{};
    Column right_{};
};

template <FieldVector Values> class Gmres {
public:
    using C = typename Values::Config;
    using Real = RealOf<C>;

    /// Resizes `x`, and solves from a zero initial guess. `precondition(r, z)` stores z = P r, and
    /// replaces r with H z. The other arguments are those of `Minres::solve`.
    ///
    /// A restarted method can stagnate, and this one cannot tell that from rounding. In either case
    /// it soon gives up, with the status `stalled`. So it does at a value that is not finite, and
    /// it must then be discarded.
    template <LinearOperator<Values> Matrix, class Precondition>
    [[nodiscard]] SolveResult solve(BackendOf<C>& backend, StageName stage,
                                    const BricksOf<C>& bricks, Matrix& matrix,
                                    const Precondition& precondition, const Values& b, Values& x,
                                    const SolveLimits& limits, double stiffness) {
        const Launcher on{backend, stage, bricks, b.count()};
        x.resize_like(b);
        for (int k = 0; k < b.count(); ++k) {
            x[k].resize_zeroed(b[0].size());
        }
        prepare(0, b);
        on.cells(AddFlows<Real, most_components>{on.components, {}, 1, b.in(), weighted_[0].out()});
        const double start = restart(on, precondition);
        const auto [goal, aim] = targets_of<Real>(limits, start);
        const bool may_drift = std::numeric_limits<Real>::epsilon() * stiffness * start > goal;
        SolveResult result{SolveStatus::converged, 0, start, 0};
        while (!(result.residual_norm <= aim)) {
            const double before = result.residual_norm;
            const bool has_arrived = run_cycle(on, matrix, precondition, aim, limits, x, result);
            if (has_arrived && !may_drift) {
                break;
            }
            matrix.apply(backend, stage, x, weighted_[0]);
            on.cells(AddFlows<Real, most_components>{on.components, b.in(), -1, weighted_[0].in(),
                                                     weighted_[0].out()});
            result.residual_norm = restart(on, precondition);
            if (has_arrived && result.residual_norm <= goal) {
                break;
            }
            if (result.residual_norm > aim && result.iterations >= limits.max_iterations) {
                result.status = SolveStatus::iteration_cap;
                break;
            }
            if (!(result.residual_norm <= std::max(aim, 0.7 * before))) {
                result.status = SolveStatus::stalled;
                break;
            }
        }
        result.relative_residual = start > goal ? result.residual_norm / start : 0;
        return result;
    }

private:
    static constexpr std::size_t most_components = Values::components;
    using Basis = std::array<Values, gmres_depth + 1>;
    using Launcher = KrylovLauncher<C>;

    template <class Kernel> std::vector<double> sums_of(const Launcher& on, const Kernel& kernel) {
        sums_.resize(gmres_depth);
        on.backend.template sum_cells<Real>(on.stage, on.bricks, sums_.data(), kernel);
        return sums_.download();
    }

    static VectorList<Real, most_components> list_of(const Launcher& on, const Basis& basis,
                                                     std::size_t count) {
        VectorList<Real, most_components> list{on.components, static_cast<int>(count)};
        for (std::size_t j = 0; j < count; ++j) {
            list.vectors[j] = basis[j].in();
        }
        return list;
    }

    void prepare(std::size_t k, const Values& like) {
        plain_[k].resize_like(like);
        weighted_[k].resize_like(like);
    }

    /// Starts the basis from the residual in `weighted_[0]`, and returns its norm.
    double restart(const Launcher& on, const auto& precondition) {
        precondition(weighted_[0], plain_[0]);
        return std::sqrt(
            std::abs(sums_of(on, MinresDotProduct<Real, most_components>{
                                     on.components, plain_[0].in(), weighted_[0].in()})[0]));
    }

    /// Adds one cycle's correction to `x`, and returns whether its estimate of the residual has
    /// reached `aim`. The basis is orthogonal, by classical Gram-Schmidt, but it is not normalised.
    bool run_cycle(const Launcher& on, auto& matrix, const auto& precondition, double aim,
                   const SolveLimits& limits, Values& x, SolveResult& result) {
        HessenbergProblem problem(result.residual_norm);
        HessenbergProblem::Column norms{result.residual_norm};
        std::array<Real, gmres_depth> factors{};
        std::size_t count = 0;
        while (count < gmres_depth && result.residual_norm > aim &&
               result.iterations < limits.max_iterations) {
            const std::size_t next = ++count;
            ++result.iterations;
            prepare(next, x);
            matrix.apply(on.backend, on.stage, plain_[next - 1], weighted_[next]);
            precondition(weighted_[next], plain_[next]);
            const VectorList<Real, most_components> weighted = list_of(on, weighted_, count);
            const std::vector<double> dots =
                sums_of(on, DotWithEach<Real, most_components>{weighted, plain_[next].in()});
            HessenbergProblem::Column column{};
            for (std::size_t j = 0; j < count; ++j) {
                factors[j] = static_cast<Real>(-dots[j] / (norms[j] * norms[j]));
                column[j] = dots[j] / (norms[j] * norms[next - 1]);
            }
            norms[next] = std::sqrt(
                std::abs(sums_of(on, Orthogonalize<Real, most_components>{
                                         {list_of(on, plain_, count), factors, plain_[next].out()},
                                         {weighted, factors, weighted_[next].out()}})[0]));
            column[next] = norms[next] / norms[next - 1];
            result.residual_norm = problem.add(column);
        }
        const HessenbergProblem::Column y = problem.solution();
        for (std::size_t j = 0; j < count; ++j) {
            factors[j] = static_cast<Real>(y[j] / norms[j]);
        }
        on.cells(
            AddCombination<Real, most_components>{list_of(on, plain_, count), factors, x.out()});
        return result.residual_norm <= aim;
    }

    Basis plain_;
    Basis weighted_; ///< H times each of `plain_`.
    Array<C, double> sums_;
};

} // namespace undine::detail
