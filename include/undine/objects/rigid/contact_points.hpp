// Finds where a floating body is about to touch another solid. Lengths are in cells. A gap is
// negative in an overlap, and normals point into the body.
//
// The body is sampled by points on its surface, and each point is tested against the other solid's
// signed distance. That finds a corner of the body on a face. An edge or a tip of the other solid,
// which may meet a face of the body between its points, is found from the points beside it.
#pragma once

#include <undine/objects/rigid/rigid_body.hpp>

#include <optional>
#include <set>

namespace undine::detail {

/// The gap kept between solids, in cells, so that a body never ends up behind a sheet.
inline constexpr double contact_skin = 0.05;

struct ContactPoint {
    Vector at;
    Nearby nearby; ///< The gap, and the normal that points into the body.
};

/// Finds one floating body's contacts at the start of a substep of `dt` seconds.
class ContactFinder {
public:
    /// `shapes` are the body's own, and must outlive this.
    ContactFinder(RigidBody& body, const std::vector<PosedShape>& shapes, double dt)
        : shapes_(&shapes), centre_(body.centre()), symmetry_(symmetry_of(shapes[0].shape)),
          spacing_(std::max(2 * body.radius() / most_points_across, 1.0)) {
        const Eigen::Matrix3d rotation = body.orientation().matrix();
        for (const Eigen::Vector3d& point : body.points()) {
            points_.push_back(from_eigen(centre_ + rotation * point));
            bounds_.include(points_.back());
        }
        bounds_ = bounds_.grown(spacing_);
        spin_ = body.velocity().tail<3>() - symmetry_ * body.velocity().tail<3>();
        if (spin_.norm() > 0) {
            step_rotation_ = Eigen::AngleAxisd(dt * spin_.norm(), spin_.normalized()).matrix();
        }
    }

    [[nodiscard]] const Bounds& bounds() const { return bounds_; }

    /// How rotation opens a contact's gap: at the rate `lever` · ω in cells per second, plus
    /// `extra` cells over the substep.
    struct Opening {
        Eigen::Vector3d lever;
        double extra;
    };

    /// A rotating point is taken where it will be at the substep's end. If it moved along its
    /// tangent instead, the points ahead of a rolling body would dig in and brake the body.
    /// Rotation about an axis of symmetry does not move the outline at all.
    [[nodiscard]] Opening opening_at(const ContactPoint& contact, double dt) const {
        const Eigen::Vector3d normal = to_eigen(contact.nearby.normal);
        const Eigen::Vector3d arm = to_eigen(contact.at) - centre_;
        const Eigen::Vector3d from_axis = to_eigen(contact.at - (*shapes_)[0].shape.centre);
        const Eigen::Vector3d lever = (step_rotation_ * arm).cross(normal);
        return {lever - symmetry_ * (step_rotation_ * from_axis).cross(normal),
                rise_of(contact.at, contact.nearby.normal) - dt * lever.dot(spin_)};
    }

    /// The contacts with a side of the domain. `nearby_of(point)` gives the gap and the normal.
    [[nodiscard]] std::vector<ContactPoint> near_plane(double reach, const auto& nearby_of) const {
        return select_contacts(points_, reach, nearby_of);
    }

    /// The contacts with another shape. `seen_at(point)` gives the periodic image of a point at
    /// which to query the shape. A floating shape `finds_own_tips` when its own points are tested.
    [[nodiscard]] std::vector<ContactPoint> near_shape(const Shape& shape, bool finds_own_tips,
                                                       double reach, const auto& seen_at) const {
        const std::vector<Vector> points = points_within(shape, reach + spacing_, seen_at);
        std::vector<ContactPoint> found = select_contacts(points, reach, [&](const Vector& p) {
            const Nearby nearby = approach_to(shape, seen_at(p), reach);
            // A point with more of the body between it and the shape cannot be the first to touch.
            const bool is_covered = nearby.distance <= reach &&
                                    to_body(p - skin * nearby.normal, 0).distance < 0.1 * skin;
            return is_covered ? Nearby{far_away, {}} : nearby;
        });
        for (ContactPoint& contact : found) {
            move_to_edge(shape, seen_at(contact.at), contact);
        }
        if (!finds_own_tips) {
            const std::vector<ContactPoint> tips = tips_near(points, shape, reach, seen_at);
            found.insert(found.end(), tips.begin(), tips.end());
        }
        return found;
    }

private:
    static constexpr double skin = contact_skin;

