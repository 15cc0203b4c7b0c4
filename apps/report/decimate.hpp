// A mesh with few enough triangles for a web page, by merging the vertices that share a cube of a
// lattice (Rossignac and Borrel 1993). Unlike a sample of its triangles, that leaves no holes.
#pragma once

#include "framing.hpp"

#include <unordered_map>

namespace undine::detail::reporting {

/// Returns the mesh with only the vertices that its triangles use.
inline TriangleMesh without_loose_vertices(const TriangleMesh& mesh) {
    TriangleMesh used{.triangles = mesh.triangles};
    std::vector<std::optional<std::uint32_t>> renamed(mesh.vertices.size());
    for (auto& triangle : used.triangles) {
        for (std::uint32_t& corner : triangle) {
            if (!renamed[corner]) {
                renamed[corner] = static_cast<std::uint32_t>(used.vertices.size());
                used.vertices.push_back(mesh.vertices[corner]);
            }
            corner = renamed[corner].value();
        }
    }
    return used;
}

/// The mesh must lie within 2^21 edges above `origin`.
inline TriangleMesh merge_vertices(const TriangleMesh& mesh, const Vector& origin, double edge) {
    TriangleMesh merged;
    std::vector<double> counts;
    std::vector<std::uint32_t> renamed;
    renamed.reserve(mesh.vertices.size());
    std::unordered_map<std::uint64_t, std::uint32_t> vertex_of;
    for (const Vector& vertex : mesh.vertices) {
        const auto [x, y, z] = convert<std::uint64_t>((1 / edge) * (vertex - origin));
        const auto [entry, is_new] = vertex_of.try_emplace(
            x | y << 21U | z << 42U, static_cast<std::uint32_t>(counts.size()));
        if (is_new) {
            merged.vertices.push_back(vertex);
            counts.push_back(0);
        }
        Vector& mean = merged.vertices[entry->second];
        mean = mean + (1 / ++counts[entry->second]) * (vertex - mean);
        renamed.push_back(entry->second);
    }
    for (const auto& [a, b, c] : mesh.triangles) {
        const auto [low, high] = std::minmax({renamed[a], renamed[b], renamed[c]});
        const std::uint32_t middle = renamed[a] ^ renamed[b] ^ renamed[c] ^ low ^ high;
        if (low < middle && middle < high) {
            merged.triangles.push_back({low, middle, high});
        }
    }
    std::ranges::sort(merged.triangles);
    merged.triangles.erase(std::ranges::unique(merged.triangles).begin(), merged.triangles.end());
    return without_loose_vertices(merged);
}

/// At most `most` triangles, wound any way, and no loose vertices.
inline TriangleMesh decimated_mesh(const TriangleMesh& mesh, std::size_t most) {
    TriangleMesh used = without_loose_vertices(mesh);
    if (used.triangles.size() <= most) {
        return used;
    }
    const Box bounds = framing::bounds_of(used.vertices).value();
    double area = 0;
    for (const auto& [a, b, c] : used.triangles) {
        const Vector& corner = used.vertices[a];
        area += length(cross(used.vertices[b] - corner, used.vertices[c] - corner)) / 2;
    }
    // A surface keeps two or three triangles for each cube's face of area, and a thin wall half.
    double edge = std::max(
        {std::sqrt(area / static_cast<double>(most)), 1e-6 * framing::diagonal_of(bounds), 1e-300});
    for (;; edge *= 1.25) {
        if (TriangleMesh merged = merge_vertices(used, bounds.min, edge);
            merged.triangles.size() <= most) {
            return merged;
        }
    }
}

} // namespace undine::detail::reporting
