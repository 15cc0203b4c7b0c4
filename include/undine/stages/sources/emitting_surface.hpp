// The surface of an inflow that emits along its normals, during one substep, on the host.
//
// New liquid leaves the surface at u = v + i w + s n, where v is the emitter's velocity key, w is
// the surface's own velocity and i the share of it that is inherited, s is the normal speed, and n
// is the outward normal. So the surface gives the volume flux
//
//   Q = ∫ max((u − w)·n, 0) dA.
//
// Positions are in cells from the domain's low corner, and velocities are in m/s.
#pragma once

#include <undine/objects/animated_object.hpp>
#include <undine/objects/substep_span.hpp>
#include <undine/stages/sources/inflow.hpp>
#include <undine/stages/sources/surface_crossings.hpp>

#include <numbers>
#include <utility>

namespace undine::detail {

using TriangleCorners = std::array<Vector, 3>;

/// Triangles that cover a unit primitive, wound outward. The round ones lack 0.2% of their area.
inline std::vector<TriangleCorners> unit_triangles(Primitive primitive) {
    constexpr int around = 64;
    std::vector<TriangleCorners> triangles;
    const auto add_quad = [&](const Vector& a, const Vector& b, const Vector& c, const Vector& d) {
        triangles.push_back({a, b, c});
        triangles.push_back({a, c, d});
    };
    const auto add_square = [&](int axis, double side, double height) {
        const Vector middle = along(axis, side * height);
        const Vector u = along((axis + 1) % 3, side);
        const Vector v = along((axis + 2) % 3, 1.0);
        add_quad(middle - u - v, middle + u - v, middle + u + v, middle - u + v);
    };
    // The radius and the height of each corner of a round primitive's outline.
    std::vector<std::array<double, 2>> outline;
    if (primitive == Primitive::sheet) {
        add_square(2, 1, 0);
    } else if (primitive == Primitive::box) {
        for (int axis = 0; axis < 3; ++axis) {
            add_square(axis, -1, 1);
            add_square(axis, 1, 1);
        }
    } else if (primitive == Primitive::cylinder) {
        outline = {{0, -1}, {1, -1}, {1, 1}, {0, 1}};
    } else {
        for (int ring = 0; ring <= around / 2; ++ring) {
            const double angle = 2 * std::numbers::pi * ring / around;
            outline.push_back({std::sin(angle), -std::cos(angle)});
        }
    }
    const auto point = [&](std::size_t ring, int step) {
        const double angle = 2 * std::numbers::pi * (step % around) / around;
        return Vector{outline[ring][0] * std::cos(angle), outline[ring][0] * std::sin(angle),
                      outline[ring][1]};
    };
    for (std::size_t ring = 1; ring < outline.size(); ++ring) {
        for (int step = 0; step < around; ++step) {
            add_quad(point(ring - 1, step), point(ring - 1, step + 1), point(ring, step + 1),
                     point(ring, step));
        }
    }
    return triangles;
}

/// One particle that a surface is to give.
struct SurfaceBirth {
    Vector front{};  ///< Just outside the surface, where there must be open space.
    Vector behind{}; ///< Where the particle starts, unless a wall is in the way.
    Vector flight{}; ///< The cells that it travels in the rest of the substep.
    Vector velocity{};
    Vector rest_shift{}; ///< What its rest position lacks, besides the emitter's common offset.
};

/// The layer, along a surface's normals, from which new liquid takes its rest positions.
///
/// It sinks as fast as liquid leaves, so that a stream is one long block. Under a curved surface
/// the layer would shrink to a point, so it turns round at half the radius of curvature on either
/// side, and the texture repeats in mirror image.
struct RestLayer {
    double depth = 0;     ///< Cells behind the surface.
    double direction = 1; ///< 1 while it sinks, and −1 while it rises.
};

class EmittingSurface {
public:
    EmittingSurface() = default;

