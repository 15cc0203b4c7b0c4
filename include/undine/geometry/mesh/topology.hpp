// The connectivity of a mesh: welding of vertices, consistently wound patches, and boundary edges.
#pragma once

#include <undine/geometry/mesh/sorted_triangles.hpp>
#include <undine/geometry/mesh/triangle_mesh.hpp>

#include <numeric>
#include <span>

namespace undine::detail {

/// Union-find with path halving.
class DisjointSets {
public:
    explicit DisjointSets(std::size_t count) : parent_(count) {
        std::iota(parent_.begin(), parent_.end(), 0U);
    }

    /// Returns the lowest member of the set that holds `item`.
    std::uint32_t root(std::uint32_t item) {
        while (parent_[item] != item) {
            item = parent_[item] = parent_[parent_[item]];
        }
        return item;
    }

    void join(std::uint32_t a, std::uint32_t b) {
        a = root(a);
        b = root(b);
        parent_[std::max(a, b)] = std::min(a, b);
    }

private:
    std::vector<std::uint32_t> parent_;
};

struct Face {
    Triangle corners{};
    std::uint32_t origin = 0; ///< The triangle's index in the input mesh.
    bool flipped = false;     ///< Whether the last two corners have been swapped.

    void flip() {
        std::swap(corners[1], corners[2]);
        flipped = !flipped;
    }
};

/// One face's use of an undirected edge.
struct EdgeUse {
    std::uint64_t edge; ///< The lower vertex index in the top 32 bits, the higher in the rest.
    std::uint32_t face;
    int direction; ///< 1 if the face runs from the lower vertex to the higher, else -1.

