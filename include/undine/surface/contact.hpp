// Fits the mesh to walls. Vertices that belong on a collider or a side of the domain are projected
// onto it, and the other vertices are kept on the liquid's side. Lengths are in cells.
#pragma once

#include <undine/surface/level.hpp>

#include <bit>

namespace undine::detail::meshing {

/// What a vertex touches, as found from the eight voxels around it.
struct Contact {
    bool free = true; ///< The vertex borders on air.
    bool on_collider = false;
    bool near_collider = false;
    Vec3<std::int8_t> side{-1, -1, -1}; ///< For each axis, the side that it lies on, or -1.
    std::uint8_t toward = 0;            ///< A bit for each direction in which a collider is met.
    Point anchor{};                     ///< The nearest of those voxel centres in the liquid.
    Point normal{};                     ///< The normal of the collider that it lies on.

    [[nodiscard]] bool on_wall() const {
        return on_collider || side[0] >= 0 || side[1] >= 0 || side[2] >= 0;
    }
};

/// Classifies the vertex at `p`. Extraction rounds off the contact line, where liquid, air and a
/// wall meet, so a vertex on that line is moved to the mean of the liquid's own zero crossings.
inline Contact find_contact(const Voxels& voxels, const Level& level, Point& p) {
    const Int3 base = floor_of(voxels.in_voxels(p));
    const std::array<float, 8> corners = voxels.corners(level.liquid, base);
    Contact contact;
    Point crossings{};
    float crossed = 0;
    float nearest = 1e9F;
    for (int corner = 0; corner < 8; ++corner) {
        if (corners[corner] >= 0) {
            continue;
        }
        const Point wet = voxels.centre_of(base + cube_coordinates(corner, 2));
        if (const float way = dot(wet - p, wet - p); way < nearest) {
            nearest = way;
            contact.anchor = wet;
        }
        for (int axis = 0; axis < 3; ++axis) {
            const int end = 1 - (corner >> axis & 1);
            const float step = (end == 1 ? 1.0F : -1.0F) * voxels.size();
            const float other = corners[corner ^ 1 << axis];
            if (other == Level::solid_level &&
                voxels.domain().to_side(axis, wet[axis] + step) < 1e-3F * voxels.size()) {
                contact.side[axis] = static_cast<std::int8_t>(end);
            } else if (other == Level::solid_level) {
                contact.on_collider = true;
                contact.toward |= static_cast<std::uint8_t>(1 << (2 * axis + end));
            } else if (other >= 0) {
                const float share = corners[corner] / (corners[corner] - other);
                crossings = crossings + wet + along(axis, share * step);
                crossed += 1;
            }
        }
    }
    if (contact.on_wall()) {
        contact.free = crossed > 0;
        p = contact.free ? (1 / crossed) * crossings : p;
    }
    contact.near_collider =
        nearest < 1e9F && (contact.on_collider || voxels.domain().clearance(p) < 1 + voxels.size());
    return contact;
}

/// Moves vertices onto the walls that their `Contact` names, and out of colliders.
class WallFitter {
public:
    WallFitter(const Voxels& voxels, double overlap)
        : domain_(voxels.domain()), voxel_(voxels.size()), overlap_(overlap) {}

