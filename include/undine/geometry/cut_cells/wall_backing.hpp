// A thin wall with liquid on only one side is treated as the surface of a solid.
//
// A cell has one pressure, so a cell that a thin wall cuts in two can stand for only one of its
// parts. If each stands for its larger part, the wall is a staircase of cell faces. But where the
// other side is dry, every such cell can stand for the wet part, with that part's open share of
// each face, and the cells just behind the wall can count as solid. The wall is then "backed", and
// is as accurate as a thick one. The choice depends only on where the particles are now.
#pragma once

#include <undine/backend/atomics.hpp>
#include <undine/geometry/cut_cells/wall_links.hpp>
#include <undine/particles/store.hpp>

namespace undine::detail {

/// Whether there is liquid on the same side of the walls as a cell's anchor (0), and on any other
/// side (1).
using WetSides = std::array<std::uint8_t, 2>;

/// A cell's wet sides, as its neighbours see them.
struct WetMarks {
    static constexpr std::uint8_t anchor_side = 1;
    static constexpr std::uint8_t hidden_side = 2; ///< Only in a cell that is two-sided.
    static constexpr std::uint8_t solid = 4;       ///< A particle is in a cell with no anchor.

    UNDINE_HD static std::uint8_t of(const WallCell& wall, const WetSides& wet) {
        if (!wall.anchored()) {
            return wet[0] != 0 ? solid : 0;
        }
        return (wet[0] != 0 ? anchor_side : 0) |
               (wet[1] != 0 && wall.is_two_sided() ? hidden_side : 0);
    }
};

/// Marks the part of a cell that each particle is in.
template <class C> struct MarkWetSides {
    WallView<C> walls;
    Vec3<const RealOf<C>*> position;
    WetSides* wet;

    /// The value of `wet[0]` in a cell that has only one side, where more particles add nothing.
    static constexpr std::uint8_t settled = 2;

    template <class Particles> UNDINE_HD void operator()(const Particles& particles) const {
        const int slot = walls.brick_walls[particles.brick()].slot;
        if (slot < 0) {
            return;
        }
        const auto at = load_vector(particles, position);
        const auto size = lanes<LaneOf<Particles>>(C::brick_size);
        const auto places = unpack(floor(at[0]) + size * (floor(at[1]) + size * floor(at[2])));
        const auto points = unpack_vector(at);
        for (int lane = 0; lane < particles.count(); ++lane) {
            const int i = slot * C::brick_cells + static_cast<int>(places[lane]);
            if (atomic_load(wet[i].data()) == settled) {
                continue;
            }
            const WallCell& wall = walls.cells[i];
            atomic_store(&wet[i][walls.side_at(wall, particles.brick(), lane_of(points, lane))],
                         wall.is_two_sided() ? std::uint8_t{1} : settled);
        }
    }
};

/// Merges the wet marks of the 3³ cells about a cell, by the side of the walls that each is on.
template <class C>
UNDINE_HD WetSides wet_around(const WallSite<C>& site, const WallCell& wall,
                              const std::uint8_t* marks) {
    Reach anchor_side = 0;
    Reach hidden_side = 0;
    site.for_neighbours([&](int slot, const Int3& /*offset*/, int index) {
        const Reach own = index >= 0 ? marks[index] : 0;
        anchor_side |= (own & WetMarks::anchor_side) << slot;
        hidden_side |= (own & WetMarks::hidden_side) / 2 << slot;
    });
    const auto is_any = [&](Reach joined) {
        return static_cast<std::uint8_t>(((anchor_side & joined) | (hidden_side & ~joined)) != 0);
    };
    return {is_any(wall.reach[0]), is_any(~wall.reach[0])};
}

/// Whether a thin wall ends in a cell or so near it that liquid reaches both of the cell's parts.
UNDINE_HD inline bool is_at_edge(const WallCell& wall) {
    return wall.anchored() && wall.split && !wall.is_two_sided();
}

/// The sides of `wall` that the `marks` of another cell show to be wet, as bits: 1 for its anchor's
/// side, and 2 for the other. `height` is that of the other cell's centre over the wall's plane.
UNDINE_HD inline unsigned sides_wetted(const WallCell& wall, const WallCell& other,
                                       std::uint8_t marks, double height) {
    const bool is_same_wall = other.lone_shape == wall.lone_shape;
    const float alike = dot(other.anchor_facing, wall.anchor_facing);
    if (other.is_two_sided()) {
        if (!is_same_wall || abs(alike) < 0.5F) {
            return 3;
        }
        return alike > 0 ? marks : (marks >> 1U | marks << 1U) & 3U;
    }
    // A stream that has just left the edge wets neither side.
    const bool is_past_edge = other.split || (abs(alike) < 0.8F && abs(height) < 1.3);
    if (is_past_edge && (is_same_wall || other.clearance >= near_wall)) {
        return 0;
    }
    return other.split ? 3 : (height > 0 ? 1 : 2);
}

/// The wet sides within two cells, by the wall's tangent plane. `wet_around` follows open links,
/// and so near a free edge it finds the same liquid on both sides. The wall would end in a
/// staircase there, whose first step dams the flow. `marks` are not dilated.
template <class C>
UNDINE_HD UNDINE_NOINLINE WetSides wet_about_plane(const WallSite<C>& site, const WallCell& wall,
                                                   const std::uint8_t* marks) {
    const Vector normal = convert<double>(wall.anchor_facing);
    const double centre_height =
        wall.anchor_distance + dot(normal, centre_of(site.global()) - site.anchor({}));
    unsigned sides = 0;
    bool is_over_face = false;
    for (int k = 0; k < 125 && sides != 3; ++k) {
        const Int3 offset = cube_coordinates(k, 5) - Int3{2, 2, 2};
        if (const int index = site.index_at(offset);
            index >= 0 && marks[index] != 0 && marks[index] != WetMarks::solid) {
            const WallCell& other = site.walls.cells[index];
            sides |= sides_wetted(wall, other, marks[index],
                                  centre_height + dot(normal, convert<double>(offset)));
            is_over_face =
                is_over_face ||
                (other.is_two_sided() && abs(dot(other.anchor_facing, wall.anchor_facing)) > 0.9F);
        }
    }
    // Past the edge, a cell's normal points away from that edge, and gives no plane of the wall.
    sides = is_over_face ? sides : 3;
    return {static_cast<std::uint8_t>(sides & 1U), static_cast<std::uint8_t>(sides >> 1U)};
}

/// Whether a cell may lie near a free edge of its wall. `found` is from `wet_around`.
template <class C>
UNDINE_HD bool may_be_near_edge(const WallSite<C>& site, const WallCell& wall,
                                const WetSides& found) {
    if (found[0] == 0 || wall.lone_shape < 0) {
        return false;
    }
    bool is_near = found[1] != 0;
    for (int slot = 0; slot < 27 && !is_near && wall.reach[0] == full_reach; ++slot) {
        const WallCell* other = site.at(around_offset(slot));
        is_near = other != nullptr && is_at_edge(*other);
    }
    return is_near;
}

/// Whether a wall's core cell has liquid beside it, but not inside it or on two opposite sides.
template <class C>
UNDINE_HD bool is_wet_on_one_side(const WallSite<C>& site, const std::uint8_t* marks) {
    const auto is_wet = [&](const Int3& offset) {
        return site.index_at(offset) >= 0 && marks[site.index_at(offset)] != 0;
    };
    int most = is_wet({}) ? 2 : 0;
    for (int axis = 0; axis < 3; ++axis) {
        most = max(most, (is_wet(along(axis, -1)) ? 1 : 0) + (is_wet(along(axis, 1)) ? 1 : 0));
    }
    return most == 1;
}

/// Decides what a cell beside a thin wall stands for. `spread` are the `marks`, dilated by one
/// cell, so liquid within two cells counts.
template <class C>
UNDINE_HD Backing choose_backing(const WallSite<C>& site, const WallCell& wall,
                                 const std::uint8_t* marks, const std::uint8_t* spread) {
    // No particle in front of a wall reads a face of a cell whose centre is further behind it.
    constexpr float deepest = 2.3F;
    if (wall.core) {
        return is_wet_on_one_side(site, spread) ? Backing::filled : Backing::none;
    }
    if (!wall.anchored() || !wall.sees_other_side || wall.clearance > deepest) {
        return Backing::none;
    }
    WetSides found = wet_around(site, wall, spread);
    bool has_two_parts = wall.is_two_sided();
    if (may_be_near_edge(site, wall, found)) {
        const WetSides by_plane = wet_about_plane(site, wall, marks);
        // A cell that holds particles is never filled.
        const bool buries = by_plane[0] == 0 && !wall.split && marks[site.index_at({})] != 0;
        if (by_plane[0] != by_plane[1] && !buries) {
            found = by_plane;
            has_two_parts = wall.split;
        }
    }
    if (found[0] == found[1]) {
        return Backing::none;
    }
    if (has_two_parts) {
        return found[0] != 0 ? Backing::anchor_side : Backing::hidden_side;
    }
    if (found[0] == 0) {
        return Backing::filled;
    }
    return wall.clearance < 1.4F ? Backing::in_front : Backing::none;
}

/// The colliders as seen from an open point, with all that is behind the nearest wall solid.
struct OneSide {
    const Solids& solids;
    Vector anchor;
    Nearby wall; ///< The nearest to the anchor.

