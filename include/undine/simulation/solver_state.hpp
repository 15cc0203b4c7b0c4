// All of a simulation's state. Its members are defined in substep.hpp and between_substeps.hpp.
#pragma once

#include <undine/geometry/bodies.hpp>
#include <undine/particles/activation.hpp>
#include <undine/particles/rebin.hpp>
#include <undine/scene/diagnostics.hpp>
#include <undine/scene/solver_choice.hpp>
#include <undine/simulation/body_step.hpp>
#include <undine/simulation/frame_outlet.hpp>
#include <undine/simulation/host_step.hpp>
#include <undine/simulation/object_warnings.hpp>
#include <undine/simulation/surface_step.hpp>
#include <undine/simulation/time_step.hpp>
#include <undine/stages/audit.hpp>
#include <undine/stages/density.hpp>
#include <undine/stages/extend_velocity.hpp>
#include <undine/stages/forces.hpp>
#include <undine/stages/friction.hpp>
#include <undine/stages/g2p.hpp>
#include <undine/stages/halo_check.hpp>
#include <undine/stages/host_particles.hpp>
#include <undine/stages/level_set.hpp>
#include <undine/stages/level_set_options.hpp>
#include <undine/stages/probes.hpp>
#include <undine/stages/redistribute.hpp>
#include <undine/stages/ride.hpp>
#include <undine/stages/shore.hpp>
#include <undine/stages/sources.hpp>
#include <undine/stages/vorticity.hpp>
#include <undine/stages/wall_motion.hpp>

namespace undine::detail {

/// See `survey_cell`. Still, analytic colliders are cheap enough to survey exactly.
inline double flatness_for(const Bodies& colliders) {
    if (std::ranges::any_of(colliders, &Body::animated)) {
        return 0.25;
    }
    return std::ranges::any_of(colliders, &Body::is_mesh) ? 0.02 : 0;
}

struct Clock {
    double playback = 0; ///< s
    double physical = 0; ///< s, with any pre-roll.
    double step = 0;     ///< s, of the last substep; it falls at most tenfold in each.

