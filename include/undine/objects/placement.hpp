// Converts a scene's analytic object, in metres, to a `Shape` on the grid, in cells.
#pragma once

#include <undine/geometry/shapes/shape.hpp>
#include <undine/objects/motion.hpp>
#include <undine/scene/grid_spec.hpp>
#include <undine/scene/scene.hpp>

#include <vector>

namespace undine::detail {

struct PlacedPrimitive {
    Primitive primitive = Primitive::box;
    AffineMap map; ///< From the unit primitive to the scene.
};

/// Expresses an object as an affine image of a unit primitive. The object must have passed
/// `validate`.
inline PlacedPrimitive primitive_of(const Object& object, const AffineMap& placement) {
    PlacedPrimitive placed;
    Eigen::Matrix3d& axes = placed.map.linear;
    Eigen::Vector3d& centre = placed.map.shift;
    if (object.box) {
        centre = to_eigen(0.5 * (object.box->min + object.box->max));
        axes.diagonal() = to_eigen(0.5 * (object.box->max - object.box->min));
    } else if (object.sphere) {
        placed.primitive = Primitive::sphere;
        centre = to_eigen(object.sphere->center);
        axes *= object.sphere->radius;
    } else if (object.ellipsoid) {
        placed.primitive = Primitive::sphere;
        centre = to_eigen(object.ellipsoid->center);
        axes.diagonal() = to_eigen(object.ellipsoid->radii);
    } else if (object.cylinder) {
        placed.primitive = Primitive::cylinder;
        const Eigen::Vector3d half = to_eigen(0.5 * (object.cylinder->to - object.cylinder->from));
        const Eigen::Vector3d across = object.cylinder->radius * half.unitOrthogonal();
        centre = to_eigen(object.cylinder->from) + half;
        axes << across, half.normalized().cross(across), half;
    } else if (object.sheet) {
        placed.primitive = Primitive::sheet;
        const Eigen::Vector3d u = to_eigen(0.5 * object.sheet->edge_u);
        const Eigen::Vector3d v = to_eigen(0.5 * object.sheet->edge_v);
        centre = to_eigen(object.sheet->corner) + u + v;
        axes << u, v, u.cross(v).normalized();
    }
    placed.map = {placement.linear * axes, placement.linear * centre + placement.shift};
    return placed;
}

/// An analytic object's shape in cells of `cell_size` from `origin`.
inline Shape shape_of(const Object& object, const AffineMap& placement, const Vector& origin,
                      double cell_size, bool inverted) {
    const PlacedPrimitive placed = primitive_of(object, placement);
    Eigen::Matrix3d axes = placed.map.linear / cell_size;
    Eigen::Matrix3d rows = axes.inverse();

    Shape shape{.primitive = placed.primitive, .inverted = inverted};
    shape.centre = (1 / cell_size) * (from_eigen(placed.map.shift) - origin);
    if (!shape.has_volume()) {
        axes.col(2).setZero();
    }
    for (int axis = 0; axis < 3; ++axis) {
        shape.to_unit[axis] = from_eigen(rows.row(axis));
        shape.half_width[axis] = 1 / rows.row(axis).norm();
        const double reach = axes.row(axis).cwiseAbs().sum();
        shape.low[axis] = shape.centre[axis] - reach;
        shape.high[axis] = shape.centre[axis] + reach;
    }
    if (placed.primitive == Primitive::cylinder) {
        rows.row(2).setZero();
    }
    // Gershgorin's bound on the largest singular value, which is exact without shear.
    shape.least_radius =
        1 / std::sqrt((rows * rows.transpose()).cwiseAbs().rowwise().sum().maxCoeff());
    return shape;
}

/// An analytic object's shape in cells, at the pose that its keyframes give for `time`.
inline Shape shape_of(const Object& object, const Vector& origin, double cell_size, bool inverted,
                      double time = 0) {
    return shape_of(object, placement_at(object, time).map(), origin, cell_size, inverted);
}

} // namespace undine::detail
