// A bounding volume hierarchy of triangles, for nearest-point queries, segment intersections and
// winding numbers.
//
// The nearest point on a triangle follows Ericson
// (2005). Lengths are in the units of the vertices. The front of a triangle (a, b, c) is the side
// to which (b − a) × (c − a) points, and the winding number rises by one on a crossing from the
// front.
#pragma once

#include <undine/geometry/mesh/tree_node.hpp>

namespace undine::detail {

using Triangle = std::array<std::uint32_t, 3>;

/// The barycentric coordinates of the triangle's nearest point to `p` (Ericson 2005, section
/// 5.1.5).
UNDINE_HD inline Vector nearest_weights(const Vector& a, const Vector& b, const Vector& c,
                                        const Vector& p) {
    const auto ratio = [](double part, double whole) { return whole > 0 ? part / whole : 0; };
    const Vector ab = b - a;
    const Vector ac = c - a;
    const double d1 = dot(ab, p - a);
    const double d2 = dot(ac, p - a);
    const double d3 = d1 - dot(ab, ab);
    const double d4 = d2 - dot(ab, ac);
    const double d5 = d1 - dot(ab, ac);
    const double d6 = d2 - dot(ac, ac);
    const Vector areas{d3 * d6 - d5 * d4, d5 * d2 - d1 * d6, d1 * d4 - d3 * d2};
    if (d1 <= 0 && d2 <= 0) {
        return {1, 0, 0};
    }
    if (d3 >= 0 && d4 <= d3) {
        return {0, 1, 0};
    }
    if (d6 >= 0 && d5 <= d6) {
        return {0, 0, 1};
    }
    if (areas[2] <= 0 && d1 >= 0 && d3 <= 0) {
        return {1 - ratio(d1, d1 - d3), ratio(d1, d1 - d3), 0};
    }
    if (areas[1] <= 0 && d2 >= 0 && d6 <= 0) {
        return {1 - ratio(d2, d2 - d6), 0, ratio(d2, d2 - d6)};
    }
    const double total = areas[0] + areas[1] + areas[2];
    if (areas[0] <= 0 || total <= 0) {
        const double share = clamp(ratio(d4 - d3, d4 - d3 + d5 - d6), 0.0, 1.0);
        return {0, 1 - share, share};
    }
    // In a sliver, rounding can make an area negative, which would extend it far beyond its ends.
    const Vector inside{areas[0], max(areas[1], 0.0), max(areas[2], 0.0)};
    return (1 / (inside[0] + inside[1] + inside[2])) * inside;
}

/// A point on a mesh, as a triangle and barycentric coordinates.
struct MeshPoint {
    int triangle = 0;
    Vector weights{};
    Vector offset{}; ///< The vector from this point to the query point.
};

/// A non-owning view of the hierarchy, which must hold at least one triangle.
struct TriangleTree {
    const Vector* vertices = nullptr;
    const Triangle* triangles = nullptr;
    const TreeNode* nodes = nullptr;

    /// Interpolates per-vertex `values` at `point`.
    [[nodiscard]] UNDINE_HD Vector blend(const Vector* values, const MeshPoint& point) const {
        const Triangle& corners = triangles[point.triangle];
        return point.weights[0] * values[corners[0]] + point.weights[1] * values[corners[1]] +
               point.weights[2] * values[corners[2]];
    }

    /// The triangle's normal, whose length is twice the triangle's area.
    [[nodiscard]] UNDINE_HD Vector normal_of(int triangle) const {
        const Triangle& corners = triangles[triangle];
        return cross(vertices[corners[1]] - vertices[corners[0]],
                     vertices[corners[2]] - vertices[corners[0]]);
    }

    [[nodiscard]] UNDINE_HD MeshPoint nearest_on(int triangle, const Vector& p) const {
        const Triangle& corners = triangles[triangle];
        MeshPoint point{
            triangle,
            nearest_weights(vertices[corners[0]], vertices[corners[1]], vertices[corners[2]], p),
            {}};
        point.offset = p - blend(vertices, point);
        return point;
    }

