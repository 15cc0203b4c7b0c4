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

    [[nodiscard]] UNDINE_HD bool separates(const Vector& a, const Vector& b) const {
        return first_hit(a, b).found();
    }

    /// The index of the nearest shape. `count` must be at least 1.
    [[nodiscard]] UNDINE_HD int nearest_shape(const Vector& p) const {
        int best = 0;
        double least = far_away;
        for (int i = 0; i < count && count > 1; ++i) {
            const double found = left_out(i) ? far_away : shapes[i].distance(wrapped(p), slack);
            best = found < least ? i : best;
            least = min(found, least);
        }
        return best;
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

    template <class Measure>
    [[nodiscard]] UNDINE_HD UNDINE_NOINLINE double nearest(const Vector& p,
                                                           const Measure& measure) const {
        const Vector q = wrapped(p);
        double result = far_away;
        for (int i = 0; i < count; ++i) {
            result = left_out(i) ? result : min(result, measure(shapes[i], q));
        }
        return result;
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
