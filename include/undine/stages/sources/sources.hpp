// Runs a scene's emitters and outflows through time, and counts the particles that they add and
// remove.
#pragma once

#include <undine/objects/colliders.hpp>
#include <undine/stages/air/orifices.hpp>
#include <undine/stages/sources/emission.hpp>
#include <undine/stages/sources/fill.hpp>
#include <undine/stages/sources/inflow_boundary.hpp>

namespace undine::detail {

/// The numbers of particles that were added and removed in one substep.
struct ParticleLedger {
    std::size_t emitted = 0;
    std::size_t drained = 0;
    std::size_t lost = 0;
};

/// The key of an object's saved state. It uses the object's name if there is one, so that the state
/// survives a change to the list.
inline std::string state_name(const std::string& list, const Object& object, std::size_t index) {
    return object.name.empty() ? element_path(list, index) : list + "." + object.name;
}

template <class C> class Sources {
public:
    /// The scene must outlive this object.
    explicit Sources(const Scene& scene)
        : scene_(&scene), grid_(grid_of(scene.domain)),
          emitters_(animated_objects_of(scene, scene.emitter, "emitter"), "emit"),
          outflows_(animated_objects_of(scene, scene.outflow, "outflow"), "emit"), emission_(scene),
          states_(scene.emitter.size()), surfaces_(scene.emitter.size()),
          idle_(scene.outflow.empty() &&
                std::ranges::all_of(scene.emitter, [](const Emitter& emitter) {
                    return emitter.mode == EmitterMode::fill && fills_at_start(emitter) &&
                           !has_keyed_switch(emitter);
                })) {}

    void place(BackendOf<C>& backend, double time) {
        emitters_.place(backend, time);
        outflows_.place(backend, time);
    }

    /// Adds the liquid of time 0, and says which emitters gave any. The two `Solids` are the
    /// same, in host and in backend memory.
    std::vector<int> fill(BackendOf<C>& backend, const Solids& host_solids, const Solids& solids,
                          ParticleStore<C>& particles) {
        std::vector<Source> sources;
        for (std::size_t i = 0; i < states_.size(); ++i) {
            if (fills_at_start(scene_->emitter[i])) {
                states_[i].opened = has_opened;
                sources.push_back({emitters_.now(i), velocity_of(i, {}) + inherited_at_start(i),
                                   static_cast<int>(i), gives_air(scene_->emitter[i])});
            }
        }
        std::ranges::sort(sources, {}, [](const Source& source) {
            return std::pair(!source.is_air, source.index);
        });
        std::vector<Shape> on_host;
        on_host.reserve(sources.size());
        for (const Source& source : sources) {
            on_host.push_back(emitters_.objects()[source.index]->shapes_at(0)[0].shape);
        }
        Array<C, BrickKey> keys;
        Array<C, Source> uploaded;
        Array<C, int> starts;
        Array<C, int> nearby;
        const std::vector<BrickKey> bricks = bricks_to_fill(on_host, host_solids, C::brick_size);
        const SourcesByBrick lists(on_host, bricks, C::brick_size);
        keys.upload(bricks);
        starts.upload(lists.starts);
        nearby.upload(lists.nearby);
        uploaded.upload(sources);
        spawner().add(backend,
                      CellFiller<C>{keys.data(), uploaded.data(), starts.data(), nearby.data(),
                                    solids, SeedPattern(scene_->particles),
                                    up_for_fills(*scene_, 0)},
                      keys.size() * C::brick_cells, particles);
        return spawner().sources_used();
    }

    void plan(BackendOf<C>& backend, const Span& span) {
        blocked_.assign(states_.size(), false);
        if (!idle_) {
            emitters_.plan(backend, span.from, span.to, span.speed_per_cell(grid_));
            outflows_.plan(backend, span.from, span.to, span.speed_per_cell(grid_));
        }
        for (std::size_t i = 0; i < states_.size(); ++i) {
            const Emitter& emitter = scene_->emitter[i];
            if (emitter.normal_speed && share_on(emitter, span) > 0) {
                surfaces_[i] = {*emitters_.objects()[i],
                                posed_emitter(i, span),
                                emitter.normal_speed->mean(span.from, span.to),
                                emitter.rate.has_value(),
                                span,
                                grid_};
            }
        }
    }

    /// The inflows that are on during a span and are not blocked. Call it after `plan`.
    [[nodiscard]] std::vector<OpenInflow> open_inflows(const Span& span) const {
        std::vector<OpenInflow> open;
        for (std::size_t i = 0; i < states_.size(); ++i) {
            const Emitter& emitter = scene_->emitter[i];
            const double share = share_on(emitter, span);
            if (emitter.mode == EmitterMode::inflow && !gives_air(emitter) && share > 0 &&
                !is_shut(i)) {
                open.push_back({posed_emitter(i, span),
                                share,
                                {},
                                emitter.normal_speed ? &surfaces_[i] : nullptr});
                if (emitter.rate) {
                    open.back().rate =
                        mean_rate(emitter, *emitter.rate, span) / std::pow(grid_.cell_size, 2);
                }
            }
        }
        return open;
    }

    /// The emitters that give air at a time, as they now stand.
    [[nodiscard]] std::vector<AirSource> air_sources_at(double time) const {
        std::vector<AirSource> open;
        for (std::size_t i = 0; i < states_.size(); ++i) {
            const Emitter& emitter = scene_->emitter[i];
            const double rate = emitter.rate && is_on_from(emitter, time, scene_->time.fps)
                                    ? emitter.rate->at(time)
                                    : 0;
            if (gives_air(emitter) && (rate > 0 || states_[i].opened == has_opened)) {
                open.push_back({emitters_.now(i), rate / std::pow(grid_.cell_size, 3)});
            }
        }
        return open;
    }

    /// The shapes that let air pass at a time, as they now stand, in the backend's memory: outflows
    /// that are on, and the hollows that solid streams from closed surfaces would pump empty.
    std::span<const Shape> vents_open_at(double time) {
        std::vector<Shape> open;
        for (std::size_t i = 0; i < scene_->outflow.size(); ++i) {
            if (is_on_from(scene_->outflow[i], time, scene_->time.fps)) {
                open.push_back(outflows_.now(i));
            }
        }
        for (std::size_t i = 0; i < states_.size(); ++i) {
            const Emitter& emitter = scene_->emitter[i];
            if (emitter.normal_speed && !emitter.rate && emitters_.now(i).has_volume() &&
                is_on_from(emitter, time, scene_->time.fps)) {
                open.push_back(emitters_.now(i));
            }
        }
        outflow_shapes_.upload(open);
        return {outflow_shapes_.data(), open.size()};
    }

    /// Shuts an inflow for this substep, because its liquid has nowhere to go. It then stays shut
    /// for `blocked_substeps` more, or every chance gap in the full vessel would restart it.
    void block(const OpenInflow& inflow) { blocked_[inflow.emitter.source] = true; }

    /// Emits and drains the particles of one substep. Call it between `find_particle_bricks` and
    /// the sort. `level_set` and `bricks` are those of the substep's start. `liquid` is a box, in
    /// cells, around all that the older particles can have reached.
    ParticleLedger exchange(BackendOf<C>& backend, const Span& span, const Contacts& contacts,
                            Bounds liquid, const RealOf<C>* level_set, const BrickIndex& bricks,
                            ParticleStore<C>& particles, std::vector<Event>& events) {
        ParticleLedger ledger;
        for (std::size_t i = 0; i < states_.size() && span.dt > 0; ++i) {
            if (gives_air(scene_->emitter[i]) && states_[i].opened == has_opened) {
                states_[i].opened = air_is_placed;
            }
        }
        for (std::size_t i = 0; i < states_.size(); ++i) {
            const Emitter& emitter = scene_->emitter[i];
            if (emitter.mode == EmitterMode::fill &&
                !is_enabled(emitter, (span.from + span.to) / 2)) {
                states_[i].opened = not_yet;
            }
        }
        if (!idle_ && span.dt > 0) {
            for (std::size_t i = 0; i < states_.size(); ++i) {
                const Emitter& emitter = scene_->emitter[i];
                if (gives_air(emitter)) {
                    continue;
                }
                const bool was_shut = is_shut(i);
                states_[i].wait = blocked_[i] ? blocked_substeps
                                              : std::max<std::uint64_t>(states_[i].wait, 1) - 1;
                if (was_shut && share_on(emitter, span) > 0) {
                    events.push_back(
                        {"inflow_blocked",
                         label_of("emitter", i, emitter.name) +
                             " gives less than it should: the vessel that it feeds is full"});
                } else if (share_on(emitter, span) > 0 &&
                           (emitter.mode == EmitterMode::inflow || states_[i].opened == not_yet)) {
                    const std::size_t given =
                        emit(backend, i, span, contacts, level_set, bricks, particles, events);
                    ledger.emitted += given;
                    if (given > 0) {
                        const double travel =
                            peak_speed(emitter, span.from, span.to) * span.dt / grid_.cell_size;
                        liquid.include(
                            posed_emitter(i, span).swept().grown(C::brick_size + travel));
                    }
                }
            }
            ledger.drained = drain(backend, span, contacts, liquid, particles);
        }
        emitters_.commit();
        outflows_.commit();
        return ledger;
    }

    /// The speed of the fastest liquid that may be emitted between two times, in m/s.
    [[nodiscard]] double top_speed(double from, double to) const {
        double top = 0;
        for (std::size_t i = 0; i < states_.size(); ++i) {
            const Emitter& emitter = scene_->emitter[i];
            if (share_on(emitter, {from, to}) > 0 &&
                (emitter.mode == EmitterMode::inflow || states_[i].opened == not_yet)) {
                top = std::max(top, peak_speed(emitter, from, to));
            }
        }
        return top;
    }

    /// The substeps to a frame that follow inflows which aim with their objects, between two times.
    /// A substep has one velocity, so its direction may turn by only a 32nd of a circle.
    [[nodiscard]] double aiming_substeps(double from, double to) const {
        constexpr int pieces = 8;
        double most = 0;
        for (std::size_t i = 0; i < states_.size() && to > from; ++i) {
            const Emitter& emitter = scene_->emitter[i];
            const Vector aim = emitter.velocity.at(from);
            if (emitter.velocity_axes == VelocityAxes::object &&
                emitter.mode == EmitterMode::inflow && length(aim) > 0 &&
                share_on(emitter, {from, to}) > 0) {
                const auto way = [&](int piece) {
                    return emitters_.objects()[i]->turned(aim, from + (to - from) * piece / pieces);
                };
                double radians = 0;
                for (int piece = 0; piece < pieces; ++piece) {
                    radians += length(way(piece + 1) - way(piece));
                }
                most = std::max(most, radians / ((to - from) * scene_->time.fps));
            }
        }
        return most * 16 / std::numbers::pi;
    }

    /// Whether a fill that has not yet been made starts between two times.
    [[nodiscard]] bool has_fill_due(double from, double to) const {
        bool is_due = false;
        for (std::size_t i = 0; i < states_.size(); ++i) {
            const Emitter& emitter = scene_->emitter[i];
            is_due = is_due || (emitter.mode == EmitterMode::fill && states_[i].opened == not_yet &&
                                share_on(emitter, {from, to}) > 0);
        }
        return is_due;
    }

    template <class Visit> void visit_state(Visit& visit) {
        for (std::size_t i = 0; i < states_.size(); ++i) {
            const std::string name = state_name("emitter", scene_->emitter[i], i);
            State& state = states_[i];
            visit_on_host<C>(visit, name + ".offset", std::span(&state.stream.offset[0], 3));
            visit_on_host<C>(visit, name + ".owed", std::span(&state.stream.owed, 1));
            visit_on_host<C>(visit, name + ".tried", std::span(&state.stream.tried, 1));
            visit_on_host<C>(visit, name + ".opened", std::span(&state.opened, 1));
            visit_on_host<C>(visit, name + ".wait", std::span(&state.wait, 1));
            if (scene_->emitter[i].normal_speed) {
                visit_on_host<C>(visit, name + ".rest_depth",
                                 std::span(&state.stream.layer.depth, 1));
                visit_on_host<C>(visit, name + ".rest_direction",
                                 std::span(&state.stream.layer.direction, 1));
            }
        }
        visit_on_host<C>(visit, "born", std::span(&spawner().born, 1));
    }

    [[nodiscard]] ParticleSpawner<C>& spawner() { return emission_.spawner(); }
    [[nodiscard]] const AnimatedObjects& emitters() const { return emitters_.objects(); }
    [[nodiscard]] const AnimatedObjects& outflows() const { return outflows_.objects(); }

private:
    // Whether an emitter has opened. Checkpoints hold these numbers.
    static constexpr std::uint64_t not_yet = 0;
    static constexpr std::uint64_t has_opened = 1;
    static constexpr std::uint64_t air_is_placed =
        2; ///< A fill of air, from its second substep on.

    struct State {
        Stream stream{};
        std::uint64_t opened = not_yet; ///< One of the three constants above.
        std::uint64_t wait = 0;         ///< Substeps until a blocked inflow tries again.
    };

    static constexpr std::uint64_t blocked_substeps = 8;

    [[nodiscard]] bool is_shut(std::size_t i) const { return blocked_[i] || states_[i].wait > 0; }

    /// An emitter's velocity key along the scene's axes, in m/s.
    [[nodiscard]] Vector velocity_of(std::size_t i, const Span& span) const {
        const Emitter& emitter = scene_->emitter[i];
        const Vector given = emitter.velocity.mean(span.from, span.to);
        return emitter.velocity_axes == VelocityAxes::object && length(given) > 0
                   ? length(given) *
                         emitters_.objects()[i]->turned(given, (span.from + span.to) / 2)
                   : given;
    }

    [[nodiscard]] PosedEmitter posed_emitter(std::size_t i, const Span& span) const {
        const Emitter& emitter = scene_->emitter[i];
        return {emitters_.now(i),     emitters_.next(i), emitters_.mover(i),
                velocity_of(i, span), emitter.inherit,   static_cast<int>(i)};
    }

    /// The velocity that the first liquid inherits from the middle of its emitter, in m/s.
    [[nodiscard]] Vector inherited_at_start(std::size_t i) {
        const double moment = 0.01 / scene_->time.fps;
        const Span span{0, moment, moment * scene_->time.scale.at(0), scene_->time.speed.at(0)};
        const double inherit = scene_->emitter[i].inherit;
        return inherit > 0 ? (inherit * span.speed_per_cell(grid_)) *
                                 emitters_.objects()[i]->drift(0, moment)
                           : Vector{};
    }

    /// Gives one emitter's liquid for a substep, and returns the number of particles.
    std::size_t emit(BackendOf<C>& backend, std::size_t i, const Span& span,
                     const Contacts& contacts, const RealOf<C>* level_set, const BrickIndex& bricks,
                     ParticleStore<C>& particles, std::vector<Event>& events) {
        const Emitter& emitter = scene_->emitter[i];
        State& state = states_[i];
        const EmitterStep step{&emitter, emitters_.objects()[i].get(), posed_emitter(i, span), span,
                               contacts};
        Emitted emitted;
        if (emitter.normal_speed) {
            emitted = emission_.from_surface(backend, step, surfaces_[i], state.stream, particles);
        } else if (emitter.rate) {
            emitted = emission_.by_rate(backend, step, mean_rate(emitter, *emitter.rate, span),
                                        state.stream, particles);
        } else {
            const bool is_opening = std::exchange(state.opened, has_opened) == not_yet;
            emitted = emission_.by_flux(backend, step, is_opening ? level_set : nullptr, bricks,
                                        state.stream, particles);
        }
        shift_rest_positions(backend, grid_.cell_size * state.stream.offset, emitted.count,
                             particles);
        if (emitted.is_short_of_rate) {
            events.push_back(
                {"inflow_blocked",
                 label_of("emitter", i, emitter.name) +
                     " gives less than its rate: it lies in a collider or outside the domain"});
        }
        if (emitted.count == 0 && emitter.mode == EmitterMode::fill) {
            events.push_back(
                {"empty_emitter", label_of("emitter", i, emitter.name) +
                                      " found no room to fill: it is too thin, or lies in "
                                      "liquid, in a collider or outside the domain"});
        }
        return emitted.count;
    }

    /// Returns the number of particles that outflows and fills of air have taken.
    std::size_t drain(BackendOf<C>& backend, const Span& span, const Contacts& contacts,
                      const Bounds& liquid, ParticleStore<C>& particles) {
        std::vector<PosedEmitter> open_outflows;
        for (std::size_t i = 0; i < scene_->outflow.size(); ++i) {
            const PosedEmitter outflow{outflows_.now(i), outflows_.next(i), outflows_.mover(i)};
            if (share_on(scene_->outflow[i], span) > 0 && !outflow.swept().within(liquid).empty()) {
                open_outflows.push_back(outflow);
            }
        }
        for (std::size_t i = 0; i < states_.size(); ++i) {
            const Emitter& emitter = scene_->emitter[i];
            if (gives_air(emitter) && emitter.mode == EmitterMode::fill &&
                share_on(emitter, span) > 0 && states_[i].opened == not_yet) {
                states_[i].opened = has_opened;
                open_outflows.push_back({emitters_.next(i), emitters_.next(i)});
            }
        }
        if (open_outflows.empty()) {
            return 0;
        }
        open_outflows_.upload(open_outflows);
        return backend.template total_of<AtomicSum>([&](AtomicSum* drained) {
            backend.map(
                "emit", particles.count(),
                DrainParticles<C>{open_outflows_.data(), static_cast<int>(open_outflows.size()),
                                  contacts.after(), span.dt / grid_.cell_size, particles.keys(),
                                  particles.position().in(), particles.velocity().in(), drained});
        });
    }

    const Scene* scene_;
    GridSpec grid_;
    PosedObjects<BackendOf<C>> emitters_;
    PosedObjects<BackendOf<C>> outflows_;
    Emission<C> emission_;
    std::vector<State> states_;
    std::vector<EmittingSurface> surfaces_; ///< Of the inflows that have a normal speed.
    std::vector<bool> blocked_; ///< Whether each emitter is blocked in the current substep.
    bool idle_;                 ///< True if no particle is emitted or drained after the start.
    Array<C, PosedEmitter> open_outflows_;
    Array<C, Shape> outflow_shapes_;
};

} // namespace undine::detail