    /// `speed` is s. With `is_even`, each part gives in proportion to its area, and not its flux.
    EmittingSurface(AnimatedObject& object, const PosedEmitter& emitter, double speed, bool is_even,
                    const Span& span, const GridSpec& grid)
        : grid_(grid), velocity_(emitter.velocity), speed_(speed), inherit_(emitter.inherit),
          speed_per_cell_(span.speed_per_cell(grid)), is_even_(is_even) {
        std::vector<Vector> moved;
        const ShapeMotion motion = object.mover(span.from, span.to, moved);
        for (const PosedShape& posed : object.shapes_at(span.from)) {
            const std::size_t first = patches_.size();
            if (posed.mesh) {
                add_mesh(posed, motion, moved);
            } else {
                add_primitive(posed.shape, motion);
            }
            if (posed.shape.has_volume()) {
                limit_depth(first);
            }
        }
        for (const Patch& patch : std::exchange(patches_, {})) {
            if (patch.outflow > 0) {
                add_clipped(patch);
            }
        }
        for (const Patch& patch : patches_) {
            flux_ += patch.area * patch.outflow;
            area_ += patch.area;
            mean_normal_ = mean_normal_ + patch.area * patch.normal;
        }
        mean_normal_ = (1 / std::max(area_, 1e-12)) * mean_normal_;
        find_crossings();
    }

    /// Q, in cells² × m/s, of the part that is near the domain. If `is_even`, it is their area.
    [[nodiscard]] double flux() const { return flux_; }

    /// Moves the layer through a substep that gives `volume` cells of liquid. Returns the part of
    /// its travel that all of the surface shares, in cells.
    Vector advance(RestLayer& layer, double volume, double cells_per_speed) const {
        if (patches_.empty()) {
            return {};
        }
        // This is exact for any cap of a sphere.
        const double flatness = length(mean_normal_);
        const double radius =
            std::sqrt(area_ / (4 * std::numbers::pi * std::max(1 - flatness, 1e-12)));
        if (layer.direction * layer.depth > radius / 2) {
            layer.direction = -layer.direction;
        }
        const double across = dot(velocity_, mean_normal_);
        const double step = layer.direction * std::max((speed_ + across) * cells_per_speed,
                                                       is_even_ ? volume / area_ : 0.0);
        layer.depth += step;
        const Vector sideways = (flatness * flatness) * velocity_ - across * mean_normal_;
        return step * mean_normal_ + cells_per_speed * sideways;
    }

    /// Spreads `count` particles over the surface by its flux, and over a substep. `first` is the
    /// number that were made before, and `cells_per_speed` is the time on over the cell size.
    [[nodiscard]] std::vector<SurfaceBirth> births(std::size_t count, std::uint64_t first,
                                                   double cells_per_speed,
                                                   const RestLayer& layer) const {
        std::vector<SurfaceBirth> born;
        // Each triangle gets its share, rounded up or down by an offset of the golden sequence.
        double due = additive_sequence(first, 0x9e3779b97f4a7c15U);
        for (const Patch& patch : patches_) {
            due += static_cast<double>(count) * patch.area * patch.outflow / flux_;
            while (static_cast<double>(born.size() + 1) <= due && born.size() < count) {
                const std::array<double, 4> random = roberts_point(first + born.size());
                const bool is_folded = random[0] + random[1] > 1;
                const double u = is_folded ? 1 - random[0] : random[0];
                const double v = is_folded ? 1 - random[1] : random[1];
                born.push_back(birth_at(point_of(patch, u, v), random[2], random[3] * patch.depth,
                                        cells_per_speed, layer));
            }
        }
        return born;
    }

    [[nodiscard]] const SurfaceCrossings& crossings() const { return crossings_; }

private:
    struct Patch {
        TriangleCorners corners{};
        TriangleCorners travel{}; ///< Each corner's displacement in the substep.
        Vector normal{};
        double area = 0;
        double outflow = 0; ///< (u − w)·n at its middle.
        /// Particles start evenly within this many cells behind the surface, since that is where
        /// the pressure solve has their source.
        double depth = 1;
    };

