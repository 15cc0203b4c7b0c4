// The union of a scene's colliders: its signed distance, and where segments first hit it.
//
// The distance is φ(p) = minᵢ φᵢ(p) over the shapes. It is in cells, and negative inside a
// collider.
#pragma once

#include <undine/geometry/shapes/shape_tree.hpp>
#include <undine/grid/grid_spec.hpp>
#include <undine/grid/sampling.hpp>

namespace undine::detail {

/// No particle is ever nearer to a collider than this many cells, so rounding cannot carry a
/// particle through a surface.
inline constexpr double least_gap = 0.001;

/// A floating shape wraps round a periodic axis, unless it spans that axis and would meet itself.
inline double period_of_body(const GridSpec& grid, const Shape& shape, int axis) {
    const double period = grid.extent[axis];
    return grid.periodic(axis) && shape.high[axis] - shape.low[axis] < period ? period : 0;
}

/// A non-owning view of the shapes. Along a periodic axis, the part of a collider that is inside
/// the domain repeats. A floating body instead stays whole, and reaches across the seam.
struct Solids {
    /// The least of some measure over the shapes, and the shape that has it.
    struct Least {
        double value = far_away;
        int shape = 0;
    };

    const Shape* shapes = nullptr;
    int count = 0;
    GridSpec grid{};
    double slack = 0;        ///< Cells by which a distance to a mesh may be off, to save time.
    bool still_only = false; ///< Leaves out the shapes that have `moved`.
    const ShapeNode* tree = nullptr; ///< May be null. It may hold more shapes than these.
    int first_in_tree = 0;           ///< The tree's index for the first of these.

    /// Calls `visit(index)` for each shape, but for those that `is_near(bounds)` rules out.
    template <class Near, class Visit>
    UNDINE_INLINE void for_shapes(const Near& is_near, const Visit& visit) const {
        const bool culls = !wraps();
        const bool has_tree = tree != nullptr && culls;
        for (int k = 0, end = has_tree ? tree[0].end : count; k < end;) {
            if (culls && !is_near(has_tree ? tree[k].bounds : shapes[k].solid_bounds())) {
                k = has_tree ? tree[k].end : k + 1;
                continue;
            }
            const int i = has_tree ? tree[k].shape - first_in_tree : k;
            if (i >= 0 && i < count && !left_out(i)) {
                visit(i);
            }
            ++k;
        }
    }

    /// The distance to the nearest collider, which is negative inside one.
    [[nodiscard]] UNDINE_HD double distance(const Vector& p) const {
        return nearest(
            p, [this](const Shape& shape, const Vector& q) { return shape.distance(q, slack); });
    }

    /// The signed distance to the colliders that have volume, which leaves out sheets.
    [[nodiscard]] UNDINE_HD double volume_distance(const Vector& p) const {
        return nearest(p, [this](const Shape& shape, const Vector& q) {
            return shape.has_volume() ? shape.distance(q, slack) : far_away;
        });
    }

    /// Whether a collider that has no volume may come within two cells of `p`.
    [[nodiscard]] UNDINE_HD UNDINE_NOINLINE bool has_sheet_near(const Vector& p) const {
        bool found = false;
        for_shapes([&](const Bounds& box) { return box.gap_to(p) < 2; },
                   [&](int i) { found = found || !shapes[i].has_volume(); });
        return found;
    }

    /// A conservative signed distance: no collider's surface is nearer than its magnitude, and it
    /// is negative inside a collider.
    [[nodiscard]] UNDINE_HD double clearance(const Vector& p) const {
        return nearest(p, [this](const Shape& shape, const Vector& q) {
            double result = shape.clearance(q);
            for (int axis = 0; axis < 3; ++axis) {
                if (shape.period[axis] > 0) {
                    // The shape's next copy is at least as far away as its bounds.
                    const double image = shape.nearest_image(q)[axis];
                    result = min(result, shape.period[axis] - max(image - shape.low[axis],
                                                                  shape.high[axis] - image));
                } else if (grid.periodic(axis)) {
                    // What lies across the seam is at least as far away as the seam.
                    const double period = grid.extent[axis];
                    const double before =
                        q[axis] + (shape.inverted ? 0 : max(period - shape.high[axis], 0.0));
                    const double after =
                        period - q[axis] + (shape.inverted ? 0 : max(shape.low[axis], 0.0));
                    result = clamp(result, -min(q[axis], period - q[axis]), min(before, after));
                }
            }
            return result;
        });
    }