    /// The nearest point of the mesh. The nearer the triangle `hint` is, the shorter the search.
    [[nodiscard]] UNDINE_HD UNDINE_NOINLINE UNDINE_FLATTEN MeshPoint nearest(const Vector& p,
                                                                             int hint = 0) const {
        MeshPoint best = nearest_on(hint, p);
        double limit = dot(best.offset, best.offset);
        // NOLINTBEGIN(cppcoreguidelines-pro-type-member-init)
        std::array<std::uint32_t, most_pending> pending;
        std::array<double, most_pending> bound;
        // NOLINTEND(cppcoreguidelines-pro-type-member-init)
        pending[0] = 0;
        bound[0] = 0;
        for (int count = 1; count > 0;) {
            const TreeNode& node = nodes[pending[--count]];
            if (bound[count] >= limit) {
                continue;
            }
            const TreeNode::PerChild squares = node.squared_distances(p);
            // The children that may be nearer are stacked, with the nearest on top.
            const int first = count;
            const std::uint32_t base = node.span > 1 ? node.first_child : node.first_triangle;
            for (int k = 0, end = node.children(); k < end; ++k) {
                pending[count] = base + k;
                bound[count] = node.size * node.size * squares[k];
                count += bound[count] < limit ? 1 : 0;
            }
            if (count > first + 1) {
                int nearest = first;
                for (int i = first + 1; i < count; ++i) {
                    nearest = bound[i] < bound[nearest] ? i : nearest;
                }
                pending[count] = pending[nearest];
                bound[count] = bound[nearest];
                pending[nearest] = pending[count - 1];
                bound[nearest] = bound[count - 1];
                pending[count - 1] = pending[count];
                bound[count - 1] = bound[count];
            }
            while (node.span == 1 && count > first) {
                const auto triangle = static_cast<int>(pending[--count]);
                if (bound[count] < limit && triangle != hint) {
                    const MeshPoint point = nearest_on(triangle, p);
                    if (dot(point.offset, point.offset) < limit) {
                        best = point;
                        limit = dot(point.offset, point.offset);
                    }
                }
            }
        }
        return best;
    }

    /// Calls `visit(triangle, share, side)` for each triangle that the segment crosses. `share` is
    /// the fraction of the segment before the crossing, and `side` is 1 from the front or -1 from
    /// the back. Barycentric coordinates down to `-slack` count as inside, which closes the seams
    /// between triangles.
    template <class Visit>
    UNDINE_HD void for_crossings(const Vector& from, const Vector& to, double slack,
                                 const Visit& visit) const {
        const Vector step = to - from;
        std::array<std::uint32_t, most_pending>
            pending; // NOLINT(cppcoreguidelines-pro-type-member-init)
        pending[0] = 0;
        for (int count = 1; count > 0;) {
            const TreeNode& node = nodes[pending[--count]];
            const TreeNode::PerChild misses = node.misses(from + 0.5 * step, 0.5 * step);
            const int first = count;
            const std::uint32_t base = node.span > 1 ? node.first_child : node.first_triangle;
            for (int k = 0, end = node.children(); k < end; ++k) {
                pending[count] = base + k;
                count += misses[k] > 0 ? 0 : 1;
            }
            while (node.span == 1 && count > first) {
                cross_triangle(static_cast<int>(pending[--count]), from, step, slack, visit);
            }
        }
    }

    /// How many more times the surface winds round `to` than round `from`.
    [[nodiscard]] UNDINE_HD UNDINE_NOINLINE UNDINE_FLATTEN int
    winding_gained(const Vector& from, const Vector& to) const {
        int gained = 0;
        for_crossings(from, to, 0,
                      [&](int /*triangle*/, double /*share*/, int side) { gained += side; });
        return gained;
    }

    /// A point outside the bounds, in a direction from `p` that no modelled edge is likely to lie
    /// along.
    [[nodiscard]] UNDINE_HD Vector outside_from(const Vector& p) const {
        const Bounds& all = nodes[0].bounds;
        const double way = max(all.high[0] - p[0], 0.0) + 1e-3 * length(all.high - all.low);
        return p + way * Vector{1, 0.0137035999, 0.0271828183};
    }

private:
    /// Each level but the lowest leaves seven children waiting, and ten levels hold 2³⁰ triangles.
    static constexpr int most_pending = 72;

    template <class Visit>
    UNDINE_HD void cross_triangle(int triangle, const Vector& from, const Vector& step,
                                  double slack, const Visit& visit) const {
        const Vector a = vertices[triangles[triangle][0]] - from;
        const Vector b = vertices[triangles[triangle][1]] - from;
        const Vector c = vertices[triangles[triangle][2]] - from;
        const Vector sides{dot(step, cross(b, c)), dot(step, cross(c, a)), dot(step, cross(a, b))};
        const double total = sides[0] + sides[1] + sides[2];
        // For a triangle with no area, as at the pole of a lathed mesh, the three sides are nothing
        // but rounding.
        if (abs(total) <= 1e-13 * length(step) * (dot(a, a) + dot(b, b) + dot(c, c))) {
            return;
        }
        const Vector weights = (1 / total) * sides;
        const double share = dot(a, cross(b - a, c - a)) / total;
        if (min(weights[0], min(weights[1], weights[2])) >= -slack && share >= 0 && share <= 1) {
            visit(triangle, share, total < 0 ? 1 : -1);
        }
    }
};

} // namespace undine::detail
