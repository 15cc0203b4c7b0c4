// Rays, and where they meet a box.
#pragma once

#include <undine/geometry/shapes/shape.hpp>
#include <undine/scene/objects.hpp>

#include <algorithm>

namespace undine::detail::rendering {

struct Ray {
    Vector from{};
    Vector direction{}; ///< A unit vector.

    [[nodiscard]] Vector at(double distance) const { return from + distance * direction; }
};

/// The interval of a ray inside a box, and the axis of the face at each end.
struct RayInterval {
    double enter = 0;
    double leave = far_away;
    int enter_axis = -1; ///< -1 if the ray starts inside.
    int leave_axis = 0;

    [[nodiscard]] bool exists() const { return enter < leave; }
};

inline RayInterval intersect_box(const Box& box, const Ray& ray) {
    RayInterval interval;
    for (int axis = 0; axis < 3; ++axis) {
        const double rate = ray.direction[axis] != 0 ? 1 / ray.direction[axis] : far_away;
        const double to_min = (box.min[axis] - ray.from[axis]) * rate;
        const double to_max = (box.max[axis] - ray.from[axis]) * rate;
        if (std::min(to_min, to_max) > interval.enter) {
            interval.enter = std::min(to_min, to_max);
            interval.enter_axis = axis;
        }
        if (std::max(to_min, to_max) < interval.leave) {
            interval.leave = std::max(to_min, to_max);
            interval.leave_axis = axis;
        }
    }
    return interval;
}

/// The unit normal along `axis` that faces the ray.
inline Vector facing(const Ray& ray, int axis) {
    return along(axis, ray.direction[axis] > 0 ? -1.0 : 1.0);
}

} // namespace undine::detail::rendering
