// A lane type is a scalar or a SIMD batch of scalars. Kernels are written once over it.
//
// `undine::math` gives scalars the vocabulary that xsimd gives batches (found by argument-dependent
// lookup), and the few operations that need to know a lane type's width. A kernel takes it with
// `using namespace undine::math`.
#pragma once

#include <undine/core/portable.hpp>

#include <array>
#include <cmath>
#include <concepts>
#include <type_traits>

namespace undine::detail {

template <class T>
concept Number = std::is_arithmetic_v<T>;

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

/// One `T` for each lane, for code that has to process the lanes one at a time.
template <class T, class Lane> using PerLane = std::array<T, width_of<Lane>>;

} // namespace undine::detail

namespace undine::math {

/// `yes` where the mask holds, and `no` elsewhere. Both are always evaluated.
template <detail::Number T> UNDINE_INLINE constexpr T select(bool mask, T yes, T no) {
    return mask ? yes : no;
}
template <detail::Number T> UNDINE_INLINE constexpr T min(T a, T b) { return b < a ? b : a; }
template <detail::Number T> UNDINE_INLINE constexpr T max(T a, T b) { return a < b ? b : a; }
template <detail::Number T> UNDINE_INLINE constexpr T abs(T a) { return a < T(0) ? -a : a; }
template <std::floating_point T> UNDINE_INLINE T sqrt(T a) { return std::sqrt(a); }
template <std::floating_point T> UNDINE_INLINE T floor(T a) { return std::floor(a); }
/// Whether the mask holds in any lane.
UNDINE_HD constexpr bool any(bool mask) { return mask; }

template <class Lane> UNDINE_INLINE constexpr Lane clamp(Lane value, Lane low, Lane high) {
    return max(min(value, high), low);
}

/// Linear interpolation: `from` at a share of 0, and `to` at 1.
template <class Lane> UNDINE_HD constexpr Lane mix(Lane from, Lane to, Lane share) {
    return from + share * (to - from);
}

/// 0 up to `low`, 1 from `high` on, and linear between.
template <class Real> UNDINE_HD Real ramp(Real value, Real low, Real high) {
    return clamp<Real>((value - low) / max(high - low, static_cast<Real>(1e-30)), 0, 1);
}

/// The same number in every lane.
template <class Lane, detail::Number T> UNDINE_HD Lane lanes(T value) {
    return Lane(static_cast<detail::ScalarOf<Lane>>(value));
}

/// Lane `i` holds `make(i)`.
template <class Lane, class Make> UNDINE_HD Lane lanes_from(const Make& make) {
    return detail::LaneTraits<Lane>::generate(make);
}

/// The lanes as an array of scalars.
template <class Lane>
UNDINE_HD detail::PerLane<detail::ScalarOf<Lane>, Lane> unpack(const Lane& value) {
    detail::PerLane<detail::ScalarOf<Lane>, Lane> scalars;
    detail::LaneTraits<Lane>::store(scalars.data(), value);
    return scalars;
}

} // namespace undine::math

namespace undine::detail {
using math::abs, math::any, math::clamp, math::floor, math::lanes, math::lanes_from, math::max,
    math::min, math::mix, math::select, math::sqrt, math::unpack;
} // namespace undine::detail
