// The retry chain of the linear solves.
//
// A route is a choice of preconditioner, precision and backend. A solve that fails on the route
// asked for is tried again with a looser tolerance, then in double, then with a safer multigrid
// cycle, and last on the CPU.
#pragma once

#include <undine/core/event.hpp>
#include <undine/core/text.hpp>
#include <undine/scene/validate.hpp>
#include <undine/simulation/steps/hand_over.hpp>

namespace undine::detail {

/// The result of a linear solve, and the route by which it was reached.
struct RoutedSolve {
    std::string stage;
    SolveResult result;
    std::string route;   ///< The route of the last attempt, such as "multigrid/float/cpu".
    std::string reason;  ///< Why that is not the route asked for; empty if it is.
    std::string refusal; ///< Why a failure was not retried further, if a setting stopped it.
    int retries = 0;
    int detour = 0; ///< 0 on the route asked for, and more for each further link of the chain.
};

/// Returns text such as "ran out of iterations (200 iterations, residual 0.003)".
inline std::string outcome_text(const SolveResult& result) {
    constexpr std::array<std::string_view, 5> outcomes{"converged", "ran out of iterations",
                                                       "met a value that is not finite", "stalled",
                                                       "could not have the device's memory"};
    return text(outcomes[static_cast<std::size_t>(result.status)], " (", result.iterations,
                " iterations, residual ", result.relative_residual, ")");
}

/// Runs a linear solve, and retries it on other routes if it fails.
template <class C> class Routes {
public:
    explicit Routes(const Numerics& numerics) : numerics_(numerics) {
        if (on_device) {
            validate_for_device(numerics);
        }
        if (on_device && numerics.pressure.exact_below > 0 && !has_cpu_route<C>) {
            throw SceneError("numerics.pressure.exact_below",
                             "on a GPU, the exact solve needs the compiled CPU solvers");
        }
    }

    [[nodiscard]] Preconditioning asked_preconditioning() const {
        const PressureSettings& settings = numerics_.pressure;
        return {on_device ? settings.cuda_preconditioner : settings.cpu_preconditioner,
                settings.multigrid.max_levels,
                {settings.multigrid.cycles, effort_of(settings).sweeps, settings.multigrid.smoother,
                 0}};
    }

    /// Solves on the route asked for and, if that breaks down, on each link of the retry chain.
    /// `pockets` may be null.
    RoutedSolve solve(BackendOf<C>& backend, PoissonSolver<C>& solver,
                      const PoissonProblem<C>& problem, std::vector<Event>& events,
                      PocketCoupling<C>* pockets = nullptr) const {
        const SolveLimits floored = with_float_floor(problem, solver.unknowns(), events).limits;
        const Preconditioner asked = asked_preconditioning().kind;
        Route route{word_of(asked)};
        RoutedSolve routed;
        routed.stage = problem.stage;
        if (solver.unknowns() < numerics_.pressure.exact_below) {
            route = {route.preconditioner, false, false, on_device, true};
            routed.detour = 1;
            routed.reason = "the system is smaller than numerics.pressure.exact_below";
            if (on_device) {
                events.push_back(
                    {"host_trip", "small systems are solved exactly on the host", Severity::note});
            }
        }
        return solve_with_retries(std::move(routed), route, floored, problem.limits, events,
                                  [&](const Route& on, const SolveLimits& limits) {
                                      return attempt(on, backend, solver, pockets,
                                                     {problem.stage, problem.b, problem.x, limits});
                                  });
    }

    /// Solves a viscous system in the same way, from an initial guess of zero.
    RoutedSolve solve(BackendOf<C>& backend, StokesSolver<C>& solver, Flow<C>& b, Flow<C>& x,
                      const SolveLimits& limits, std::vector<Event>& events) const {
        const ViscosityPreconditioner asked = solver.options().preconditioner;
        RoutedSolve routed;
        routed.stage = StokesSolver<C>::stage;
        return solve_with_retries(std::move(routed), {word_of(asked)}, limits, limits, events,
                                  [&](const Route& on, const SolveLimits& now) {
                                      return attempt(on, backend, solver, b, x, now);
                                  });
    }

    /// Solves a system whose only possible retry is a looser tolerance.
    RoutedSolve solve_in_place(StageName stage, const SolveLimits& limits,
                               std::vector<Event>& events,
                               const std::function<SolveResult(const SolveLimits&)>& solve) const {
        RoutedSolve routed;
        routed.stage = stage;
        Route route{"jacobi"};
        route.relax_only = true;
        return solve_with_retries(
            std::move(routed), route, limits, limits, events,
            [&](const Route& /*on*/, const SolveLimits& now) { return solve(now); });
    }

private:
    static constexpr bool on_device = BackendOf<C>::memory_space == MemorySpace::device;
    static constexpr bool single = std::same_as<RealOf<C>, float>;

    enum class Link : std::uint8_t { relax, to_double, safe_multigrid, to_cpu };

    struct Route {
        std::string_view preconditioner; ///< The one asked for.
        bool in_float = single;
        bool safe = false;
        bool leaves_device = false;
        bool exact = false;
        bool relax_only = false;

        [[nodiscard]] bool is_own() const { return in_float == single && !safe && !exact; }
    };

    using Attempt = std::function<SolveResult(const Route&, const SolveLimits&)>;

    /// Tries `route`, and then each link of the retry chain until one converges. `first` holds the
    /// limits on the first route, and `asked` those on the others.
    RoutedSolve solve_with_retries(RoutedSolve routed, Route route, const SolveLimits& first,
                                   const SolveLimits& asked, std::vector<Event>& events,
                                   const Attempt& attempt_on) const {
        routed.result = attempt_on(route, first);
        routed.route = name_of(route);
        for (const Link link : {Link::relax, Link::to_double, Link::safe_multigrid, Link::to_cpu}) {
            if (routed.result.converged() || !applies(link, route, routed.result)) {
                continue;
            }
            if (numerics_.fallback == Fallback::abort ||
                (numerics_.strict && link != Link::relax)) {
                routed.refusal = numerics_.fallback == Fallback::abort
                                     ? "numerics.fallback is \"abort\""
                                     : "numerics.strict refuses other routes";
                break;
            }
            SolveLimits limits = link == Link::relax ? first : asked;
            if (link == Link::relax) {
                limits.tolerance = std::max(std::min(10 * limits.tolerance, 0.1), limits.tolerance);
            }
            route = after(link, route);
            routed.reason = text("the ", routed.stage, " solve by ", routed.route, " ",
                                 outcome_text(routed.result));
            routed.result = attempt_on(route, limits);
            routed.route = name_of(route);
            ++routed.retries;
            routed.detour = 2 + static_cast<int>(link);
            events.push_back(event_of(link, route, routed));
        }
        return routed;
    }

    /// In float, raises the tolerance to at least min(float_safety × √unknowns × ε, 0.1).
    PoissonProblem<C> with_float_floor(PoissonProblem<C> problem, double unknowns,
                                       std::vector<Event>& events) const {
        const double floor = std::min(numerics_.pressure.float_safety * std::sqrt(unknowns) *
                                          std::numeric_limits<float>::epsilon(),
                                      0.1);
        if (single && floor > problem.limits.tolerance &&
            unknowns >= numerics_.pressure.exact_below) {
            events.push_back(
                {"tolerance_floor",
                 text("with ", unknowns, " cells of liquid in float, the ", problem.stage,
                      " tolerance is ", floor, " in place of ", problem.limits.tolerance),
                 Severity::note});
            problem.limits.tolerance = floor;
        }
        return problem;
    }

    static bool applies(Link link, const Route& route, const SolveResult& failure) {
        if (route.relax_only && link != Link::relax) {
            return false;
        }
        switch (link) {
        case Link::relax:
            return failure.status != SolveStatus::not_finite && !route.exact;
        case Link::to_double:
            return route.in_float;
        case Link::safe_multigrid:
            return true;
        case Link::to_cpu:
            return on_device && has_cpu_route<C>;
        }
        return false;
    }

    static Route after(Link link, const Route& route) {
        return link == Link::relax ? route
                                   : Route{route.preconditioner, false, link != Link::to_double,
                                           link == Link::to_cpu};
    }

    static std::string backend_name(const Route& route) {
        return on_device && !route.leaves_device ? "cuda" : "cpu";
    }

    static std::string name_of(const Route& route) {
        const std::string_view iterative = route.safe ? "safe_multigrid" : route.preconditioner;
        return text(route.exact ? "exact" : iterative, route.in_float ? "/float/" : "/double/",
                    backend_name(route));
    }

    static Event event_of(Link link, const Route& route, const RoutedSolve& routed) {
        constexpr std::array<std::string_view, 4> codes{"retry_relaxed", "retry_double",
                                                        "retry_multigrid", "retry_cpu"};
        return {std::string(codes[static_cast<std::size_t>(link)]),
                text(routed.reason, "; tried again ",
                     link == Link::relax ? "at a looser tolerance" : "by " + routed.route, ", it ",
                     outcome_text(routed.result)),
                Severity::warning,
                SolveFigures{routed.result.iterations, routed.result.relative_residual,
                             backend_name(route)}};
    }

    [[nodiscard]] Preconditioning safe_preconditioning() const {
        const SafeRetry& safe = numerics_.pressure.safe_retry;
        return {Preconditioner::multigrid,
                safe.max_levels,
                {safe.cycles, safe.sweeps, Smoother::red_black, safe.coarse_weight}};
    }

    SolveResult attempt(const Route& route, BackendOf<C>& backend, PoissonSolver<C>& solver,
                        PocketCoupling<C>* pockets, const PoissonProblem<C>& problem) const {
        if (route.is_own()) {
            return pockets != nullptr ? pockets->solve(backend, solver, problem)
                                      : solver.solve(backend, problem);
        }
        SystemFields<C> system{problem.stage, SystemKind::poisson, {}, &solver.topology()};
        PoissonSetUp& options = system.options.pressure = solver.options();
        SolveLimits limits = problem.limits;
        if (route.safe) {
            options.preconditioning = safe_preconditioning();
        }
        if (route.exact) {
            system.kind = SystemKind::exact_poisson;
            // The exact solve uses no preconditioner, and Jacobi is the cheapest to set up.
            options.preconditioning.kind = Preconditioner::jacobi;
            limits.tolerance = std::min(limits.tolerance, 1e-10);
            limits.negligible = 0;
        }
        system.add(fields_of_poisson(std::as_const(solver).matrix()));
        system.add({&(*problem.b)[0]});
        system.x = {&(*problem.x)[0]};
        system.pockets = pockets;
        return hand_over(backend, system, limits, route.leaves_device);
    }

    SolveResult attempt(const Route& route, BackendOf<C>& backend, StokesSolver<C>& solver,
                        Flow<C>& b, Flow<C>& x, const SolveLimits& limits) const {
        if (route.is_own()) {
            return solver.solve(backend, b, x, limits);
        }
        SystemFields<C> system{StokesSolver<C>::stage,
                               solver.constrained() ? SystemKind::stokes : SystemKind::stress,
                               solver.options(), &solver.topology()};
        if (route.safe) {
            system.options.preconditioner = ViscosityPreconditioner::multigrid;
            system.options.cycle.safe = true;
            system.options.cycle.degree *= 2;
            system.options.pressure.preconditioning = safe_preconditioning();
        }
        system.add(fields_of_stress(std::as_const(solver).matrix()));
        for (int k = 0; k < b.count(); ++k) {
            system.add({&b[k]});
            system.x.push_back(&x[k]);
        }
        if (solver.constrained()) {
            const auto& [aperture, level_set] = solver.constraint();
            system.fields.insert(system.fields.end(),
                                 {aperture[0], aperture[1], aperture[2], level_set});
            system.pockets = solver.pockets;
        }
        return hand_over(backend, system, limits, route.leaves_device);
    }

    Numerics numerics_;
};

} // namespace undine::detail
