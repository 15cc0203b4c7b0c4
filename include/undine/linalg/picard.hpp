// Picard's fixed-point iteration for a system A(x) x = b, whose matrix depends on its answer:
//
//   A(c_k) x_{k+1} = b,    c_{k+1} = c_k + ω (c(x_{k+1}) − c_k),
//
// where c are the coefficients, such as shear rates, and ω is the relaxation.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <limits>

namespace undine {

/// The stopping criteria and the relaxation of `iterate_picard`.
struct PicardParameters {
    double tolerance = 1e-2; ///< On the coefficients' relative change.
    int max_iterations = 8;  ///< Linear solves, including the one before the loop.
    double relaxation = 1;   ///< The initial ω.
    /// Raises ω, up to 1.8, while the change falls slowly, and lowers it, down to 0.3, if it grows.
    bool adapts_relaxation = true;
};

enum class PicardStatus : std::uint8_t { converged, iteration_cap, solve_failed };

/// The outcome of `iterate_picard`.
struct PicardResult {
    PicardStatus status = PicardStatus::converged;
    int iterations = 0; ///< Successful linear solves, including the one before the loop.
    double change = 0;  ///< The last value that `measure` returned.
};

/// Continues from a first linear solve, which the caller has done. `measure()` returns the relative
/// difference between the coefficients of the current solution and those with which it was
/// computed. `solve(ω)` relaxes the coefficients by ω, solves again, and returns whether that
/// succeeded.
template <class Measure, std::predicate<double> Solve>
    requires std::convertible_to<std::invoke_result_t<Measure>, double>
PicardResult iterate_picard(const PicardParameters& parameters, Measure measure, Solve solve) {
    double relaxation = parameters.relaxation;
    double last_change = std::numeric_limits<double>::infinity();
    for (int iteration = 1;; ++iteration) {
        const double change = measure();
        if (change <= parameters.tolerance) {
            return {PicardStatus::converged, iteration, change};
        }
        if (iteration >= parameters.max_iterations) {
            return {PicardStatus::iteration_cap, iteration, change};
        }
        if (parameters.adapts_relaxation && change > 0.6 * last_change) {
            relaxation = change > 1.2 * last_change ? std::max(0.6 * relaxation, 0.3)
                                                    : std::min(1.3 * relaxation, 1.8);
        }
        last_change = change;
        if (!solve(relaxation)) {
            return {PicardStatus::solve_failed, iteration, change};
        }
    }
}

} // namespace undine
