// When an iterative solve stops, how it ended, and the choices of preconditioner.
#pragma once

#include <cstdint>
#include <limits>

namespace undine {

/// The preconditioner of a Poisson solve: a V-cycle, or the inverse diagonal.
enum class Preconditioner : std::uint8_t { multigrid, jacobi };
/// The smoother of a `VCycle`: red-black Gauss-Seidel, or damped Jacobi.
enum class Smoother : std::uint8_t { red_black, jacobi };
/// The preconditioner of a viscous solve. A block is the three faces that one cell owns.
enum class ViscosityPreconditioner : std::uint8_t { multigrid, jacobi, block_jacobi };

/// Why a solve ended. `stalled` means that the residual stopped falling before the iteration cap.
enum class SolveStatus : std::uint8_t { converged, iteration_cap, not_finite, stalled, no_memory };

/// The stopping criteria of `Pcg` and `Minres`.
struct SolveLimits {
    double tolerance = 1e-4; ///< On the residual's norm, relative to the right-hand side's.
    double negligible = 0;   ///< An absolute residual norm that always counts as converged.
    int max_iterations = 200;
    /// PCG recomputes the true residual b − A x after this many iterations. It must be positive.
    int refresh_interval = 25;
    /// A reference norm. If it is less than the right-hand side's, a solve continues to `tolerance`
    /// times this norm, as far as rounding allows.
    double scale = std::numeric_limits<double>::infinity();
};

/// The outcome of a solve. PCG reports Euclidean norms, and MINRES those of its preconditioner.
struct SolveResult {
    SolveStatus status = SolveStatus::converged;
    int iterations = 0;
    double residual_norm = 0;
    double relative_residual = 0; ///< Relative to the right-hand side's norm.
    /// Rounding in the solution itself kept the residual above the tolerance. The status is still
    /// `converged`.
    bool stopped_at_rounding = false;

    [[nodiscard]] bool converged() const { return status == SolveStatus::converged; }
};

} // namespace undine
