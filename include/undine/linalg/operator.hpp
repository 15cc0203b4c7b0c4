// The one interface through which the Krylov solvers see a matrix or a preconditioner.
#pragma once

#include <undine/grid/field.hpp>
#include <undine/linalg/parameters.hpp>

namespace undine {

/// A vector of unknowns, stored as fields on one grid, such as `Fields<C, K>`. A type may use only
/// the first `count()` of its `components`.
template <class Values>
concept FieldVector = SolverConfig<typename Values::Config> && requires(Values values) {
    { Values::components } -> std::convertible_to<std::size_t>;
    { values.count() } -> std::convertible_to<int>;
    { values[0] } -> std::same_as<Field<typename Values::Config>&>;
    values.in();
    values.out();
    values.resize_like(values);
};

/// `apply(backend, stage, x, y)` stores the product y = A x. It writes every cell of the bricks
/// that the solve visits, with zeros outside the unknowns. A preconditioner is such an operator
/// too: it approximates the inverse, and must be symmetric and positive definite.
template <class Operator, class Values>
concept LinearOperator =
    requires(Operator op, BackendOf<typename Values::Config> backend, StageName stage,
             const Values x, Values y) { op.apply(backend, stage, x, y); };

/// An operator whose `view().apply(site, x)` gives the product at one site, as an array of lanes
/// with an entry for each component. PCG then fuses the product with its own sums, and so passes
/// over memory less often.
///
/// The view is copied into kernels, so it holds only numbers and pointers. It must have a `halo()`
/// that lists those of its own fields that it reads at neighbours (see backend/halo.hpp), or that
/// returns an empty `std::tuple<>` if there are none. The solvers' kernels declare `x` themselves.
template <class Operator>
concept StencilOperator = requires(const Operator op) {
    { op.view() } -> std::same_as<typename Operator::View>;
};

/// Makes a `LinearOperator` of a function of (backend, stage, x, y).
template <class Function> struct FunctionOperator {
    Function function;

    template <class Backend, class Values>
    void apply(Backend& backend, StageName stage, const Values& x, Values& y) const {
        function(backend, stage, x, y);
    }
};

template <class Function> FunctionOperator(Function) -> FunctionOperator<Function>;

/// The identity operator, for a solve without preconditioning.
struct Identity {
    template <class Backend, FieldVector Values>
    static void apply(Backend& /*backend*/, StageName /*stage*/, const Values& x, Values& y) {
        for (int k = 0; k < x.count(); ++k) {
            Backend::copy(y[k].data(), x[k].data(), x[k].size() * sizeof(*x[k].data()));
        }
    }
};

} // namespace undine

namespace undine::detail {

/// Detects stagnation: the residual has not fallen by a tenth for a quarter of the iteration cap,
/// or for 20 iterations if that is more. The wait is long because CG's residual may rise for a
/// while.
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

} // namespace undine::detail
