// The signed distance to one shape, and its intersection with segments.
//
// An analytic shape is an affine image of a unit primitive, q = to_unit (p − centre), so any
// placement is exact. Its distance is the largest of (|qₐ| − 1) half_widthₐ over its flat axes and
// (r − 1) / ‖∇r‖ for its round part, where r is the length of q in the round axes. A sheet has 0 in
// place of 1 along z. A mesh is only rotated and translated. Distances are negative in the solid.
//
// Points are in cells from the domain's low corner. They are in double whatever the solver's
// precision, because shapes are queried only near walls, where a rounding error lets liquid
// through.
#pragma once

#include <undine/geometry/mesh/distance.hpp>

#include <cstdint>

namespace undine::detail {

/// Where a segment first enters a solid.
struct Hit {
    double along = far_away; ///< The share of the segment before the hit.
    Vector normal{};         ///< The outward unit normal; zero if the segment starts inside.
    int shape = 0;           ///< The index of the shape that was hit.

    [[nodiscard]] UNDINE_HD bool found() const { return along <= 1; }
};

/// The unit primitives are the box [-1, 1]³, the unit ball, the unit disc times [-1, 1] in z, and
/// the sheet [-1, 1]² at z = 0.
enum class Primitive : std::uint8_t { box, sphere, cylinder, sheet, mesh };

struct Shape {
    Primitive primitive = Primitive::box;
    bool inverted = false;
    bool moved = false; ///< Whether it moved to reach this pose in the present substep.
    bool floats = false;
    std::uint32_t pose = 0; ///< A number that changes whenever the shape has moved.
    Vector centre{};
    std::array<Vector, 3> to_unit{}; ///< Rows of the map from (p - centre) to the primitive.
    Vector half_width{};             ///< The distance from the centre to each pair of flat faces.
    double least_radius = 0;         ///< A lower bound on the round part's smallest semi-axis.
    Vector low{};                    ///< Bounds of the shape before it is inverted.
    Vector high{};
    double margin = 0; ///< Cells by which the shape is thickened, except for `first_hit`.
    MeshView mesh{};
    Vector period{}; ///< Cells after which it repeats along each axis, or 0 if it does not.

    /// The periodic image of `p` that is nearest to the shape.
    [[nodiscard]] UNDINE_HD Vector nearest_image(Vector p) const {
        for (int axis = 0; axis < 3 && floats; ++axis) {
            if (period[axis] > 0) {
                const double away = p[axis] - (low[axis] + high[axis]) / 2;
                p[axis] -= period[axis] * floor(away / period[axis] + 0.5);
            }
        }
        return p;
    }

    [[nodiscard]] UNDINE_HD bool has_volume() const {
        return margin > 0 ||
               (primitive == Primitive::mesh ? mesh.closed : primitive != Primitive::sheet);
    }

    void widen(double by) {
        margin = by;
        const Bounds wider = Bounds{low, high}.grown(by);
        low = wider.low;
        high = wider.high;
    }

    /// Whether the box between two opposite corners comes within rounding of the shape's bounds.
    [[nodiscard]] UNDINE_HD bool overlaps_bounds(const Vector& a, const Vector& b) const {
        constexpr double slack = 1e-3;
        bool overlaps = true;
        for (int axis = 0; axis < 3; ++axis) {
            overlaps =
                overlaps && (period[axis] > 0 || (max(a[axis], b[axis]) > low[axis] - slack &&
                                                  min(a[axis], b[axis]) < high[axis] + slack));
        }
        return overlaps;
    }

    /// The signed distance, which is negative in the solid; a sheet has no inside. It is exact to
    /// first order at the surface, except that the distance to a mesh may be wrong by `slack`.
    [[nodiscard]] UNDINE_HD double distance(const Vector& p, double slack = 0) const {
        return primitive == Primitive::mesh ? nearby(p, slack).distance
                                            : solid_side() * primitive_distance(p, false) - margin;
    }

    /// The distance, and its gradient.
    [[nodiscard]] UNDINE_HD UNDINE_NOINLINE Nearby nearby(const Vector& p, double slack = 0) const {
        if (primitive == Primitive::mesh) {
            const Nearby found = mesh.nearby(unit_point(p), solid_side() * margin, slack);
            return {solid_side() * found.distance - margin,
                    solid_side() * gradient_of(found.normal)};
        }
        const double distance = primitive_distance(p, false);
        return {solid_side() * distance - margin, solid_side() * primitive_normal(p, distance)};
    }