    /// The first collider that a segment meets. The segment is traced in pieces across periodic
    /// seams.
    [[nodiscard]] UNDINE_HD UNDINE_NOINLINE Hit first_hit(const Vector& from,
                                                          const Vector& to) const {
        const Vector step = to - from;
        Vector start = wrapped(from);
        double done = 0;
        int entered = -1;
        for (int piece = 0; piece < max_seams; ++piece) {
            double share = 1 - done;
            int seam = -1;
            for (int axis = 0; axis < 3; ++axis) {
                if (grid.periodic(axis) && step[axis] != 0) {
                    const double edge = step[axis] > 0 ? grid.extent[axis] : 0;
                    const double to_edge = (edge - start[axis]) / step[axis];
                    if (to_edge < share) {
                        share = to_edge;
                        seam = axis;
                    }
                }
            }
            const Vector end = start + share * step;
            Hit hit = first_hit_within(start, end);
            if (hit.found()) {
                if (hit.along == 0 && entered >= 0) {
                    hit.normal = along(entered, step[entered] > 0 ? -1.0 : 1.0);
                }
                return {done + share * hit.along, hit.normal, hit.shape};
            }
            if (seam < 0) {
                return {};
            }
            done += share;
            entered = seam;
            start = end;
            start[seam] = step[seam] > 0 ? 0 : grid.extent[seam];
        }
        return {.along = done};
    }

    [[nodiscard]] UNDINE_HD UNDINE_NOINLINE bool separates(const Vector& a, const Vector& b) const {
        if (wraps()) {
            return first_hit(a, b).found();
        }
        bool found = false;
        for_shapes([&](const Bounds& box) { return !found && box.gap_to(a, b) < rounding; },
                   [&](int i) { found = shapes[i].is_hit(a, b); });
        return found;
    }

    /// The index of the nearest shape. `count` must be at least 1.
    [[nodiscard]] UNDINE_HD int nearest_shape(const Vector& p) const {
        if (count == 1) {
            return 0;
        }
        return search(p, [this](const Shape& shape,
                                const Vector& q) { return shape.distance(q, slack); })
            .shape;
    }

    /// A shape besides which none comes within `reach` of `p`, or −1 if there may be several.
    [[nodiscard]] UNDINE_HD UNDINE_NOINLINE int lone_shape(const Vector& p, double reach) const {
        if (count == 1 || wraps()) {
            return count == 1 ? 0 : -1;
        }
        const auto among = [&](const auto& is_near) {
            int found = 0;
            int last = -1;
            for_shapes([&](const Bounds& box) { return found < 2 && box.gap_to(p) < reach; },
                       [&](int i) {
                           if (is_near(i)) {
                               ++found;
                               last = i;
                           }
                       });
            return found == 1 ? last : -1;
        };
        const int by_bounds = among([](int) { return true; });
        return by_bounds >= 0 ? by_bounds
                              : among([&](int i) { return shapes[i].clearance(p) < reach; });
    }

    /// Only the shapes whose bounds come within `reach` of `p`, if there is a tree and they are
    /// few. `nodes` must outlive the result.
    [[nodiscard]] UNDINE_HD UNDINE_NOINLINE Solids around(const Vector& p, double reach,
                                                          FewShapes& nodes) const {
        if (tree == nullptr || wraps()) {
            return *this;
        }
        int end = 1;
        for_shapes([&](const Bounds& box) { return box.gap_to(p) < reach; },
                   [&](int i) {
                       if (end < static_cast<int>(nodes.size())) {
                           nodes[end] = {shapes[i].solid_bounds(), first_in_tree + i, end + 1};
                       }
                       ++end;
                   });
        Solids near = *this;
        if (end > 2 && end <= static_cast<int>(nodes.size())) {
            nodes[0] = {Bounds{p, p}.grown(far_away), -1, end};
            near.tree = nodes.data();
        }
        return near;
    }

    /// Only the shape `lone`, or all of them if that is −1.
    [[nodiscard]] UNDINE_HD Solids narrowed(int lone) const {
        return lone >= 0 ? part(lone, 1) : *this;
    }

    [[nodiscard]] UNDINE_HD Nearby nearby(const Vector& p) const {
        return shapes[nearest_shape(p)].nearby(wrapped(p), slack);
    }

    [[nodiscard]] UNDINE_HD Solids part(int first, int size) const {
        return {shapes + first,
                size,
                grid,
                slack,
                false,
                size >= least_shapes_in_tree ? tree : nullptr,
                first_in_tree + first};
    }

