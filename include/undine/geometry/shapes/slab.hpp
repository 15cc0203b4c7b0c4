// A flat wall that stands in for the colliders within one cell.
//
// With h = normal · (p − origin), its signed distance in cells is φ(p) = max(h, −thickness − h),
// which is negative inside. Surveying a cut cell takes hundreds of distance queries, whereas
// fitting a slab takes nine.
#pragma once

#include <undine/geometry/shapes/solids.hpp>

namespace undine::detail {

/// Offers the same geometric queries as `Solids`, so that either can be used to survey a cell.
struct Slab {
    const Solids& solids;
    Vector origin{}; ///< A point on the slab's near face.
    Vector normal{};
    double thickness = far_away;
    bool is_sheet = false;

    [[nodiscard]] UNDINE_HD double height(const Vector& p) const { return dot(normal, p - origin); }
    [[nodiscard]] UNDINE_HD double distance(const Vector& p) const {
        return max(height(p), -thickness - height(p));
    }
    [[nodiscard]] UNDINE_HD double clearance(const Vector& p) const { return distance(p); }
    [[nodiscard]] UNDINE_HD bool has_sheet_near(const Vector& /*p*/) const { return is_sheet; }
    [[nodiscard]] UNDINE_HD double volume_distance(const Vector& p) const {
        return is_sheet ? far_away : distance(p);
    }
    [[nodiscard]] UNDINE_HD bool separates(const Vector& a, const Vector& b) const {
        return min(height(a), height(b)) <= 0 && max(height(a), height(b)) >= -thickness;
    }
    [[nodiscard]] UNDINE_HD Vector within_walls(const Vector& p, double gap) const {
        return solids.within_walls(p, gap);
    }

    /// Fits the slab to the collider nearest to a cell's `centre`. Returns whether the slab matches
    /// the colliders at the cell's corners, within `tolerance` cells.
    UNDINE_HD bool fit(const Vector& centre, double tolerance) {
        const int nearest = solids.nearest_shape(centre);
        const Nearby nearby = solids.shapes[nearest].nearby(solids.wrapped(centre), solids.slack);
        is_sheet = !solids.shapes[nearest].has_volume();
        if (length(nearby.normal) < 0.5 || (is_sheet && solids.volume_distance(centre) < 1)) {
            return false;
        }
        normal = nearby.normal;
        origin = centre - nearby.distance * normal;
        thickness = is_sheet ? 0 : far_away;
        // The deepest corner comes first: it shows whether the wall has a far face.
        const int deepest =
            (normal[0] < 0 ? 1 : 0) + (normal[1] < 0 ? 2 : 0) + (normal[2] < 0 ? 4 : 0);
        double bulge = 0;
        for (int i = 0; i < 8; ++i) {
            const Vector corner = Cube{centre, 1}.octant(i ^ deepest).centre;
            const double truth = solids.distance(corner);
            if (i == 0 && !is_sheet && truth > height(corner) + tolerance) {
                thickness = -height(corner) - truth;
            }
            if (thickness < 0 || abs(truth - distance(corner)) > tolerance) {
                return false;
            }
            bulge += (truth - distance(corner)) / 8;
        }
        // A curved wall falls away from its tangent plane: at the corners by three times its mean
        // over the cell. Without this a convex solid would be too large.
        origin = thickness == far_away ? origin - (bulge / 3) * normal : origin;
        return true;
    }
};

} // namespace undine::detail
