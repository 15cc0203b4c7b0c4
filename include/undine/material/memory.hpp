// Viscoelastic stress ("memory"): the upper-convected Maxwell model, as pure functions.
//
//   Dτ/Dt − L τ − τ Lᵀ = G (L + Lᵀ) − (G / η) τ
//
// Here τ is the elastic stress and G the modulus, both in Pa, η is the viscosity in Pa·s, and L =
// ∇u in 1/s. Tension is positive. A step first deforms the conformation tensor A = I + τ / G, and
// then relaxes the stress by backward Euler:
//
//   F = I + L dt,    A ← (det F)^(−2/3) F A Fᵀ,    τ ← G (A − I) η / (η + G dt).
//
// The product F A Fᵀ integrates the upper-convected derivative over the step, and keeps A positive
// for a step of any length. Below, `step` is the displacement gradient L dt.
#pragma once

#include <undine/core/vec.hpp>

namespace undine::detail {

/// A symmetric tensor, in the order xx, yy, zz, yz, zx, xy.
using Symmetric = std::array<double, 6>;
/// Row a is the gradient of component a.
using Gradient = Vec3<Vector>;

/// The index in a `Symmetric` of entry (a, b).
UNDINE_HD constexpr int component_of(int a, int b) { return a == b ? a : 6 - a - b; }

/// The Frobenius norm.
UNDINE_HD inline double size_of(const Symmetric& s) {
    double sum = 0;
    for (int k = 0; k < 3; ++k) {
        sum += s[k] * s[k] + 2 * s[3 + k] * s[3 + k];
    }
    return sqrt(sum);
}

UNDINE_HD inline Symmetric deviator(Symmetric s) {
    const double mean = (s[0] + s[1] + s[2]) / 3;
    for (int k = 0; k < 3; ++k) {
        s[k] -= mean;
    }
    return s;
}

/// The stress after the deformation F = I + `step`, without relaxation. A change of volume is a
/// numerical error, so it is scaled out of F.
UNDINE_HD inline Symmetric deformed(const Symmetric& stress, const Gradient& step, double modulus) {
    const Gradient whole{step[0] + along(0, 1.0), step[1] + along(1, 1.0), step[2] + along(2, 1.0)};
    const double volume = clamp(dot(whole[0], cross(whole[1], whole[2])), 0.25, 4.0);
    const double shrink = 1 / std::cbrt(volume * volume);
    Symmetric result{};
    for (int a = 0; a < 3; ++a) {
        Vector row = modulus * whole[a];
        for (int k = 0; k < 9; ++k) {
            row[k % 3] += whole[a][k / 3] * stress[component_of(k / 3, k % 3)];
        }
        for (int b = a; b < 3; ++b) {
            result[component_of(a, b)] = shrink * dot(row, whole[b]) - (a == b ? modulus : 0);
        }
    }
    return result;
}

/// Twice the strain of a step, without its trace.
UNDINE_HD inline Symmetric twice_strain(const Gradient& step) {
    return deviator({2 * step[0][0], 2 * step[1][1], 2 * step[2][2], step[1][2] + step[2][1],
                     step[2][0] + step[0][2], step[0][1] + step[1][0]});
}

/// Like `deformed`, but the part of `step` beyond a Frobenius norm of `most` adds only its linear
/// elastic stress. No straight path follows so large a deformation, and the quadratic term would
/// make the stress grow without bound.
UNDINE_HD inline Symmetric convected(const Symmetric& stress, const Gradient& step, double modulus,
                                     double most) {
    const double size = sqrt(dot(step[0], step[0]) + dot(step[1], step[1]) + dot(step[2], step[2]));
    const double share = size > most ? most / size : 1;
    Symmetric result =
        deformed(stress, {share * step[0], share * step[1], share * step[2]}, modulus);
    const Symmetric strain = twice_strain(step);
    for (int k = 0; k < 6; ++k) {
        result[k] += (1 - share) * modulus * strain[k];
    }
    return result;
}

/// The share of its stress that a Maxwell element keeps over a backward Euler step. `stiffness` is
/// the modulus times the time step, in the viscosity's units.
UNDINE_HD inline double retention(double viscosity, double stiffness) {
    return viscosity / (viscosity + stiffness);
}

/// A particle's stress after one step.
struct Remembered {
    Symmetric stress{};
    bool limited = false;     ///< The norm was clamped to modulus × max_stretch².
    bool rolled_back = false; ///< The update was not finite, and was discarded.
};

/// Advances one particle's stress by a step; `retained` comes from `retention`. If the result is
/// not finite, the stress stays at `before`, or becomes zero if `before` is not finite either.
UNDINE_HD inline Remembered remember(const Symmetric& before, const Gradient& step, double modulus,
                                     double retained, double max_stretch) {
    constexpr double finite = 1e30;
    Remembered after{convected(before, step, modulus, 1)};
    const double size = retained * size_of(after.stress);
    if (!(size < finite)) {
        return {size_of(before) < finite ? before : Symmetric{}, false, true};
    }
    const double most = modulus * max_stretch * max_stretch;
    after.limited = size > most;
    for (double& component : after.stress) {
        component *= after.limited ? retained * most / size : retained;
    }
    return after;
}

} // namespace undine::detail
