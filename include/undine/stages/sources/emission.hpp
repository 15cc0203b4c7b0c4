// Makes the particles that one emitter gives in one substep, in one of three ways: by the flux of a
// moving lattice through its shape, at a rate all over its shape, or from its surface.
#pragma once

#include <undine/geometry/free_fall.hpp>
#include <undine/stages/sources/emitting_surface.hpp>
#include <undine/stages/sources/schedule.hpp>
#include <undine/stages/sources/spawner.hpp>

namespace undine::detail {

/// The upward unit vector, or zero if no body floats, which spares fills the search for hulls.
inline Vector up_for_fills(const Scene& scene, double time) {
    return has_floating_body(scene) ? up_of(scene.forces.gravity.at(time)) : Vector{};
}

/// What an emitter's particles carry over from one substep to the next.
struct Stream {
    /// How far the stream has moved, in cells. It displaces the `FluxSampler`'s lattice.
    Vector offset{};
    double owed = 0;         ///< The part of a particle that a rate has yet to give.
    std::uint64_t tried = 0; ///< The points of the sampler's sequence used so far.
    RestLayer layer{};       ///< Of an inflow that has a normal speed.

    /// Adds to what is owed, and takes out the whole particles.
    std::size_t take_whole(double particles) {
        owed += particles;
        require_indexable(owed);
        const auto whole = static_cast<std::size_t>(owed);
        owed -= static_cast<double>(whole);
        return whole;
    }
};

/// One emitter during one substep.
struct EmitterStep {
    const Emitter* emitter;
    AnimatedObject* object;
    PosedEmitter posed;
    Span span;
    Contacts contacts;
};

struct Emitted {
    std::size_t count = 0;
    bool is_short_of_rate = false;
};

template <class C> class Emission {
public:
    /// The scene must outlive this object.
    explicit Emission(const Scene& scene)
        : scene_(&scene), grid_(grid_of(scene.domain)), spawner_(scene),
          // Only a full jitter samples a nozzle's area without bias.
          pattern_(ParticleSettings{scene.particles.per_cell, scene.particles.seed, 1}) {}

    /// For a fill, or an inflow with a velocity. If `level_set` is given, the emitter is opening,
    /// and also fills the part of its shape that holds no liquid.
    Emitted by_flux(BackendOf<C>& backend, const EmitterStep& step, const RealOf<C>* level_set,
                    const BrickIndex& bricks, Stream& stream, ParticleStore<C>& particles) {
        const Span& span = step.span;
        const bool flows = step.emitter->mode == EmitterMode::inflow;
        const Vector travel = (flows ? cells_per_speed(step) : 0) * step.posed.velocity;
        const double inherited = flows ? inherited_share(step) : 0;
        stream.offset = stream.offset + travel + drift_of(step, inherited);

        Bounds ends = step.posed.swept().within({{}, grid_.extent});
        const bool reaches_domain = !ends.empty();
        ends = ends.grown(inherited > 0 ? inherited * step.object->travel(span.from, span.to, ends)
                                        : 0);
        ends.include(Bounds{ends.low + travel, ends.high + travel});
        const Int3 first = reaches_domain ? cell_of(ends.low - stream.offset) : Int3{};
        const Int3 size =
            reaches_domain ? cell_of(ends.high - stream.offset) - first + Int3{1, 1, 1} : Int3{};
        const double cells = static_cast<double>(size[0]) * size[1] * size[2];
        require_indexable(cells);
        return {
            spawner_.add(backend,
                         FluxSampler<C>{step.posed, step.contacts, pattern_, stream.offset, travel,
                                        inherited, first, size, level_set, bricks, flows,
                                        flows ? Vector{} : up_for_fills(*scene_, span.from)},
                         static_cast<std::size_t>(cells), particles)};
    }

    /// `rate` is the mean over the substep, in m³/s.
    Emitted by_rate(BackendOf<C>& backend, const EmitterStep& step, double rate, Stream& stream,
                    ParticleStore<C>& particles) {
        const Span& span = step.span;
        const std::size_t wanted = stream.take_whole(rate * span.dt * scene_->particles.per_cell /
                                                     std::pow(grid_.cell_size, 3));
        const Bounds bounds =
            Bounds{step.posed.before.low, step.posed.before.high}.within({{}, grid_.extent});
        stream.offset = stream.offset + stream_travel(step.posed, rate, span);
        std::size_t made = 0;
        // Each round tries more points for each one that is missing, in case little of the box is
        // open.
        for (std::size_t tries = 3; made < wanted && tries < 5000 && !bounds.empty(); tries *= 4) {
            const std::size_t items = std::min(tries * (wanted - made + 8), 4 * wanted + 1'000'000);
            made += spawner_.add(backend,
                                 RateSampler{step.posed, step.contacts, bounds,
                                             span.dt / grid_.cell_size, next_point(stream)},
                                 items, particles, wanted - made);
            stream.tried += items;
        }
        return {made, made < wanted};
    }

    /// Without a rate, what the surface would give behind walls is lost. With one, the open part of
    /// the surface makes up for it.
    Emitted from_surface(BackendOf<C>& backend, const EmitterStep& step,
                         const EmittingSurface& surface, Stream& stream,
                         ParticleStore<C>& particles) {
        const Emitter& emitter = *step.emitter;
        const double cells = emitter.rate ? mean_rate(emitter, *emitter.rate, step.span) *
                                                step.span.dt / std::pow(grid_.cell_size, 3)
                                          : surface.flux() * cells_per_speed(step);
        stream.offset = stream.offset +
                        surface.advance(stream.layer, cells, cells_per_speed(step)) +
                        drift_of(step, inherited_share(step));
        const std::size_t wanted = stream.take_whole(cells * scene_->particles.per_cell);
        const int rounds = emitter.rate ? 200 : 1;
        std::size_t made = 0;
        for (int round = 0; round < rounds && made < wanted; ++round) {
            births_.upload(surface.births(wanted - made, next_point(stream), cells_per_speed(step),
                                          stream.layer));
            stream.tried += wanted - made;
            made += spawner_.add(backend,
                                 SurfaceSampler{births_.data(), step.contacts, step.posed.source},
                                 births_.size(), particles);
        }
        return {made, emitter.rate && made < wanted};
    }

    [[nodiscard]] ParticleSpawner<C>& spawner() { return spawner_; }

private:
    /// The time for which the emitter is on, over the cell size.
    [[nodiscard]] double cells_per_speed(const EmitterStep& step) const {
        return share_on(*step.emitter, step.span) * step.span.dt / grid_.cell_size;
    }

    /// The share of the emitter's own displacement by which its new liquid moves.
    [[nodiscard]] double inherited_share(const EmitterStep& step) const {
        return step.emitter->inherit * step.span.speed_per_cell(grid_) * step.span.dt /
               grid_.cell_size;
    }

    [[nodiscard]] static Vector drift_of(const EmitterStep& step, double share) {
        return share > 0 ? share * step.object->drift(step.span.from, step.span.to) : Vector{};
    }

    /// Each seed has its own stretch of the samplers' sequence.
    [[nodiscard]] std::uint64_t next_point(const Stream& stream) const {
        return (static_cast<std::uint64_t>(scene_->particles.seed) << 32U) + stream.tried;
    }

    /// The cells by which a stream of `rate` m³/s gets longer in a span. It runs along the
    /// emitter's velocity, or else along gravity, and no slower than the emitter's box can pass
    /// that rate.
    [[nodiscard]] Vector stream_travel(const PosedEmitter& posed, double rate,
                                       const Span& span) const {
        const double speed = length(posed.velocity);
        const Vector up = up_of(scene_->forces.gravity.at(span.from));
        const Vector way = speed > 0        ? (1 / speed) * posed.velocity
                           : length(up) > 0 ? -1.0 * up
                                            : Vector{0, 0, -1};
        const Vector size = grid_.cell_size * (posed.before.high - posed.before.low);
        const double area = abs(way[0]) * size[1] * size[2] + abs(way[1]) * size[2] * size[0] +
                            abs(way[2]) * size[0] * size[1];
        return (max(speed, area > 0 ? rate / area : 0) * span.dt / grid_.cell_size) * way;
    }

    const Scene* scene_;
    GridSpec grid_;
    ParticleSpawner<C> spawner_;
    SeedPattern pattern_;
    Array<C, SurfaceBirth> births_;
};

} // namespace undine::detail