    struct Point {
        Vector at{};
        Vector travel{};
        Vector normal{};
        Vector velocity{};
    };

    static Bounds bounds_of(const Patch& patch) {
        Bounds bounds;
        for (const Vector& corner : patch.corners) {
            bounds.include(corner);
        }
        return bounds;
    }

    [[nodiscard]] Point point_of(const Patch& patch, double u, double v) const {
        const auto blend = [&](const TriangleCorners& at) {
            return at[0] + u * (at[1] - at[0]) + v * (at[2] - at[0]);
        };
        Point point{blend(patch.corners), blend(patch.travel), patch.normal};
        if (round_) {
            const Vector smooth = round_->nearby(point.at).normal;
            point.normal = dot(smooth, patch.normal) > 0.9 ? smooth : patch.normal;
        }
        point.velocity =
            velocity_ + (inherit_ * speed_per_cell_) * point.travel + speed_ * point.normal;
        return point;
    }

    /// A particle that started `behind` cells under a point, the share `age` of the substep ago.
    [[nodiscard]] SurfaceBirth birth_at(const Point& point, double age, double behind,
                                        double cells_per_speed, const RestLayer& layer) const {
        const Vector at = point.at + (1 - age) * point.travel;
        const SmoothSurface smooth = crossings_.surface_at(point.at, point.normal);
        const Vector& normal = smooth.normal;
        const Vector velocity = point.velocity + speed_ * (normal - point.normal);
        const Vector straight = (age * cells_per_speed) * velocity;
        // Straight paths from a convex surface would leave gaps, which seed fingers in the stream.
        const double curvature = max(smooth.curvature, 0.0);
        const double way = age * cells_per_speed * speed_;
        const double height = height_after_spreading(-behind, way, curvature);
        const double lag = way - behind - height;
        const double widening = 1 + curvature * max(height, 0.0);
        const double mirrored = (1 - layer.direction) * (dot(straight, normal) - behind);
        return {at + front_gap * point.normal, at - behind * normal, straight - lag * normal,
                velocity - (speed_ * (1 - 1 / (widening * widening))) * normal,
                layer.depth * (normal - mean_normal_) + (mirrored + lag) * normal};
    }

    void add_patch(const TriangleCorners& corners, const TriangleCorners& travel, int handedness) {
        const Vector across = cross(corners[1] - corners[0], corners[2] - corners[0]);
        if (length(across) > 1e-12) {
            const Vector normal = (handedness / length(across)) * across;
            const Vector own = (speed_per_cell_ / 3) * (travel[0] + travel[1] + travel[2]);
            const double outflow = speed_ + dot(velocity_ - (1 - inherit_) * own, normal);
            patches_.push_back(
                {corners, travel, normal, length(across) / 2, is_even_ ? 1 : outflow});
        }
    }

    void add_primitive(const Shape& shape, const ShapeMotion& motion) {
        if (shape.primitive == Primitive::sphere || shape.primitive == Primitive::cylinder) {
            round_ = shape;
        }
        const std::array<Vector, 3>& rows = shape.to_unit;
        const std::array columns{cross(rows[1], rows[2]), cross(rows[2], rows[0]),
                                 cross(rows[0], rows[1])};
        const double determinant = dot(rows[0], columns[0]);
        for (TriangleCorners corners : unit_triangles(shape.primitive)) {
            TriangleCorners travel{};
            for (int k = 0; k < 3; ++k) {
                const Vector q = (1 / determinant) * corners[k];
                corners[k] =
                    shape.centre + q[0] * columns[0] + q[1] * columns[1] + q[2] * columns[2];
                travel[k] = motion.moves ? motion.displacement.at(corners[k]) : Vector{};
            }
            add_patch(corners, travel, determinant < 0 ? -1 : 1);
        }
    }