    [[nodiscard]] UNDINE_HD bool in_domain(const Vector& p) const {
        bool inside = true;
        for (int axis = 0; axis < 3; ++axis) {
            inside = inside && p[axis] >= 0 && p[axis] < grid.extent[axis];
        }
        return inside;
    }

    /// The nearest point that keeps `gap` from the domain's walls.
    [[nodiscard]] UNDINE_HD Vector within_walls(Vector p, double gap) const {
        for (int axis = 0; axis < 3; ++axis) {
            if (grid.is(SideKind::wall, axis, 0)) {
                p[axis] = max(p[axis], gap);
            }
            if (grid.is(SideKind::wall, axis, 1)) {
                p[axis] = min(p[axis], grid.extent[axis] - gap);
            }
        }
        return p;
    }

    /// Whether some axis is periodic.
    [[nodiscard]] UNDINE_HD bool wraps() const {
        return grid.periodic(0) || grid.periodic(1) || grid.periodic(2);
    }

    [[nodiscard]] UNDINE_HD Vector wrapped(Vector p) const {
        for (int axis = 0; axis < 3; ++axis) {
            if (grid.periodic(axis)) {
                p[axis] -= grid.extent[axis] * floor(p[axis] / grid.extent[axis]);
            }
        }
        return p;
    }

private:
    static constexpr int max_seams = 64;
    static constexpr double rounding = 1e-3; ///< Cells by which bounds are taken to be wider.

    [[nodiscard]] UNDINE_HD bool left_out(int i) const { return still_only && shapes[i].moved; }

    /// A shape whose bounds are near `p`, or −1.
    [[nodiscard]] UNDINE_HD int likely_nearest(const Vector& p) const {
        Least least{far_away, -1};
        if (tree == nullptr) {
            for (int i = 0; i < count && count > 1; ++i) {
                const double gap = shapes[i].solid_bounds().gap_to(p);
                least = gap < least.value && !left_out(i) ? Least{gap, i} : least;
            }
            return least.shape;
        }
        int k = 0;
        while (tree[k].shape < 0) {
            const int second = tree[k + 1].end;
            k = tree[second].bounds.gap_to(p) < tree[k + 1].bounds.gap_to(p) ? second : k + 1;
        }
        const int i = tree[k].shape - first_in_tree;
        return i >= 0 && i < count && !left_out(i) ? i : -1;
    }

    /// Finds the shape with the least `measure`, which must be a signed distance or a bound on one.
    /// No shape's measure is taken to be less than the gap to its bounds, so those that are skipped
    /// could not have changed the result.
    template <class Measure>
    [[nodiscard]] UNDINE_HD UNDINE_NOINLINE Least search(const Vector& p,
                                                         const Measure& measure) const {
        const bool culls = !wraps();
        const Vector q = culls ? p : wrapped(p);
        Least least;
        const auto visit = [&](int i) {
            const double gap = culls ? shapes[i].solid_bounds().gap_to(q) - rounding : 0;
            const double value = max(measure(shapes[i], q), gap > 0 ? gap : -far_away);
            least = value < least.value || (value == least.value && i < least.shape)
                        ? Least{value, i}
                        : least;
        };
        const int first = culls ? likely_nearest(q) : -1;
        if (first >= 0) {
            visit(first);
        }
        for_shapes(
            [&](const Bounds& box) { return box.gap_to(q) - rounding <= max(least.value, 0.0); },
            [&](int i) {
                if (i != first) {
                    visit(i);
                }
            });
        return least;
    }

    template <class Measure>
    [[nodiscard]] UNDINE_HD double nearest(const Vector& p, const Measure& measure) const {
        if (count == 1 && !wraps() && !left_out(0)) {
            const double gap = shapes[0].solid_bounds().gap_to(p) - rounding;
            return max(measure(shapes[0], p), gap > 0 ? gap : -far_away);
        }
        return search(p, measure).value;
    }

    [[nodiscard]] UNDINE_HD Hit first_hit_within(const Vector& from, const Vector& to) const {
        Hit first;
        for_shapes([&](const Bounds& box) { return box.gap_to(from, to) < rounding; },
                   [&](int i) {
                       if (!wraps() || shapes[i].inverted || shapes[i].overlaps_bounds(from, to)) {
                           const Hit hit = shapes[i].first_hit(from, to);
                           const bool is_first = hit.along < first.along ||
                                                 (hit.along == first.along && i < first.shape);
                           first = is_first ? Hit{hit.along, hit.normal, i} : first;
                       }
                   });
        return first;
    }
};

} // namespace undine::detail
