// Moves and classifies diffuse particles over one frame, a SIMD batch at a time, after Ihmsen,
// Akinci, Akinci and Teschner (2012). With u the liquid's velocity at x + v dt, and k a kind's
// drag:
//
//   spray    v′ = exp(−k dt) (v + g dt)
//   foam     v′ = u
//   bubble   v′ = u + w + exp(−k dt) (v − u − w),   w = −buoyancy g / k
//
// and x′ = x + (v + v′) dt / 2. Lengths are in cells, and times in seconds of physics.
#pragma once

#include <undine/core/random.hpp>
#include <undine/whitewater/obstacles.hpp>
#include <undine/whitewater/state.hpp>

#include <cstring>

namespace undine::detail::foaming {

/// Some diffuse particles, one in each SIMD lane.
struct DiffuseBatch {
    Points position;
    Points velocity;
    Lane life;
    Lane kind;
    Lane longevity; ///< The particle's lifetime over its kind's mean, from 0.5 to 1.5.
    Lane rank;      ///< From 0 to 1. A particle is shown if this is under its kind's amount.
    Mask alive = Mask(true);
    Mask shown = Mask(true);

    /// Lanes beyond `count` repeat the last particle.
    DiffuseBatch(const DiffuseParticle* first_particle, int count, const RandomKey& key) {
        std::array<float, 8 * width_of<Lane>> records{};
        PerLane<int, Lane> offsets{};
        PerLane<float, Lane> kinds{};
        std::array<PerLane<float, Lane>, 2> chances{};
        for (int lane = 0; lane < width_of<Lane>; ++lane) {
            const DiffuseParticle& particle = first_particle[min(lane, count - 1)];
            offsets[lane] = 8 * lane;
            std::memcpy(&records[offsets[lane]], &particle, sizeof particle);
            const RandomKey own = key.with(particle.id());
            kinds[lane] = static_cast<float>(particle.kind());
            chances[0][lane] = static_cast<float>(own.uniform(0));
            chances[1][lane] = static_cast<float>(own.uniform(1));
        }
        const std::array<Lane, 4> first = load_quads<Lane>(records.data(), offsets);
        const std::array<Lane, 4> second = load_quads<Lane>(&records[4], offsets);
        position = {first[0], first[1], first[2]};
        velocity = {first[3], second[0], second[1]};
        life = max(second[2], Lane(0) - second[2]);
        kind = load_row(kinds.data());
        longevity = Lane(0.5F) + load_row(chances[0].data());
        rank = load_row(chances[1].data());
    }

    [[nodiscard]] Mask is(WhitewaterKind wanted) const {
        return kind == lanes<Lane>(static_cast<int>(wanted));
    }

    /// In each lane, the entry of `values` for that particle's kind.
    [[nodiscard]] Lane of_kind(const Vector& values) const {
        return select(
            is(WhitewaterKind::spray), lanes<Lane>(values[0]),
            select(is(WhitewaterKind::foam), lanes<Lane>(values[1]), lanes<Lane>(values[2])));
    }

    /// Writes the living particles consecutively at `to`, which must not be past `from`, where the
    /// batch was loaded. Returns the end of what was written.
    DiffuseParticle* store(const DiffuseParticle* from, int count, DiffuseParticle* to) const {
        const std::array parts{unpack(position[0]),
                               unpack(position[1]),
                               unpack(position[2]),
                               unpack(velocity[0]),
                               unpack(velocity[1]),
                               unpack(velocity[2]),
                               unpack(select(alive, select(shown, life, Lane(0) - life), Lane(0))),
                               unpack(kind)};
        for (int lane = 0; lane < count; ++lane) {
            to->tag = (from[lane].tag & ~3U) + static_cast<std::uint32_t>(parts[7][lane]);
            for (int axis = 0; axis < 3; ++axis) {
                to->position[axis] = parts[axis][lane];
                to->velocity[axis] = parts[3 + axis][lane];
            }
            to->life = parts[6][lane];
            to += parts[6][lane] != 0 ? 1 : 0;
        }
        return to;
    }
};

inline Points select_points(const Mask& mask, const Points& yes, const Points& no) {
    return {select(mask, yes[0], no[0]), select(mask, yes[1], no[1]), select(mask, yes[2], no[2])};
}

/// The kernels that advance and launch diffuse particles, with their inputs for one frame.
struct Motion {
    const meshing::CellGrid* liquid = nullptr; ///< The liquid at the frame's end.
    Vector liquid_corner{};
    Obstacles moving;
    Obstacles still; ///< The obstacles, frozen at the frame's end.
    Solids outflows{};
    double dt = 0;    ///< Seconds of physics.
    Vector gravity{}; ///< Cells / s²
    double bounce = 0;
    double spray_kept = 1;  ///< The share of spray's velocity that is left after a frame.
    double bubble_kept = 1; ///< That share of a bubble's velocity relative to the liquid.
    Vector rise{};          ///< A bubble's terminal velocity relative to the liquid.
    Vector amounts{};       ///< The share of each kind that is shown.
    Vector ageing{};        ///< For each kind, the share of a mean life that a frame takes.