    void add_mesh(const PosedShape& posed, const ShapeMotion& motion,
                  const std::vector<Vector>& moved) {
        const std::array<Vector, 3>& axes = posed.shape.to_unit;
        for (const Triangle& triangle : posed.mesh->part->sorted.triangles) {
            TriangleCorners corners{};
            TriangleCorners travel{};
            for (int k = 0; k < 3; ++k) {
                const Vector& q = posed.mesh->vertices[triangle[k]];
                corners[k] = posed.shape.centre + q[0] * axes[0] + q[1] * axes[1] + q[2] * axes[2];
                if (motion.moves) {
                    travel[k] = moved.empty() ? motion.displacement.at(corners[k])
                                              : moved[triangle[k]] - corners[k];
                }
            }
            add_patch(corners, travel, posed.mesh->handedness);
        }
    }

    /// Keeps the particles of a thin solid, whose patches begin at `first`, on their own side of
    /// it.
    void limit_depth(std::size_t first) {
        const std::span<Patch> solid = std::span(patches_).subspan(first);
        double volume = 0;
        double area = 0;
        for (const Patch& patch : solid) {
            volume += patch.area * dot(patch.corners[0] - solid[0].corners[0], patch.normal) / 3;
            area += patch.area;
        }
        for (Patch& patch : solid) {
            patch.depth = std::clamp(volume / area, 0.0, 1.0);
        }
    }

    /// Adds the part of a patch that is within a cell of the domain, so that a surface which is far
    /// larger costs no more.
    void add_clipped(Patch patch) {
        const Bounds domain = Bounds{{}, grid_.extent}.grown(1);
        const Bounds box = bounds_of(patch);
        if (domain.gap_to(box.low) <= 0 && domain.gap_to(box.high) <= 0) {
            patches_.push_back(patch);
            return;
        }
        using Corner = std::array<Vector, 2>; // Its position and its travel.
        std::vector<Corner> polygon;
        for (int k = 0; k < 3; ++k) {
            polygon.push_back({patch.corners[k], patch.travel[k]});
        }
        for (int side = 0; side < 6; ++side) {
            const auto room = [&](const Corner& corner) {
                const int axis = side / 2;
                return side % 2 == 0 ? corner[0][axis] - domain.low[axis]
                                     : domain.high[axis] - corner[0][axis];
            };
            const std::vector<Corner> whole = std::exchange(polygon, {});
            for (std::size_t k = 0; k < whole.size(); ++k) {
                const Corner& from = whole[k];
                const Corner& to = whole[(k + 1) % whole.size()];
                if (room(from) >= 0) {
                    polygon.push_back(from);
                }
                if ((room(from) >= 0) != (room(to) >= 0)) {
                    const double share = room(from) / (room(from) - room(to));
                    polygon.push_back(
                        {from[0] + share * (to[0] - from[0]), from[1] + share * (to[1] - from[1])});
                }
            }
        }
        for (std::size_t k = 2; k < polygon.size(); ++k) {
            patch.corners = {polygon[0][0], polygon[k - 1][0], polygon[k][0]};
            patch.travel = {polygon[0][1], polygon[k - 1][1], polygon[k][1]};
            patch.area = length(cross(patch.corners[1] - patch.corners[0],
                                      patch.corners[2] - patch.corners[0])) /
                         2;
            if (patch.area > 1e-12) {
                patches_.push_back(patch);
            }
        }
    }

    void find_crossings() {
        std::vector<SurfaceCrossing> found;
        for (const Patch& patch : patches_) {
            for (int axis = 0; axis < 3; ++axis) {
                add_crossings(patch, axis, found);
            }
        }
        crossings_ = SurfaceCrossings(std::move(found));
        // The drops that a rate gives fly apart, and keep their speed.
        if (!is_even_ && length(mean_normal_) < 1 - 1e-9) {
            crossings_.spread(speed_);
        }
    }

