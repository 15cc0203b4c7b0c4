// Converts a host's signed distance function to a mesh, which every backend can hold and every
// cache can store.
//
// The surface φ = 0 is extracted by marching tetrahedra. Lengths are in metres, and φ is negative
// inside.
#pragma once

#include <undine/core/error.hpp>
#include <undine/core/text.hpp>
#include <undine/scene/shapes.hpp>

#include <algorithm>
#include <map>

namespace undine {

/// Returns the distance to the surface in metres, negative inside. It may underestimate the
/// distance, but may overestimate it by at most a factor of two.
using DistanceFunction = std::function<double(const Vector& point)>;

namespace detail {

/// Runs marching tetrahedra, which always gives a closed mesh, in the cubes that recursive
/// subdivision finds near the surface.
class DistanceMesher {
public:
    DistanceMesher(DistanceFunction distance, const Box& bounds, double spacing)
        : distance_(std::move(distance)), bounds_(bounds), spacing_(spacing) {}

    TriangleMesh mesh() && {
        const Vector size = bounds_.max - bounds_.min;
        if (!distance_ || !(std::ranges::min(size) > 0 && spacing_ > 0 &&
                            std::ranges::max(size) / spacing_ < 1e5)) {
            throw Error("a distance function needs bounds with max above min, and a spacing above "
                        "zero of which at most 1e+05 fit across them");
        }
        int cubes = 1;
        while (cubes < std::ranges::max(size) / spacing_ + 3) {
            cubes *= 2;
        }
        for (std::vector<std::pair<Int3, int>> todo{{{}, cubes}}; !todo.empty();) {
            const auto [first, side] = todo.back();
            todo.pop_back();
            const Vector middle = place(first) + side * spacing_ * Vector{0.5, 0.5, 0.5};
            if (side == 1) {
                march(first);
            } else if (abs(level_at(middle)) < 1.74 * side * spacing_) {
                for (int octant = 0; octant < 8; ++octant) {
                    todo.emplace_back(first + side / 2 * cube_coordinates(octant, 2), side / 2);
                }
            }
        }
        return std::move(mesh_);
    }

private:
    /// A lattice node's position. The lattice starts outside the bounds, and avoids the round
    /// coordinates at which surfaces tend to lie.
    [[nodiscard]] Vector place(const Int3& node) const {
        return bounds_.min + spacing_ * (convert<double>(node) - Vector{1.37, 1.43, 1.29});
    }

    /// The distance function, clipped to the bounds. It is never called at a point outside them.
    [[nodiscard]] double level_at(const Vector& p) const {
        Vector inside = p;
        double beyond = -std::numeric_limits<double>::infinity();
        for (int axis = 0; axis < 3; ++axis) {
            inside[axis] = std::clamp(p[axis], bounds_.min[axis], bounds_.max[axis]);
            beyond = std::max({beyond, bounds_.min[axis] - p[axis], p[axis] - bounds_.max[axis]});
        }
        const double level = distance_(inside);
        if (!std::isfinite(level)) {
            throw Error(text("the distance function is not finite at (", inside[0], ", ", inside[1],
                             ", ", inside[2], ")"));
        }
        return std::max(level, beyond);
    }

    double level_of(const Int3& node) {
        const auto [entry, is_new] = levels_.try_emplace(node);
        return entry->second = is_new ? level_at(place(node)) : entry->second;
    }

    std::uint32_t vertex_between(const Int3& inside, const Int3& outside) {
        const auto [entry, is_new] = vertices_.try_emplace(
            {inside, outside}, static_cast<std::uint32_t>(mesh_.vertices.size()));
        if (is_new) {
            const double share = level_of(inside) / (level_of(inside) - level_of(outside));
            // Vertices that met at a node would be welded, and pinch the surface there.
            mesh_.vertices.push_back(place(inside) + std::clamp(share, 0.01, 0.99) *
                                                         (place(outside) - place(inside)));
        }
        return entry->second;
    }

    /// Each order of the axes is a path across the cube, through one tetrahedron's corners.
    void march(const Int3& cube) {
        Int3 axes{0, 1, 2};
        do {
            const Int3 second = cube + along(axes[0], 1);
            std::array corners{cube, second, second + along(axes[1], 1), cube + Int3{1, 1, 1}};
            const auto outer = std::ranges::partition(
                corners, [&](const Int3& node) { return level_of(node) < 0; });
            const auto [a, b, c, d] = corners;
            const auto add = [&](const std::array<Int3, 6>& ends) {
                add_triangle({vertex_between(ends[0], ends[1]), vertex_between(ends[2], ends[3]),
                              vertex_between(ends[4], ends[5])},
                             convert<double>(ends[1] - ends[0]));
            };
            if (outer.size() == 3) {
                add({a, b, a, c, a, d});
            } else if (outer.size() == 1) {
                add({a, d, b, d, c, d});
            } else if (outer.size() == 2) {
                add({a, c, a, d, b, d});
                add({a, c, b, d, b, c});
            }
        } while (std::ranges::next_permutation(axes).found);
    }

    void add_triangle(std::array<std::uint32_t, 3> corners, const Vector& outward) {
        const auto edge = [&](int k) {
            return mesh_.vertices[corners[k]] - mesh_.vertices[corners[0]];
        };
        if (dot(cross(edge(1), edge(2)), outward) < 0) {
            std::swap(corners[1], corners[2]);
        }
        mesh_.triangles.push_back(corners);
    }

    DistanceFunction distance_;
    Box bounds_;
    double spacing_;
    std::map<Int3, double> levels_;
    std::map<std::pair<Int3, Int3>, std::uint32_t> vertices_;
    TriangleMesh mesh_;
};

} // namespace detail

/// Meshes the part of the solid within `bounds`, sampling it every `spacing` metres on the calling
/// thread. Throws an `Error` if no sample is inside the solid.
inline Mesh mesh_from_distance(DistanceFunction distance, const Box& bounds, double spacing) {
    TriangleMesh mesh = detail::DistanceMesher(std::move(distance), bounds, spacing).mesh();
    if (mesh.triangles.empty()) {
        throw Error("the distance function is negative at none of its samples; check its sign, "
                    "its bounds and their spacing");
    }
    return {{}, std::make_shared<const TriangleMesh>(std::move(mesh))};
}

/// Meshes a solid that changes its shape. `distance` is called with a frame's playback time when
/// the simulation first needs that frame, on the thread that advances the simulation. It may be
/// called for the same frame again.
inline MeshSequence
sequence_from_distance(std::function<double(const Vector& point, double time)> distance,
                       const Box& bounds, double spacing, double fps) {
    return {{}, 0, 10'000'000, [=, distance = std::move(distance)](int frame) {
                const auto then = [&](const Vector& point) { return distance(point, frame / fps); };
                return mesh_from_distance(then, bounds, spacing).data;
            }};
}

} // namespace undine
