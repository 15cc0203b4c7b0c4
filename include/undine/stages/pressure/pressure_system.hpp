// The linear system of the pressure projection, from its assembly to the update of the velocity:
//
//   A φ = b,    u ← u − r ∇φ,    pressure = φ × density × cell size / dt.
//
// A and the response r are given in pressure_faces.hpp. The right-hand side b is minus each cell's
// outflow, plus the Dirichlet term of the surface pressure. Both φ and b are in m/s.
#pragma once

#include <undine/linalg/poisson_solver.hpp>
#include <undine/stages/pressure/pressure_faces.hpp>
#include <undine/stages/step_scales.hpp>

namespace undine::detail {

/// Copies the level set for the solve. A cell that is released from a wall counts as air, with the
/// surface at its centre.
template <class Real> struct ExcludeReleased {
    const Real* level_set;
    const Real* released; ///< May be null.
    Real highest;         ///< Air is taken to be no further than this from the surface.
    const Real* labels;   ///< May be null.
    Real* to;

    [[nodiscard]] auto halo() const { return std::tie(labels); }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        const Lane zero = lanes<Lane>(0);
        Lane level = min(site.load(level_set), Lane(highest));
        // A centre that is nearly on the surface has a huge weight, which would magnify the
        // rounding of a pocket's pressure.
        if (const Lane least = lanes<Lane>(-0.02);
            labels != nullptr && any(level < zero && level > least)) {
            Lane beside = zero;
            UNDINE_UNROLL
            for (int side = 0; side < 6; ++side) {
                beside = max(beside, site.load(labels, side / 2, side % 2));
            }
            level = select(level < zero && beside > lanes<Lane>(air_label::atmosphere),
                           min(level, least), level);
        }
        site.store(to, released != nullptr
                           ? select(site.load(released) > zero, max(level, zero), level)
                           : level);
    }
};

/// Stores the right-hand side `b` and the initial guess `x`.
template <class Real> struct PressureProblem {
    PressureFaces<Real> faces;
    PoissonView<Real> matrix;
    Vec3<const Real*> velocity;
    const Real* last_pressure; ///< Pa. Null to start from zero.
    Real per_pascal;
    Real* b;
    Real* x;

    [[nodiscard]] auto halo() const { return std::tie(faces, velocity); }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        const Lane zero = lanes<Lane>(0);
        const auto unknown = site.load(matrix.inverse_diagonals) > zero;
        Lane right = -faces.outflow(site, velocity);
        if (faces.medium.surface_pressure != nullptr) {
            right += site.load(matrix.dirichlet) * site.load(faces.medium.surface_pressure);
        }
        site.store(b, select(unknown, right, zero));
        site.store(x, last_pressure != nullptr
                          ? select(unknown, Lane(per_pascal) * site.load(last_pressure), zero)
                          : zero);
    }
};

/// Gives the squared outflow of each cell that is an unknown, for the residual's norm.
template <class Real> struct SquareOutflow {
    PressureFaces<Real> faces;
    PoissonView<Real> matrix;
    Vec3<const Real*> velocity;

    [[nodiscard]] auto halo() const { return std::tie(faces, velocity); }

    template <class Site> UNDINE_HD std::array<LaneOf<Site>, 1> operator()(const Site& site) const {
        const auto zero = lanes<LaneOf<Site>>(0);
        const auto outflow = faces.outflow(site, velocity);
        return {select(site.load(matrix.inverse_diagonals) > zero, outflow * outflow, zero)};
    }
};

template <class Real> struct ScaleCells {
    const Real* from;
    Real factor;
    Real* to;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        site.store(to, LaneOf<Site>(factor) * site.load(from));
    }
};

/// to = factor * (a + b)
template <class Real> struct ScaleSum {
    const Real* a;
    const Real* b;
    Real factor;
    Real* to;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        site.store(to, LaneOf<Site>(factor) * (site.load(a) + site.load(b)));
    }
};

