// Preconditioned MINRES (Paige and Saunders 1975), for symmetric systems that may be indefinite.
//
// It watches the residual in the preconditioner's norm. With a good preconditioner that is the
// error's energy, which stays meaningful where a stiff operator makes the plain norm blind to
// rigid motion.
#pragma once

#include <undine/linalg/pcg.hpp>

namespace undine::detail {

/// Three components of velocity, and a pressure if the system has one.
template <class C> struct Flow {
    FaceFields<C> velocity;
    Fields<C, 1> pressure;

    void resize(std::size_t size, bool with_pressure) {
        velocity.resize(size);
        pressure.resize(with_pressure ? size : 0);
    }

    [[nodiscard]] int count() const { return pressure[0].size() > 0 ? 4 : 3; }
    [[nodiscard]] Field<C>& operator[](int k) { return k < 3 ? velocity[k] : pressure[0]; }

    [[nodiscard]] std::array<const RealOf<C>*, 4> in() const {
        return {velocity[0].data(), velocity[1].data(), velocity[2].data(), pressure[0].data()};
    }
    [[nodiscard]] std::array<RealOf<C>*, 4> out() {
        return {velocity[0].data(), velocity[1].data(), velocity[2].data(), pressure[0].data()};
    }
};

/// Both members write every cell of the visited bricks, with zeros outside the unknowns.
template <class C> class SymmetricSystem {
public:
    SymmetricSystem() = default;
    SymmetricSystem(const SymmetricSystem&) = delete;
    SymmetricSystem(SymmetricSystem&&) = delete;
    SymmetricSystem& operator=(const SymmetricSystem&) = delete;
    SymmetricSystem& operator=(SymmetricSystem&&) = delete;
    virtual ~SymmetricSystem() = default;

    virtual void multiply(BackendOf<C>& backend, const Flow<C>& x, Flow<C>& product) = 0;
    /// Symmetric and positive definite.
    virtual void precondition(BackendOf<C>& backend, const Flow<C>& r, Flow<C>& z) = 0;
};

/// In backend memory. Names follow Elman, Silvester and Wathen (2005), algorithm 6.1.
struct MinresScalars {
    double product = 0; ///< The latest dot product.
    double gamma = 0;
    double former_gamma = 0;
    double delta = 0;
    double eta = 0; ///< The residual's norm, with a sign.
    std::array<double, 2> cosines{};
    std::array<double, 2> sines{};
};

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

template <class Real> struct DotFlows {
    int count;
    std::array<const Real*, 4> a;
    std::array<const Real*, 4> b;

    template <class Site> UNDINE_HD std::array<LaneOf<Site>, 1> operator()(const Site& site) const {
        auto sum = lanes<LaneOf<Site>>(0);
        UNDINE_UNROLL
        for (int k = 0; k < 4; ++k) {
            if (k < count) {
                sum += site.load(a[k]) * site.load(b[k]);
            }
        }
        return {sum};
    }
};

/// `older` becomes a weighted sum of `a`, `b` and itself; `x`, if any, takes a step along that.
template <class Real> struct RecurFlows {
    int count;
    const Real* factors;
    std::array<const Real*, 4> a;
    std::array<const Real*, 4> b;
    std::array<Real*, 4> older;
    std::array<Real*, 4> x;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        UNDINE_UNROLL
        for (int k = 0; k < 4; ++k) {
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
template <class Real> struct AddFlows {
    int count;
    std::array<const Real*, 4> a;
    Real factor;
    std::array<const Real*, 4> b;
    std::array<Real*, 4> to;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        UNDINE_UNROLL
        for (int k = 0; k < 4; ++k) {
            if (k < count) {
                site.store(to[k], (a[k] != nullptr ? site.load(a[k]) : lanes<Lane>(0)) +
                                      Lane(factor) * site.load(b[k]));
            }
        }
    }
};

template <class C> class Minres {
public:
    using Real = RealOf<C>;

    /// Starts from zero. `stiffness` bounds the operator's condition number: it says how far
    /// rounding may carry the recurrence's residual from the true one, which is computed afresh
    /// whenever that could matter.
    [[nodiscard]] SolveResult solve(BackendOf<C>& backend, StageName stage,
                                    const BricksOf<C>& bricks, SymmetricSystem<C>& system,
                                    const Flow<C>& b, Flow<C>& x, const SolveLimits& limits,
                                    double stiffness) {
        const int count = b.count();
        const std::size_t size = b.velocity[0].size();
        for (Flow<C>* flow : {&v_, &older_v_, &z_, &next_z_, &w_, &older_w_, &x}) {
            flow->resize(size, count == 4);
        }
        for (int k = 0; k < count; ++k) {
            x[k].resize_zeroed(size);
        }
        scalars_.resize(1);
        factors_.resize(4);
        const Launcher launcher{backend, stage, bricks, count};
        const double epsilon = std::numeric_limits<Real>::epsilon();

        launcher.cells(AddFlows<Real>{count, {}, 1, b.in(), v_.out()});
        const double start = restart(launcher, system);
        const double goal = std::max(limits.tolerance * start, limits.negligible);
        // What rounding adds to the true residual is too rough to matter, and is not held to this.
        const double aim = std::min(goal, std::max({limits.tolerance * limits.scale,
                                                    30 * epsilon * start, limits.negligible}));
        SolveResult result{SolveStatus::converged, 0, start, start > goal ? 1.0 : 0.0};
        StallWatch watch(limits);
        for (double last_true = start; !(result.residual_norm <= aim);) {
            if (!std::isfinite(result.residual_norm)) {
                // Work vectors are multiplied by zero where they do not count, which a NaN
                // survives.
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
            result.residual_norm = iterate(launcher, system, x);
            const bool checks = result.residual_norm <= aim && epsilon * stiffness * start > goal;
            if (checks) {
                system.multiply(backend, x, v_);
                launcher.cells(AddFlows<Real>{count, b.in(), -1, v_.in(), v_.out()});
                result.residual_norm = restart(launcher, system);
                // What a whole round could not halve is the rounding of the solution itself.
                result.stopped_at_rounding =
                    result.residual_norm > std::max(goal, 0.5 * last_true) &&
                    result.residual_norm < std::min(4 * epsilon * sqrt(stiffness), 0.1) * start;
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
    using Step = typename MinresFactors<Real>::Step;

    struct Launcher {
        BackendOf<C>& backend;
        StageName stage;
        const BricksOf<C>& bricks;
        int count;

        template <class Kernel> void cells(const Kernel& kernel) const {
            backend.template for_cells<Real>(stage, bricks, kernel);
        }
    };

    void dot_then(const Launcher& on, const Flow<C>& a, const Flow<C>& b, Step step) {
        static_assert(offsetof(MinresScalars, product) == 0);
        on.backend.template sum_cells<Real>(on.stage, on.bricks,
                                            reinterpret_cast<double*>(scalars_.data()), // NOLINT
                                            DotFlows<Real>{on.count, a.in(), b.in()});
        on.backend.map(on.stage, 1, MinresFactors<Real>{step, scalars_.data(), factors_.data()});
    }

    /// From the residual in `v_`, whose norm it returns.
    double restart(const Launcher& on, SymmetricSystem<C>& system) {
        system.precondition(on.backend, v_, z_);
        dot_then(on, v_, z_, Step::start);
        return scalars_.read().eta;
    }

    double iterate(const Launcher& on, SymmetricSystem<C>& system, Flow<C>& x) {
        Flow<C>& product = next_z_;
        system.multiply(on.backend, z_, product);
        dot_then(on, product, z_, Step::lanczos);
        on.cells(
            RecurFlows<Real>{on.count, factors_.data(), product.in(), v_.in(), older_v_.out(), {}});
        std::swap(v_, older_v_);
        system.precondition(on.backend, v_, next_z_);
        dot_then(on, v_, next_z_, Step::rotate);
        on.cells(
            RecurFlows<Real>{on.count, factors_.data(), z_.in(), w_.in(), older_w_.out(), x.out()});
        std::swap(w_, older_w_);
        std::swap(z_, next_z_);
        return abs(scalars_.read().eta);
    }

    Flow<C> v_;
    Flow<C> older_v_;
    Flow<C> z_;
    Flow<C> next_z_;
    Flow<C> w_;
    Flow<C> older_w_;
    Array<C, MinresScalars> scalars_;
    Array<C, Real> factors_;
};

} // namespace undine::detail