    [[nodiscard]] std::uint32_t vertex(bool higher) const {
        return static_cast<std::uint32_t>(higher ? edge : edge >> 32U);
    }
};

/// Calls `visit` with all the uses of each edge.
template <class Visit> void for_edges(const std::vector<Face>& faces, const Visit& visit) {
    std::vector<EdgeUse> uses;
    uses.reserve(3 * faces.size());
    for (std::uint32_t face = 0; face < faces.size(); ++face) {
        for (int side = 0; side < 3; ++side) {
            const std::uint32_t a = faces[face].corners[side];
            const std::uint32_t b = faces[face].corners[(side + 1) % 3];
            uses.push_back(
                {std::uint64_t{std::min(a, b)} << 32U | std::max(a, b), face, a < b ? 1 : -1});
        }
    }
    std::sort(uses.begin(), uses.end(),
              [](const EdgeUse& a, const EdgeUse& b) { return a.edge < b.edge; });
    for (std::size_t first = 0, end = 0; first < uses.size(); first = end) {
        while (end < uses.size() && uses[end].edge == uses[first].edge) {
            ++end;
        }
        visit(std::span<const EdgeUse>(&uses[first], end - first));
    }
}

/// The mesh's faces on welded vertices, without duplicate or collapsed triangles.
inline std::vector<Face> distinct_faces(const TriangleMesh& mesh, DisjointSets& welds) {
    std::vector<std::pair<Triangle, std::uint32_t>> sorted;
    sorted.reserve(mesh.triangles.size());
    const auto welded = [&](std::uint32_t index) {
        const Triangle& given = mesh.triangles[index];
        return Triangle{welds.root(given[0]), welds.root(given[1]), welds.root(given[2])};
    };
    for (std::uint32_t index = 0; index < mesh.triangles.size(); ++index) {
        Triangle corners = welded(index);
        std::ranges::sort(corners);
        if (corners[0] != corners[1] && corners[1] != corners[2]) {
            sorted.emplace_back(corners, index);
        }
    }
    std::sort(sorted.begin(), sorted.end());
    std::vector<Face> faces;
    for (std::size_t i = 0; i < sorted.size(); ++i) {
        if (i == 0 || sorted[i].first != sorted[i - 1].first) {
            faces.push_back({welded(sorted[i].second), sorted[i].second});
        }
    }
    return faces;
}

/// Joins equal vertices, and then those on open edges that differ only by a float's rounding.
inline std::vector<Face> welded_faces(const TriangleMesh& mesh) {
    DisjointSets welds(mesh.vertices.size());
    std::vector<std::pair<Vector, std::uint32_t>> places;
    Bounds bounds;
    for (const Vector& vertex : mesh.vertices) {
        places.emplace_back(vertex, static_cast<std::uint32_t>(places.size()));
        bounds.include(vertex);
    }
    std::sort(places.begin(), places.end());
    for (std::size_t i = 1; i < places.size(); ++i) {
        if (places[i].first == places[i - 1].first) {
            welds.join(places[i].second, places[i - 1].second);
        }
    }
    std::vector<Face> faces = distinct_faces(mesh, welds);

    std::vector<std::pair<double, std::uint32_t>> open;
    for_edges(faces, [&](std::span<const EdgeUse> uses) {
        for (int end = 0; end < 2 && uses.size() == 1; ++end) {
            const std::uint32_t vertex = uses[0].vertex(end == 1);
            open.emplace_back(dot(mesh.vertices[vertex], Vector{0.7236, 0.5257, 0.4472}), vertex);
        }
    });
    std::sort(open.begin(), open.end());
    const double tolerance = 2e-6 * length(bounds.high - bounds.low);
    for (std::size_t i = 0; i < open.size(); ++i) {
        for (std::size_t j = i + 1; j < open.size() && open[j].first - open[i].first <= tolerance;
             ++j) {
            if (length(mesh.vertices[open[i].second] - mesh.vertices[open[j].second]) <=
                tolerance) {
                welds.join(open[i].second, open[j].second);
            }
        }
    }
    return open.empty() ? faces : distinct_faces(mesh, welds);
}

/// Consistently wound triangles that are connected across manifold edges (edges with two faces).
struct Patch {
    std::vector<Face> faces;
    bool has_free_edge = false; ///< Some edge belongs to only one triangle of the mesh.
    bool has_junction = false;  ///< Some edge belongs to more than two triangles.
};

inline std::vector<Patch> patches_of(std::vector<Face> faces) {
    // Item 2f is face f as it is, and 2f + 1 is that face flipped.
    DisjointSets alike(2 * faces.size());
    std::vector<std::uint32_t> free;
    std::vector<std::uint32_t> at_junction;
    for_edges(faces, [&](std::span<const EdgeUse> uses) {
        if (uses.size() == 2) {
            const std::uint32_t opposed = uses[0].direction == uses[1].direction ? 1 : 0;
            alike.join(2 * uses[0].face, 2 * uses[1].face + opposed);
            alike.join(2 * uses[0].face + 1, 2 * uses[1].face + 1 - opposed);
            return;
        }
        for (const EdgeUse& use : uses) {
            (uses.size() == 1 ? free : at_junction).push_back(use.face);
        }
    });
    std::vector<Patch> patches;
    std::vector<std::size_t> patch_of(faces.size());
    for (std::uint32_t face = 0; face < faces.size(); ++face) {
        const std::uint32_t root = alike.root(2 * face);
        if (root / 2 == face) {
            patch_of[face] = patches.size();
            patches.emplace_back();
        }
        patch_of[face] = patch_of[root / 2];
        if (root % 2 == 1) {
            faces[face].flip();
        }
        patches[patch_of[face]].faces.push_back(faces[face]);
    }
    for (const std::uint32_t face : free) {
        patches[patch_of[face]].has_free_edge = true;
    }
    for (const std::uint32_t face : at_junction) {
        patches[patch_of[face]].has_junction = true;
    }
    return patches;
}

/// The directed edges that no opposite edge cancels. There are none if the faces enclose a volume.
inline std::vector<std::array<std::uint32_t, 2>> boundary_edges_of(const std::vector<Face>& faces) {
    std::vector<std::array<std::uint32_t, 2>> rim;
    for_edges(faces, [&](std::span<const EdgeUse> uses) {
        int net = 0;
        for (const EdgeUse& use : uses) {
            net += use.direction;
        }
        rim.insert(rim.end(), abs(net), {uses[0].vertex(net < 0), uses[0].vertex(net > 0)});
    });
    return rim;
}

inline std::vector<Triangle> triangles_of(const std::vector<Face>& faces) {
    std::vector<Triangle> triangles(faces.size());
    std::ranges::transform(faces, triangles.begin(), &Face::corners);
    return triangles;
}

} // namespace undine::detail
