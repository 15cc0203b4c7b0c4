// An axis-aligned box.
#pragma once

#include <undine/core/vec.hpp>

namespace undine::detail {

/// A distance that exceeds any in a domain. It stands for infinity.
inline constexpr double far_away = 1e30;

/// An axis-aligned box, which is empty by default.
struct Bounds {
    Vector low{far_away, far_away, far_away};
    Vector high{-far_away, -far_away, -far_away};

    UNDINE_HD void include(const Bounds& other) {
        for (int axis = 0; axis < 3; ++axis) {
            low[axis] = min(low[axis], other.low[axis]);
            high[axis] = max(high[axis], other.high[axis]);
        }
    }
    UNDINE_HD void include(const Vector& p) { include(Bounds{p, p}); }

    [[nodiscard]] UNDINE_HD Bounds grown(double by) const {
        return {low - Vector{by, by, by}, high + Vector{by, by, by}};
    }

    [[nodiscard]] UNDINE_HD Bounds within(const Bounds& other) const {
        Bounds both;
        for (int axis = 0; axis < 3; ++axis) {
            both.low[axis] = max(low[axis], other.low[axis]);
            both.high[axis] = min(high[axis], other.high[axis]);
        }
        return both;
    }

    [[nodiscard]] UNDINE_HD bool empty() const {
        return low[0] > high[0] || low[1] > high[1] || low[2] > high[2];
    }

    [[nodiscard]] UNDINE_HD Vector corner(int index) const {
        return {index % 2 == 0 ? low[0] : high[0], index / 2 % 2 == 0 ? low[1] : high[1],
                index / 4 == 0 ? low[2] : high[2]};
    }

    [[nodiscard]] UNDINE_HD double squared_distance(const Vector& p) const {
        double sum = 0;
        for (int axis = 0; axis < 3; ++axis) {
            const double gap = max(max(low[axis] - p[axis], p[axis] - high[axis]), 0.0);
            sum += gap * gap;
        }
        return sum;
    }

    /// The largest distance from `p` along any axis, which is negative inside the box.
    [[nodiscard]] UNDINE_INLINE double gap_to(const Vector& p) const { return gap_to(p, p); }

    /// The same from the box between two opposite corners.
    [[nodiscard]] UNDINE_INLINE double gap_to(const Vector& a, const Vector& b) const {
        const auto gap = [&](int axis) {
            return max(low[axis] - max(a[axis], b[axis]), min(a[axis], b[axis]) - high[axis]);
        };
        return max(gap(0), max(gap(1), gap(2)));
    }
};

} // namespace undine::detail