    /// The point nearest to `p` on a shape that is a mesh.
    [[nodiscard]] UNDINE_HD MeshPoint point_near(const Vector& p) const {
        return mesh.nearest_point(unit_point(p));
    }

    /// Like `distance`, but never larger in size than the true distance.
    [[nodiscard]] UNDINE_HD double clearance(const Vector& p) const {
        if (primitive == Primitive::mesh && margin > 0) {
            // A lower bound on the distance to the mesh does not bound the depth inside the margin.
            const double bound = solid_side() * mesh.clearance(unit_point(p));
            return bound > margin ? bound - margin : min(bound, 0.0);
        }
        const double bound =
            solid_side() * (primitive == Primitive::mesh ? mesh.clearance(unit_point(p))
                                                         : primitive_distance(p, true));
        return bound - margin;
    }

    /// Where a segment first enters the solid. A mesh is hit at any of its triangles, even from
    /// inside.
    [[nodiscard]] UNDINE_HD Hit first_hit(Vector from, Vector to) const {
        if (floats) {
            const Vector middle = 0.5 * (from + to);
            const Vector shift = nearest_image(middle) - middle;
            from = from + shift;
            to = to + shift;
        }
        if (primitive == Primitive::mesh) {
            const Nearby crossing =
                mesh.first_crossing(unit_of(from - centre), unit_of(to - centre));
            return crossing.distance <= 1
                       ? facing(crossing.distance, gradient_of(crossing.normal), to - from)
                       : Hit{};
        }
        const Vector start = unit_of(from - centre);
        const Vector step = unit_of(to - from);
        const LineInterval interval = clip_line(start, step);
        const bool meets = interval.enter <= interval.leave && interval.leave >= 0;
        const bool starts_in_shape = meets && interval.enter < 0;
        if (starts_in_shape != inverted) {
            return {.along = 0};
        }
        if (!meets) {
            return {};
        }
        const double along = inverted ? interval.leave : interval.enter;
        if (along > 1) {
            return {};
        }
        const int face = inverted ? interval.leave_face : interval.enter_face;
        const Vector normal =
            face == round_face ? gradient_of(round_part(start + along * step)) : to_unit[face];
        return facing(along, normal, to - from);
    }

    /// Whether `first_hit` would find a hit.
    [[nodiscard]] UNDINE_HD bool is_hit(const Vector& from, const Vector& to) const {
        return primitive == Primitive::mesh && !repeats()
                   ? mesh.is_crossed(unit_of(from - centre), unit_of(to - centre))
                   : first_hit(from, to).found();
    }

    /// Whether a path from an open point surely meets nothing, and ends over `gap` from the solid.
    /// It may fail to see that.
    [[nodiscard]] UNDINE_HD bool is_clear(const Vector& from, const Vector& to, double gap) const {
        return primitive == Primitive::mesh
                   ? mesh.is_clear(unit_of(from - centre), unit_of(to - centre), gap + margin)
                   : clearance(to) > gap && !first_hit(from, to).found();
    }

    /// A box around all that is solid.
    [[nodiscard]] UNDINE_INLINE Bounds solid_bounds() const {
        return inverted ? Bounds{}.grown(2 * far_away) : Bounds{low, high};
    }

private:
    [[nodiscard]] UNDINE_HD bool repeats() const { return period[0] + period[1] + period[2] > 0; }

    static constexpr int round_face = 3;

    [[nodiscard]] UNDINE_HD double solid_side() const { return inverted ? -1 : 1; }

    [[nodiscard]] UNDINE_HD static Hit facing(double along, const Vector& normal,
                                              const Vector& step) {
        return {along, ((dot(normal, step) > 0 ? -1 : 1) / length(normal)) * normal};
    }

    /// The interval of a line's parameter for which the line lies in the primitive.
    struct LineInterval {
        double enter = -far_away;
        double leave = far_away;
        int enter_face = 0;
        int leave_face = 0;

        UNDINE_HD void narrow(double first, double last, int face) {
            if (first > enter) {
                enter = first;
                enter_face = face;
            }
            if (last < leave) {
                leave = last;
                leave_face = face;
            }
        }
        UNDINE_HD void close() { narrow(far_away, -far_away, 0); }
    };

