// One frame in the life of whitewater, a batch of particles at a time.
#pragma once

#include <undine/core/random.hpp>
#include <undine/whitewater/obstacles.hpp>
#include <undine/whitewater/state.hpp>

#include <cstring>

namespace undine::detail::foaming {

struct SpeckBatch {
    Points position;
    Points velocity;
    Lane life;
    Lane kind;
    Lane longevity; ///< Its lifetimes over the mean ones.
    Lane rank;      ///< From 0 to 1. It is shown if this is under its kind's amount.
    Mask alive = Mask(true);
    Mask shown = Mask(true);

    /// Lanes beyond `count` repeat the last.
    SpeckBatch(const Speck* specks, int count, const RandomKey& key) {
        std::array<float, 8 * width_of<Lane>> records{};
        PerLane<int, Lane> offsets{};
        PerLane<float, Lane> kinds{};
        std::array<PerLane<float, Lane>, 2> chances{};
        for (int lane = 0; lane < width_of<Lane>; ++lane) {
            const Speck& speck = specks[min(lane, count - 1)];
            offsets[lane] = 8 * lane;
            std::memcpy(&records[offsets[lane]], &speck, sizeof speck);
            const RandomKey own = key.with(speck.id());
            kinds[lane] = static_cast<float>(speck.kind());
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

    /// The entry of its kind.
    [[nodiscard]] Lane of_kind(const Vector& values) const {
        return select(
            is(WhitewaterKind::spray), lanes<Lane>(values[0]),
            select(is(WhitewaterKind::foam), lanes<Lane>(values[1]), lanes<Lane>(values[2])));
    }

    /// Writes those that are alive from `to` on, which is not past `from`. Returns their end.
    Speck* store(const Speck* from, int count, Speck* to) const {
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

struct Motion {
    const meshing::CellGrid* liquid = nullptr; ///< At the frame's end.
    Vector liquid_corner{};
    Obstacles moving;
    Obstacles still; ///< As they stand at the frame's end.
    Solids outflows{};
    double dt = 0;    ///< Seconds of physics.
    Vector gravity{}; ///< Cells for each squared second.
    double bounce = 0;
    double spray_kept = 1;  ///< Of its velocity, after a frame.
    double bubble_kept = 1; ///< Of its velocity through the liquid.
    Vector rise{};          ///< What that tends to.
    Vector amounts{};       ///< By kind.
    Vector ageing{};        ///< The share of a mean life that a frame takes.

    UNDINE_FLATTEN void advance(SpeckBatch& specks) const {
        const Mask is_spray = specks.is(WhitewaterKind::spray);
        const Lane step = lanes<Lane>(dt);
        specks.life -= specks.of_kind(ageing) / specks.longevity;
        specks.alive = specks.life > Lane(0);
        // Heun's method between the two frames: its own velocity is that of the first.
        const Points before = specks.velocity;
        const auto there = liquid_at(still.within_walls(specks.position + step * before));
        const Points drift = there.velocity + in_lanes(rise);
        const Points carried = select_points(specks.is(WhitewaterKind::foam), there.velocity,
                                             drift + lanes<Lane>(bubble_kept) * (before - drift));
        specks.velocity =
            select_points(is_spray || there.fill < Lane(0.01F),
                          lanes<Lane>(spray_kept) * (before + step * in_lanes(gravity)), carried);
        moving.travel(specks.position,
                      specks.position + Lane(0.5F) * step * (before + specks.velocity),
                      specks.velocity, select(is_spray, lanes<Lane>(bounce), Lane(0)), Mask(true),
                      specks.alive);
        settle(specks, is_spray);
    }

    /// New ones stand at their parents, with a point of the unit ball for a velocity. They go
    /// that way, and move with the liquid and a little that way too.
    void launch(SpeckBatch& specks) const {
        const Lane radius(0.7F);
        const Lane scatter(0.2F);
        const Points away = specks.velocity;
        const Points flow = liquid_at(specks.position).velocity;
        specks.velocity = flow + scatter * length(flow) * away;
        still.travel(specks.position, specks.position + radius * away, specks.velocity, Lane(0),
                     Mask(true), specks.alive);
        settle(specks, Mask(false));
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

    /// Gives each the kind that its place calls for, and draws foam to the surface.
    void settle(SpeckBatch& specks, const Mask& was_flying) const {
        const auto here = liquid_at(specks.position);
        const Lane steepness = dot(here.slope, here.slope);
        // Foam may stray further from the surface than it takes to become foam.
        const Mask was_foam = specks.is(WhitewaterKind::foam);
        const Mask dry = here.fill < select(was_foam, Lane(0.03F), Lane(0.25F));
        const Mask deep = here.fill > select(was_foam, Lane(0.9F), Lane(0.8F)) ||
                          (here.fill > Lane(0.55F) && steepness < Lane(0.04F));
        specks.kind = select(dry, Lane(0), select(deep, Lane(2), Lane(1)));
        const Mask floats = specks.is(WhitewaterKind::foam);
        specks.velocity =
            select_points(floats || (was_flying && deep), here.velocity, specks.velocity);
        const Lane pull =
            select(floats, (Lane(0.5F) - here.fill) / max(steepness, Lane(0.4F)), Lane(0));
        Points unchanged = specks.velocity;
        still.travel(specks.position, specks.position + pull * here.slope, unchanged, Lane(0),
                     floats, specks.alive);
        // One that is hidden lives on, since it may become a kind with a larger amount.
        specks.shown = specks.rank < specks.of_kind(amounts);
        specks.alive = specks.alive && still.wrap(specks.position) &&
                       specks.rank < lanes<Lane>(max(amounts[0], max(amounts[1], amounts[2])));
        if (outflows.count > 0) {
            const LanePoints places(specks.position);
            const Lane distance =
                lanes_from<Lane>([&](int lane) { return outflows.distance(places.at(lane)); });
            specks.alive = specks.alive && distance >= Lane(0);
        }
    }
};

} // namespace undine::detail::foaming
