// Three-vectors of any lane type.
#pragma once

#include <undine/core/lanes.hpp>

#include <array>

namespace undine {

/// A point or direction in scene coordinates.
using Vector = std::array<double, 3>;

template <class T> using Vec3 = std::array<T, 3>;
using Int3 = Vec3<int>;

namespace math {

template <class T> UNDINE_INLINE constexpr Vec3<T> operator+(const Vec3<T>& a, const Vec3<T>& b) {
    return {a[0] + b[0], a[1] + b[1], a[2] + b[2]};
}

template <class T> UNDINE_INLINE constexpr Vec3<T> operator-(const Vec3<T>& a, const Vec3<T>& b) {
    return {a[0] - b[0], a[1] - b[1], a[2] - b[2]};
}

template <class T> UNDINE_INLINE constexpr Vec3<T> operator*(T factor, const Vec3<T>& a) {
    return {factor * a[0], factor * a[1], factor * a[2]};
}

template <class T> UNDINE_INLINE constexpr T dot(const Vec3<T>& a, const Vec3<T>& b) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

template <class T> UNDINE_INLINE constexpr Vec3<T> cross(const Vec3<T>& a, const Vec3<T>& b) {
    return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

template <class T> UNDINE_INLINE T length(const Vec3<T>& a) { return sqrt(dot(a, a)); }

template <class To, class From> UNDINE_INLINE constexpr Vec3<To> convert(const Vec3<From>& a) {
    return {static_cast<To>(a[0]), static_cast<To>(a[1]), static_cast<To>(a[2])};
}

/// `size` along `axis`, and zero along the others.
template <class T> UNDINE_INLINE constexpr Vec3<T> along(int axis, T size) {
    return {axis == 0 ? size : T(0), axis == 1 ? size : T(0), axis == 2 ? size : T(0)};
}

} // namespace math

namespace detail {

using math::operator+, math::operator-, math::operator*, math::along, math::convert, math::cross,
    math::dot, math::length;

/// The axis of the component that is largest in size; the first, if several are.
template <class T> UNDINE_INLINE int dominant_axis(const Vec3<T>& a) {
    const int axis = abs(a[1]) > abs(a[0]) ? 1 : 0;
    return abs(a[2]) > abs(a[axis]) ? 2 : axis;
}

/// The coordinates of entry `index` in a cube with `side` entries to an edge, x fastest.
UNDINE_INLINE constexpr Int3 cube_coordinates(int index, int side) {
    return {index % side, index / side % side, index / (side * side)};
}

/// The inverse of `cube_coordinates`.
UNDINE_INLINE constexpr int cube_index(const Int3& at, int side) {
    return at[0] + side * (at[1] + side * at[2]);
}

} // namespace detail
} // namespace undine
