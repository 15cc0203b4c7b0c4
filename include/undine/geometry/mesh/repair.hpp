// Turns a triangle soup into a closed, outward-wound solid and a set of open sheets.
//
// A point is in the solid where the solid's winding number is positive, so shells may overlap, and
// a shell that is wound inward is a cavity. Non-manifold patches are oriented by casting rays,
// after Takayama, Jacobson, Kavan and Sorkine-Hornung (2014).
#pragma once

#include <undine/core/random.hpp>
#include <undine/geometry/mesh/topology.hpp>

#include <map>

namespace undine::detail {

struct RepairedMesh {
    std::vector<Face> solid; ///< Closed, and wound outward. Parts may overlap.
    std::vector<Face> sheets;
    bool was_open = false;
    bool lost_partitions = false; ///< Walls inside a solid were taken out.
};

/// Returns six times the enclosed volume, which is negative if the faces are wound inward.
inline double signed_volume(const std::vector<Face>& faces, const std::vector<Vector>& vertices) {
    const Vector origin = vertices[faces[0].corners[0]];
    double sum = 0;
    for (const Face& face : faces) {
        sum += dot(vertices[face.corners[0]] - origin,
                   cross(vertices[face.corners[1]] - origin, vertices[face.corners[2]] - origin));
    }
    return sum;
}

inline void flip_all(std::vector<Face>& faces) {
    for (Face& face : faces) {
        face.flip();
    }
}

inline void append(std::vector<Face>& to, const std::vector<Face>& faces) {
    to.insert(to.end(), faces.begin(), faces.end());
}

/// Closes each hole by a fan from one of its own vertices.
inline void cap_holes(std::vector<Face>& faces) {
    const auto rim = boundary_edges_of(faces);
    std::map<std::uint32_t, std::uint32_t> edge_at;
    DisjointSets holes(rim.size());
    for (std::uint32_t edge = 0; edge < rim.size(); ++edge) {
        for (const std::uint32_t vertex : rim[edge]) {
            holes.join(edge, edge_at.emplace(vertex, edge).first->second);
        }
    }
    for (std::uint32_t edge = 0; edge < rim.size(); ++edge) {
        const std::uint32_t hub = rim[holes.root(edge)][0];
        if (hub != rim[edge][0] && hub != rim[edge][1]) {
            faces.push_back({{rim[edge][1], rim[edge][0], hub}, faces[0].origin});
        }
    }
}

/// Given patches that end at non-manifold edges, returns the faces of those that can be seen from
/// outside, wound to face outward (after Takayama, Jacobson, Kavan and Sorkine-Hornung 2014).
inline std::vector<Face> outer_faces(std::vector<Patch> patches, const std::vector<Face>& all,
                                     const std::vector<Vector>& vertices) {
    constexpr int rays = 64;
    const SortedTriangles sorted(triangles_of(all), vertices);
    const TriangleTree tree = sorted.view(vertices);
    const double reach = 2 * length(sorted.nodes[0].bounds.high - sorted.nodes[0].bounds.low);
    std::vector<Face> outer;
    for (Patch& patch : patches) {
        std::array<int, 2> escaped{};
        for (int ray = 0; ray < rays; ++ray) {
            const Triangle& corners = patch.faces[ray * patch.faces.size() / rays].corners;
            const Vector centre =
                (1.0 / 3) * (vertices[corners[0]] + vertices[corners[1]] + vertices[corners[2]]);
            const Vector normal = cross(vertices[corners[1]] - vertices[corners[0]],
                                        vertices[corners[2]] - vertices[corners[0]]);
            const RandomKey key(ray);
            const Vector way{key.uniform(0) - 0.5, key.uniform(1) - 0.5, key.uniform(2) - 0.5};
            bool blocked = false;
            const Vector step = (reach / length(way)) * way;
            tree.for_crossings(centre + 1e-7 * step, centre + step, 1e-9,
                               [&](int, double, int) { blocked = true; });
            escaped[dot(way, normal) > 0 ? 0 : 1] += blocked ? 0 : 1;
        }
        if (escaped[1] > escaped[0]) {
            flip_all(patch.faces);
        }
        if (escaped[0] + escaped[1] > 0) {
            append(outer, patch.faces);
        }
    }
    return outer;
}

/// Winds each shell outward, except that a shell which lies wholly in the solid is a cavity, and is
/// wound inward.
inline std::vector<Face> orient_shells(std::vector<std::vector<Face>> shells,
                                       const std::vector<Vector>& vertices) {
    std::vector<std::pair<double, std::uint32_t>> by_size;
    std::vector<std::uint32_t> shell_of;
    std::vector<Face> all;
    for (std::uint32_t shell = 0; shell < shells.size(); ++shell) {
        const double volume = signed_volume(shells[shell], vertices);
        if (volume < 0) {
            flip_all(shells[shell]);
        }
        by_size.emplace_back(-abs(volume), shell);
        append(all, shells[shell]);
        shell_of.resize(all.size(), shell);
    }
    if (shells.size() < 2) {
        return all;
    }
    const SortedTriangles sorted(triangles_of(all), vertices);
    const TriangleTree tree = sorted.view(vertices);
    const auto enclosing_shells = [&](const Vector& p) {
        std::map<std::uint32_t, int> windings;
        // A point that touches another shell is not in it.
        const Vector outside = tree.outside_from(p);
        tree.for_crossings(outside, p, 0, [&](int triangle, double share, int side) {
            windings[shell_of[sorted.origins[triangle]]] += share < 1 - 1e-9 ? side : -2;
        });
        std::erase_if(windings, [](const auto& entry) { return entry.second <= 0; });
        return windings;
    };

    std::sort(by_size.begin(), by_size.end());
    std::vector<int> sign(shells.size());
    all.clear();
    for (const auto& [size, shell] : by_size) {
        std::vector<Face>& faces = shells[shell];
        auto holders = enclosing_shells(vertices[faces[0].corners[0]]);
        const std::size_t stride = 1 + faces.size() / 1000;
        for (std::size_t i = 0; i < 3 * faces.size() && !holders.empty(); i += stride) {
            const auto here = enclosing_shells(vertices[faces[i / 3].corners[i % 3]]);
            std::erase_if(holders, [&](const auto& entry) { return !here.contains(entry.first); });
        }
        int winding = 0;
        for (const auto& holder : holders) {
            winding += sign[holder.first];
        }
        sign[shell] = winding > 0 ? -1 : 1;
        if (sign[shell] < 0) {
            flip_all(faces);
        }
        append(all, faces);
    }
    return all;
}

/// Open patches are capped if the caller `needs_volume`; otherwise they stay as sheets.
inline RepairedMesh repair(const TriangleMesh& mesh, bool needs_volume) {
    RepairedMesh repaired;
    std::vector<std::vector<Face>> shells;
    std::vector<Patch> open;
    std::vector<Patch> joined;
    std::vector<Face> joined_faces;
    for (Patch& patch : patches_of(welded_faces(mesh))) {
        if (patch.has_free_edge) {
            open.push_back(std::move(patch));
        } else if (!patch.has_junction || boundary_edges_of(patch.faces).empty()) {
            shells.push_back(std::move(patch.faces));
        } else {
            append(joined_faces, patch.faces);
            joined.push_back(std::move(patch));
        }
    }
    if (!joined.empty()) {
        std::vector<Face> outer = outer_faces(joined, joined_faces, mesh.vertices);
        if (!outer.empty() && boundary_edges_of(outer).empty()) {
            repaired.lost_partitions = outer.size() < joined_faces.size();
            shells.push_back(std::move(outer));
        } else {
            open.insert(open.end(), joined.begin(), joined.end());
        }
    }
    repaired.solid = orient_shells(std::move(shells), mesh.vertices);
    repaired.was_open = !open.empty();
    for (Patch& patch : open) {
        if (needs_volume) {
            cap_holes(patch.faces);
            if (signed_volume(patch.faces, mesh.vertices) < 0) {
                flip_all(patch.faces);
            }
        }
        append(needs_volume ? repaired.solid : repaired.sheets, patch.faces);
    }
    return repaired;
}

} // namespace undine::detail
