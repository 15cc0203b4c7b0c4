// Triangulates a polygon by ear clipping. The polygon may be concave, non-planar, or slit to reach
// a hole.
#pragma once

#include <undine/core/vec.hpp>
#include <undine/io/files/limits.hpp>

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace undine::detail {

/// Keeps its memory from one polygon to the next.
class Triangulator {
public:
    using Corners = std::array<std::uint32_t, 3>;

    explicit Triangulator(std::uint64_t most_tests = max_ear_tests) : most_tests_(most_tests) {}

    [[nodiscard]] std::uint64_t most_tests() const { return most_tests_; }

    /// Whether the budget of ear tests ran out, in which case the last polygon's triangles do not
    /// cover it.
    [[nodiscard]] bool is_exhausted() const { return tests_ > most_tests_; }

    /// Two triangles fewer than `polygon` has corners, which must be at least three. They are
    /// places in `polygon`, are wound as it is, and last until the next call.
    const std::vector<Corners>& split(std::span<const std::uint32_t> polygon,
                                      const std::vector<Vector>& vertices) {
        triangles_.clear();
        if (polygon.size() == 3) {
            triangles_.push_back({0, 1, 2});
            return triangles_;
        }
        flatten(polygon, vertices);
        const std::uint32_t hub = reflex_corners_.empty() ? 0 : clip_ears();
        // What is left is convex, or crosses itself and has no right answer.
        for (std::uint32_t at = ring_[hub].next; ring_[at].next != hub; at = ring_[at].next) {
            triangles_.push_back({hub, at, ring_[at].next});
        }
        return triangles_;
    }

private:
    using Point = std::array<double, 2>;

    struct Corner {
        Point point{};
        std::uint32_t previous = 0;
        std::uint32_t next = 0;
    };

    static double turn(const Point& a, const Point& b, const Point& c) {
        // Compared, not subtracted: a fused multiply-add would make equal products differ.
        const double left = (b[0] - a[0]) * (c[1] - a[1]);
        const double right = (b[1] - a[1]) * (c[0] - a[0]);
        return left > right ? 1 : left < right ? -1 : 0;
    }

    [[nodiscard]] double turn_at(std::uint32_t at) const {
        return turn(ring_[ring_[at].previous].point, ring_[at].point, ring_[ring_[at].next].point);
    }

    /// Projects the polygon onto the coordinate plane that it faces most, so that it runs
    /// anticlockwise.
    void flatten(std::span<const std::uint32_t> polygon, const std::vector<Vector>& vertices) {
        const auto count = static_cast<std::uint32_t>(polygon.size());
        const auto offset = [&](std::uint32_t at) {
            return vertices[polygon[at]] - vertices[polygon[0]];
        };
        Vector normal{};
        for (std::uint32_t at = 2; at < count; ++at) {
            normal = normal + cross(offset(at - 1), offset(at));
        }
        int axis = 0;
        for (int other = 1; other < 3; ++other) {
            axis = std::abs(normal[other]) > std::abs(normal[axis]) ? other : axis;
        }
        const double side = normal[axis] < 0 ? -1 : 1;
        ring_.clear();
        for (std::uint32_t at = 0; at < count; ++at) {
            const Vector p = offset(at);
            ring_.push_back({{p[(axis + 1) % 3], side * p[(axis + 2) % 3]},
                             (at + count - 1) % count,
                             (at + 1) % count});
        }
        reflex_corners_.clear();
        for (std::uint32_t at = 0; at < count; ++at) {
            if (turn_at(at) <= 0) {
                reflex_corners_.push_back(at);
            }
        }
    }

    [[nodiscard]] bool is_ear(std::uint32_t at) {
        ++tests_;
        const Point& a = ring_[ring_[at].previous].point;
        const Point& b = ring_[at].point;
        const Point& c = ring_[ring_[at].next].point;
        if (a == b || b == c || a == c) {
            return true;
        }
        return turn(a, b, c) > 0 && std::ranges::none_of(reflex_corners_, [&](std::uint32_t dent) {
                   ++tests_;
                   const Point& p = ring_[dent].point;
                   return turn(c, a, p) >= 0 && turn(a, b, p) >= 0 && turn(b, c, p) >= 0 &&
                          p != a && p != b && p != c;
               });
    }

    /// Clips ears, and returns a corner of the polygon that remains.
    std::uint32_t clip_ears() {
        std::uint32_t at = 0;
        std::size_t misses = 0;
        for (std::size_t left = ring_.size(); left > 3 && misses < 2 * left && !is_exhausted();) {
            const Corner corner = ring_[at];
            // A corner on a straight edge gives a triangle of no area, so it waits for a round.
            if (is_ear(at) || (misses >= left && turn_at(at) == 0)) {
                triangles_.push_back({corner.previous, at, corner.next});
                ring_[corner.previous].next = corner.next;
                ring_[corner.next].previous = corner.previous;
                tests_ += reflex_corners_.size() / 8; // Erasing is that much quicker than testing.
                std::erase(reflex_corners_, at);
                --left;
                misses = 0;
                // Skipping a corner keeps the triangles from fanning out into slivers.
                at = ring_[corner.next].next;
            } else {
                ++misses;
                at = corner.next;
            }
        }
        return at;
    }

    std::uint64_t most_tests_;
    std::uint64_t tests_ = 0;
    std::vector<Corner> ring_;
    std::vector<std::uint32_t> reflex_corners_; ///< Only these can lie inside an ear.
    std::vector<Corners> triangles_;
};

} // namespace undine::detail