    UNDINE_FLATTEN void advance(DiffuseBatch& batch) const {
        const Mask is_spray = batch.is(WhitewaterKind::spray);
        const Lane step = lanes<Lane>(dt);
        batch.life -= batch.of_kind(ageing) / batch.longevity;
        batch.alive = batch.life > Lane(0);
        // Heun's method between the two frames. The particle's stored velocity is that of the first
        // frame.
        const Points before = batch.velocity;
        const auto there = liquid_at(still.within_walls(batch.position + step * before));
        const Points drift = there.velocity + in_lanes(rise);
        const Points carried = select_points(batch.is(WhitewaterKind::foam), there.velocity,
                                             drift + lanes<Lane>(bubble_kept) * (before - drift));
        batch.velocity =
            select_points(is_spray || there.fill < Lane(0.01F),
                          lanes<Lane>(spray_kept) * (before + step * in_lanes(gravity)), carried);
        moving.travel(batch.position,
                      batch.position + Lane(0.5F) * step * (before + batch.velocity),
                      batch.velocity, select(is_spray, lanes<Lane>(bounce), Lane(0)), Mask(true),
                      batch.alive);
        classify(batch, is_spray);
    }

    /// New particles start at their parents, with a point of the unit ball in place of a velocity.
    /// Each is displaced in that direction, and takes the liquid's velocity plus a little scatter
    /// in the same direction.
    void launch(DiffuseBatch& batch) const {
        const Lane radius(0.7F);
        const Lane scatter(0.2F);
        const Points away = batch.velocity;
        const Points flow = liquid_at(batch.position).velocity;
        batch.velocity = flow + scatter * length(flow) * away;
        still.travel(batch.position, batch.position + radius * away, batch.velocity, Lane(0),
                     Mask(true), batch.alive);
        classify(batch, Mask(false));
    }

private:
    static Points in_lanes(const Vector& v) {
        return {lanes<Lane>(v[0]), lanes<Lane>(v[1]), lanes<Lane>(v[2])};
    }

    [[nodiscard]] meshing::CellGrid::Reading liquid_at(Points p) const {
        const Mask inside = still.wrap(p);
        return liquid->read(
            select_points(inside, p - in_lanes(liquid_corner), in_lanes({-99, 0, 0})));
    }

    /// Makes each particle spray, foam or a bubble by the liquid's fill, and draws foam to the
    /// surface. Particles that have left the domain or entered an outflow are removed.
    void classify(DiffuseBatch& batch, const Mask& was_flying) const {
        const auto here = liquid_at(batch.position);
        const Lane steepness = dot(here.gradient, here.gradient);
        // Hysteresis: existing foam may stray further from the surface than new foam forms.
        const Mask was_foam = batch.is(WhitewaterKind::foam);
        const Mask dry = here.fill < select(was_foam, Lane(0.03F), Lane(0.25F));
        const Mask deep = here.fill > select(was_foam, Lane(0.9F), Lane(0.8F)) ||
                          (here.fill > Lane(0.55F) && steepness < Lane(0.04F));
        batch.kind = select(dry, Lane(0), select(deep, Lane(2), Lane(1)));
        const Mask floats = batch.is(WhitewaterKind::foam);
        batch.velocity =
            select_points(floats || (was_flying && deep), here.velocity, batch.velocity);
        const Lane pull =
            select(floats, (Lane(0.5F) - here.fill) / max(steepness, Lane(0.4F)), Lane(0));
        Points unchanged = batch.velocity;
        still.travel(batch.position, batch.position + pull * here.gradient, unchanged, Lane(0),
                     floats, batch.alive);
        // A hidden particle lives on, since it may become a kind with a larger amount.
        batch.shown = batch.rank < batch.of_kind(amounts);
        batch.alive = batch.alive && still.wrap(batch.position) &&
                      batch.rank < lanes<Lane>(max(amounts[0], max(amounts[1], amounts[2])));
        if (outflows.count > 0) {
            const LanePoints places(batch.position);
            const Lane distance =
                lanes_from<Lane>([&](int lane) { return outflows.distance(places.at(lane)); });
            batch.alive = batch.alive && distance >= Lane(0);
        }
    }
};

} // namespace undine::detail::foaming