    /// How far `p` must move along the wall's normal to be clear of the wall. Distances are
    /// measured from the lifted point.
    [[nodiscard]] UNDINE_HD double lift_of(const Vector& p) const {
        return max(0.2 - wall.distance - dot(wall.normal, p - anchor), 0.0);
    }

    [[nodiscard]] UNDINE_HD Nearby nearby(const Vector& p) const {
        const double lift = lift_of(p);
        const Vector lifted = p + lift * wall.normal;
        const Nearby found = solids.nearby(lifted);
        // Over the anchor's own face, no wall can lie between the two points.
        const double height =
            wall.distance + dot(0.5 * (wall.normal + found.normal), lifted - anchor);
        const bool is_over_face = found.distance > 0 && dot(found.normal, wall.normal) > 0.9 &&
                                  abs(found.distance - height) < 0.05;
        const bool is_hidden = !is_over_face && solids.separates(anchor, lifted);
        return {(is_hidden ? -1 : 1) * abs(found.distance) - lift,
                dot(found.normal, wall.normal) < 0 ? wall.normal : found.normal};
    }

    [[nodiscard]] UNDINE_HD double volume_distance(const Vector& p) const {
        return nearby(p).distance;
    }
};

/// Returns the most open of the 3³ points that a wall hides from a cell's `anchor`, or `no_anchor`
/// if there is none.
UNDINE_HD inline std::uint8_t hidden_anchor(const Solids& solids, const Int3& cell,
                                            const WallCell& wall) {
    const Vector anchor = anchor_point(solids, cell, wall.anchor);
    std::uint8_t best = WallCell::no_anchor;
    double most_room = 2 * least_gap + solids.slack;
    if (wall.is_flat) {
        // Behind a flat wall, that is the corner that lies deepest.
        const Vector normal = wall.wall_at_anchor(solids, anchor).normal;
        const auto end = [&](int axis) { return normal[axis] < 0 ? 1 : -1; };
        const auto corner = static_cast<std::uint8_t>(around_slot({end(0), end(1), end(2)}));
        const Vector at = anchor_point(solids, cell, corner);
        // At a vessel's edge that corner may instead be outside, round the bend.
        if (const Nearby behind = solids.nearby(at); behind.distance > most_room &&
                                                     dot(behind.normal, normal) < -0.9 &&
                                                     solids.separates(anchor, at)) {
            return corner;
        }
    }
    for (std::uint8_t other = 0; other < 27; ++other) {
        const Vector at = anchor_point(solids, cell, other);
        if (const double room = solids.distance(at);
            room > most_room && solids.separates(anchor, at)) {
            most_room = room;
            best = other;
        }
    }
    return best;
}

/// Returns `wall` with a `backing` applied. Its links are left for `BlockBackedLinks` to update.
UNDINE_HD UNDINE_NOINLINE inline WallCell backed_cell(const Solids& all, const Int3& cell,
                                                      WallCell wall, Backing backing) {
    Solids solids = all.narrowed(wall.lone_shape);
    // A moving mesh is surveyed roughly, but the shares of its faces must agree with one another.
    solids.slack = solids.slack < 0.02 ? solids.slack : 0;
    wall.backing = backing;
    if (backing == Backing::none) {
        return wall;
    }
    if (backing == Backing::hidden_side) {
        wall.anchor = hidden_anchor(solids, cell, wall);
        if (wall.anchored()) {
            wall.set_wall_at_anchor(solids.nearby(anchor_point(solids, cell, wall.anchor)));
        }
        wall.octants[0] = wall.octants[1];
    } else if (backing == Backing::filled) {
        wall.anchor = WallCell::no_anchor;
    }
    if (wall.reaches_behind()) {
        wall.split = false;
        wall.octants[1] = {};
    }
    if (!wall.anchored()) {
        wall.core = false;
        wall.open_share = {};
        wall.octants[0] = {};
        wall.capacity_share = 0;
        return wall;
    }
    const Vector anchor = anchor_point(solids, cell, wall.anchor);
    const OneSide side{solids, anchor, wall.wall_at_anchor(solids, anchor)};
    if (wall.reaches_behind()) {
        wall.open_share = open_shares_of(side, cell);
    }
    const Nearby at_centre = side.nearby(centre_of(cell));
    wall.distance = static_cast<float>(at_centre.distance);
    wall.facing = convert<float>(at_centre.normal);
    return wall;
}

/// Recomputes the apertures of the faces that touch a backed cell. The other faces keep their
/// apertures from `two_sided`, which holds the cells without any backing.
struct BlockBackedLinks {
    static constexpr auto band = static_cast<float>(wall_band);