    /// The distance to a shape without its margin, which applies only to the liquid.
    static double distance_to(const Shape& shape, const Vector& p) {
        return shape.distance(p) + shape.margin;
    }

    /// The body's points, without most of those that are further than `reach` from a shape. One
    /// that is far away rules out those about it.
    [[nodiscard]] std::vector<Vector> points_within(const Shape& shape, double reach,
                                                    const auto& seen_at) const {
        std::vector<Vector> near;
        Vector last{};
        double room = 0;
        for (const Vector& point : points_) {
            if (const Vector seen = seen_at(point); length(seen - last) >= room) {
                last = seen;
                room = shape.clearance(seen) + shape.margin - reach;
                if (room <= 0) {
                    near.push_back(point);
                }
            }
        }
        return near;
    }

    /// The distance from a point to the body, and the normal that points into the body.
    [[nodiscard]] Nearby to_body(const Vector& p, double reach) const {
        Nearby nearest{far_away, {}};
        for (const PosedShape& posed : *shapes_) {
            const Nearby found = approach_to(posed.shape, p, reach);
            nearest = found.distance < nearest.distance ? found : nearest;
        }
        return {nearest.distance, -1.0 * nearest.normal};
    }

    /// How far the substep's rotation carries a point along `normal`.
    [[nodiscard]] double rise_of(const Vector& p, const Vector& normal) const {
        const Eigen::Vector3d arm = to_eigen(p) - centre_;
        return (step_rotation_ * arm - arm).dot(to_eigen(normal));
    }

    /// Moves a contact to the edge of the shape's face, if the body's face slopes down past that
    /// edge, as a plank does on stairs. The body then slides on the edge, and the face under the
    /// point must not stop it.
    void move_to_edge(const Shape& shape, const Vector& seen, ContactPoint& contact) const {
        const auto& [gap, normal] = contact.nearby;
        // Of the body's faces that meet at the point, this picks the one that faces the shape.
        const Vector inwards = to_body(contact.at - 0.1 * normal, 0).normal;
        const Vector downhill = dot(normal, inwards) * inwards - normal;
        const double steepness = dot(downhill, downhill);
        if (steepness < 1e-4 || dot(normal, inwards) < 0.1) {
            return;
        }
        // `run` leads to where the body's face, if it extends so far, is well below the shape's
        // face.
        const Vector run = ((std::max(gap, 0.0) + 0.3) / steepness) * downhill;
        const Vector within = seen + 0.15 * inwards;
        if (abs(to_body(contact.at + run, 0).distance) > 0.02 ||
            distance_to(shape, within + run) < 0 || shape.first_hit(within, within + run).found()) {
            return;
        }
        Vector on_face = seen - gap * normal;
        Vector step = run - dot(run, normal) * normal;
        for (int halving = 0; halving < 12; ++halving) {
            step = 0.5 * step;
            on_face = distance_to(shape, on_face + step) < 2e-3 ? on_face + step : on_face;
        }
        contact = {contact.at + (on_face - seen), {dot(seen - on_face, inwards), inwards}};
    }

