// The volume that a mesh encloses more than once, as it does where its parts overlap.
//
// Along a line through the mesh, the winding number w rises by one at each entry and falls by one
// at each exit. A sum over tetrahedra counts each point w times, so the surplus volume is
//
//   ∫ max(|w| − 1, 0) dV.
//
// It is integrated on a lattice of lines along z, in the units of the vertices.
#pragma once

#include <undine/geometry/mesh/sorted_triangles.hpp>

#include <algorithm>
#include <vector>

namespace undine::detail {

class MeshOverlap {
public:
    /// Every triangle must lie within `bounds`.
    explicit MeshOverlap(const Bounds& bounds)
        : low_(bounds.low), spacing_((1.0 / lines_across) * (bounds.high - bounds.low)) {}

    void add_triangle(const Vector& a, const Vector& b, const Vector& c) {
        const double area = cross(b - a, c - a)[2];
        if (area == 0) {
            return;
        }
        Bounds bounds;
        for (const Vector& corner : {a, b, c}) {
            bounds.include(corner);
        }
        for (int i = line_after(bounds.low, 0); i < line_after(bounds.high, 0); ++i) {
            for (int j = line_after(bounds.low, 1); j < line_after(bounds.high, 1); ++j) {
                const Vector p = foot_of(i * lines_across + j);
                const Vector weights{cross(b - p, c - p)[2] / area, cross(c - p, a - p)[2] / area,
                                     cross(a - p, b - p)[2] / area};
                if (std::ranges::min(weights) >= 0) {
                    crossings_.push_back({i * lines_across + j,
                                          dot(weights, Vector{a[2], b[2], c[2]}),
                                          area < 0 ? 1 : -1});
                }
            }
        }
    }

    /// Calls `visit(centre, size, times)` for thin boxes that together make up the surplus.
    void for_surplus(const auto& visit) {
        std::ranges::sort(crossings_, {}, [](const Crossing& crossing) {
            return std::pair(crossing.line, crossing.z);
        });
        int winding = 0;
        for (std::size_t k = 0; k + 1 < crossings_.size(); ++k) {
            const Crossing& from = crossings_[k];
            const Crossing& to = crossings_[k + 1];
            winding = from.line == to.line ? winding + from.change : 0;
            if (std::abs(winding) > 1) {
                visit(foot_of(from.line) + along(2, (from.z + to.z) / 2),
                      Vector{spacing_[0], spacing_[1], to.z - from.z}, std::abs(winding) - 1);
            }
        }
    }

private:
    static constexpr int lines_across = 128;
    /// Each line is a little off the middle of its square, so that it meets no edge of a mesh that
    /// was modelled on a regular grid.
    static constexpr std::array<double, 2> place_in_square{0.500137, 0.499709};

    struct Crossing {
        int line;
        double z;
        int change; ///< The change in the winding number, going along +z.
    };

    [[nodiscard]] int line_after(const Vector& p, int axis) const {
        return static_cast<int>(
            std::ceil((p[axis] - low_[axis]) / spacing_[axis] - place_in_square[axis]));
    }

    [[nodiscard]] Vector foot_of(int line) const {
        const int row = line / lines_across;
        return {low_[0] + (row + place_in_square[0]) * spacing_[0],
                low_[1] + (line % lines_across + place_in_square[1]) * spacing_[1], 0};
    }

    Vector low_;
    Vector spacing_;
    std::vector<Crossing> crossings_;
};

} // namespace undine::detail
