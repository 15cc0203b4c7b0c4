// A node of the triangles' hierarchy, which bounds eight children at once.
//
// A child is a patch of triangles, or in the lowest nodes a single one. Each is bounded by both a
// box and a disc, which is a flat cylinder. The box round a slanted patch reaches far out from the
// patch, and a search would otherwise have to open every such box within its radius.
//
// The bounds are in float, so that a loop over the children is a few vector instructions. They are
// relative to the node's middle and in units of its size, and are widened by more than rounding.
#pragma once

#include <undine/geometry/bounds.hpp>

#include <cstdint>

namespace undine::detail {

struct TreeNode {
    static constexpr int width = 8;
    using PerChild = std::array<float, width>;

    Bounds bounds;
    Vector middle{};
    double size = 1;
    std::uint32_t first_triangle = 0;
    std::uint32_t triangles = 0;
    std::uint32_t span = 1;        ///< The triangles in each child but the last.
    std::uint32_t first_child = 0; ///< The index of the first child's node, unless `span` is 1.

    Vec3<PerChild> centre{}; ///< Of both the box and the disc.
    Vec3<PerChild> half{};   ///< Half of the box's size.
    Vec3<PerChild> normal{}; ///< A unit vector, or zero for a disc that holds everything.
    PerChild height{};       ///< Of the disc's middle over `centre`.
    PerChild half_thickness{};
    PerChild radius{};

    [[nodiscard]] UNDINE_HD int children() const {
        return static_cast<int>((triangles + span - 1) / span);
    }

    /// Lower bounds on the squared distances from `p` to the children, in units of `size`.
    [[nodiscard]] UNDINE_INLINE PerChild squared_distances(const Vector& p) const {
        const Vec3<float> at = to_local(p);
        PerChild result; // NOLINT(cppcoreguidelines-pro-type-member-init)
        UNDINE_KEEP_ROLLED
        for (int k = 0; k < width; ++k) {
            const float x = at[0] - centre[0][k];
            const float y = at[1] - centre[1][k];
            const float z = at[2] - centre[2][k];
            const float box = squared_excess(x, half[0][k]) + squared_excess(y, half[1][k]) +
                              squared_excess(z, half[2][k]);
            const float up = x * normal[0][k] + y * normal[1][k] + z * normal[2][k];
            const float u = x - up * normal[0][k];
            const float v = y - up * normal[1][k];
            const float w = z - up * normal[2][k];
            const float disc = squared_excess(up - height[k], half_thickness[k]) +
                               squared_excess(std::sqrt(u * u + v * v + w * w), radius[k]);
            result[k] = 0.99999F * larger(box, disc);
        }
        return result;
    }

    /// For each child, a value that is positive if the segment from `middle_of_segment − reach` to
    /// `middle_of_segment + reach` misses it. It is the separating axis test.
    [[nodiscard]] UNDINE_INLINE PerChild misses(const Vector& middle_of_segment,
                                                const Vector& reach) const {
        const Vec3<float> at = to_local(middle_of_segment);
        const Vec3<float> r = convert<float>((1 / size) * reach);
        const Vec3<float> extent{std::abs(r[0]), std::abs(r[1]), std::abs(r[2])};
        const float slack = 1e-6F * (extent[0] + extent[1] + extent[2]);
        PerChild result; // NOLINT(cppcoreguidelines-pro-type-member-init)
        UNDINE_KEEP_ROLLED
        for (int k = 0; k < width; ++k) {
            const float x = at[0] - centre[0][k];
            const float y = at[1] - centre[1][k];
            const float z = at[2] - centre[2][k];
            const float a = half[0][k] + slack;
            const float b = half[1][k] + slack;
            const float c = half[2][k] + slack;
            const float beside =
                larger(larger(std::abs(x) - a - extent[0], std::abs(y) - b - extent[1]),
                       std::abs(z) - c - extent[2]);
            const float past =
                larger(larger(std::abs(y * r[2] - z * r[1]) - b * extent[2] - c * extent[1],
                              std::abs(z * r[0] - x * r[2]) - c * extent[0] - a * extent[2]),
                       std::abs(x * r[1] - y * r[0]) - a * extent[1] - b * extent[0]);
            const float above =
                std::abs(x * normal[0][k] + y * normal[1][k] + z * normal[2][k] - height[k]) -
                std::abs(r[0] * normal[0][k] + r[1] * normal[1][k] + r[2] * normal[2][k]) -
                half_thickness[k] - slack;
            result[k] = larger(larger(beside, past), above);
        }
        return result;
    }

private:
    /// A point that is far beyond the node is brought nearer, so that its squares fit in a float.
    [[nodiscard]] UNDINE_INLINE Vec3<float> to_local(const Vector& p) const {
        const Vector off = (1 / size) * (p - middle);
        return convert<float>(Vector{clamp(off[0], -1e18, 1e18), clamp(off[1], -1e18, 1e18),
                                     clamp(off[2], -1e18, 1e18)});
    }

    UNDINE_INLINE static float larger(float a, float b) { return a > b ? a : b; }

    /// The square of the amount by which |value| exceeds `limit`, written without a branch.
    UNDINE_INLINE static float squared_excess(float value, float limit) {
        const float over = std::abs(value) - limit;
        return 0.5F * over * (over + std::abs(over));
    }
};

} // namespace undine::detail
