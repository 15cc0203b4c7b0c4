// Whether a point lies in the dry hold of a floating body, which a fill must leave empty.
#pragma once

#include <undine/geometry/shapes/solids.hpp>

#include <numbers>

namespace undine::detail {

/// A floating shape, and the fill that it lies in. `up` is a unit vector.
struct HullInFill {
    static constexpr int bearings = 8;

    const Shape& hull;
    const Shape& fill;
    Vector up;

    /// A point stays dry if the hull lies below it and all round it, up to the fill's surface or to
    /// a deck. A fill that does not reach outside the hull is the hull's cargo, and is left as it
    /// is.
    [[nodiscard]] UNDINE_HD UNDINE_NOINLINE bool keeps_dry(const Vector& p) const {
        if (!hull.overlaps_bounds(p, p) || !meets_hull(p, -1.0 * up) || !is_surrounded(p)) {
            return false;
        }
        int afloat = 0;
        for (int k = 0; k < bearings; ++k) {
            const Vector far = p + reach() * bearing(k);
            const Vector outer_skin = far + min(hull.first_hit(far, p).along, 1.0) * (p - far);
            afloat += fill.distance(outer_skin + bearing(k)) < 0 ? 1 : 0;
        }
        if (2 * afloat < bearings) {
            return false;
        }
        const Vector above = p + reach() * up;
        const double dry = fill.distance(above) < 0 ? 0 : min(fill.first_hit(above, p).along, 1.0);
        return meets_hull(p, up) || is_surrounded(above + dry * (p - above));
    }

private:
    [[nodiscard]] UNDINE_HD double reach() const { return length(hull.high - hull.low) + 1; }

    /// The k-th of `bearings` evenly spaced horizontal unit vectors.
    [[nodiscard]] UNDINE_HD Vector bearing(int k) const {
        const Vector across = cross(up, along(abs(up[0]) < 0.5 ? 0 : 1, 1.0));
        const double angle = (k + 0.1) * 2 * std::numbers::pi / bearings;
        return (1 / length(across)) *
               (std::cos(angle) * across + std::sin(angle) * cross(up, across));
    }

    [[nodiscard]] UNDINE_HD UNDINE_NOINLINE bool meets_hull(const Vector& p,
                                                            const Vector& way) const {
        return hull.first_hit(p, p + reach() * way).found();
    }

    [[nodiscard]] UNDINE_HD bool is_surrounded(const Vector& p) const {
        bool surrounded = true;
        for (int k = 0; k < bearings && surrounded; ++k) {
            surrounded = meets_hull(p, bearing(k));
        }
        return surrounded;
    }
};

/// Whether any floating mesh keeps `p` dry. `up` is a unit vector, or zero to keep nothing dry.
UNDINE_HD inline bool is_in_dry_hull(const Solids& solids, const Shape& fill, const Vector& up,
                                     const Vector& p) {
    bool dry = false;
    solids.for_shapes(
        [&](const Bounds& box) { return box.gap_to(p) < 1; },
        [&](int i) {
            const Shape& shape = solids.shapes[i];
            // The other primitives are convex.
            dry = dry || (shape.floats && shape.primitive == Primitive::mesh && dot(up, up) > 0 &&
                          HullInFill{shape, fill, up}.keeps_dry(shape.nearest_image(p)));
        });
    return dry;
}

} // namespace undine::detail
