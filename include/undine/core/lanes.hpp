// A lane type is a scalar or a SIMD batch of scalars. Kernels are written once over it.
//
// This file gives scalars the vocabulary that xsimd gives batches (found by argument-dependent
// lookup), and the few operations that need to know a lane type's width.
#pragma once

#include <undine/core/portable.hpp>

#include <array>
#include <cmath>
#include <concepts>
#include <type_traits>

namespace undine::detail {

template <class T>
concept Number = std::is_arithmetic_v<T>;

template <Number T> UNDINE_HD constexpr T select(bool mask, T yes, T no) { return mask ? yes : no; }
template <Number T> UNDINE_HD constexpr T min(T a, T b) { return b < a ? b : a; }
template <Number T> UNDINE_HD constexpr T max(T a, T b) { return a < b ? b : a; }
template <Number T> UNDINE_HD constexpr T abs(T a) { return a < T(0) ? -a : a; }
template <std::floating_point T> UNDINE_HD T sqrt(T a) { return std::sqrt(a); }
template <std::floating_point T> UNDINE_HD T floor(T a) { return std::floor(a); }
UNDINE_HD constexpr bool any(bool mask) { return mask; }

template <class Lane> UNDINE_HD constexpr Lane clamp(Lane value, Lane low, Lane high) {
    return max(min(value, high), low);
}

template <class Lane> UNDINE_HD constexpr Lane mix(Lane from, Lane to, Lane share) {
    return from + share * (to - from);
}

/// Specialised for batches by the CPU backend.
template <class Lane> struct LaneTraits {
    using Scalar = Lane;
    static constexpr int width = 1;
    UNDINE_HD static Lane load(const Scalar* from) { return *from; }
    UNDINE_HD static void store(Scalar* to, Lane value) { *to = value; }
    /// `index` holds whole numbers.
    UNDINE_HD static Lane look_up(const Scalar* table, Lane index) {
        return table[static_cast<int>(index)];
    }
    template <class Make> UNDINE_HD static Lane generate(const Make& make) { return make(0); }
};

template <class Lane> using ScalarOf = typename LaneTraits<Lane>::Scalar;
template <class Lane> inline constexpr int width_of = LaneTraits<Lane>::width;

/// One `T` for each lane: the form in which lanes take a scalar detour.
template <class T, class Lane> using PerLane = std::array<T, width_of<Lane>>;

/// The same number in every lane.
template <class Lane, Number T> UNDINE_HD Lane lanes(T value) {
    return Lane(static_cast<ScalarOf<Lane>>(value));
}

/// Lane `i` holds `make(i)`.
template <class Lane, class Make> UNDINE_HD Lane lanes_from(const Make& make) {
    return LaneTraits<Lane>::generate(make);
}

template <class Lane> UNDINE_HD PerLane<ScalarOf<Lane>, Lane> unpack(const Lane& value) {
    PerLane<ScalarOf<Lane>, Lane> scalars;
    LaneTraits<Lane>::store(scalars.data(), value);
    return scalars;
}

} // namespace undine::detail