/// Adds `change` on the faces where `from` is known. The other faces stay unknown.
template <class Real> struct AddToKnown {
    Vec3<const Real*> from;
    Vec3<const Real*> change;
    Vec3<Real*> to;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        UNDINE_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            const Lane own = site.load(from[axis]);
            site.store(to[axis],
                       known_where(!(own == lanes<Lane>(0)), own + site.load(change[axis])));
        }
    }
};

template <class C> class PressureSystem {
public:
    using Real = RealOf<C>;

    /// Builds the operator for the current liquid. The density projection uses the same operator.
    /// `released` may be null. Unless `ghost_fluid` is set, the surface lies at the centres of the
    /// cells of air.
    void assemble(BackendOf<C>& backend, const Topology<C>& topology,
                  const Vec3<const Real*>& aperture, const Real* level_set, const Real* released,
                  const PressureMedium<Real>& medium, bool ghost_fluid,
                  const PoissonSetUp& options) {
        fill_matrix(backend, topology, aperture, level_set, released, medium, ghost_fluid);
        set_up(backend, topology, options);
    }

    /// The first half of `assemble`.
    void fill_matrix(BackendOf<C>& backend, const Topology<C>& topology,
                     const Vec3<const Real*>& aperture, const Real* level_set, const Real* released,
                     const PressureMedium<Real>& medium, bool ghost_fluid) {
        const std::size_t size = topology.field_size();
        Poisson<C>& matrix = solver_.matrix();
        matrix.resize(size);
        level_set_.resize(size);
        b_.resize(size);
        x_.resize(size);
        bricks_ = topology.bricks();
        corrects_ = false;
        faces_ = {aperture, level_set_.data(), medium};
        for_cells(backend, ExcludeReleased<Real>{level_set, released,
                                                 ghost_fluid ? std::numeric_limits<Real>::max() : 0,
                                                 medium.air.label, level_set_.data()});
        for_cells(backend,
                  AssemblePressure<Real>{faces_, matrix.coupling.out(), matrix.dirichlet.data()});
    }

    /// The second half of `assemble`.
    void set_up(BackendOf<C>& backend, const Topology<C>& topology, const PoissonSetUp& options) {
        solver_.set_up(backend, stage, topology, options);
    }

    /// Returns the linear problem whose solution removes the divergence of `forced`. The initial
    /// guess is `last_pressure`, or zero if that is null.
    [[nodiscard]] PoissonProblem<C> pose(BackendOf<C>& backend, SolveLimits limits,
                                         const StepScales& step, const FaceFields<C>& forced,
                                         const Real* last_pressure) {
        for_cells(backend,
                  PressureProblem<Real>{faces_, solver_.matrix().view(), forced.in(), last_pressure,
                                        static_cast<Real>(corrects_ ? 0 : 1 / step.pascals()),
                                        b_[0].data(), x_[0].data()});
        // In free fall the divergence is nothing but the rounding of the velocities.
        const double rounding = std::max(std::numeric_limits<Real>::epsilon() * step.speed, 1e-13);
        limits.negligible = std::max({limits.negligible, rounding * std::sqrt(solver_.unknowns()),
                                      corrects_ ? first_residual_ : 0});
        return {stage, &b_, &x_, limits};
    }

    /// Returns the net volume flux that `forced` and the sources bring into each sealed region, in
    /// cells × m/s. The array is indexed by the region's root cell.
    [[nodiscard]] const RegionSum* surplus(BackendOf<C>& backend, const StepScales& step,
                                           const FaceFields<C>& forced) {
        solver_.remove_means(backend, stage, (*pose(backend, {}, step, forced, nullptr).b)[0]);
        return solver_.sealed().sums();
    }

    /// Stores `forced`, less the solution's gradient, in `velocity`. No lasting state is changed.
    void apply(BackendOf<C>& backend, const FaceFields<C>& forced, FaceFields<C>& velocity) const {
        for_cells(backend,
                  SubtractGradient<Real>{faces_, x_[0].data(), forced.in(), velocity.out()});
    }

    /// Like `apply`, but faces in air keep their own velocity and add the change extrapolated from
    /// the liquid, so that spinning liquid loses no angular momentum. `forced` and `velocity` may
    /// be the same fields.
    void apply_as_change(BackendOf<C>& backend, ScratchPool<C>& pool, const FaceFields<C>& forced,
                         FaceFields<C>& velocity) const {
        Lease<C, 3> change = pool.template lease<3>();
        for_cells(backend, SubtractGradient<Real>{faces_, x_[0].data(), {}, change.out()});
        extrapolate(backend, pool, "extrapolate", bricks_, faces_.aperture, 2, change);
        for_cells(backend, AddToKnown<Real>{forced.in(), change.in(), velocity.out()});
    }

    /// Sets the solution aside, so that the next solve finds a correction to it for a new
    /// `expansion`. That solve starts from zero, and may stop at a residual of `first_residual`.
    void begin_correction(double first_residual, const Real* expansion) {
        first_residual_ = first_residual;
        faces_.medium.expansion = expansion;
        swap(x_, first_);
        x_.resize(first_[0].size());
        faces_.medium.surface_pressure = nullptr;
        corrects_ = true;
    }

    /// Stores the solution in `pressure`, in Pa. Call it once no solve of the substep can fail.
    void commit(BackendOf<C>& backend, const StepScales& step, Field<C>& pressure) const {
        const auto pascals = static_cast<Real>(step.pascals());
        if (corrects_) {
            for_cells(backend,
                      ScaleSum<Real>{first_[0].data(), x_[0].data(), pascals, pressure.data()});
        } else {
            for_cells(backend, ScaleCells<Real>{x_[0].data(), pascals, pressure.data()});
        }
    }

    /// The 2-norm of the outflow of `velocity` from the liquid's cells, which is comparable to a
    /// solve's residual.
    [[nodiscard]] double outflow_norm(BackendOf<C>& backend, const FaceFields<C>& velocity) {
        sum_.resize(1);
        backend.template sum_cells<Real>(
            stage, bricks_, sum_.data(),
            SquareOutflow<Real>{faces_, solver_.matrix().view(), velocity.in()});
        return std::sqrt(sum_.read());
    }

    /// The unknown φ. Another solver that finds the pressure may write its result here.
    [[nodiscard]] Fields<C, 1>& unknown() { return x_; }
    [[nodiscard]] const Fields<C, 1>& unknown() const { return x_; }
    /// Two fields whose sum is the substep's whole unknown. The second is null after a single
    /// solve.
    [[nodiscard]] std::array<const Real*, 2> solution() const {
        return {x_[0].data(), corrects_ ? first_[0].data() : nullptr};
    }
    [[nodiscard]] const PoissonSetUp& options() const { return solver_.options(); }
    [[nodiscard]] const PressureFaces<Real>& faces() const { return faces_; }
    [[nodiscard]] const BricksOf<C>& bricks() const { return bricks_; }
    [[nodiscard]] PoissonSolver<C>& solver() { return solver_; }
    [[nodiscard]] const PoissonSolver<C>& solver() const { return solver_; }

private:
    static constexpr StageName stage = "pressure";

    template <class Kernel> void for_cells(BackendOf<C>& backend, const Kernel& kernel) const {
        backend.template for_cells<Real>(stage, bricks_, kernel);
    }

    BricksOf<C> bricks_;
    PressureFaces<Real> faces_{};
    PoissonSolver<C> solver_;
    Field<C> level_set_;
    Fields<C, 1> b_;
    Fields<C, 1> x_;
    Fields<C, 1> first_; ///< The solution that `begin_correction` set aside.
    bool corrects_ = false;
    double first_residual_ = 0;
    Array<C, double> sum_;
};

} // namespace undine::detail
