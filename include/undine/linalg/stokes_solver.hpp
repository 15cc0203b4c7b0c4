// Solves with the stress operator A of stress.hpp, alone or under a constraint on the divergence:
//
//   [ A  G ] [ velocity ]
//   [ Gᵀ 0 ] [ pressure ] = b
//
// G is the pressure on a face's high side less that on its low side, times the face's aperture. So
// Gᵀ gives the net inflow of each cell. The pressure is zero in air, and A may have the terms of
// pocket_stiffness.hpp.
//
// The preconditioner has a V-cycle Â⁻¹ for the velocity. Its pressure block Ŝ⁻¹, which approximates
// the inverse of the Schur complement Gᵀ A⁻¹ G, is that of Cahouet and Chabard (1988): a local term
// for short waves and a Poisson V-cycle for long ones. The Poisson operator's coefficients are each
// face's response to a uniform acceleration, so that they include the drag of a thin film or a long
// pipe.
//
// A constrained system is solved by GMRES, with the two blocks applied in turn (Murphy, Golub and
// Wathen 2000), and in their own norm:
//
//   z_u = Â⁻¹ r_u,    z_p = Ŝ⁻¹ (Gᵀ z_u − r_p),    ‖z‖² = z_uᵀ Â z_u + z_pᵀ Ŝ z_p.
//
// That takes under half the iterations of MINRES, which needs the blocks side by side. But MINRES
// cannot stagnate, so it takes over if GMRES does. It also solves the unconstrained systems.
#pragma once

#include <undine/linalg/flow.hpp>
#include <undine/linalg/gmres.hpp>
#include <undine/linalg/pocket_stiffness.hpp>
#include <undine/linalg/poisson_solver.hpp>
#include <undine/linalg/stress_cycle.hpp>

namespace undine::detail {

/// The fields that define the divergence constraint. All are null if there is no constraint.
template <class Real> struct Constraint {
    Vec3<const Real*> aperture{};
    const Real* level_set = nullptr; ///< Negative in the cells that carry pressure.
};

/// Estimates each face's entry of A⁻¹, times its aperture squared. On entry `response` holds about
/// A⁻¹ mass, the velocities that a uniform acceleration would give. On exit it holds the mobility
/// for long waves, and `local` holds that for short waves, from the diagonal of A.
template <class Real> struct FindMobility {
    StressView<Real> matrix;
    Vec3<const Real*> aperture;
    Vec3<Real*> response;
    Vec3<Real*> local;

    [[nodiscard]] auto halo() const { return std::tie(matrix); }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        const Lane zero = lanes<Lane>(0);
        const Lane least = lanes<Lane>(1e-20);
        UNDINE_UNROLL
        for (int a = 0; a < 3; ++a) {
            const Lane open =
                select(matrix.is_unknown(site, a), max(site.load(aperture[a]), zero), zero);
            const Lane alone = open * open / max(matrix.diagonal(site, a), least);
            const Lane together = open * open * min(site.load(response[a]), lanes<Lane>(1)) /
                                  max(site.load(matrix.mass[a]), least);
            site.store(local[a], alone);
            site.store(response[a], max(alone, together));
        }
    }
};

/// Assembles both terms of the pressure's preconditioner: the Poisson operator from `mobility`, and
/// the diagonal `scale` from `local`.
template <class Real> struct AssembleSchur {
    const Real* level_set;
    Vec3<const Real*> mobility;
    Vec3<const Real*> local;
    Vec3<Real*> coupling;
    Real* dirichlet;
    Real* scale;

    [[nodiscard]] auto halo() const { return std::tie(level_set, mobility, local); }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        const Lane zero = lanes<Lane>(0);
        const auto liquid = site.load(level_set) < zero;
        Lane to_air = zero;
        Lane diagonal = zero;
        UNDINE_UNROLL
        for (int side = 0; side < 6; ++side) {
            const auto joined = site.load(level_set, side / 2, side % 2) < zero;
            const Lane weight = select(liquid, on_side(site, mobility, side), zero);
            to_air += select(joined, zero, weight);
            diagonal += on_side(site, local, side);
            if (side % 2 == 0) {
                site.store(coupling[side / 2], select(joined, weight, zero));
            }
        }
        site.store(dirichlet, to_air);
        // In the bulk, `scale` is 4/3 of the viscosity. Twice the viscosity would be exact there,
        // but too much at walls.
        const Lane least = lanes<Lane>(1e-20);
        site.store(scale,
                   select(liquid && diagonal > least, lanes<Lane>(1) / max(diagonal, least), zero));
    }
};

