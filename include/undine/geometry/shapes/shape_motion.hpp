// How one shape moves during one substep.
//
// If the substep maps the shape by p → A (p − o) + o + t, a point's displacement is (A − I) (p − o)
// + t, in cells. A keyframed wall's velocity uses the time-centred matrix (A − A⁻¹) / 2 in place of
// A − I, and `speed_per_cell` converts it to m/s. A deforming mesh interpolates the displacements
// of its vertices instead.
#pragma once

#include <undine/geometry/shapes/shape.hpp>

namespace undine::detail {

/// The vector field rows * (p - origin) + at_origin.
struct AffineField {
    Vector origin{};
    std::array<Vector, 3> rows{};
    Vector at_origin{};

    [[nodiscard]] UNDINE_HD Vector at(const Vector& p) const {
        return at_origin +
               Vector{dot(rows[0], p - origin), dot(rows[1], p - origin), dot(rows[2], p - origin)};
    }
};

/// Each call takes the shape as it stood at the start of the substep. Lengths are in cells.
struct ShapeMotion {
    bool moves = false;
    AffineField displacement{};
    /// The wall's velocity, in cells per substep. It is centred in time, because the chords of a
    /// rotation would seem to squeeze the liquid.
    AffineField centred_displacement{};
    const Vector* vertices = nullptr; ///< A deforming mesh's vertices at the substep's end.
    double speed_per_cell = 0;        ///< m/s for each cell travelled; 0 while time is frozen.

    /// Where the point `p` would end the substep if it were fixed to the shape.
    [[nodiscard]] UNDINE_HD Vector carried(const Shape& shape, const Vector& p) const {
        if (!moves) {
            return p;
        }
        if (vertices == nullptr) {
            return p + displacement.at(shape.nearest_image(p));
        }
        // The exact nearest point matters only where `p` almost touches the mesh. There, the motion
        // of a neighbouring triangle could carry `p` through the surface.
        return p + travel_of(shape, abs(shape.clearance(p)) < 0.1
                                        ? shape.mesh.nearest_point(p)
                                        : shape.mesh.rough_nearest_point(p));
    }

    /// The displacement of `p`. For a deforming mesh this is cheaper and rougher than `carried`.
    [[nodiscard]] UNDINE_HD Vector rough_travel(const Shape& shape, const Vector& p) const {
        return moves && vertices != nullptr ? travel_of(shape, shape.mesh.rough_nearest_point(p))
                                            : carried(shape, p) - p;
    }

    /// The wall's velocity at `p`, in m/s.
    [[nodiscard]] UNDINE_HD Vector velocity(const Shape& shape, const Vector& p) const {
        if (!moves) {
            return {};
        }
        return speed_per_cell * (vertices != nullptr
                                     ? travel_of(shape, shape.mesh.rough_nearest_point(p))
                                     : centred_displacement.at(shape.nearest_image(p)));
    }

    /// A term that frees the wall's velocity of divergence within a cell or so of the wall, in m/s.
    /// The flux through the cells' faces there is then that through the wall itself. It is zero in
    /// a rigid motion.
    [[nodiscard]] UNDINE_HD UNDINE_NOINLINE Vector swelling_term(const Shape& shape,
                                                                 const Vector& p) const {
        if (!moves) {
            return {};
        }
        if (vertices == nullptr) {
            const std::array<Vector, 3>& rows = centred_displacement.rows;
            return affine_swelling(shape, p, rows[0][0] + rows[1][1] + rows[2][2]);
        }
        const MeshPoint point = shape.mesh.rough_nearest_point(p);
        const Vector start = area_at(shape, point, 0);
        const double before = length(start);
        const double after = length(area_at(shape, point, 1));
        return against_growth(2 * (after - before) / max(after + before, 1e-150),
                              (dot(point.offset, start) / max(before * before, 1e-300)) * start);
    }