    /// Finds where the lines through the cells' centres along one axis meet a triangle.
    void add_crossings(const Patch& patch, int axis, std::vector<SurfaceCrossing>& found) const {
        // The lines are a little off the centres, so that none passes through an edge of a shape
        // that is aligned with the grid.
        constexpr std::array offset{0.500137, 0.500291};
        const int b = (axis + 1) % 3;
        const int c = (axis + 2) % 3;
        const Vector first = patch.corners[1] - patch.corners[0];
        const Vector second = patch.corners[2] - patch.corners[0];
        const double shadow = first[b] * second[c] - first[c] * second[b];
        const Bounds box = bounds_of(patch).within(Bounds{{}, grid_.extent}.grown(0.49));
        if (abs(shadow) < 1e-12 || box.empty()) {
            return;
        }
        const int outwards = patch.normal[axis] > 0 ? 1 : -1;
        Int3 cell{};
        for (cell[b] = static_cast<int>(std::ceil(box.low[b] - offset[0]));
             cell[b] + offset[0] <= box.high[b]; ++cell[b]) {
            for (cell[c] = static_cast<int>(std::ceil(box.low[c] - offset[1]));
                 cell[c] + offset[1] <= box.high[c]; ++cell[c]) {
                const double y = cell[b] + offset[0] - patch.corners[0][b];
                const double z = cell[c] + offset[1] - patch.corners[0][c];
                const double u = (y * second[c] - z * second[b]) / shadow;
                const double v = (z * first[b] - y * first[c]) / shadow;
                if (u < 0 || v < 0 || u + v > 1) {
                    continue;
                }
                const Point point = point_of(patch, u, v);
                const double passing =
                    is_even_ ? point.normal[axis]
                             : point.velocity[axis] - speed_per_cell_ * point.travel[axis];
                for (int end = 0; end < 2; ++end) {
                    const double layer = std::floor(point.at[axis] + 0.5) - end;
                    if (layer >= 0 && layer < grid_.cells[axis] && cell[b] < grid_.cells[b] &&
                        cell[c] < grid_.cells[c]) {
                        cell[axis] = static_cast<int>(layer);
                        found.push_back({.cell = cell,
                                         .side = 2 * axis + end,
                                         .is_behind = (end == 1) == (outwards > 0),
                                         .speed = point.velocity[axis],
                                         .flux = outwards * passing,
                                         .at = point.at,
                                         .normal = point.normal});
                    }
                }
            }
        }
    }

    GridSpec grid_;
    Vector velocity_{};
    double speed_ = 0;
    double inherit_ = 0;
    double speed_per_cell_ = 0;
    bool is_even_ = false;
    std::optional<Shape> round_; ///< An analytic shape that has smoother normals than its patches.
    std::vector<Patch> patches_;
    SurfaceCrossings crossings_;
    double flux_ = 0;
    double area_ = 0;
    Vector mean_normal_{}; ///< By area. Its length is 1 on a plane, and 0 on a closed surface.
};

/// A generator for the `ParticleSpawner`, with an item for each of a surface's births.
struct SurfaceSampler {
    const SurfaceBirth* births;
    Contacts contacts;
    int source;

    template <class Take> UNDINE_HD void for_particles(std::size_t index, const Take& take) const {
        const SurfaceBirth& birth = births[index];
        const Solids solids = contacts.after();
        if (is_open_space(solids, birth.front)) {
            const bool has_room =
                is_open_space(solids, birth.behind) && !solids.separates(birth.front, birth.behind);
            const Vector entry = has_room ? birth.behind : birth.front;
            const Slide born = launch(contacts, entry, entry + birth.flight, birth.velocity);
            take(born.position, born.velocity, source, birth.rest_shift);
        }
    }
};

} // namespace undine::detail
