// Loads on colliders within a substep, and the floating bodies that they move.
#pragma once

#include <undine/simulation/steps/step_context.hpp>
#include <undine/simulation/steps/substep_result.hpp>
#include <undine/stages/pressure/chambers.hpp>
#include <undine/stages/pressure/loads.hpp>

namespace undine::detail {

/// Measures loads, and couples floating bodies to the liquid. Each call does nothing in a scene
/// that measures no loads.
template <class C> class RigidBodyStep {
public:
    /// The step moves those of `objects` that are floating colliders.
    RigidBodyStep(const StepContext<C>& in, const AnimatedObjects& objects)
        : in_(in),
          floating_(has_floating_body(in.scene) ? floating_bodies_of(in.scene, objects) : nullptr) {
    }

    /// Puts each floating body where its lasting state says, with no motion. Call it before the
    /// colliders are placed.
    void rest() {
        if (floating_) {
            floating_->rest();
        }
    }

    /// Starts a substep, before the colliders' motion is planned. `fields` are the force fields in
    /// host memory, and `speed` is the liquid's top speed.
    void begin(const Span& span, const BodyForces& forces, const FieldList& fields, double speed) {
        zero_loads_ = zero_loads_at(span.from);
        chambers_.clear();
        if (!floating_ || span.dt == 0) {
            return;
        }
        Kicks kicks{forces.kept, forces.kick};
        if (fields.count > 0) {
            kicks.fields = [&](const Vector& p) {
                return forces.gain * fields.acceleration(in_.walls.solids().wrapped(p));
            };
        }
        floating_->begin(span, kicks, speed);
    }

    [[nodiscard]] bool measures() const { return !zero_loads_.empty(); }

    /// Measures the loads of a solved velocity. Returns false if they have changed the bodies'
    /// motion, in which case the velocity must be solved for again.
    bool converges(const WallShear<RealOf<C>>& shear, const StepScales& step,
                   PressureSystem<C>& pressure, const AirPressure<RealOf<C>>& air,
                   const FaceFields<C>& velocity, SubstepResult& result) {
        const Array<C, DryWall>& dry_walls = in_.air.dry_walls();
        result.loads =
            measure(pressure, {pressure.solution(), air, {dry_walls.data(), dry_walls.size()}},
                    shear, step);
        if (!floating_) {
            return true;
        }
        chambers_ = finder_.find(in_.backend, in_.pool, pressure, velocity, step.cell_size);
        StepScales weightless = step;
        weightless.kick = {};
        weightless.density = step.dt / step.cell_size; // The unknown is then in pascals.
        for (Chamber& chamber : chambers_) {
            Lease<C, 1> one_pascal = in_.pool.template lease<1>();
            one_pascal[0].resize_zeroed(in_.pool.size());
            finder_.add(in_.backend, pressure, chamber, 1, one_pascal[0]);
            chamber.unit_loads =
                measure(pressure, {{one_pascal[0].data(), nullptr}}, {}, weightless);
        }
        return floating_->converges(result.loads, chambers_, result.events);
    }

    /// Adds each sealed chamber's pressure to `pascals`, which must already hold the substep's
    /// solution.
    void add_chamber_pressures(const PressureSystem<C>& pressure, Field<C>& pascals) {
        for (const Chamber& chamber : chambers_) {
            finder_.add(in_.backend, pressure, chamber, chamber.pressure, pascals);
        }
    }

    void commit(bool sliver) {
        if (floating_) {
            floating_->commit(sliver);
        }
    }

    [[nodiscard]] double top_speed() const { return floating_ ? floating_->top_speed() : 0; }

    [[nodiscard]] std::vector<BodyState> states() const {
        std::vector<BodyState> states = floating_ ? floating_->states() : std::vector<BodyState>{};
        for (BodyState& state : states) {
            state.name = in_.scene.collider[state.collider].name;
        }
        return states;
    }

    /// A load of zero for each collider, if loads are measured.
    [[nodiscard]] std::vector<Load> zero_loads_at(double time) const {
        std::vector<Load> loads(measures_loads(in_.scene) ? in_.scene.collider.size() : 0);
        for (std::size_t i = 0; i < loads.size(); ++i) {
            const Matrix matrix = in_.colliders.objects()[i]->matrix_at(time);
            loads[i] = {.name = in_.scene.collider[i].name,
                        .center = {matrix[0][3], matrix[1][3], matrix[2][3]}};
        }
        for (const BodyState& state : states()) {
            loads[state.collider].center = state.center;
        }
        return loads;
    }

    /// Applies an impulse to a collider, which must be a floating body.
    void push(std::size_t collider, const Vector& impulse, const Vector& angular) {
        floating_->push(collider, impulse, angular);
    }

    template <class Visit> void visit_state(Visit& visit) {
        for (std::size_t i = 0; i < in_.scene.collider.size(); ++i) {
            if (const Collider& collider = in_.scene.collider[i]; floats(collider)) {
                visit_on_host<C>(visit, state_name("collider", collider, i) + ".body",
                                 floating_->numbers(i));
            }
        }
    }

private:
    std::vector<Load> measure(const PressureSystem<C>& pressure,
                              const LoadingPressure<RealOf<C>>& loading,
                              const WallShear<RealOf<C>>& shear, const StepScales& step) {
        std::vector<Load> loads = zero_loads_;
        const std::vector<Vector> gains =
            floating_ ? floating_->gains() : std::vector<Vector>(loads.size());
        meter_.measure(in_.backend, in_.colliders, in_.walls, pressure, loading, shear, step,
                       in_.liquid.volume, gains, loads);
        return loads;
    }

    StepContext<C> in_;
    std::unique_ptr<FloatingBodies> floating_;
    LoadMeter<C> meter_;
    ChamberFinder<C> finder_;
    std::vector<Chamber> chambers_;
    std::vector<Load> zero_loads_;
};

} // namespace undine::detail