/// A cell's entry of Gᵀ u.
template <class Site, class Velocity, class Real>
UNDINE_HD LaneOf<Site> net_inflow(const Site& site, const Vec3<const Real*>& aperture,
                                  const Velocity& u) {
    const auto zero = lanes<LaneOf<Site>>(0);
    auto inflow = zero;
    UNDINE_UNROLL
    for (int a = 0; a < 3; ++a) {
        inflow += max(site.load(aperture[a]), zero) * site.load(u[a]) -
                  max(site.load(aperture[a], a, 1), zero) * site.load(u[a], a, 1);
    }
    return inflow;
}

/// Adds `factor` times G p to the velocity rows of `to`, and stores `factor` times Gᵀ u in its
/// pressure row.
template <class Real> struct CoupleToPressure {
    StressView<Real> matrix;
    Vec3<const Real*> aperture;
    const Real* scale;
    Real factor;
    std::array<const Real*, 4> x;
    std::array<Real*, 4> to;

    [[nodiscard]] auto halo() const { return std::tie(aperture, scale, x); }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        const Lane zero = lanes<Lane>(0);
        const Lane own = select(site.load(scale) > zero, site.load(x[3]), zero);
        UNDINE_UNROLL
        for (int a = 0; a < 3; ++a) {
            const Lane open = max(site.load(aperture[a]), zero);
            const Lane below = select(site.load(scale, a, 0) > zero, site.load(x[3], a, 0), zero);
            const Lane push = Lane(factor) * open * (own - below);
            site.store(to[a], select(matrix.is_unknown(site, a), site.load(to[a]) + push, zero));
        }
        site.store(to[3], select(site.load(scale) > zero,
                                 Lane(factor) * net_inflow(site, aperture, x), zero));
    }
};

/// Adds the local term of the pressure's preconditioner: z ← factor (z + scale r).
template <class Real> struct AddLocalSchurTerm {
    const Real* scale;
    const Real* r;
    Real factor;
    Real* z;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        const auto zero = lanes<LaneOf<Site>>(0);
        site.store(z,
                   select(site.load(scale) > zero,
                          LaneOf<Site>(factor) * (site.load(z) + site.load(scale) * site.load(r)),
                          zero));
    }
};

/// Replaces the pressure part r of a residual with Gᵀ z − r.
template <class Real> struct FindSchurResidual {
    Vec3<const Real*> aperture;
    const Real* scale;
    Vec3<const Real*> z;
    Real* r;

    [[nodiscard]] auto halo() const { return std::tie(aperture, z); }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        const auto zero = lanes<LaneOf<Site>>(0);
        site.store(
            r, select(site.load(scale) > zero, net_inflow(site, aperture, z) - site.load(r), zero));
    }
};

/// The block Jacobi preconditioner, or plain Jacobi unless `joined`. A block is the three faces
/// that one cell owns, which its edges couple.
template <class Real> struct InvertBlocks {
    StressView<Real> matrix;
    bool joined;
    Vec3<const Real*> r;
    Vec3<Real*> z;

    [[nodiscard]] auto halo() const { return std::tie(matrix); }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        const Lane zero = lanes<Lane>(0);
        const Lane one = lanes<Lane>(1);
        // Scaled to a unit diagonal, so that the determinant cannot leave float's range.
        Vec3<Lane> scale;
        Vec3<Lane> right;
        UNDINE_UNROLL
        for (int a = 0; a < 3; ++a) {
            scale[a] = select(matrix.is_unknown(site, a),
                              one / sqrt(max(matrix.diagonal(site, a), lanes<Lane>(1e-20))), zero);
            right[a] = scale[a] * site.load(r[a]);
        }
        Vec3<Lane> off;
        UNDINE_UNROLL
        for (int k = 0; k < 3; ++k) {
            // The factor is below 1 because two faces held by one edge alone give a singular block.
            off[k] = lanes<Lane>(joined ? 0.95 : 0) * site.load(matrix.edge[k]) *
                     scale[(k + 1) % 3] * scale[(k + 2) % 3];
        }
        const Lane determinant = one + lanes<Lane>(2) * off[0] * off[1] * off[2] - dot(off, off);
        UNDINE_UNROLL
        for (int a = 0; a < 3; ++a) {
            const int b = (a + 1) % 3;
            const int c = (a + 2) % 3;
            site.store(z[a], scale[a] / determinant *
                                 ((one - off[a] * off[a]) * right[a] +
                                  (off[a] * off[b] - off[c]) * right[b] +
                                  (off[a] * off[c] - off[b]) * right[c]));
        }
    }
};

