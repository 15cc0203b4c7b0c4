// The union of a scene's colliders: its signed distance, and where segments first hit it.
//
// The distance is φ(p) = minᵢ φᵢ(p) over the shapes. It is in cells, and negative inside a
// collider.
#pragma once

#include <undine/geometry/shapes/shape.hpp>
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

    /// Whether any collider has no volume.
    [[nodiscard]] UNDINE_HD bool has_sheet() const {
        bool found = false;
        for (int i = 0; i < count && !found; ++i) {
            found = !shapes[i].has_volume();
        }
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
        for (int i = 0; i < count && !found; ++i) {
            const Shape& shape = shapes[i];
            found = !left_out(i) && (shape.inverted || shape.overlaps_bounds(a, b)) && shape.is_hit(a, b);
        }
        return found;
    }

    /// The index of the nearest shape. `count` must be at least 1.
    [[nodiscard]] UNDINE_HD int nearest_shape(const Vector& p) const {
        if (count == 1) {
            return 0;
        }
        return search(p, [this](const Shape& shape, const Vector& q) {
                   return shape.distance(q, slack);
               }).shape;
    }

    /// The only shape that comes within `reach` of `p`, or −1 if there may be none or several.
    [[nodiscard]] UNDINE_HD UNDINE_NOINLINE int lone_shape(const Vector& p, double reach) const {
        int lone = -1;
        for (int i = 0; i < count && !wraps(); ++i) {
            if (!left_out(i) && shapes[i].gap_to_bounds(p) < reach && shapes[i].clearance(p) < reach) {
                if (lone >= 0) {
                    return -1;
                }
                lone = i;
            }
        }
        return lone;
    }

    [[nodiscard]] UNDINE_HD Nearby nearby(const Vector& p) const {
        return shapes[nearest_shape(p)].nearby(wrapped(p), slack);
    }

    [[nodiscard]] UNDINE_HD Solids part(int first, int size) const {
        return {shapes + first, size, grid, slack};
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

    [[nodiscard]] UNDINE_HD bool left_out(int i) const { return still_only && shapes[i].moved; }

    [[nodiscard]] UNDINE_HD bool wraps() const {
        return grid.periodic(0) || grid.periodic(1) || grid.periodic(2);
    }

    /// Finds the shape with the least `measure`, which must be a signed distance or a bound on one.
    /// The shape with the nearest bounds is measured first, and most others then need not be.
    template <class Measure>
    [[nodiscard]] UNDINE_HD UNDINE_NOINLINE Least search(const Vector& p,
                                                         const Measure& measure) const {
        const bool culls = !wraps();
        const Vector q = culls ? p : wrapped(p);
        Least bounds;
        for (int i = 0; i < count && count > 1 && culls; ++i) {
            const double gap = left_out(i) ? far_away : shapes[i].gap_to_bounds(q);
            bounds = gap < bounds.value ? Least{gap, i} : bounds;
        }
        Least least;
        for (int turn = 0; turn < count; ++turn) {
            const int i = turn == 0 ? bounds.shape : turn - (turn <= bounds.shape ? 1 : 0);
            if (left_out(i) || (turn > 0 && culls && shapes[i].gap_to_bounds(q) > max(least.value, 0.0))) {
                continue;
            }
            const double value = measure(shapes[i], q);
            least = value < least.value || (value == least.value && i < least.shape) ? Least{value, i} : least;
        }
        return least;
    }

    template <class Measure>
    [[nodiscard]] UNDINE_HD double nearest(const Vector& p, const Measure& measure) const {
        return search(p, measure).value;
    }

    [[nodiscard]] UNDINE_HD Hit first_hit_within(const Vector& from, const Vector& to) const {
        Hit first;
        for (int i = 0; i < count; ++i) {
            const Shape& shape = shapes[i];
            if (!left_out(i) && (shape.inverted || shape.overlaps_bounds(from, to))) {
                const Hit hit = shape.first_hit(from, to);
                first = hit.along < first.along ? Hit{hit.along, hit.normal, i} : first;
            }
        }
        return first;
    }
};

} // namespace undine::detail
