// Viscosity on the grid: explicit passes, or the linear system of one implicit step.
//
// Both integrate ρ ∂u/∂t = ∇·(μ (∇u + ∇uᵀ)) + f (Batty and Bridson 2008). One of n implicit steps
// is
//
//   (M + B + K) u = M (u₀ + k / n) + pull,
//
// for face velocities u in m/s. M is the mass, B the Dirichlet coupling to walls and K the viscous
// operator, as viscous_domain.hpp assembles them. The Stokes mode adds the pressure and its
// constraint to the same system (Larionov, Batty and Bridson 2017).
//
// The first u₀ is the velocity that the particles gave. The kick k is what forces and pressure add
// in the whole substep, and it is spread over the viscous steps. So a steady flow is the same
// however it is stepped, and needs no iterations.
#pragma once

#include <undine/linalg/stokes_solver.hpp>
#include <undine/stages/forces/body_forces.hpp>
#include <undine/stages/pressure/pressure_system.hpp>
#include <undine/stages/viscosity/viscous_domain.hpp>

namespace undine::detail {

/// Starts free faces at the particles' velocity, and fixed faces at their wall's.
template <class Real> struct StartFaces {
    GripFields<const Real*> grip;
    Vec3<const Real*> before;
    Vec3<Real*> start;
    Vec3<Real*> now;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        UNDINE_UNROLL
        for (int a = 0; a < 3; ++a) {
            const auto value = select(site.load(grip.role[a]) > lanes<LaneOf<Site>>(0),
                                      site.load(before[a]), site.load(grip.wall[a]));
            site.store(start[a], value);
            site.store(now[a], value);
        }
    }
};

/// Replaces the velocity of each free face with a `guess`, where that is known.
template <class Real> struct TakeGuess {
    Vec3<const Real*> role;
    Vec3<const Real*> guess;
    Vec3<Real*> now;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        const auto zero = lanes<LaneOf<Site>>(0);
        UNDINE_UNROLL
        for (int a = 0; a < 3; ++a) {
            const auto value = site.load(guess[a]);
            site.store(now[a], select(site.load(role[a]) > zero && value != zero, value,
                                      site.load(now[a])));
        }
    }
};

/// Finds the velocity that forces and pressure have added to each known face.
template <class Real> struct FindKick {
    Vec3<const Real*> start;
    Vec3<const Real*> pushed;
    Vec3<Real*> kick;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        const auto zero = lanes<LaneOf<Site>>(0);
        UNDINE_UNROLL
        for (int a = 0; a < 3; ++a) {
            const auto after = site.load(pushed[a]);
            site.store(kick[a], select(after == zero, zero, after - site.load(start[a])));
        }
    }
};

/// Takes one explicit pass. A sliver of liquid would be unstable, so it moves as if it had just the
/// mass that makes it stable.
template <class Real> struct DiffuseFaces {
    StressView<Real> matrix;
    Vec3<const Real*> pull;
    Vec3<const Real*> kick;
    Real share;
    Vec3<const Real*> from;
    Vec3<Real*> to;

    [[nodiscard]] auto halo() const { return std::tie(matrix, from); }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        UNDINE_UNROLL
        for (int a = 0; a < 3; ++a) {
            const Lane own = site.load(from[a]);
            const Lane dirichlet = site.load(matrix.dirichlet[a]);
            const Lane mass = site.load(matrix.mass[a]);
            const Lane force =
                site.load(pull[a]) - dirichlet * own - matrix.resistance(site, from, a);
            const Lane row = lanes<Lane>(1) / max(site.load(matrix.inverse[a]), lanes<Lane>(1e-20));
            const Lane inertia = max(mass + dirichlet, (row - mass) * lanes<Lane>(1 / 1.8));
            site.store(to[a],
                       select(matrix.is_unknown(site, a),
                              own + force / inertia + Lane(share) * site.load(kick[a]), own));
        }
    }
};

/// Builds the right-hand side of the momentum equation. It includes the pressures of air and of
/// surface tension if the solve finds the pressure too.
template <class Real> struct BuildMomentumRhs {
    StressView<Real> matrix;
    PressureFaces<Real> faces;
    bool with_pressure;
    Vec3<const Real*> pull;
    Vec3<const Real*> kick;
    Real share;
    Vec3<const Real*> before;
    Vec3<Real*> b;

    [[nodiscard]] auto halo() const { return std::tie(faces); }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        const Lane zero = lanes<Lane>(0);
        UNDINE_UNROLL
        for (int a = 0; a < 3; ++a) {
            Lane right =
                site.load(pull[a]) + site.load(matrix.mass[a]) *
                                         (site.load(before[a]) + Lane(share) * site.load(kick[a]));
            if (with_pressure && faces.medium.air.label != nullptr) {
                right -= faces.face(site, 2 * a).open * faces.medium.air.rise(site, a);
            }
            if (const Real* surface = faces.medium.surface_pressure;
                with_pressure && surface != nullptr) {
                const auto above = faces.in_liquid(site);
                const auto below = faces.liquid_on(site, 2 * a);
                right += max(site.load(faces.aperture[a]), zero) *
                         (select(above && !below, site.load(surface), zero) -
                          select(below && !above, site.load(surface, a, 0), zero));
            }
            site.store(b[a], right);
        }
    }
};

