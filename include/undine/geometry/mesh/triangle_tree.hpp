// A bounding volume hierarchy of triangles, for nearest-point queries, segment intersections and
// winding numbers.
//
// Each node is bounded by both a box and a disc. The nearest point on a triangle follows Ericson
// (2005). Lengths are in the units of the vertices. The front of a triangle (a, b, c) is the side
// to which (b − a) × (c − a) points, and the winding number rises by one on a crossing from the
// front.
#pragma once

#include <undine/core/vec.hpp>

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

namespace undine::detail {

/// A distance that exceeds any in a domain. It stands for infinity.
inline constexpr double far_away = 1e30;

using Triangle = std::array<std::uint32_t, 3>;

/// An axis-aligned box, which is empty by default.
struct Bounds {
    Vector low{far_away, far_away, far_away};
    Vector high{-far_away, -far_away, -far_away};

    UNDINE_HD void include(const Bounds& other) {
        for (int axis = 0; axis < 3; ++axis) {
            low[axis] = min(low[axis], other.low[axis]);
            high[axis] = max(high[axis], other.high[axis]);
        }
    }
    UNDINE_HD void include(const Vector& p) { include(Bounds{p, p}); }

    [[nodiscard]] UNDINE_HD Bounds grown(double by) const {
        return {low - Vector{by, by, by}, high + Vector{by, by, by}};
    }

    [[nodiscard]] UNDINE_HD Bounds within(const Bounds& other) const {
        Bounds both;
        for (int axis = 0; axis < 3; ++axis) {
            both.low[axis] = max(low[axis], other.low[axis]);
            both.high[axis] = min(high[axis], other.high[axis]);
        }
        return both;
    }

    [[nodiscard]] UNDINE_HD bool empty() const {
        return low[0] > high[0] || low[1] > high[1] || low[2] > high[2];
    }

    [[nodiscard]] UNDINE_HD Vector corner(int index) const {
        return {index % 2 == 0 ? low[0] : high[0], index / 2 % 2 == 0 ? low[1] : high[1],
                index / 4 == 0 ? low[2] : high[2]};
    }

    [[nodiscard]] UNDINE_HD double squared_distance(const Vector& p) const {
        double sum = 0;
        for (int axis = 0; axis < 3; ++axis) {
            const double gap = max(max(low[axis] - p[axis], p[axis] - high[axis]), 0.0);
            sum += gap * gap;
        }
        return sum;
    }

    /// The largest distance from `p` along any axis, which is negative inside the box.
    [[nodiscard]] UNDINE_INLINE double gap_to(const Vector& p) const { return gap_to(p, p); }

    /// The same from the box between two opposite corners.
    [[nodiscard]] UNDINE_INLINE double gap_to(const Vector& a, const Vector& b) const {
        const auto gap = [&](int axis) {
            return max(low[axis] - max(a[axis], b[axis]), min(a[axis], b[axis]) - high[axis]);
        };
        return max(gap(0), max(gap(1), gap(2)));
    }

    /// The slab test for a segment. `inverse` holds the reciprocals of the components of its step.
    [[nodiscard]] UNDINE_HD bool meets(const Vector& from, const Vector& inverse) const {
        constexpr double slack = 1e-7;
        double enter = 0;
        double leave = 1;
        for (int axis = 0; axis < 3; ++axis) {
            const double a = (low[axis] - slack - from[axis]) * inverse[axis];
            const double b = (high[axis] + slack - from[axis]) * inverse[axis];
            enter = max(enter, min(a, b));
            leave = min(leave, max(a, b));
        }
        return enter <= leave;
    }
};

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
    return (1 / total) * areas;
}

/// A flat cylinder that bounds a small patch. The box round a slanted patch reaches far out from
/// the patch, and a search would otherwise have to open every such box within its radius.
struct Disc {
    Vector centre{};
    Vector normal{}; ///< A unit vector, or zero for a disc that holds everything.
    double radius = far_away;
    double half_thickness = far_away;

    [[nodiscard]] UNDINE_HD double height(const Vector& p) const { return dot(normal, p - centre); }

    [[nodiscard]] UNDINE_HD double squared_distance(const Vector& p) const {
        const double up = height(p);
        const double above = max(abs(up) - half_thickness, 0.0);
        const double beside =
            max(sqrt(max(dot(p - centre, p - centre) - up * up, 0.0)) - radius, 0.0);
        return above * above + beside * beside;
    }