    /// The primitive is round in this many leading axes, and flat-faced in the others.
    [[nodiscard]] UNDINE_HD int round_axes() const {
        if (primitive == Primitive::sphere) {
            return 3;
        }
        return primitive == Primitive::cylinder ? 2 : 0;
    }

    [[nodiscard]] UNDINE_HD double face_at(int axis) const {
        return primitive == Primitive::sheet && axis == 2 ? 0 : 1;
    }

    [[nodiscard]] UNDINE_HD Vector unit_of(const Vector& v) const {
        return {dot(to_unit[0], v), dot(to_unit[1], v), dot(to_unit[2], v)};
    }

    [[nodiscard]] UNDINE_HD Vector unit_point(const Vector& p) const {
        return unit_of(nearest_image(p) - centre);
    }

    [[nodiscard]] UNDINE_HD Vector round_part(const Vector& q) const {
        return {q[0], q[1], round_axes() == 3 ? q[2] : 0};
    }

    /// Turns a gradient in the primitive's space into one in cells.
    [[nodiscard]] UNDINE_HD Vector gradient_of(const Vector& q) const {
        return q[0] * to_unit[0] + q[1] * to_unit[1] + q[2] * to_unit[2];
    }

    /// The signed distance to an analytic primitive, before inversion and margin. If `cautious`,
    /// its magnitude never exceeds the true distance.
    [[nodiscard]] UNDINE_HD double primitive_distance(const Vector& p, bool cautious) const {
        const Vector q = unit_point(p);
        double result = round_distance(q, cautious);
        for (int axis = round_axes(); axis < 3; ++axis) {
            result = max(result, flat_distance(q, axis));
        }
        return result;
    }

    [[nodiscard]] UNDINE_HD double flat_distance(const Vector& q, int axis) const {
        return (abs(q[axis]) - face_at(axis)) * half_width[axis];
    }

    [[nodiscard]] UNDINE_HD double round_distance(const Vector& q, bool cautious) const {
        if (round_axes() == 0) {
            return -far_away;
        }
        const double radius = length(round_part(q));
        // Outside a convex shape the linear estimate is a lower bound; inside it is not.
        const bool use_bound = radius < 1e-9 || (cautious && radius < 1);
        return (radius - 1) *
               (use_bound ? least_radius : radius / length(gradient_of(round_part(q))));
    }

    /// The mean outward normal of the faces that are `distance` from `p`. It is zero where they
    /// cancel, as in the middle of a box.
    [[nodiscard]] UNDINE_HD Vector primitive_normal(const Vector& p, double distance) const {
        constexpr double tie = 1e-6;
        const Vector q = unit_point(p);
        Vector sum{};
        if (round_distance(q, false) > distance - tie && length(round_part(q)) > 1e-9) {
            const Vector outwards = gradient_of(round_part(q));
            sum = (1 / length(outwards)) * outwards;
        }
        for (int axis = round_axes(); axis < 3; ++axis) {
            if (flat_distance(q, axis) > distance - tie && abs(q[axis]) > 1e-12) {
                sum = sum + ((q[axis] > 0 ? 1 : -1) * half_width[axis]) * to_unit[axis];
            }
        }
        return (1 / max(length(sum), 1e-9)) * sum;
    }

    [[nodiscard]] UNDINE_HD LineInterval clip_line(const Vector& start, const Vector& step) const {
        LineInterval interval;
        if (round_axes() > 0) {
            const double a = dot(round_part(step), round_part(step));
            const double b = dot(round_part(start), round_part(step));
            const double c = dot(round_part(start), round_part(start)) - 1;
            const double discriminant = b * b - a * c;
            if (a > 0 && discriminant >= 0) {
                const double root = sqrt(discriminant);
                interval.narrow((-b - root) / a, (-b + root) / a, round_face);
            } else if (c > 0) {
                interval.close();
            }
        }
        for (int axis = round_axes(); axis < 3; ++axis) {
            if (step[axis] != 0) {
                const double first = (-face_at(axis) - start[axis]) / step[axis];
                const double second = (face_at(axis) - start[axis]) / step[axis];
                interval.narrow(min(first, second), max(first, second), axis);
            } else if (abs(start[axis]) > face_at(axis)) {
                interval.close();
            }
        }
        return interval;
    }
};

} // namespace undine::detail