/// Builds the right-hand side of the divergence constraint, and zeroes the pressure in cells that
/// have no pressure unknown.
template <class Real> struct BuildConstraintRhs {
    PressureFaces<Real> faces;
    const Real* cells;
    Vec3<const Real*> velocity;
    Real* pressure;
    Real* b;

    [[nodiscard]] auto halo() const { return std::tie(faces, velocity); }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        const auto zero = lanes<LaneOf<Site>>(0);
        const auto unknown = site.load(cells) > zero;
        site.store(b, select(unknown, faces.outflow(site, velocity), zero));
        site.store(pressure, select(unknown, site.load(pressure), zero));
    }
};

/// Copies the solution out. Closed faces, and those that the solve did not reach, become unknown.
template <class Real> struct EndFaces {
    StressView<Real> matrix;
    Vec3<const Real*> aperture;
    Vec3<const Real*> role;
    Vec3<const Real*> solved;
    Vec3<Real*> to;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        const auto zero = lanes<LaneOf<Site>>(0);
        UNDINE_UNROLL
        for (int a = 0; a < 3; ++a) {
            const auto fixed = site.load(role[a]) < zero && site.load(aperture[a]) > zero;
            site.store(to[a],
                       known_where(matrix.is_unknown(site, a) || fixed, site.load(solved[a])));
        }
    }
};

/// Finds the momentum that each face passes to walls in the substep.
template <class Real> struct FindTraction {
    StressView<Real> matrix;
    GripFields<const Real*> grip;
    Vec3<const Real*> pull;
    Real share; ///< The face's own mass over the matrix's: 1 / steps.
    Vec3<const Real*> solved;
    Vec3<Real*> traction;

    [[nodiscard]] auto halo() const { return std::tie(matrix, solved); }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        const Lane zero = lanes<Lane>(0);
        UNDINE_UNROLL
        for (int a = 0; a < 3; ++a) {
            const Lane mass = Lane(share) * site.load(matrix.mass[a]);
            const Lane wall = site.load(grip.wall[a]);
            const Lane to_walls = site.load(matrix.dirichlet[a]) * (site.load(solved[a]) - wall) +
                                  mass * (site.load(grip.drag[a]) * wall - site.load(grip.pull[a]));
            const Lane held = site.load(pull[a]) - matrix.resistance(site, solved, a);
            site.store(traction[a], select(matrix.is_unknown(site, a), to_walls,
                                           select(site.load(grip.role[a]) < zero, held, zero)));
        }
    }
};

