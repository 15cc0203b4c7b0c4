// Solves with one Poisson operator, as often as wanted: PCG, a V-cycle, and the null space.
#pragma once

#include <undine/linalg/pcg.hpp>
#include <undine/linalg/sealed_regions.hpp>
#include <undine/linalg/v_cycle.hpp>

namespace undine::detail {

template <class Real> struct TakeCensus {
    PoissonView<Real> matrix;
    int* brick_in_use;

    /// Counts the unknowns, and those among them that leak.
    template <class Site> UNDINE_HD std::array<LaneOf<Site>, 2> operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        const Lane zero = lanes<Lane>(0);
        const auto unknown = site.load(matrix.inverse_diagonals) > zero;
        if (any(unknown)) {
            atomic_store(brick_in_use + site.brick(), 1);
        }
        return {select(unknown, lanes<Lane>(1), zero),
                select(site.load(matrix.leak) > zero, lanes<Lane>(1), zero)};
    }
};

struct Preconditioning {
    Preconditioner kind = Preconditioner::multigrid;
    int max_levels = Multigrid{}.max_levels;
    CycleShape cycle{};
};

struct PoissonSetUp {
    int extent = 0; ///< Cells across the unknowns, roughly.
    Preconditioning preconditioning{};
    /// False promises that if any cell leaks, every region does.
    bool may_be_partitioned = true;
};

/// What a stage wants solved. `x` holds the first guess.
template <class C> struct PoissonProblem {
    StageName stage;
    Fields<C, 1>* b;
    Fields<C, 1>* x;
    SolveLimits limits;
};

template <class C> class PoissonSolver {
public:
    using Real = RealOf<C>;
    using Values = Fields<C, 1>;

    /// Resize it and fill it in before `set_up`.
    [[nodiscard]] Poisson<C>& matrix() { return matrix_; }
    [[nodiscard]] const Poisson<C>& matrix() const { return matrix_; }

    void set_up(BackendOf<C>& backend, StageName stage, const Topology<C>& topology,
                const PoissonSetUp& options) {
        topology_ = &topology;
        options_ = options;
        matrix_.finish(backend, stage, topology.bricks());
        brick_in_use_.resize_zeroed(topology.count() + 1);
        census_.resize(2);
        backend.template sum_cells<Real>(stage, topology.bricks(), census_.data(),
                                         TakeCensus<Real>{matrix_.view(), brick_in_use_.data()});
        const std::vector<double> census = census_.download();
        unknowns_ = census[0];

        hierarchy_.build(backend, stage, topology, brick_in_use_.data(), options.extent,
                         uses_multigrid() ? options.preconditioning.max_levels : 2);
        set_up_cycle(backend, stage);
        if (options.may_be_partitioned || census[1] == 0) {
            sealed_.find(backend, stage, bricks(), matrix_);
        } else {
            sealed_.clear();
        }
    }

    [[nodiscard]] SolveResult solve(BackendOf<C>& backend, const PoissonProblem<C>& problem) {
        return solve_with(*this, backend, problem);
    }

    /// In a sealed region `b` loses its mean, without which there is no solution, and so does `x`.
    template <class Approximation>
    [[nodiscard]] SolveResult solve_with(Approximation& preconditioner, BackendOf<C>& backend,
                                         const PoissonProblem<C>& problem) {
        sealed_.remove_means(backend, problem.stage, (*problem.b)[0]);
        // A mean in the first guess would add nothing but rounding.
        sealed_.remove_means(backend, problem.stage, (*problem.x)[0]);
        const auto iterate = [&] {
            const SolveResult found =
                pcg_.solve(backend, problem.stage, bricks(), matrix_.view(), preconditioner,
                           *problem.b, *problem.x, problem.limits);
            sealed_.remove_means(backend, problem.stage, (*problem.x)[0]);
            return found;
        };
        SolveResult result = iterate();
        if (result.stopped_at_rounding && sealed_.regions() != nullptr) {
            // The rounding may have been that of a mean which the iteration had left in `x`.
            const int first_iterations = result.iterations;
            result = iterate();
            result.iterations += first_iterations;
        }
        if (result.status == SolveStatus::not_finite) {
            // Work vectors are multiplied by zero where they do not count, which a NaN survives.
            pcg_ = {};
            v_cycle_ = {};
            set_up_cycle(backend, problem.stage);
        }
        return result;
    }

    /// Takes from each sealed region its mean.
    void remove_means(BackendOf<C>& backend, StageName stage, Field<C>& field) {
        sealed_.remove_means(backend, stage, field);
    }

    /// The preconditioner that was set up.
    void apply(BackendOf<C>& backend, StageName stage, const Values& b, Values& x) {
        if (uses_multigrid()) {
            v_cycle_.apply(backend, stage, b, x);
        } else {
            backend.template for_cells<Real>(
                stage, bricks(),
                RelaxFromZero<Real, PoissonView<Real>, 1>{matrix_.view(), {1, 1}, b.in(), x.out()});
        }
    }

    [[nodiscard]] const Topology<C>& topology() const { return *topology_; }
    [[nodiscard]] const PoissonSetUp& options() const { return options_; }
    [[nodiscard]] double unknowns() const { return unknowns_; }
    /// Those that hold unknowns.
    [[nodiscard]] BricksOf<C> bricks() const { return hierarchy_.bricks(0); }
    [[nodiscard]] const SealedRegions<C>& sealed() const { return sealed_; }

private:
    [[nodiscard]] bool uses_multigrid() const {
        return options_.preconditioning.kind == Preconditioner::multigrid;
    }

    void set_up_cycle(BackendOf<C>& backend, StageName stage) {
        if (uses_multigrid()) {
            v_cycle_.set_up(backend, stage, hierarchy_, matrix_, options_.preconditioning.cycle);
        }
    }

    const Topology<C>* topology_ = nullptr;
    PoissonSetUp options_;

    Poisson<C> matrix_;
    Hierarchy<C> hierarchy_;
    VCycle<C, Poisson<C>> v_cycle_;
    Pcg<C, 1> pcg_;
    SealedRegions<C> sealed_;
    Array<C, int> brick_in_use_;
    Array<C, double> census_;
    double unknowns_ = 0;
};

} // namespace undine::detail