    /// The velocity whose flux through the wall, as it stands at the substep's start, is the volume
    /// that the wall sweeps in the whole substep. Where a wall stretches, its area changes on the
    /// way, and `velocity` would be right only to first order in time.
    [[nodiscard]] UNDINE_HD UNDINE_NOINLINE Vector sweep_velocity(const Shape& shape,
                                                                  const Vector& p) const {
        if (!moves) {
            return {};
        }
        if (vertices != nullptr) {
            return speed_per_cell * mesh_sweep(shape, shape.mesh.rough_nearest_point(p)) +
                   swelling_term(shape, p);
        }
        // The divergence of the affine sweep is det A − 1.
        const std::array<Vector, 3>& d = displacement.rows;
        const double determinant =
            dot(d[0] + along(0, 1.0), cross(d[1] + along(1, 1.0), d[2] + along(2, 1.0)));
        return speed_per_cell * affine_sweep(shape.nearest_image(p)) +
               affine_swelling(shape, p, determinant - 1);
    }

private:
    /// The velocity that cancels a divergence of `growth` in a substep, at `offset` from the wall.
    [[nodiscard]] UNDINE_HD Vector against_growth(double growth, const Vector& offset) const {
        constexpr double deepest = 1.5;
        return (-speed_per_cell * growth * deepest / max(length(offset), deepest)) * offset;
    }

    [[nodiscard]] UNDINE_HD Vector affine_swelling(const Shape& shape, const Vector& p,
                                                   double growth) const {
        if (abs(growth) < 1e-12) {
            return {};
        }
        const Nearby wall = shape.nearby(p);
        return against_growth(growth, wall.distance * wall.normal);
    }

    /// With D = A − I, an element of area N becomes adj(I + t D)ᵀ N at the share t of the substep.
    /// The mean of that adjugate is I + (tr D − D) / 2 + adj(D) / 3.
    [[nodiscard]] UNDINE_HD Vector affine_sweep(const Vector& p) const {
        const std::array<Vector, 3>& d = displacement.rows;
        const Vector travel = displacement.at(p);
        const Vector turned{dot(d[0], travel), dot(d[1], travel), dot(d[2], travel)};
        const Vector adjugate = travel[0] * cross(d[1], d[2]) + travel[1] * cross(d[2], d[0]) +
                                travel[2] * cross(d[0], d[1]);
        return (1 + (d[0][0] + d[1][1] + d[2][2]) / 2) * travel - 0.5 * turned +
               (1.0 / 3) * adjugate;
    }

    /// Twice the area vector of a point's triangle, at a share of the substep.
    [[nodiscard]] UNDINE_HD Vector area_at(const Shape& shape, const MeshPoint& point,
                                           double share) const {
        const TriangleTree& tree = shape.mesh.tree;
        const Triangle& corners = tree.triangles[point.triangle];
        const auto corner = [&](int k) {
            return (1 - share) * tree.vertices[corners[k]] + share * vertices[corners[k]];
        };
        return cross(corner(1) - corner(0), corner(2) - corner(0));
    }

    /// A triangle's area vector is quadratic in time, so Simpson's rule gives its mean exactly.
    [[nodiscard]] UNDINE_HD Vector mesh_sweep(const Shape& shape, const MeshPoint& point) const {
        const Vector start = area_at(shape, point, 0);
        const Vector mean =
            (1.0 / 6) * (start + 4.0 * area_at(shape, point, 0.5) + area_at(shape, point, 1));
        const Vector travel = travel_of(shape, point);
        // A sliver may grow many times over, but it stands for the whole of a cell's wall here.
        const double size = max(length(start), 1e-150);
        const double gain = dot(travel, mean - start) / max(size, length(mean - start));
        return travel + (gain / size) * start;
    }

    [[nodiscard]] UNDINE_HD Vector travel_of(const Shape& shape, const MeshPoint& point) const {
        const TriangleTree& tree = shape.mesh.tree;
        return tree.blend(vertices, point) - tree.blend(tree.vertices, point);
    }
};

} // namespace undine::detail
