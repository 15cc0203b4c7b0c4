// The level of shallow liquid over a collider that faces upwards.
//
// Over a sloping bed only part of a cell's kernel is open. A level surface at height h fills
//
//   V(h) = Σ w_i max(F(h) − F(b_i), 0),
//
// where the sum is over strips across the slope, w_i is a strip's weight in the kernel, b_i is the
// height of the bed in it, and F is the share of a whole kernel that lies below a height. Heights
// and volumes are in cells. This header inverts V(h). As V goes to zero, h goes to the lowest point
// of the bed, and not to minus infinity. So a nearly dry cell pushes back on the liquid below it as
// the shore does, instead of drawing it uphill. That is the wetting and drying rule of
// well-balanced shallow-water schemes (Audusse et al. 2004).
#pragma once

#include <undine/geometry/cut_cells/wall_cell.hpp>

namespace undine::detail {

/// A wall is not treated as a bed if the cosine between its normal and the vertical is below this.
inline constexpr double least_bed_cosine = 0.35;

struct BedFill {
    double share = 0; ///< F(h).
    /// The weight of this estimate: 1 where the collider is a flat bed across the kernel, and 0
    /// where it is not.
    double trust = 0;
};

/// `volume` is V, in cells. `up` is a unit vector, or zero without gravity.
UNDINE_HD inline BedFill fill_over_bed(const WallCell& wall, const Vector& up, double volume) {
    // On a steep wall, the few particles in a thin wedge of liquid do not determine the level.
    const double cosine = dot(convert<double>(wall.facing), up);
    const double flatness = min((cosine - least_bed_cosine) / 0.3, 1.0);
    if (flatness <= 0) {
        return {};
    }
    constexpr int strips = 12;
    const double sine = sqrt(max(1 - cosine * cosine, 0.0));
    std::array<double, strips> weight{};
    std::array<double, strips> buried{}; // F(b_i), from the lowest strip upwards.
    double room = 0;
    for (int i = 0; i < strips; ++i) {
        const double uphill = (2 * i + 1.0) / strips - 1;
        const double bed = clamp((sine * uphill - wall.distance) / cosine, -1.0, 1.0);
        weight[i] = (1 - abs(uphill)) * 2 / strips;
        buried[i] = 0.5 + bed * (1 - abs(bed) / 2);
        room += weight[i] * (1 - buried[i]);
    }
    // The measured capacity is the better figure for a large opening, and the plane's for a sliver.
    double held = volume * (room + 0.1) / (wall.capacity_share + 0.1);
    // V(h) is the largest of the partial sums from the lowest strip upwards, so its inverse is the
    // least of their inverses.
    double area = 0;
    double share = 1;
    for (int i = 0; i < strips; ++i) {
        held += weight[i] * buried[i];
        area += weight[i];
        share = min(share, held / area);
    }
    return {share, flatness * clamp(2 - abs(room - wall.capacity_share) / 0.06, 0.0, 1.0)};
}

} // namespace undine::detail
