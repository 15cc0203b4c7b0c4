// What every mesh reader gathers, and the checks that make a TriangleMesh of it.
#pragma once

#include <undine/io/files/access.hpp>
#include <undine/io/mesh/triangulate.hpp>
#include <undine/scene/mesh.hpp>

#include <cmath>

namespace undine::detail {

using Uv = std::array<float, 2>;

inline constexpr std::uint32_t no_index = std::numeric_limits<std::uint32_t>::max();

/// Rec. 709 luma, of the numbers as they are stored.
inline float brightness(double red, double green, double blue) {
    return static_cast<float>(0.2126 * red + 0.7152 * green + 0.0722 * blue);
}

/// Exporters write NaN for parts that were never unwrapped, which must not refuse a sound shape.
inline Uv uv_of(double u, double v) {
    const auto usable = [](double part) {
        return std::abs(part) < 1e30 ? static_cast<float>(part) : 0.0F;
    };
    return {usable(u), usable(v)};
}

struct Polygons {
    std::vector<Vector> vertices{};
    std::vector<float> values{};          ///< For each vertex, or none. White is 1, or else 255.
    std::vector<std::uint32_t> corners{}; ///< One polygon after another.
    std::vector<Uv> uv{};                 ///< For each corner, or none.
    std::vector<std::size_t> ends{};      ///< Where each polygon ends in `corners`.

    void end_polygon() { ends.push_back(corners.size()); }
};

/// Messages count vertices and faces from 1.
inline void require_sound(const Polygons& polygons, const std::filesystem::path& path) {
    const std::size_t count = polygons.vertices.size();
    if (count >= no_index) {
        throw file_error(path, text("has ", count, " vertices, more than 32 bits can count"));
    }
    for (std::size_t index = 0; index < count; ++index) {
        const auto& [x, y, z] = polygons.vertices[index];
        if (!std::isfinite(x + y + z) ||
            (!polygons.values.empty() && !std::isfinite(polygons.values[index]))) {
            throw damaged(path, text("vertex ", index + 1, " has a number that is not finite"));
        }
    }
    for (std::size_t corner = 0; corner < polygons.corners.size(); ++corner) {
        if (polygons.corners[corner] >= count) {
            const auto face =
                std::ranges::upper_bound(polygons.ends, corner) - polygons.ends.begin();
            throw damaged(path, text("face ", face + 1, " has an index that is not among the ",
                                     count, " vertices"));
        }
    }
}

/// Points and lines, which some programs write as faces, are left out.
inline TriangleMesh triangulated(Polygons polygons, const std::filesystem::path& path,
                                 Triangulator triangulator = Triangulator()) {
    require_sound(polygons, path);
    TriangleMesh mesh{.vertices = std::move(polygons.vertices),
                      .values = std::move(polygons.values)};
    // Painted floats may overshoot 1 a little, but not this far.
    const bool in_bytes = std::ranges::any_of(mesh.values, [](float value) { return value > 2; });
    for (float& value : mesh.values) {
        value = std::clamp(in_bytes ? value / 255 : value, 0.0F, 1.0F);
    }
    mesh.triangles.reserve(polygons.ends.size());
    std::size_t start = 0;
    for (const std::size_t end : polygons.ends) {
        const auto polygon = std::span(polygons.corners).subspan(start, end - start);
        if (polygon.size() >= 3) {
            for (const auto& [a, b, c] : triangulator.split(polygon, mesh.vertices)) {
                mesh.triangles.push_back({polygon[a], polygon[b], polygon[c]});
                if (!polygons.uv.empty()) {
                    for (const std::uint32_t corner : {a, b, c}) {
                        mesh.uv.push_back(polygons.uv[start + corner]);
                    }
                }
            }
        }
        if (triangulator.is_exhausted()) {
            throw file_error(path, text("has a concave face of ", polygon.size(),
                                        " corners that takes too long to split: the limit is ",
                                        triangulator.most_tests(),
                                        " tests of a corner; export it as triangles"));
        }
        start = end;
    }
    if (mesh.triangles.empty()) {
        throw file_error(path, "has no faces");
    }
    return mesh;
}

} // namespace undine::detail