struct StokesSetUp {
    StressCycleShape cycle{};
    ViscosityPreconditioner preconditioner = ViscosityPreconditioner::multigrid;
    bool coupled = true;
    PoissonSetUp pressure{};
};

template <class C> class StokesSolver {
public:
    using Real = RealOf<C>;

    /// The velocity block A. Fill it in and `finish` it before `set_up`.
    [[nodiscard]] Stress<C>& matrix() { return matrix_; }
    [[nodiscard]] const Stress<C>& matrix() const { return matrix_; }

    /// The pockets of a constrained system, or null. They must outlive every solve.
    PocketCoupling<C>* pockets = nullptr;

    /// The topology and the constraint's fields must outlive every solve.
    void set_up(BackendOf<C>& backend, const Topology<C>& topology,
                const Constraint<Real>& constraint, const StokesSetUp& options) {
        topology_ = &topology;
        constraint_ = constraint;
        options_ = options;
        if (options.preconditioner == ViscosityPreconditioner::multigrid) {
            cycle_.set_up(backend, stage, topology, matrix_, options.cycle);
        }
        if (constrained()) {
            set_up_pressure(backend);
        }
    }

    /// Solves from a zero initial guess. In each sealed region, the mean is removed from the
    /// pressure parts of `b` and `x`.
    [[nodiscard]] SolveResult solve(BackendOf<C>& backend, Flow<C>& b, Flow<C>& x,
                                    const SolveLimits& limits) {
        if (constrained()) {
            poisson_.remove_means(backend, stage, b.pressure[0]);
        }
        const FunctionOperator preconditioner{[this](BackendOf<C>& on, StageName /*stage*/,
                                                     const Flow<C>& r,
                                                     Flow<C>& z) { precondition(on, r, z); }};
        SolveResult result{SolveStatus::stalled};
        if (constrained()) {
            result = gmres_.solve(
                backend, stage, matrix_.bricks(), *this,
                [&](Flow<C>& r, Flow<C>& z) { precondition_in_turn(backend, r, z); }, b, x, limits,
                options_.cycle.stiffness);
        }
        if (result.status == SolveStatus::stalled) {
            const int spent = result.iterations;
            result = minres_.solve(backend, stage, matrix_.bricks(), *this, preconditioner, b, x,
                                   limits, options_.cycle.stiffness);
            result.iterations += spent;
        }
        if (result.status == SolveStatus::not_finite) {
            gmres_ = {};
            cycle_ = {};
            poisson_ = {};
            response_ = {};
            set_up(backend, *topology_, constraint_, options_);
        } else if (constrained()) {
            poisson_.remove_means(backend, stage, x.pressure[0]);
        }
        return result;
    }

    /// Stores `factor` times (the system's product with `x`, less `b`). `b` may be null, and has no
    /// pressure part. Unlike in `apply`, `x` may hold values on fixed faces.
    void imbalance(BackendOf<C>& backend, double factor, const Vec3<const Real*>& b,
                   const Flow<C>& x, Flow<C>& to) {
        matrix_.sweep(backend, stage, false, -factor, b, x.velocity, to.velocity);
        if (constrained()) {
            launch(backend,
                   CoupleToPressure<Real>{matrix_.view(), constraint_.aperture, scale_.data(),
                                          static_cast<Real>(factor), x.in(), to.out()});
        }
        if (constrained() && pockets != nullptr) {
            const PocketFaces<C> faces{topology_->bricks(), constraint_.aperture};
            backend.map(stage, pockets->links.size(),
                        PushPocketFaces<C>{
                            faces, pockets->links.data(), matrix_.view().inverse,
                            pressure_drop_of(backend, stage, *pockets, faces, x.velocity.in()),
                            factor, to.velocity.out()});
        }
    }

    void apply(BackendOf<C>& backend, StageName /*stage*/, const Flow<C>& x, Flow<C>& product) {
        imbalance(backend, 1, {}, x, product);
    }

    void precondition(BackendOf<C>& backend, const Flow<C>& r, Flow<C>& z) {
        precondition_velocity(backend, r.velocity, z.velocity);
        if (constrained()) {
            precondition_pressure(backend, r.pressure, 1, z.pressure);
        }
    }

    [[nodiscard]] bool constrained() const { return constraint_.level_set != nullptr; }
    [[nodiscard]] const Constraint<Real>& constraint() const { return constraint_; }
    [[nodiscard]] const Topology<C>& topology() const { return *topology_; }
    [[nodiscard]] const StokesSetUp& options() const { return options_; }
    /// Positive in the cells whose pressure is an unknown.
    [[nodiscard]] const Real* pressure_cells() const { return scale_.data(); }

    static constexpr StageName stage = "viscosity";

private:
    template <class Kernel> void launch(BackendOf<C>& backend, const Kernel& kernel) const {
        backend.template for_cells<Real>(stage, matrix_.bricks(), kernel);
    }

    void precondition_velocity(BackendOf<C>& backend, const FaceFields<C>& r, FaceFields<C>& z) {
        if (options_.preconditioner == ViscosityPreconditioner::multigrid) {
            cycle_.apply(backend, stage, r, z);
        } else {
            const bool joined = matrix_.coupled() &&
                                options_.preconditioner == ViscosityPreconditioner::block_jacobi;
            launch(backend, InvertBlocks<Real>{matrix_.view(), joined, r.in(), z.out()});
        }
    }

    void precondition_pressure(BackendOf<C>& backend, const Fields<C, 1>& r, double factor,
                               Fields<C, 1>& z) {
        poisson_.apply(backend, stage, r, z);
        launch(backend, AddLocalSchurTerm<Real>{scale_.data(), r[0].data(),
                                                static_cast<Real>(factor), z[0].data()});
    }

    /// The block triangular preconditioner. It replaces `r` with the vector that the two diagonal
    /// blocks map to `z`.
    void precondition_in_turn(BackendOf<C>& backend, Flow<C>& r, Flow<C>& z) {
        precondition_velocity(backend, r.velocity, z.velocity);
        launch(backend, FindSchurResidual<Real>{constraint_.aperture, scale_.data(),
                                                z.velocity.in(), r.pressure[0].data()});
        // The sum of the two terms overestimates the inverse wherever they are alike.
        precondition_pressure(backend, r.pressure, 0.7, z.pressure);
    }

    void set_up_pressure(BackendOf<C>& backend) {
        const std::size_t size = topology_->field_size();
        const BricksOf<C> all = topology_->bricks();
        response_.resize(size);
        local_.resize(size);
        scale_.resize(size);
        Poisson<C>& schur = poisson_.matrix();
        schur.resize(size);
        precondition_velocity(backend, matrix_.mass, response_);
        backend.template for_cells<Real>(stage, all,
                                         FindMobility<Real>{matrix_.view(), constraint_.aperture,
                                                            response_.out(), local_.out()});
        backend.template for_cells<Real>(
            stage, all,
            AssembleSchur<Real>{constraint_.level_set, response_.in(), local_.in(),
                                schur.coupling.out(), schur.dirichlet.data(), scale_.data()});
        poisson_.set_up(backend, stage, *topology_, options_.pressure);
    }

    const Topology<C>* topology_ = nullptr;
    Constraint<Real> constraint_;
    StokesSetUp options_;

    Stress<C> matrix_;
    StressCycle<C> cycle_;
    Gmres<Flow<C>> gmres_;
    Minres<Flow<C>> minres_;
    PoissonSolver<C> poisson_;
    FaceFields<C> response_;
    FaceFields<C> local_;
    Field<C> scale_;
};

} // namespace undine::detail