    const WallCell* two_sided;

    template <class C> UNDINE_HD void operator()(const WallSite<C>& site, WallCell& wall) const {
        wall.aperture = two_sided[&wall - site.walls.cells].aperture;
        for (int axis = 0; axis < 3; ++axis) {
            const WallCell* below = site.at(along(axis, -1));
            if (below != nullptr && (wall.is_backed() || below->is_backed())) {
                wall.aperture[axis] = is_back_face(wall, *below) || is_back_face(*below, wall)
                                          ? static_cast<float>(blocked_face)
                                          : BlockLinks::aperture_of(site, wall, axis);
            }
        }
        wall.summarise();
        if (wall.is_backing()) {
            continue_surface(site, wall);
        }
    }

    /// Nothing passes between the backing and the open space behind it.
    UNDINE_HD static bool is_back_face(const WallCell& filled, const WallCell& open) {
        return filled.is_backing() && open.anchored() && !open.is_backed();
    }

    /// A filled cell takes the mean of the tangent planes of the wet cells about it.
    template <class C>
    UNDINE_HD static void continue_surface(const WallSite<C>& site, WallCell& wall) {
        Vector normal{};
        double distance = 0;
        int count = 0;
        site.for_neighbours([&](int /*slot*/, const Int3& offset, int index) {
            const WallCell* other = index >= 0 ? site.walls.cells + index : nullptr;
            if (other != nullptr && other->is_backed() && other->anchored()) {
                const Vector facing = convert<double>(other->facing);
                normal = normal + facing;
                distance += other->distance - dot(facing, convert<double>(offset));
                ++count;
            }
        });
        wall.facing = convert<float>((1 / max(length(normal), 1e-9)) * normal);
        wall.distance = count > 0 ? static_cast<float>(distance / count) : -abs(wall.clearance);
    }
};

} // namespace undine::detail