    /// Contacts with the spikes and ridges of a `shape`, which could pass between the body's
    /// points. Their tips are where the shape is nearest to those points.
    [[nodiscard]] std::vector<ContactPoint> tips_near(const std::vector<Vector>& points,
                                                      const Shape& shape, double reach,
                                                      const auto& seen_at) const {
        std::vector<Vector> tips;
        for (const Vector& point : points) {
            const Vector seen = seen_at(point);
            const double distance = distance_to(shape, seen);
            if (distance <= skin || distance > reach + spacing_) {
                continue;
            }
            // A primitive's distance is to one face at a time, and so needs a step for each.
            Vector tip = seen;
            for (int step = 0; step < 3 && distance_to(shape, tip) > 1e-6; ++step) {
                tip = tip - distance_to(shape, tip) * shape.nearby(tip).normal;
            }
            const Nearby nearby = to_body(point + (tip - seen), reach);
            const Vector offset = tip - seen;
            const Vector sideways = offset - dot(offset, nearby.normal) * nearby.normal;
            // From a tip, the shape falls away on the other side too. A floor does not. The tip
            // must also meet the point's own face, and not an edge of the body.
            const Vector mirrored = seen + 2.0 * sideways;
            if (nearby.distance <= reach && 2 * length(sideways) > length(offset) &&
                length(offset) > nearby.distance + skin &&
                distance_to(shape, mirrored) > std::max(nearby.distance - skin, skin) &&
                !shape.first_hit(seen, mirrored).found() &&
                dot(to_body(point - 0.1 * nearby.normal, 0).normal, nearby.normal) > 0.95) {
                tips.push_back(point + offset);
            }
        }
        return select_contacts(tips, reach, [&](const Vector& p) { return to_body(p, reach); });
    }

    /// How far a point is from a shape, without the margin, which is for the liquid alone. A point
    /// that would only graze an edge is out of reach: a contact with the face beyond that edge
    /// would stop a box from sliding over the points of another.
    static Nearby approach_to(const Shape& shape, const Vector& p, double reach) {
        Nearby nearby = shape.nearby(p);
        nearby.distance += shape.margin;
        if (nearby.distance > skin && nearby.distance <= reach) {
            const Nearby beyond = shape.nearby(p - (nearby.distance + 0.3) * nearby.normal);
            // The way to a mesh's nearest point dips under its edge. A primitive's follows a face.
            const double clear = shape.primitive == Primitive::mesh ? -2 * skin : 0.4 * skin;
            if (beyond.distance + shape.margin > clear &&
                abs(dot(beyond.normal, nearby.normal)) < 0.5) {
                nearby.distance = far_away;
            }
        }
        return nearby;
    }

    /// Reduces the points within reach to a few. For each of the normal's six dominant directions,
    /// it keeps the deepest point and the extreme points that span the rest, both as they are now
    /// and after the substep's rotation.
    [[nodiscard]] std::vector<ContactPoint>
    select_contacts(const std::vector<Vector>& points, double reach, const auto& nearby_of) const {
        constexpr int picks = 26;
        std::vector<ContactPoint> found;
        std::array<std::optional<std::pair<double, std::size_t>>, 6 * picks> best;
        for (const Vector& p : points) {
            const Nearby nearby = nearby_of(p);
            const Vector& normal = nearby.normal;
            if (nearby.distance > reach || length(normal) < 0.5) {
                continue;
            }
            const int axis = dominant_axis(normal);
            const double rise = rise_of(p, normal);
            for (int pick = 0; pick < picks; ++pick) {
                const Vector way =
                    convert<double>(cube_coordinates(pick % 8, 2)) - Vector{0.5, 0.5, 0.5};
                const bool after_turn = pick / 8 == 2 || pick == 25;
                const double distance = nearby.distance + (after_turn ? rise : 0);
                const std::pair entry{
                    (pick < 24 ? dot(way, p) : 0) - (pick < 8 ? 0.5 : 5) * distance, found.size()};
                auto& kept = best[(2 * axis + (normal[axis] > 0 ? 1 : 0)) * picks + pick];
                kept = !kept || entry.first > kept->first + 1e-9 ? entry : *kept;
            }
            found.push_back({p, nearby});
        }
        std::set<std::size_t> seen;
        std::vector<ContactPoint> kept;
        for (const auto& entry : best) {
            if (entry && seen.insert(entry->second).second) {
                kept.push_back(found[entry->second]);
            }
        }
        return kept;
    }

    const std::vector<PosedShape>* shapes_;
    Eigen::Vector3d centre_;
    Eigen::Matrix3d symmetry_; ///< Projects onto the body's axes of rotational symmetry.
    double spacing_;           ///< The distance between the surface points.
    Eigen::Vector3d spin_;     ///< rad/s, without the part about axes of symmetry.
    Eigen::Matrix3d step_rotation_ = Eigen::Matrix3d::Identity(); ///< By `spin_`, over `dt`.
    std::vector<Vector> points_;
    Bounds bounds_;
};

} // namespace undine::detail
