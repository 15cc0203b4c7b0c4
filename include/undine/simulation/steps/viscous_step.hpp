// Viscosity within a substep: the choice of method, and the iterations of a nonlinear law.
//
// The modes with the full stress advance
//
//   ρ ∂u/∂t = ∇·(μ (∇u + ∇uᵀ)),
//
// with u in m/s, by explicit passes or by backward Euler. The Stokes mode solves for the pressure
// in the same system. Where μ depends on the shear rate, the implicit modes on the grid use Picard
// iteration. The diffusion number ν dt / Δx², with ν = μ / ρ, guides the automatic choice of mode.
#pragma once

#include <undine/linalg/picard.hpp>
#include <undine/simulation/steps/step_context.hpp>
#include <undine/simulation/steps/substep_result.hpp>
#include <undine/stages/pressure/loads.hpp>
#include <undine/stages/pressure/release.hpp>
#include <undine/stages/viscosity/apparent_viscosity.hpp>
#include <undine/stages/viscosity/grid_viscosity.hpp>
#include <undine/stages/viscosity/particle_viscosity.hpp>
#include <undine/stages/viscosity/spin.hpp>
#include <undine/stages/viscosity/wall_bond.hpp>

namespace undine::detail {

template <class C> class ViscousStep {
public:
    using Real = RealOf<C>;

    explicit ViscousStep(const StepContext<C>& in)
        : in_(in), effort_(effort_of(in.scene.numerics.viscosity, in.scene.numerics.rheology)),
          has_memory_(has_memory(in.scene)), routes_(in.scene.numerics), apparent_(in.scene) {}

    /// Whether a substep has any use for `prepare`.
    [[nodiscard]] bool is_needed(const Span& span) const {
        return !is_skipped(span) || in_.lasting.keeps.any();
    }

    /// Finds the viscosities and chooses the method.
    ViscosityMode prepare(const Span& span, WallDrag<C> wall_drag,
                          const Vec3<const Real*>& wall_velocity,
                          const InflowFields<Real>& inflows) {
        span_ = span;
        has_rough_walls_ = wall_drag.sides_have_friction || wall_drag.colliders_have_friction;
        wall_drag.thin_materials = apparent_.thin_materials(span);
        domain_.rasterize(backend(), wall_drag, in_.walls.aperture(), wall_velocity, inflows,
                          has_memory_, in_.liquid, in_.lasting.released);
        on_grid_.begin(backend(), in_.pool, domain_, in_.liquid.transferred);
        const Laws laws = apparent_.begin(span, wall_drag.mixture, in_.pool.size());
        apparent_.measure_thickening(backend(), in_.pool, in_.walls, in_.particles);
        if (has_memory_) {
            apparent_.add(memory_.predict(backend(), in_.pool, wall_drag, domain_, laws,
                                          on_grid_.velocity(), span.dt, cell_size(),
                                          in_.particles));
        }
        if (!apparent_.newtonian()) {
            measure();
        }
        highest_viscosity_ = apparent_.apply(backend(), domain_, 1);

        mode_ = in_.scene.numerics.viscosity_mode;
        if (mode_ == ViscosityMode::automatic && wall_drag.thin_materials != all_materials) {
            // The search for a surface waits for the backend, so it is made only where it matters.
            const bool has_surface = diffusion() <= most_explicit_at_surface ||
                                     diffusion() > most_explicit || domain_.has_surface(backend());
            mode_ = cheapest_mode(diffusion(), settings().preset,
                                  {has_surface, inflows.source != nullptr || in_.air.has_pressure(),
                                   has_floating_body(in_.scene)});
        }
        // With no side at all, liquid that fills the domain touches nothing either.
        const GridSpec& spec = in_.walls.solids().grid;
        const bool endless = spec.periodic(0) && spec.periodic(1) && spec.periodic(2);
        expansion_ = has_full_stress(mode_) && !endless
                         ? turning_.find(backend(), in_.pool, domain_, on_grid_.velocity(),
                                         span.dt / cell_size())
                         : nullptr;
        return mode_;
    }

    /// Applies viscosity to `velocity`, and writes the result to `forced`. The Stokes solve instead
    /// reads `forced`, and writes `velocity` and the pressure's unknown.
    void solve(const StepScales& step, const Vec3<const Real*>& inverse_density,
               const Vec3<const Real*>& mobility, PressureSystem<C>& pressure,
               FaceFields<C>& forced, FaceFields<C>& velocity, ViscousWork& work,
               std::vector<Event>& events) {
        const bool unified = mode_ == ViscosityMode::stokes;
        if (is_on_grid(mode_)) {
            on_grid_.push(backend(), domain_, unified ? forced : velocity);
            if (mode_ == ViscosityMode::simple) {
                diffuse(inverse_density, work);
            } else {
                solve_implicitly(step, inverse_density, pressure, work, events);
            }
            on_grid_.end(backend(), domain_, unified ? velocity : forced);
        } else {
            solve_on_particles(step, mobility, velocity, forced, work, events);
        }
        apparent_.report_clamps(events);
    }

    /// Sets the pockets for the Stokes mode's solves. They may be null.
    void couple_to(PocketCoupling<C>* pockets) { on_grid_.solver().pockets = pockets; }

    /// What walls take from each face, after a solve on the grid.
    [[nodiscard]] WallShear<Real> wall_shear(const Vec3<const Real*>& inflow_mobility) {
        WallShear<Real> shear{on_grid_.traction(backend(), domain_, steps_), roles(),
                              domain_.grip().view().gap};
        if (mode_ != ViscosityMode::simple) {
            shear.residual = on_grid_.b().velocity.in();
            shear.carriers = carried_.find(backend(), in_.walls, domain_, inflow_mobility);
        }
        return shear;
    }

    /// Measures the kept fields and the strain of elastic memory. Call it after `extend_velocity`.
    void finish(const FaceFields<C>& velocity) {
        if (in_.lasting.keeps.any()) {
            if (!is_on_grid(mode_)) {
                on_grid_.begin(backend(), in_.pool, domain_, velocity);
            }
            apparent_.record(backend(), in_.pool, domain_, on_grid_.velocity(), lagged_shear_rate(),
                             in_.lasting.keeps.stress);
        }
        if (has_memory_) {
            on_grid_.begin(backend(), in_.pool, domain_, velocity);
            memory_.measure(backend(), domain_, on_grid_.velocity(), span_.dt / cell_size());
        }
    }

    /// Fills the faces inside no-slip colliders so that interpolation gives the wall's velocity at
    /// the wall. Call it after `finish`, and only with a mode on the grid.
    void continue_into_walls(FaceFields<C>& velocity) {
        domain_.grip().continue_into_walls(backend(), in_.pool, in_.walls, velocity);
    }

    /// Updates the lasting fields and the particles' elastic stress. Call it only once no solve of
    /// the substep can fail.
    MemoryFigures commit(LastingFields<C>& lasting, ParticleStore<C>& particles) {
        apparent_.commit(lasting);
        if (lasting.keeps.solved_velocity && is_on_grid(mode_) && mode_ != ViscosityMode::simple) {
            on_grid_.end(backend(), domain_, lasting.solved_velocity);
        }
        return has_memory_ ? memory_.commit(backend(), in_.walls.view(), in_.scene.numerics.memory,
                                            particles)
                           : MemoryFigures{};
    }

    /// Returns `nudge`, which may be null, plus the moves that keep liquid on the no-slip walls
    /// that it pulls at.
    Vec3<const Real*> bond_to_walls(const StepScales& step, const FaceFields<C>& velocity,
                                    const FaceFields<C>& shift, const Vec3<const Real*>& nudge) {
        if (!has_rough_walls_ || is_skipped(span_) || !(has_memory_ || is_on_grid(mode_))) {
            return nudge;
        }
        const double weight_of_cell = step.pascals() * length(step.kick);
        bond_.resize(in_.particles.count());
        backend().template for_particles<Real>(
            "viscosity", in_.particles.bins(),
            BondToWalls<C>{in_.walls.view(), domain_.grip().view(), velocity.in(), shift.in(),
                           step.dt / step.cell_size, in_.particles.position().in(),
                           has_memory_ ? MaterialMemory<C>::stress_of(in_.particles)
                                       : std::array<const Real*, 6>{},
                           in_.lasting.pressure.data(), static_cast<Real>(2 * weight_of_cell),
                           in_.liquid.volume.data(), in_.walls.capacity(), nudge, bond_.out()});
        return bond_.in();
    }

    /// The value for `PressureMedium::expansion`, which may be null.
    [[nodiscard]] const Real* expansion() const { return expansion_; }
    [[nodiscard]] WallAttachment<Real> cling() const {
        return {apparent_.thickness(), domain_.grip().elastic().wall_separation};
    }
    [[nodiscard]] const Real* solid_share() const { return apparent_.solid_share(); }
    [[nodiscard]] Vec3<const Real*> roles() const { return domain_.grip().view().role; }

private:
    [[nodiscard]] BackendOf<C>& backend() const { return in_.backend; }
    [[nodiscard]] const ViscositySettings& settings() const { return in_.scene.numerics.viscosity; }
    [[nodiscard]] double cell_size() const { return cell_size_of(in_.scene.domain); }
    [[nodiscard]] double diffusion() const {
        return highest_viscosity_ * span_.dt / (cell_size() * cell_size());
    }

    [[nodiscard]] bool is_skipped(const Span& span) const {
        return in_.scene.numerics.viscosity_mode == ViscosityMode::off ||
               apparent_.thin_materials(span) == all_materials;
    }

    /// The last substep's shear rate, if `blend_time` makes the law lag; otherwise null.
    [[nodiscard]] const Real* lagged_shear_rate() const {
        return in_.scene.numerics.rheology.blend_time > 0 ? in_.lasting.shear_rate.data() : nullptr;
    }

    double measure() {
        return apparent_.measure(backend(), in_.pool, domain_, on_grid_.velocity(),
                                 lagged_shear_rate());
    }

    void assemble(const Vec3<const Real*>& inverse_density, int steps) {
        Stress<C>& matrix = on_grid_.solver().matrix();
        steps_ = steps;
        domain_.assemble(backend(), apparent_.fluidity(), inverse_density, has_full_stress(mode_),
                         steps, matrix);
        if (expansion_ != nullptr) {
            turning_.add_pull(backend(), domain_, matrix);
        }
        if (has_memory_) {
            memory_.add_pull(backend(), domain_);
        }
    }

    void diffuse(const Vec3<const Real*>& inverse_density, ViscousWork& work) {
        work.iterations =
            std::max(static_cast<int>(viscous_passes(diffusion())), effort_.min_substeps);
        assemble(inverse_density, work.iterations);
        on_grid_.diffuse(backend(), domain_, work.iterations);
    }

    void set_up(const Vec3<const Real*>& inverse_density, const PressureSystem<C>& pressure) {
        const PressureFaces<Real>& faces = pressure.faces();
        StokesSetUp options{
            {}, settings().preconditioner, has_full_stress(mode_), pressure.options()};
        options.cycle = {options.pressure.extent,
                         1 + stiffest_mode * diffusion() / effort_.min_substeps};
        assemble(inverse_density, effort_.min_substeps);
        on_grid_.solver().set_up(backend(), in_.topology,
                                 mode_ == ViscosityMode::stokes
                                     ? Constraint<Real>{faces.aperture, faces.level_set}
                                     : Constraint<Real>{},
                                 options);
    }

    [[nodiscard]] SolveLimits limits_for(const StepScales& step, double unknowns) const {
        const double rounding = std::numeric_limits<Real>::epsilon() * step.speed;
        // At rest the first guess is all but exact, and its error need not be cut by the whole
        // tolerance again.
        const double at_rest = 0.005 * effort_.tolerance * length(step.kick);
        // The preconditioner takes a pocket for the open air, so its norm understates the error of
        // liquid that must move aside for one.
        const bool has_pockets = mode_ == ViscosityMode::stokes && in_.air.has_pressure();
        SolveLimits limits{(has_pockets ? 0.1 : 1) * effort_.tolerance,
                           std::max({settings().absolute_tolerance, rounding, at_rest}) *
                               std::sqrt(unknowns),
                           effort_.max_iterations};
        // In stiff liquid a slight strain has so much energy that, relative to it, an error in the
        // rigid motion would pass the tolerance.
        limits.scale = (length(step.kick) + 0.05 * step.speed) * std::sqrt(unknowns);
        return limits;
    }

    /// Adds a solve to `work`, and returns whether it converged.
    static bool record_solve(ViscousWork& work, RoutedSolve routed) {
        const bool converged = routed.result.converged();
        work.iterations += routed.result.iterations;
        routed.retries += work.solve.retries;
        if (!converged || routed.detour >= work.solve.detour) {
            work.solve = std::move(routed);
        } else {
            work.solve.retries = routed.retries;
        }
        return converged;
    }

    /// Solves for a correction to the present solution, and returns false if that fails.
    bool solve_correction(SolveLimits& limits, PressureSystem<C>& pressure, ViscousWork& work,
                          std::vector<Event>& events) {
        on_grid_.pose(backend(), domain_, pressure.faces(), effort_.min_substeps,
                      pressure.unknown());
        const RoutedSolve routed = routes_.solve(backend(), on_grid_.solver(), on_grid_.b(),
                                                 on_grid_.change(), limits, events);
        if (!record_solve(work, routed)) {
            return false;
        }
        on_grid_.advance(backend(), pressure.unknown());
        // A later Picard iteration only corrects this one, and will itself be corrected.
        limits.negligible = std::max(limits.negligible, routed.result.residual_norm);
        limits.tolerance = std::max(limits.tolerance, 0.1);
        return true;
    }

    /// Whether no particle moves by more than a small part of a cell. The last substep's answer is
    /// then a far better guess than the particles' velocity, whose strain the transfers have
    /// blurred.
    [[nodiscard]] static bool is_creeping(const StepScales& step) {
        return (step.speed - length(step.kick)) * step.dt < 0.05 * step.cell_size;
    }

    void solve_implicitly(const StepScales& step, const Vec3<const Real*>& inverse_density,
                          PressureSystem<C>& pressure, ViscousWork& work,
                          std::vector<Event>& events) {
        if (is_creeping(step) && in_.lasting.keeps.solved_velocity) {
            on_grid_.start_from(backend(), domain_, in_.lasting.solved_velocity);
            if (!apparent_.newtonian()) {
                measure();
                highest_viscosity_ = apparent_.apply(backend(), domain_, 1);
            }
        }
        set_up(inverse_density, pressure);
        for (int done = 0; done < effort_.min_substeps; ++done) {
            if (done > 0) {
                on_grid_.next_step(backend(), domain_);
            }
            SolveLimits limits = limits_for(step, on_grid_.solver().matrix().unknowns());
            if (!solve_correction(limits, pressure, work, events) ||
                (!apparent_.newtonian() &&
                 !iterate_laws(inverse_density, limits, pressure, work, events))) {
                return;
            }
        }
        if (measures_loads(in_.scene)) {
            // This leaves the final residual for `wall_shear`, and zeros on the rows that it skips.
            for (Field<C>& part : on_grid_.b().velocity.parts) {
                part.resize_zeroed(part.size());
            }
            on_grid_.pose(backend(), domain_, pressure.faces(), effort_.min_substeps,
                          pressure.unknown());
        }
    }

    /// Runs the Picard iterations that follow the first solve. Returns false if a solve fails.
    bool iterate_laws(const Vec3<const Real*>& inverse_density, SolveLimits& limits,
                      PressureSystem<C>& pressure, ViscousWork& work, std::vector<Event>& events) {
        const RheologySettings& rheology = in_.scene.numerics.rheology;
        // Later substeps make up a small change, but a large one holds the liquid back. It comes
        // where a paste starts from rest, so a preset's iterations are then run again.
        const int most_rounds = rheology.max_iterations ? 1 : 3;
        PicardResult result;
        bool large = true;
        for (int round = 0; round < most_rounds && large; ++round) {
            result = iterate_picard(
                {effort_.picard_tolerance, effort_.picard_iterations, rheology.relaxation,
                 rheology.rebalance},
                [&] { return measure(); },
                [&](double relaxation) {
                    highest_viscosity_ = apparent_.apply(backend(), domain_, relaxation);
                    set_up(inverse_density, pressure);
                    return solve_correction(limits, pressure, work, events);
                });
            // Each round counts the solve before it.
            work.rheology_iterations += result.iterations - std::min(round, 1);
            large = result.status == PicardStatus::iteration_cap && result.change > 0.25;
        }
        if (result.status == PicardStatus::iteration_cap) {
            events.push_back(
                {large ? "rheology_lagging" : "rheology_unsettled",
                 text("after numerics.rheology.max_iterations, shear rates still change by ",
                      result.change, " of their size"),
                 large ? Severity::warning : Severity::note});
        }
        return result.status != PicardStatus::solve_failed;
    }

    void solve_on_particles(const StepScales& step, const Vec3<const Real*>& mobility,
                            const FaceFields<C>& velocity, FaceFields<C>& forced, ViscousWork& work,
                            std::vector<Event>& events) {
        const int per_cell = in_.scene.particles.per_cell;
        const double wavenumber = 2 * std::numbers::pi / (settings().wavelength * cell_size());
        PairRule rule{false, wavenumber * wavenumber * span_.dt, 0, settings().xi.value_or(-1)};
        if (mode_ == ViscosityMode::smoothing) {
            const double per_pass = ParticleViscosity<C>::diffusion_of_pass(per_cell);
            const double wanted = std::ceil(diffusion() / per_pass);
            work.iterations =
                static_cast<int>(std::clamp<double>(wanted, 1, settings().max_passes));
            constexpr double most = ParticleViscosity<C>::most_share;
            rule = {true,
                    most * span_.dt / (cell_size() * cell_size() * per_pass * work.iterations),
                    most};
            if (wanted > settings().max_passes) {
                events.push_back({"viscosity_cap",
                                  text("this viscosity needs ", wanted,
                                       " smoothing passes, but numerics.viscosity.max_passes is ",
                                       settings().max_passes, ", so the liquid is too thin")});
            }
        } else if (!settings().xi && rule.per_viscosity * highest_viscosity_ > 1) {
            events.push_back({"viscosity_cap",
                              "this viscosity needs a xi below 0, so the liquid is too thin; "
                              "shorten the substeps, or use a mode on the grid"});
        }
        on_particles_.begin(backend(), in_.walls.view(), in_.particles, per_cell, rule, mobility,
                            apparent_.viscosity().data(), velocity);
        if (rule.smooths) {
            on_particles_.smooth(backend(), work.iterations);
        } else {
            // With Jacobi's preconditioner, the residual understates a smooth error.
            SolveLimits limits = limits_for(step, 1e-2 * in_.particles.count());
            limits.tolerance *= 0.03;
            record_solve(work, routes_.solve_in_place(
                                   "viscosity", limits, events, [&](const SolveLimits& now) {
                                       return on_particles_.solve(backend(), now);
                                   }));
        }
        on_particles_.end(backend(), in_.pool, in_.walls.view(), in_.particles, velocity, forced);
    }

    StepContext<C> in_;
    ViscosityEffort effort_;
    bool has_memory_;
    Routes<C> routes_;

    Span span_;
    bool has_rough_walls_ = false;
    ViscosityMode mode_ = ViscosityMode::off;
    double highest_viscosity_ = 0; ///< The highest kinematic viscosity, in m²/s.
    /// The number of viscous steps per substep for which the matrix was assembled.
    int steps_ = 1;
    const Real* expansion_ = nullptr;

    ViscousDomain<C> domain_;
    ApparentViscosity<C> apparent_;
    MaterialMemory<C> memory_;
    TurningStrain<C> turning_;
    CarriedLiquid<C> carried_;
    GridViscosity<C> on_grid_;
    ParticleViscosity<C> on_particles_;
    Fields<C, 3> bond_; ///< What `bond_to_walls` returns, in cells.
};

} // namespace undine::detail
