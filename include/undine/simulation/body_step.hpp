// Loads on colliders within a substep, and the floating bodies that they move.
#pragma once

#include <undine/simulation/viscous_step.hpp>
#include <undine/stages/chambers.hpp>
#include <undine/stages/loads.hpp>

namespace undine::detail {

/// Each call does nothing in a scene that measures no loads.
template <class C> class BodyStep {
public:
    /// The scene and the colliders must outlive it.
    BodyStep(const Scene& scene, const Colliders<BackendOf<C>>& colliders, const Lent<C>& lent)
        : scene_(&scene), colliders_(&colliders), lent_(lent),
          floating_(has_floating_body(scene) ? floating_bodies_of(scene, colliders.bodies())
                                             : nullptr) {}

    /// Before the colliders are placed.
    void rest() {
        if (floating_) {
            floating_->rest();
        }
    }

    /// Before they are planned. `fields` are the force fields in host memory, and `speed` is the
    /// liquid's highest.
    void begin(const Span& span, const BodyForces& forces, const FieldList& fields, double speed) {
        unloaded_ = unloaded_at(span.from);
        chambers_.clear();
        if (!floating_ || span.dt == 0) {
            return;
        }
        Kicks kicks{forces.kept, forces.kick};
        if (fields.count > 0) {
            kicks.fields = [&](const Vector& p) {
                return forces.gain * fields.acceleration(lent_.walls.solids().wrapped(p));
            };
        }
        floating_->begin(span, kicks, speed);
    }

    [[nodiscard]] bool measures() const { return !unloaded_.empty(); }

    /// After the velocity is found. If it is false, bodies now move otherwise, and the velocity
    /// must be found again.
    bool settles(const WallShear<RealOf<C>>& shear, const StepScales& step, SubstepResult& result) {
        result.loads = measure(lent_.pressure.solution(), shear, step);
        if (!floating_) {
            return true;
        }
        chambers_ =
            finder_.find(lent_.backend, lent_.pressure, lent_.grid.velocity, step.cell_size);
        StepScales weightless = step;
        weightless.kick = {};
        weightless.density = step.dt / step.cell_size; // The unknown is then in pascals.
        for (Chamber& chamber : chambers_) {
            const RealOf<C>* one_pascal = finder_.filled(lent_.backend, lent_.pressure, chamber, 1);
            chamber.unit_loads = measure({one_pascal, nullptr}, {}, weightless);
        }
        return floating_->settles(result.loads, chambers_, result.events);
    }

    /// To the grid's pressure, once that holds the substep's solution.
    void add_chamber_pressures() {
        for (const Chamber& chamber : chambers_) {
            finder_.add(lent_.backend, lent_.pressure, chamber, chamber.pressure,
                        lent_.grid.pressure);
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
            state.name = scene_->collider[state.collider].name;
        }
        return states;
    }

    /// A load of zero for each collider, if loads are measured.
    [[nodiscard]] std::vector<Load> unloaded_at(double time) const {
        std::vector<Load> loads(measures_loads(*scene_) ? scene_->collider.size() : 0);
        for (std::size_t i = 0; i < loads.size(); ++i) {
            const Matrix matrix = colliders_->bodies()[i]->matrix_at(time);
            loads[i] = {.name = scene_->collider[i].name,
                        .center = {matrix[0][3], matrix[1][3], matrix[2][3]}};
        }
        for (const BodyState& state : states()) {
            loads[state.collider].center = state.center;
        }
        return loads;
    }

    /// The collider must float.
    void push(std::size_t collider, const Vector& impulse, const Vector& angular) {
        floating_->push(collider, impulse, angular);
    }

    template <class Visit> void visit_state(Visit& visit) {
        for (std::size_t i = 0; i < scene_->collider.size(); ++i) {
            if (const Collider& collider = scene_->collider[i]; floats(collider)) {
                visit_on_host<C>(visit, state_name("collider", collider, i) + ".body",
                                 floating_->numbers(i));
            }
        }
    }

private:
    std::vector<Load> measure(const std::array<const RealOf<C>*, 2>& solution,
                              const WallShear<RealOf<C>>& shear, const StepScales& step) {
        std::vector<Load> loads = unloaded_;
        const std::vector<Vector> gains =
            floating_ ? floating_->gains() : std::vector<Vector>(loads.size());
        meter_.measure(lent_.backend, *colliders_, lent_.walls, lent_.pressure, solution, shear,
                       step, lent_.grid, gains, loads);
        return loads;
    }

    const Scene* scene_;
    const Colliders<BackendOf<C>>* colliders_;
    Lent<C> lent_;
    std::unique_ptr<FloatingBodies> floating_;
    LoadMeter<C> meter_;
    ChamberFinder<C> finder_;
    std::vector<Chamber> chambers_;
    std::vector<Load> unloaded_;
};

} // namespace undine::detail