/// Holds the current solution of a substep's viscous steps, and the solver that improves it.
template <class C> class GridViscosity {
public:
    using Real = RealOf<C>;

    /// Starts the current solution at `from`, extrapolated by two cells.
    void begin(BackendOf<C>& backend, ScratchPool<C>& pool, const ViscousDomain<C>& domain,
               const FaceFields<C>& from) {
        const std::size_t size = pool.size();
        Lease<C, 3> extended = pool.template lease<3>();
        before_.resize(size);
        current_.resize(size, false);
        domain.launch(backend,
                      Accelerate<Real>{domain.aperture(), from.in(), 1, {}, extended.out()});
        extrapolate(backend, pool, stage, domain.bricks(), domain.aperture(), 2, extended);
        domain.launch(backend, StartFaces<Real>{domain.grip().view(), extended.in(), before_.out(),
                                                current_.velocity.out()});
    }

    /// Starts an implicit solve from an earlier answer. The problem stays the same.
    void start_from(BackendOf<C>& backend, const ViscousDomain<C>& domain,
                    const FaceFields<C>& guess) {
        domain.launch(backend, TakeGuess<Real>{domain.grip().view().role, guess.in(),
                                               current_.velocity.out()});
    }

    /// Finds the kick. `pushed` is the velocity given to `begin`, after forces and any pressure.
    void push(BackendOf<C>& backend, const ViscousDomain<C>& domain, const FaceFields<C>& pushed) {
        kick_.resize(before_[0].size());
        domain.launch(backend, FindKick<Real>{before_.in(), pushed.in(), kick_.out()});
    }

    /// Integrates the whole substep explicitly. The matrix must be assembled for `passes` steps.
    void diffuse(BackendOf<C>& backend, const ViscousDomain<C>& domain, int passes) {
        Stress<C>& matrix = solver_.matrix();
        for (int pass = 0; pass < passes; ++pass) {
            matrix.find_shear(backend, stage, current_.velocity.in());
            backend.template for_cells<Real>(
                stage, matrix.bricks(),
                DiffuseFaces<Real>{matrix.view(), domain.pull().in(), kick_.in(),
                                   static_cast<Real>(1.0 / passes), current_.velocity.in(),
                                   before_.out()});
            swap(current_.velocity, before_);
        }
    }

    /// Makes the current solution the start of another implicit step.
    void next_step(BackendOf<C>& backend, const ViscousDomain<C>& domain) {
        domain.launch(backend,
                      AddFlows<Real>{3,
                                     {},
                                     1,
                                     current_.in(),
                                     {before_[0].data(), before_[1].data(), before_[2].data()}});
    }

    /// Sets `b()` to the residual of the current solution in one of `steps` implicit steps. If the
    /// solver is constrained, `pressure` is the first guess, and `advance` updates it.
    void pose(BackendOf<C>& backend, const ViscousDomain<C>& domain,
              const PressureFaces<Real>& faces, int steps, Fields<C, 1>& pressure) {
        const bool constrained = solver_.constrained();
        target_.resize(before_[0].size());
        b_.resize(before_[0].size(), constrained);
        domain.launch(backend, BuildMomentumRhs<Real>{solver_.matrix().view(), faces, constrained,
                                                      domain.pull().in(), kick_.in(),
                                                      static_cast<Real>(1.0 / steps), before_.in(),
                                                      target_.out()});
        with_pressure(pressure,
                      [&] { solver_.imbalance(backend, -1, target_.in(), current_, b_); });
        if (constrained) {
            domain.launch(backend, BuildConstraintRhs<Real>{
                                       faces, solver_.pressure_cells(), current_.velocity.in(),
                                       pressure[0].data(), b_.pressure[0].data()});
        }
    }

    /// Adds `change()`, which the caller has solved for, to the current solution.
    void advance(BackendOf<C>& backend, Fields<C, 1>& pressure) {
        with_pressure(pressure, [&] {
            backend.template for_cells<Real>(
                stage, solver_.matrix().bricks(),
                AddFlows<Real>{b_.count(), current_.in(), 1, change_.in(), current_.out()});
        });
    }

    void end(BackendOf<C>& backend, const ViscousDomain<C>& domain, FaceFields<C>& to) const {
        domain.launch(backend, EndFaces<Real>{solver_.matrix().view(), domain.aperture(),
                                              domain.grip().view().role, velocity(), to.out()});
    }

    /// Returns the momentum that each face passes to walls under the current solution. The matrix
    /// must be assembled for `steps` steps.
    Vec3<const Real*> traction(BackendOf<C>& backend, const ViscousDomain<C>& domain, int steps) {
        Stress<C>& matrix = solver_.matrix();
        for (Field<C>& part : traction_.parts) {
            part.resize_zeroed(before_[0].size());
        }
        matrix.find_shear(backend, "loads", velocity());
        backend.template for_cells<Real>(
            "loads", matrix.bricks(),
            FindTraction<Real>{matrix.view(), domain.grip().view(), domain.pull().in(),
                               static_cast<Real>(1.0 / steps), velocity(), traction_.out()});
        return traction_.in();
    }

    /// The current solution, including the fixed faces' values.
    [[nodiscard]] Vec3<const Real*> velocity() const { return current_.velocity.in(); }
    [[nodiscard]] StokesSolver<C>& solver() { return solver_; }
    [[nodiscard]] Flow<C>& b() { return b_; }
    [[nodiscard]] Flow<C>& change() { return change_; }

private:
    static constexpr StageName stage = "viscosity";

    /// Runs `work` with `pressure` swapped in as the pressure of the current solution.
    void with_pressure(Fields<C, 1>& pressure, const auto& work) {
        swap(current_.pressure, pressure);
        work();
        swap(current_.pressure, pressure);
    }

    StokesSolver<C> solver_;
    FaceFields<C> kick_; ///< What forces and pressure add in the whole substep.
    FaceFields<C> before_;
    FaceFields<C> target_;
    FaceFields<C> traction_;
    Flow<C> current_;
    Flow<C> b_;
    Flow<C> change_;
};

} // namespace undine::detail
