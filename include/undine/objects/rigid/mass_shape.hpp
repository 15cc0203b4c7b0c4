// The mass properties of a rigid body's shape, and sample points on and inside it. Lengths are in
// cells. For uniform density over the volume V, or over the area of a shell,
//
//   c = ∫ x dV / V,   C = ∫ (x − c) (x − c)ᵀ dV / V
//
// and the inertia tensor is mass × (trace(C) I − C).
#pragma once

#include <undine/geometry/mesh/overlap.hpp>
#include <undine/objects/animated_object.hpp>
#include <undine/objects/motion.hpp>

#include <map>

namespace undine::detail {

/// The volume, centroid and covariance of a shape of uniform density.
struct MassShape {
    double volume = 0; ///< Zero for a shell, whose mass is spread over its area.
    Eigen::Vector3d centre = Eigen::Vector3d::Zero();
    /// The mean of r rᵀ about the centre.
    Eigen::Matrix3d covariance = Eigen::Matrix3d::Zero();
};

/// The matrix that maps the unit primitive, or a mesh's own frame, to cells from the shape's
/// centre.
inline Eigen::Matrix3d axes_of(const Shape& shape) {
    Eigen::Matrix3d rows;
    for (int axis = 0; axis < 3; ++axis) {
        rows.row(axis) = to_eigen(shape.to_unit[axis]);
    }
    return rows.inverse();
}

/// Calls `visit(a, b, c)` with corners that are measured from `origin`.
void for_triangles(const PosedShape& posed, const Eigen::Vector3d& origin, const auto& visit) {
    const Eigen::Matrix3d axes = axes_of(posed.shape);
    const auto corner = [&](std::uint32_t vertex) -> Eigen::Vector3d {
        return axes * to_eigen(posed.mesh->vertices[vertex]) + to_eigen(posed.shape.centre) -
               origin;
    };
    for (const Triangle& corners : posed.mesh->part->sorted.triangles) {
        visit(corner(corners[0]), corner(corners[1]), corner(corners[2]));
    }
}

/// A solid is integrated over the tetrahedra from its middle to each triangle, and a shell over its
/// triangles.
inline MassShape mass_of_mesh(const PosedShape& posed) {
    using Point = Eigen::Vector3d;
    const bool solid = posed.shape.mesh.closed;
    const double corners = solid ? 4 : 3;
    const Point origin = to_eigen(0.5 * (posed.shape.low + posed.shape.high));
    MassShape mass;
    double total = 0;
    for_triangles(posed, origin, [&](const Point& a, const Point& b, const Point& c) {
        const double size = solid ? a.dot(b.cross(c)) / 6 : (b - a).cross(c - a).norm() / 2;
        const Point sum = a + b + c;
        total += size;
        mass.centre += size / corners * sum;
        for (const Point& p : {a, b, c, sum}) {
            mass.covariance += size / (corners * (corners + 1)) * p * p.transpose();
        }
    });
    mass.centre /= total;
    return {solid ? std::abs(total) : 0, origin + mass.centre,
            mass.covariance / total - mass.centre * mass.centre.transpose()};
}

/// Subtracts the volume that a mesh encloses more than once from `summed`, the result of
/// `mass_shape_of`.
inline MassShape without_overlaps(const MassShape& summed, const PosedShape& posed) {
    using Point = Eigen::Vector3d;
    if (!posed.mesh || summed.volume == 0) {
        return summed;
    }
    const Vector centre = from_eigen(summed.centre);
    MeshOverlap overlap(Bounds{posed.shape.low - centre, posed.shape.high - centre});
    for_triangles(posed, summed.centre, [&](const Point& a, const Point& b, const Point& c) {
        overlap.add_triangle(from_eigen(a), from_eigen(b), from_eigen(c));
    });
    double volume = summed.volume;
    Point first_moment = Point::Zero();
    Eigen::Matrix3d second_moment = summed.volume * summed.covariance;
    overlap.for_surplus([&](const Vector& middle, const Vector& size, int times) {
        const double surplus = times * size[0] * size[1] * size[2];
        volume -= surplus;
        first_moment -= surplus * to_eigen(middle);
        second_moment -= surplus * to_eigen(middle) * to_eigen(middle).transpose();
        second_moment.diagonal() -= surplus / 12 * to_eigen(size).cwiseAbs2();
    });
    const Point shift = first_moment / volume;
    return {volume, summed.centre + shift, second_moment / volume - shift * shift.transpose()};
}

/// The mass properties of one shape. Pass a body's first shape, which is its solid if it has one.
inline MassShape mass_shape_of(const PosedShape& posed) {
    if (posed.mesh) {
        return mass_of_mesh(posed);
    }
    // For each unit primitive, in the order of `Primitive`: its volume, and its mean x², y² and z².
    constexpr double pi = std::numbers::pi;
    constexpr std::array<std::array<double, 4>, 4> units{{{8, 1.0 / 3, 1.0 / 3, 1.0 / 3},
                                                          {4 * pi / 3, 0.2, 0.2, 0.2},
                                                          {2 * pi, 0.25, 0.25, 1.0 / 3},
                                                          {0, 1.0 / 3, 1.0 / 3, 0}}};
    const auto& [volume, xx, yy, zz] = units.at(static_cast<std::size_t>(posed.shape.primitive));
    const Eigen::Matrix3d axes = axes_of(posed.shape);
    return {volume * std::abs(axes.determinant()), to_eigen(posed.shape.centre),
            axes * Eigen::Vector3d(xx, yy, zz).asDiagonal() * axes.transpose()};
}

/// The projection onto the axes about which a shape can turn without changing: all of a ball's, or
/// that of a round cylinder.
inline Eigen::Matrix3d symmetry_of(const Shape& shape) {
    const Eigen::Matrix3d axes = axes_of(shape);
    const Eigen::Matrix3d metric = axes.transpose() * axes;
    const auto is_zero = [&](double value) { return std::abs(value) < 1e-6 * metric(0, 0); };
    const bool is_round = is_zero(metric(0, 1)) && is_zero(metric(0, 2)) && is_zero(metric(1, 2)) &&
                          is_zero(metric(1, 1) - metric(0, 0));
    if (is_round && shape.primitive == Primitive::sphere && is_zero(metric(2, 2) - metric(0, 0))) {
        return Eigen::Matrix3d::Identity();
    }
    if (is_round &&
        (shape.primitive == Primitive::sphere || shape.primitive == Primitive::cylinder)) {
        return axes.col(2) * axes.col(2).transpose() / metric(2, 2);
    }
    return Eigen::Matrix3d::Zero();
}

/// Points lie a cell apart, or this many across a large body.
inline constexpr int most_points_across = 24;

/// Adds a lattice on the unit cube's faces, projected onto the primitive. The points include every
/// corner and rim.
inline void add_primitive_points(const Shape& shape, std::vector<Vector>& points) {
    const Eigen::Matrix3d axes = axes_of(shape);
    Int3 steps{};
    for (int axis = 0; axis < 3; ++axis) {
        steps[axis] = 2 * static_cast<int>(std::clamp<double>(std::ceil(axes.col(axis).norm()), 6,
                                                              most_points_across / 2.0));
    }
    steps[2] = shape.primitive == Primitive::sheet ? 0 : steps[2];
    for (int i = 0; i < (steps[0] + 1) * (steps[1] + 1) * (steps[2] + 1); ++i) {
        const int row = i / (steps[0] + 1);
        const Int3 at{i % (steps[0] + 1), row % (steps[1] + 1), row / (steps[1] + 1)};
        Eigen::Vector3d p;
        for (int axis = 0; axis < 3; ++axis) {
            p[axis] = steps[axis] > 0 ? 2.0 * at[axis] / steps[axis] - 1 : 0;
        }
        if (steps[2] > 0 && p.cwiseAbs().maxCoeff() < 1) {
            continue;
        }
        if (shape.primitive == Primitive::sphere) {
            p.normalize();
        } else if (shape.primitive == Primitive::cylinder) {
            p.head<2>() *= p.head<2>().cwiseAbs().maxCoeff() / std::max(p.head<2>().norm(), 1e-9);
        }
        points.push_back(shape.centre + from_eigen(axes * p));
    }
}

/// Adds, for each cube of a lattice, the point of the surface that is furthest from the middle.
inline void add_mesh_points(const PosedShape& posed, std::vector<Vector>& points) {
    using Point = Eigen::Vector3d;
    const Vector middle = 0.5 * (posed.shape.low + posed.shape.high);
    const double spacing =
        std::ranges::max(posed.shape.high - posed.shape.low) / most_points_across;
    std::map<Int3, Vector> furthest;
    for_triangles(posed, to_eigen(middle), [&](const Point& a, const Point& b, const Point& c) {
        const double edge = std::max({(b - a).norm(), (c - b).norm(), (a - c).norm()});
        const int steps = 1 + static_cast<int>(edge / spacing);
        for (int i = 0; i <= steps; ++i) {
            for (int j = 0; i + j <= steps; ++j) {
                const Point p = a + (i * (b - a) + j * (c - a)) / steps;
                const Vector own = from_eigen(p);
                const Int3 cube = convert<int>(from_eigen((p / spacing).array().floor()));
                Vector& kept = furthest.try_emplace(cube, own).first->second;
                kept = length(own) > length(kept) ? own : kept;
            }
        }
    });
    for (const auto& entry : furthest) {
        points.push_back(middle + entry.second);
    }
}

inline std::vector<Vector> surface_points(const std::vector<PosedShape>& shapes) {
    std::vector<Vector> points;
    for (const PosedShape& posed : shapes) {
        posed.mesh ? add_mesh_points(posed, points) : add_primitive_points(posed.shape, points);
    }
    return points;
}

/// Points that each stand for an equal share of a body's mass. There are none if it is a shell, or
/// so thin that the lattice all but misses it.
inline std::vector<Vector> interior_points(const Shape& shape) {
    constexpr int side = 10;
    std::vector<Vector> points;
    for (int i = 0; i < side * side * side; ++i) {
        Vector p{};
        for (int axis = 0; axis < 3; ++axis) {
            p[axis] = mix(shape.low[axis], shape.high[axis],
                          (cube_coordinates(i, side)[axis] + 0.5) / side);
        }
        if (shape.distance(p) < 0) {
            points.push_back(p);
        }
    }
    points.resize(points.size() >= 50 ? points.size() : 0);
    return points;
}

} // namespace undine::detail