    /// Returns the vertex's fitted position. With `sink`, a vertex on a collider is also pushed
    /// into the collider by the overlap.
    [[nodiscard]] Point fitted(const Point& p, Contact& contact, bool sink) const {
        Vector at = clamp_to_sides(domain_.in_domain(p), contact);
        if (contact.near_collider) {
            const Vector anchor = domain_.in_domain(contact.anchor);
            Vector out_of_corner{};
            at = short_of_walls(anchor, contact.on_collider
                                            ? project_to_corner(at, anchor, contact, out_of_corner)
                                            : at);
            const Nearby wall = domain_.solids.nearby(at);
            if (wall.distance < (contact.on_collider ? 2 * voxel_ : 0)) {
                // A mesh's distance is exact only close to it, so the first move is corrected.
                at = at - (wall.distance - least_gap) * wall.normal;
                at = short_of_walls(anchor, at);
                const Nearby close = domain_.solids.nearby(at);
                at = at - (close.distance - least_gap) * close.normal;
                contact.normal = convert<float>(wall.normal);
                const Vector out = length(out_of_corner) > 0 ? out_of_corner : wall.normal;
                at = sink && contact.on_collider ? sink_into_collider(at, out) : at;
            }
            at = slide_along_side(at, clamp_to_sides(at, contact), wall.normal);
        }
        return domain_.from_domain(clamp_to_sides(at, contact));
    }

private:
    [[nodiscard]] Vector clamp_to_sides(Vector p, const Contact& contact) const {
        for (int axis = 0; axis < 3; ++axis) {
            const double extent = domain_.solids.grid.extent[axis];
            // Collider queries wrap the far side of a periodic axis to the near one, so stop just
            // short of it.
            const double last = domain_.solids.grid.periodic(axis) ? extent - 1e-9 : extent;
            p[axis] =
                contact.side[axis] >= 0 ? contact.side[axis] * last : clamp(p[axis], 0.0, last);
        }
        return p;
    }

    /// `pinned` is `p` moved onto a side of the domain. The result slides along that side until it
    /// is as far from the collider as `p` was.
    [[nodiscard]] static Vector slide_along_side(const Vector& p, const Vector& pinned,
                                                 const Vector& normal) {
        Vector way = normal;
        for (int axis = 0; axis < 3; ++axis) {
            way[axis] = pinned[axis] == p[axis] ? way[axis] : 0;
        }
        return pinned - (dot(pinned - p, normal) / max(dot(way, way), 0.1)) * way;
    }

    [[nodiscard]] Vector short_of_walls(const Vector& anchor, const Vector& p) const {
        const Hit hit = domain_.solids.first_hit(anchor, p);
        return hit.found() ? anchor + hit.along * (p - anchor) + least_gap * hit.normal : p;
    }

    /// Projects `p` onto the edge or corner where faces of colliders meet, since the nearest point
    /// on any one face would cut the corner off. `out` receives the sum of the faces' normals.
    [[nodiscard]] Vector project_to_corner(const Vector& p, const Vector& anchor,
                                           const Contact& contact, Vector& out) const {
        std::array<std::pair<Vector, Vector>, 6> planes{};
        int count = 0;
        for (int side = 0; side < 6 && std::popcount(contact.toward) > 1; ++side) {
            const Vector step = along(side / 2, (2 * (side % 2) - 1) * 2.5 * voxel_);
            const Hit hit = (contact.toward >> side & 1) != 0
                                ? domain_.solids.first_hit(anchor, anchor + step)
                                : Hit{};
            if (hit.found() && hit.along > 0 &&
                (count == 0 || abs(dot(hit.normal, planes[0].second)) < 0.7)) {
                planes[count++] = {anchor + hit.along * step, hit.normal};
            }
        }
        Vector moved = p;
        for (int round = 0; round < 3 * count && count > 1; ++round) {
            const auto& [point, normal] = planes[round % count];
            moved = moved - (dot(moved - point, normal) - least_gap) * normal;
        }
        if (count < 2 || length(moved - p) > 2 * voxel_) {
            return p;
        }
        out = planes[0].second + planes[1].second + planes[2].second;
        return moved;
    }

    /// Pushes a vertex into the collider by the overlap, or by less if the collider is thin.
    /// Coincident faces would z-fight in a render, and chords of a curved wall would leave slivers
    /// of air.
    [[nodiscard]] Vector sink_into_collider(const Vector& p, const Vector& normal) const {
        for (double depth = overlap_; depth > 2 * least_gap; depth /= 2) {
            if (domain_.solids.distance(p - (2 * depth) * normal) < 0) {
                return p - depth * normal;
            }
        }
        return p;
    }

    LocalDomain domain_;
    double voxel_;
    double overlap_;
};

} // namespace undine::detail::meshing
