// Builds the hierarchy of triangle_tree.hpp on the host, and refits it to vertices that have moved.
#pragma once

#include <undine/geometry/mesh/triangle_tree.hpp>

#include <algorithm>
#include <span>
#include <vector>

namespace undine::detail {

/// Some consecutive triangles: their box, and the sum of their normals.
struct TriangleGroup {
    Bounds bounds;
    Vector normal{};
};

/// Sets the bounds of child `k`, whose triangles make up `group`.
inline void bound_child(TreeNode& node, int k, const TriangleGroup& group,
                        std::span<const Triangle> triangles, const std::vector<Vector>& vertices) {
    constexpr std::size_t largest_flat_group = 64;
    constexpr double rounding = 2e-6;
    const Vector centre = 0.5 * (group.bounds.low + group.bounds.high);
    const bool has_disc = triangles.size() <= largest_flat_group && length(group.normal) > 0;
    const Vector normal = has_disc ? (1 / length(group.normal)) * group.normal : Vector{};
    const auto relative = [&](double value) { return static_cast<float>(value / node.size); };
    const auto widened = [&](double value) { return relative(value + rounding * node.size); };
    for (int axis = 0; axis < 3; ++axis) {
        node.centre[axis][k] = relative(centre[axis] - node.middle[axis]);
        node.half[axis][k] = widened(group.bounds.high[axis] - centre[axis]);
        node.normal[axis][k] = static_cast<float>(normal[axis]);
    }
    double low = has_disc ? far_away : 0;
    double high = -low;
    double squared_radius = has_disc ? 0 : node.size * node.size;
    for (const Triangle& corners : triangles.first(has_disc ? triangles.size() : 0)) {
        for (const std::uint32_t corner : corners) {
            const Vector off = vertices[corner] - centre;
            const double up = dot(normal, off);
            low = min(low, up);
            high = max(high, up);
            squared_radius = max(squared_radius, dot(off, off) - up * up);
        }
    }
    node.height[k] = relative((low + high) / 2);
    node.half_thickness[k] = widened((high - low) / 2);
    node.radius[k] = widened(sqrt(squared_radius));
}

/// Sets every node's bounds from the vertices. Children come after their parents.
inline void refit(std::vector<TreeNode>& nodes, const std::vector<Triangle>& triangles,
                  const std::vector<Vector>& vertices) {
    const TriangleTree all{vertices.data(), triangles.data(), nullptr};
    std::vector<Vector> normals(nodes.size());
    for (std::size_t index = nodes.size(); index-- > 0;) {
        TreeNode& node = nodes[index];
        std::array<TriangleGroup, TreeNode::width> groups;
        node.bounds = {};
        for (int k = 0; k < node.children(); ++k) {
            TriangleGroup& group = groups[k];
            if (node.span > 1) {
                group = {nodes[node.first_child + k].bounds, normals[node.first_child + k]};
            } else {
                group.normal = all.normal_of(static_cast<int>(node.first_triangle) + k);
                for (const std::uint32_t corner : triangles[node.first_triangle + k]) {
                    group.bounds.include(vertices[corner]);
                }
            }
            node.bounds.include(group.bounds);
            normals[index] = normals[index] + group.normal;
        }
        node.middle = 0.5 * (node.bounds.low + node.bounds.high);
        node.size = max(length(node.bounds.high - node.bounds.low), 1e-9);
        for (int k = 0; k < node.children(); ++k) {
            const std::uint32_t before = k * node.span;
            bound_child(node, k, groups[k],
                        std::span(triangles).subspan(node.first_triangle + before,
                                                     std::min(node.span, node.triangles - before)),
                        vertices);
        }
    }
}

/// Owns a hierarchy, and its triangles in leaf order. The lists are empty if there are no
/// triangles.
struct SortedTriangles {
    std::vector<Triangle> triangles;
    std::vector<std::uint32_t> origins; ///< Each triangle's index in the input.
    std::vector<TreeNode> nodes;

    SortedTriangles() = default;

    /// Builds the hierarchy from the top. Every node is full but those that hold the last triangle.
    SortedTriangles(const std::vector<Triangle>& given, const std::vector<Vector>& vertices) {
        std::vector<Item> items;
        items.reserve(given.size());
        for (const Triangle& corners : given) {
            items.push_back({vertices[corners[0]] + vertices[corners[1]] + vertices[corners[2]],
                             static_cast<std::uint32_t>(items.size())});
        }
        if (!given.empty()) {
            nodes.reserve(given.size() / (TreeNode::width - 1) + 16);
            add_node(0, static_cast<std::uint32_t>(given.size()));
        }
        // NOLINTNEXTLINE(modernize-loop-convert): the list grows as it is read.
        for (std::size_t next = 0; next < nodes.size(); ++next) {
            nodes[next].first_child = static_cast<std::uint32_t>(nodes.size());
            const TreeNode node = nodes[next];
            if (node.span > 1) {
                divide(std::span(items).subspan(node.first_triangle, node.triangles), node.span);
                for (std::uint32_t before = 0; before < node.triangles; before += node.span) {
                    add_node(node.first_triangle + before,
                             std::min(node.span, node.triangles - before));
                }
            }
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
    struct Item {
        Vector centre;
        std::uint32_t origin;
    };

    void add_node(std::uint32_t first, std::uint32_t count) {
        TreeNode& node = nodes.emplace_back();
        node.first_triangle = first;
        node.triangles = count;
        while (node.children() > TreeNode::width) {
            node.span *= TreeNode::width;
        }
    }

    /// Orders items into compact groups of `span`, by halving them across their widest axis.
    static void divide(std::span<Item> items, std::size_t span) { // NOLINT(misc-no-recursion)
        if (items.size() <= span) {
            return;
        }
        Bounds centres;
        for (const Item& item : items) {
            centres.include(item.centre);
        }
        const Vector size = centres.high - centres.low;
        const auto axis = std::ranges::max_element(size) - size.begin();
        const std::size_t half = (items.size() + span - 1) / span / 2 * span;
        std::nth_element(
            items.begin(), items.begin() + static_cast<std::ptrdiff_t>(half), items.end(),
            [axis](const Item& a, const Item& b) { return a.centre[axis] < b.centre[axis]; });
        divide(items.first(half), span);
        divide(items.subspan(half), span);
    }
};

} // namespace undine::detail