    /// The pressure of a substep that is suddenly far shorter is mostly that of removing what the
    /// transfers left of divergence, and says nothing about the liquid.
    [[nodiscard]] bool is_sliver(double dt) const { return dt < 0.1 * step; }
};

/// Between substeps the particles are sorted and the grid shows them as they stand.
template <class C> class Solver {
public:
    /// The scene must be valid. The solver starts empty.
    explicit Solver(const Scene& scene)
        : scene_(physical_scene(scene)), spec_(grid_of(scene.domain)), colliders_(scene_),
          sources_(scene_), activation_(spec_, scene.numerics.bricks, 1 / scene.time.fps),
          walls_(up_of(scene_.forces.gravity.at(0)), scene.numerics.pressure.solids,
                 flatness_for(colliders_.bodies())),
          mixture_(scene_), routes_(scene.numerics), viscosity_(scene_, lent()),
          surface_(scene_, lent()), bodies_(scene_, colliders_, lent()), host_(scene_, lent()),
          auditor_(scene_) {
        grid_.keeps = fields_kept_by(scene);
        if (scene.numerics.transfer == Transfer::apic) {
            particles_.add_channel(std::string(affine_channel), 9);
        }
        add_attributes(scene, particles_);
        if (has_memory(scene_)) {
            particles_.add_channel(std::string(memory_channel), 6);
        }
    }

    Solver(const Solver&) = delete;
    Solver& operator=(const Solver&) = delete;
    Solver(Solver&&) = delete;
    Solver& operator=(Solver&&) = delete;
    ~Solver() = default;

    /// Makes the liquid of time 0, and returns any warnings.
    std::vector<Event> fill_emitters();

    /// Of its objects' meshes.
    [[nodiscard]] std::vector<Event> warnings() const;

    /// `span` starts at the clock's playback time. `stages` may be null.
    SubstepResult substep(const Span& span, const HostStages<RealOf<C>>* stages = nullptr);

    [[nodiscard]] StepDemands demands_until(double end);

    /// Of the liquid as it stands.
    const Audit& audit() {
        if (!audit_) {
            audit_ = auditor_.take(backend_, walls_, particles_, grid_);
        }
        return *audit_;
    }

    /// Three numbers for each of the scene's probes, of which a scalar uses the first.
    std::vector<Vector> read_probes();

    /// Calls `visit(name, buffer)` for everything that the next substep depends on and that cannot
    /// be derived. Buffers hold plain numbers. Checkpoints store them by name, so a name is for
    /// ever, and new state must start from the value that it has when the visitor leaves it alone.
    template <class Visit> void visit_state(Visit&& visit) {
        visit_on_host<C>(visit, "clock.playback", std::span(&clock_.playback, 1));
        visit_on_host<C>(visit, "clock.physical", std::span(&clock_.physical, 1));
        visit_on_host<C>(visit, "clock.step", std::span(&clock_.step, 1));
        sources_.visit_state(visit);
        bodies_.visit_state(visit);
        particles_.visit_state(visit);
        activation_.visit_state(backend_, visit);
        grid_.visit_state(visit);
    }

    /// In place of `fill_emitters`: has `visit` fill in the lasting state, and derives the rest.
    template <class Visit> void restore_state(Visit&& visit) {
        visit_state(visit);
        place_objects();
        measure_particles();
        lay_bricks(true);
        grid_.fit(topology_.field_size());
        show_particles();
    }

    /// Brings the bricks, the walls and the grid up to date with the sorted particles.
    void follow_particles(double elapsed, bool walls_moved, std::vector<Event>& events);

    // Between substeps. Those that return a number count particles.
    std::size_t add_particles(std::span<const std::array<Vector, 2>> given, int source,
                              std::vector<Event>& events);
    void remove_particles(std::span<const std::size_t> indices, std::vector<Event>& events);
    std::size_t remove_buried(std::vector<Event>& events);
    /// See `Body::rekey`.
    bool rekey_collider(std::size_t index, const std::vector<PoseKeyframe>& keyframes) {
        return colliders_.bodies()[index]->rekey(keyframes);
    }
    /// From a scene that has the same objects.
    void take_names(const Scene& scene);

    /// Throws within a substep, or if one was cut short after it had begun to change what lasts.
    void require_whole() const {
        if (in_substep_) {
            throw UsageError("a stage cannot use the simulation; it has its StageContext instead");
        }
        if (!whole_) {
            throw Error("the simulation cannot be used: an earlier error stopped it in the middle "
                        "of a substep");
        }
    }

    /// At physical scale.
    [[nodiscard]] const Scene& scene() const { return scene_; }
    [[nodiscard]] const GridSpec& spec() const { return spec_; }
    [[nodiscard]] double top_speed() const { return bounds_.of_all().top_speed(); }
    [[nodiscard]] const Clock& clock() const { return clock_; }
    [[nodiscard]] Contacts contacts() const { return colliders_.contacts(); }
    [[nodiscard]] BackendOf<C>& backend() { return backend_; }
    [[nodiscard]] ParticleStore<C>& particles() { return particles_; }
    [[nodiscard]] const ParticleStore<C>& particles() const { return particles_; }
    [[nodiscard]] const Topology<C>& topology() const { return topology_; }
    [[nodiscard]] const Walls<C>& walls() const { return walls_; }
    [[nodiscard]] LiquidGrid<C>& grid() { return grid_; }
    [[nodiscard]] const Activation<C>& activation() const { return activation_; }
    [[nodiscard]] FrameOutlet<C>& outlet() { return outlet_; }
    [[nodiscard]] BodyStep<C>& bodies() { return bodies_; }
    [[nodiscard]] const HostStep<C>& host() const { return host_; }

private:
    /// What the forces leave for the solves and the particles.
    struct Pushed {
        PressureMedium<RealOf<C>> medium;
        Surroundings<RealOf<C>> around;
        const RealOf<C>* turning = nullptr; ///< The expansion that the last projection aims at.
        bool measures_viscosity = false;
    };

    Lent<C> lent() { return {backend_, topology_, walls_, particles_, grid_, pressure_, routes_}; }

    void take_substep(const Span& span, SubstepResult& result);
    bool project(const Span& span, const StepScales& step, const BodyForces& forces, Pushed& pushed,
                 SubstepResult& result);
    bool bodies_agree(const StepScales& step, const Pushed& pushed, SubstepResult& result);
    bool block_inflows(const Span& span, const StepScales& step);
    bool find_shift(const StepScales& step, const Pushed& pushed, SubstepResult& result);
    Pushed push_on_grid(const Span& span, const BodyForces& forces, const StepScales& step,
                        SubstepResult& result);
    bool find_velocity(const StepScales& step, const Pushed& pushed, SubstepResult& result);
    bool solve(const PoissonProblem<C>& problem, RoutedSolve& routed, std::vector<Event>& events) {
        routed = routes_.solve(backend_, pressure_.solver(), problem, events);
        return routed.result.converged();
    }
    ContactFigures move_particles(const Span& span, const StepScales& step, const Pushed& pushed,
                                  bool viscous);
    void settle(const Span& span, SubstepResult& result);
    /// `change` may add particles, and gives those that are to go `no_key`.
    void change_particles(const std::function<void()>& change, std::vector<Event>& events);
    void measure_particles();
    void lay_bricks(bool walls_moved);
    void show_particles();

    void place_objects() {
        bodies_.rest();
        colliders_.place(backend_, clock_.playback);
        sources_.place(backend_, clock_.playback);
    }

    /// In cells: a box round the occupied bricks.
    [[nodiscard]] Bounds liquid_bounds() const {
        const ParticleBounds& all = bounds_.of_all();
        return Bounds{convert<double>(C::brick_size * all.lowest_brick()),
                      convert<double>(C::brick_size * (all.highest_brick() + Int3{1, 1, 1}))}
            .grown(1)
            .within({{}, spec_.extent});
    }

    /// m/s, of waves on a layer one cell deep: √(g h). It is 0 unless liquid can lie on a collider
    /// in a layer that gravity, and not tension, shapes.
    [[nodiscard]] double wave_speed(const StepScales& step) const {
        const double gravity = length(step.kick) / step.dt;
        return !scene_.collider.empty() && gravity_shapes_cells(scene_, gravity, step.cell_size)
                   ? std::sqrt(gravity * step.cell_size)
                   : 0;
    }

    /// An inflow can seal a region, as a collider can.
    [[nodiscard]] PoissonSetUp multigrid_options(bool has_inflow) const {
        const Int3 span = bounds_.of_all().highest_brick() - bounds_.of_all().lowest_brick();
        return {C::brick_size * (std::max({span[0], span[1], span[2], 0}) + 1),
                routes_.asked_preconditioning(), !scene_.collider.empty() || has_inflow};
    }

    [[nodiscard]] TurningContext<C> turning_context(const StepScales& step,
                                                    const Pushed& pushed) const {
        return {walls_, contacts(), grid_.level_set.data(), pushed.medium.inflow_mobility,
                step.dt / step.cell_size};
    }

    BackendOf<C> backend_;
    Scene scene_;
    GridSpec spec_;
    Clock clock_;
    Colliders<BackendOf<C>> colliders_;
    Sources<C> sources_;
    InflowBoundary<C> inflows_;
    ForceFields<BackendOf<C>> fields_;

    ParticleStore<C> particles_;
    BoundsMeter<C> bounds_;
    ChangingTopology<C> topology_;
    Activation<C> activation_;
    Walls<C> walls_;
    LiquidGrid<C> grid_;
    Mixture<C> mixture_;
    WallMotion<C> wall_motion_;
    Friction<C> friction_;
    Redistribution<C> redistribution_;
    Pressure<C> pressure_;
    Field<C> turning_;
    Riding<C> riding_;
    Density<C> density_;
    Routes<C> routes_;
    ViscousStep<C> viscosity_;
    SurfaceStep<C> surface_;
    BodyStep<C> bodies_;
    HostStep<C> host_;
    Auditor<C> auditor_;
    std::optional<Audit>
        audit_; ///< Empty until it is asked for, after each change of the particles.
    FrameOutlet<C> outlet_;
    Array<C, ContactTally> tally_;
    bool in_substep_ = false;
    bool whole_ = true;
};

} // namespace undine::detail
