// The labels of air. A field holds one for each cell, as a whole number.
#pragma once

#include <undine/core/vec.hpp>

#include <tuple>

namespace undine::detail::air_label {

inline constexpr int none = 0;       ///< Liquid or solid.
inline constexpr int atmosphere = 1; ///< Air whose pressure is zero.
/// Space that an outflow has emptied. Its pressure is zero, but it holds no air.
inline constexpr int hollow = 2;
inline constexpr int vapour = 3; ///< A cavity, whose absolute pressure is zero.
/// This label and all higher ones are pockets of air, each with a pressure of its own.
inline constexpr int first_pocket = 4;

} // namespace undine::detail::air_label

/// Why a wall has let go of a cell's liquid. The field `released` holds these, or else zero.
namespace undine::detail::released_by {

inline constexpr int air = 1;        ///< Air has got in from nearby, or the scene has none.
inline constexpr int cavitation = 2; ///< The absolute pressure was negative.
inline constexpr int rebound = 3;    ///< Elastic liquid that slips on a wall does not seal it.

} // namespace undine::detail::released_by

namespace undine::detail {

/// A kernel's view of the air's pressure. Both pointers are null while that is zero everywhere.
template <class Real> struct AirPressure {
    const Real* label = nullptr;
    const Real* by_label = nullptr;

    [[nodiscard]] auto halo() const { return std::tie(label); }

    [[nodiscard]] UNDINE_HD Real in(int cell) const {
        return label != nullptr ? by_label[static_cast<int>(label[cell])] : 0;
    }

    /// The pressure on the high side of each low face along `axis`, less that on its low side. A
    /// side that is liquid adds nothing.
    template <class Site> [[nodiscard]] UNDINE_HD auto rise(const Site& site, int axis) const {
        using Lane = typename Site::Lane;
        const Lane above = site.load(label);
        const Lane below = site.load(label, axis, 0);
        return any(max(above, below) > lanes<Lane>(air_label::atmosphere))
                   ? LaneTraits<Lane>::look_up(by_label, above) -
                         LaneTraits<Lane>::look_up(by_label, below)
                   : lanes<Lane>(0);
    }
};

/// A face of a pocket's boundary that is outside the active bricks, and that a collider closes.
struct DryWall {
    Vector at{};  ///< The face's centre, in cells.
    int side = 0; ///< Which side of the pocket's cell it is.
    int shape = 0;
    int label = 0;

    [[nodiscard]] UNDINE_HD int axis() const { return side / 2; }
    /// The direction out of the pocket along `axis()`, as 1 or −1.
    [[nodiscard]] UNDINE_HD int outwards() const { return 2 * (side % 2) - 1; }
};

} // namespace undine::detail
