// Where air is the atmosphere: at an open side, in an outflow, and at the top of the domain or of
// an inverted collider. Lengths are in cells.
#pragma once

#include <undine/geometry/cut_cells/wall_cell.hpp>
#include <undine/objects/animated_object.hpp>

namespace undine::detail {

struct Vents {
    GridSpec grid{};
    /// Up is along this axis of the grid, towards its low (0) or high (1) end.
    int axis = 2;
    int end = 1;
    /// Cells whose centres are higher than this are at the top. A domain that is periodic on every
    /// axis has no top.
    double top = far_away;
    const Shape* outflows = nullptr; ///< The open ones, in the backend's memory.
    int outflow_count = 0;

    [[nodiscard]] UNDINE_HD bool has_top() const { return top < far_away; }
    [[nodiscard]] UNDINE_HD double height_of(const Vector& p) const {
        return end == 1 ? p[axis] : -p[axis];
    }
    [[nodiscard]] UNDINE_HD bool is_at_top(const Int3& cell) const {
        return height_of(centre_of(cell)) > top;
    }

    /// Whether a box of cells, from `low` to `high` inclusive, reaches the top or an open side.
    [[nodiscard]] UNDINE_HD bool reach_sides(const Int3& low, const Int3& high) const {
        bool reached = is_at_top(end == 1 ? high : low);
        for (int k = 0; k < 3; ++k) {
            reached = reached || (low[k] <= 0 && grid.is(SideKind::open, k, 0)) ||
                      (high[k] >= grid.cells[k] - 1 && grid.is(SideKind::open, k, 1));
        }
        return reached;
    }

    /// Whether an outflow may come within `distance` of a point.
    [[nodiscard]] UNDINE_HD bool has_outflow_within(const Vector& p, double distance) const {
        const Vector reach{distance, distance, distance};
        bool found = false;
        for (int k = 0; k < outflow_count && !found; ++k) {
            found = outflows[k].overlaps_bounds(p - reach, p + reach) &&
                    outflows[k].clearance(p) < distance;
        }
        return found;
    }

    /// A drain that lies in a wall takes the cell in front of it.
    [[nodiscard]] UNDINE_HD bool is_in_outflow(const Int3& cell) const {
        return has_outflow_within(centre_of(cell), 0.75);
    }

    /// Whether no collider lies between an open point and the top, straight above it.
    [[nodiscard]] UNDINE_HD bool has_sky_over(const Solids& solids, const Vector& p) const {
        return has_top() &&
               (solids.count == 0 ||
                (solids.distance(p) > least_gap &&
                 !solids.separates(p,
                                   p + along(axis, (2 * end - 1) * max(top - height_of(p), 0.0)))));
    }
};

/// The height of a shape's highest point. A turned mesh's bounds would be too high.
inline double highest_point(const Vents& vents, const PosedShape& posed) {
    const Shape& shape = posed.shape;
    if (!posed.mesh) {
        return std::max(vents.height_of(shape.low), vents.height_of(shape.high));
    }
    double highest = -far_away;
    for (const Vector& vertex : posed.mesh->vertices) {
        highest = std::max(highest, vents.height_of(shape.centre + vertex[0] * shape.to_unit[0] +
                                                    vertex[1] * shape.to_unit[1] +
                                                    vertex[2] * shape.to_unit[2]));
    }
    return highest;
}

/// The vents without any outflow or inverted collider. The top is the side that faces most against
/// gravity and is not periodic; without gravity, it is the high end of the last such axis.
inline Vents vents_of(const GridSpec& grid, const Vector& gravity) {
    Vents vents{grid};
    double strongest = -1;
    for (int axis = 2; axis >= 0; --axis) {
        if (!grid.periodic(axis) && abs(gravity[axis]) > strongest) {
            strongest = abs(gravity[axis]);
            vents.axis = axis;
            vents.end = gravity[axis] > 0 ? 0 : 1;
            vents.top = (vents.end == 1 ? grid.extent[axis] : 0) - 1.001;
        }
    }
    return vents;
}

/// Lowers the top to that of an inverted collider.
inline void add_inverted(AnimatedObject& collider, double time, Vents& vents) {
    // A pointed top has no open cell nearer to it than this.
    constexpr double depth = 2.5;
    for (const PosedShape& posed : collider.shapes_at(time)) {
        if (vents.has_top() && posed.shape.low[0] <= posed.shape.high[0]) {
            vents.top =
                std::min(vents.top, highest_point(vents, posed) - posed.shape.margin - depth);
        }
    }
}

} // namespace undine::detail