    [[nodiscard]] UNDINE_HD bool may_meet(const Vector& from, const Vector& to) const {
        return min(height(from), height(to)) <= half_thickness &&
               max(height(from), height(to)) >= -half_thickness;
    }
};

struct TreeNode {
    Bounds bounds;
    Disc disc;
    std::uint32_t first = 0; ///< A leaf's first triangle, or the first of two children.
    std::uint32_t count = 0; ///< The number of a leaf's triangles; 0 in an inner node.

    [[nodiscard]] UNDINE_HD double squared_distance(const Vector& p) const {
        return max(bounds.squared_distance(p), disc.squared_distance(p));
    }
};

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
        std::array<std::uint32_t, max_depth>
            pending;                         // NOLINT(cppcoreguidelines-pro-type-member-init)
        std::array<double, max_depth> bound; // NOLINT(cppcoreguidelines-pro-type-member-init)
        pending[0] = 0;
        bound[0] = 0;
        for (int depth = 1; depth > 0;) {
            const TreeNode& node = nodes[pending[--depth]];
            if (bound[depth] >= limit) {
                continue;
            }
            for (std::uint32_t i = node.first; i < node.first + node.count; ++i) {
                const MeshPoint point = nearest_on(static_cast<int>(i), p);
                if (dot(point.offset, point.offset) < limit) {
                    best = point;
                    limit = dot(point.offset, point.offset);
                }
            }
            if (node.count == 0) {
                const double first = nodes[node.first].squared_distance(p);
                const double second = nodes[node.first + 1].squared_distance(p);
                const std::uint32_t nearer = second < first ? 1 : 0;
                pending[depth] = node.first + 1 - nearer;
                bound[depth] = max(first, second);
                depth += max(first, second) < limit ? 1 : 0;
                pending[depth] = node.first + nearer;
                bound[depth] = min(first, second);
                depth += min(first, second) < limit ? 1 : 0;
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
        Vector inverse{};
        for (int axis = 0; axis < 3; ++axis) {
            inverse[axis] = abs(step[axis]) > 1e-100 ? 1 / step[axis] : 1e100;
        }
        std::array<std::uint32_t, max_depth>
            pending; // NOLINT(cppcoreguidelines-pro-type-member-init)
        pending[0] = 0;
        for (int depth = 1; depth > 0;) {
            const TreeNode& node = nodes[pending[--depth]];
            if (!node.disc.may_meet(from, to) || !node.bounds.meets(from, inverse)) {
                continue;
            }
            for (std::uint32_t i = node.first; i < node.first + node.count; ++i) {
                const Vector a = vertices[triangles[i][0]] - from;
                const Vector b = vertices[triangles[i][1]] - from;
                const Vector c = vertices[triangles[i][2]] - from;
                const Vector sides{dot(step, cross(b, c)), dot(step, cross(c, a)),
                                   dot(step, cross(a, b))};
                const double total = sides[0] + sides[1] + sides[2];
                // For a triangle with no area, as at the pole of a lathed mesh, the three sides are
                // nothing but rounding.
                if (abs(total) <= 1e-13 * length(step) * (dot(a, a) + dot(b, b) + dot(c, c))) {
                    continue;
                }
                const Vector weights = (1 / total) * sides;
                const double share = dot(a, cross(b - a, c - a)) / total;
                if (min(weights[0], min(weights[1], weights[2])) >= -slack && share >= 0 &&
                    share <= 1) {
                    visit(static_cast<int>(i), share, total < 0 ? 1 : -1);
                }
            }
            if (node.count == 0) {
                pending[depth++] = node.first;
                pending[depth++] = node.first + 1;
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
    static constexpr int max_depth = 34;
};

/// The disc that bounds some triangles, which lie in `bounds` and whose normals add up to `normal`.
inline Disc bounding_disc(std::span<const Triangle> triangles, const std::vector<Vector>& vertices,
                          const Bounds& bounds, const Vector& normal) {
    constexpr std::size_t largest_patch = 200;
    if (triangles.size() > largest_patch || length(normal) == 0) {
        return {};
    }
    Disc disc{0.5 * (bounds.low + bounds.high), (1 / length(normal)) * normal, 0, 0};
    double low = far_away;
    double high = -far_away;
    for (const Triangle& corners : triangles) {
        for (const std::uint32_t corner : corners) {
            const Vector off = vertices[corner] - disc.centre;
            const double up = dot(disc.normal, off);
            low = min(low, up);
            high = max(high, up);
            disc.radius = max(disc.radius, dot(off, off) - up * up);
        }
    }
    const double slack = 1e-7 * length(bounds.high - bounds.low);
    return {disc.centre + (0.5 * (low + high)) * disc.normal, disc.normal,
            sqrt(disc.radius) + slack, 0.5 * (high - low) + slack};
}

/// Sets every node's bounds from the vertices. Children come after their parents.
inline void refit(std::vector<TreeNode>& nodes, const std::vector<Triangle>& triangles,
                  const std::vector<Vector>& vertices) {
    struct Subtree {
        std::span<const Triangle> triangles;
        Vector normal{};
    };
    const TriangleTree all{vertices.data(), triangles.data(), nullptr};
    std::vector<Subtree> subtrees(nodes.size());
    for (std::size_t index = nodes.size(); index-- > 0;) {
        TreeNode& node = nodes[index];
        if (node.count == 0) {
            const Subtree& first = subtrees[node.first];
            const Subtree& second = subtrees[node.first + 1];
            subtrees[index] = {{first.triangles.begin(), second.triangles.end()},
                               first.normal + second.normal};
            node.bounds = nodes[node.first].bounds;
            node.bounds.include(nodes[node.first + 1].bounds);
        } else {
            subtrees[index].triangles = std::span(triangles).subspan(node.first, node.count);
            node.bounds = {};
        }
        for (std::uint32_t i = node.first; i < node.first + node.count; ++i) {
            subtrees[index].normal = subtrees[index].normal + all.normal_of(static_cast<int>(i));
            for (const std::uint32_t corner : triangles[i]) {
                node.bounds.include(vertices[corner]);
            }
        }
        node.disc =
            bounding_disc(subtrees[index].triangles, vertices, node.bounds, subtrees[index].normal);
    }
}

/// Owns a hierarchy, and its triangles in leaf order. The lists are empty if there are no
/// triangles.
struct SortedTriangles {
    std::vector<Triangle> triangles;
    std::vector<std::uint32_t> origins; ///< Each triangle's index in the input.
    std::vector<TreeNode> nodes;

    SortedTriangles() = default;

    /// Builds the hierarchy by splitting each node at the median of its widest axis.
    SortedTriangles(const std::vector<Triangle>& given, const std::vector<Vector>& vertices) {
        struct Item {
            Vector centre;
            std::uint32_t origin;
        };
        std::vector<Item> items;
        items.reserve(given.size());
        for (const Triangle& corners : given) {
            items.push_back({vertices[corners[0]] + vertices[corners[1]] + vertices[corners[2]],
                             static_cast<std::uint32_t>(items.size())});
        }
        nodes.assign(given.empty() ? 0 : 1, {{}, {}, 0, static_cast<std::uint32_t>(given.size())});
        for (std::size_t next = 0; next < nodes.size(); ++next) {
            const TreeNode node = nodes[next];
            if (node.count <= leaf_triangles) {
                continue;
            }
            const auto first = items.begin() + node.first;
            Bounds centres;
            std::for_each(first, first + node.count,
                          [&](const Item& item) { centres.include(item.centre); });
            const Vector size = centres.high - centres.low;
            const auto axis = std::ranges::max_element(size) - size.begin();
            const std::uint32_t half = node.count / 2;
            std::nth_element(
                first, first + half, first + node.count,
                [axis](const Item& a, const Item& b) { return a.centre[axis] < b.centre[axis]; });
            nodes[next] = {{}, {}, static_cast<std::uint32_t>(nodes.size()), 0};
            nodes.push_back({{}, {}, node.first, half});
            nodes.push_back({{}, {}, node.first + half, node.count - half});
        }
        for (const Item& item : items) {
            triangles.push_back(given[item.origin]);
            origins.push_back(item.origin);
        }
        refit(nodes, triangles, vertices);
    }

    [[nodiscard]] TriangleTree view(const std::vector<Vector>& vertices) const {
        return {vertices.data(), triangles.data(), nodes.data()};
    }

private:
    static constexpr std::uint32_t leaf_triangles = 3;
};

} // namespace undine::detail
