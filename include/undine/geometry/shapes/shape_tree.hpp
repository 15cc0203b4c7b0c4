// A bounding volume hierarchy over a scene's colliders, so that the cost of a query follows the
// shapes that are near it and not their number.
#pragma once

#include <undine/geometry/shapes/shape.hpp>

#include <algorithm>
#include <numeric>
#include <span>
#include <vector>

namespace undine::detail {

/// The nodes are in depth-first order, so a search needs no stack: a node's first child follows it,
/// and its second child is the first child's `end`.
struct ShapeNode {
    Bounds bounds;
    int shape = -1; ///< A leaf's shape, or −1 in an inner node.
    int end = 0;    ///< The first node after this one's subtree.
};

/// Room for a tree that is only a root and its leaves.
using FewShapes = std::array<ShapeNode, 9>;

/// Fewer shapes than this are quicker to try in turn.
inline constexpr int least_shapes_in_tree = 12;

/// Splits the shapes at the median of their widest axis. The tree is empty if there are only a few.
inline std::vector<ShapeNode> build_shape_tree(const std::vector<Shape>& shapes) {
    std::vector<int> order(std::ssize(shapes) >= least_shapes_in_tree ? shapes.size() : 0);
    std::iota(order.begin(), order.end(), 0);
    const auto middle = [&](int shape) { return 0.5 * (shapes[shape].low + shapes[shape].high); };
    std::vector<ShapeNode> nodes;
    for (std::vector<std::span<int>> todo(order.empty() ? 0 : 1, order); !todo.empty();) {
        const std::span<int> own = todo.back();
        todo.pop_back();
        ShapeNode node{
            {}, own.size() == 1 ? own[0] : -1, static_cast<int>(nodes.size() + 2 * own.size() - 1)};
        Bounds middles;
        for (const int shape : own) {
            node.bounds.include(shapes[shape].solid_bounds());
            middles.include(middle(shape));
        }
        nodes.push_back(node);
        if (own.size() > 1) {
            const int axis = dominant_axis(middles.high - middles.low);
            const std::span<int> first = own.first(own.size() / 2);
            std::ranges::nth_element(own, own.begin() + std::ssize(first), {},
                                     [&](int shape) { return middle(shape)[axis]; });
            todo.insert(todo.end(), {own.subspan(first.size()), first});
        }
    }
    return nodes;
}

} // namespace undine::detail
