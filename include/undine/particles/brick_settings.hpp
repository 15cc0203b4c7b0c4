// How long bricks stay active about particles, and the reasons for which a brick is active.
#pragma once

#include <array>
#include <string_view>

namespace undine {

/// Which bricks stay active beyond those that the particles need.
struct BrickSettings {
    /// Cells kept active around the particles, beyond the two that they need.
    int extra_halo = 0;
    /// Frames for which a brick stays active after it was last needed.
    double time_to_live = 0;
    /// Makes every brick active while the particles cover most of the domain.
    bool dense_fallback = false;
    /// The share of the domain's bricks in use at which the dense fallback starts.
    double dense_above = 0.85;
    /// The share below which the dense fallback ends.
    double sparse_below = 0.6;
    /// Makes a simulation check after each substep that the bricks cover every particle's stencils.
    /// `ActiveBricks` itself ignores it.
    bool check_halo = false;
};

/// The bits of a brick's reason mask.
namespace brick_reason {
inline constexpr unsigned particles = 1;  ///< It holds particles.
inline constexpr unsigned stencil = 2;    ///< Another brick's particles sample it or add to it.
inline constexpr unsigned extra_halo = 4; ///< It is within `extra_halo` of such a stencil.
inline constexpr unsigned retained = 8;   ///< It was needed less than `time_to_live` ago.
inline constexpr unsigned dense = 16;     ///< Every brick is active.
} // namespace brick_reason

namespace detail {

/// The name of each reason, indexed by its bit.
inline constexpr std::array<std::string_view, 5> brick_reason_names{
    "particles", "stencil", "extra_halo", "retained", "dense"};

} // namespace detail
} // namespace undine
