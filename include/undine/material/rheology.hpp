// Generalised Newtonian laws: the apparent dynamic viscosity η, in Pa·s, as a function of the shear
// rate γ, in 1/s.
//
//   Herschel-Bulkley:  η = τ₀ / γ + K γⁿ⁻¹
//   Carreau-Yasuda:    η = η∞ + (η₀ − η∞) (1 + (λ γ)ᵃ)^((n − 1) / a)
//
// A flow index n below 1 is shear thinning, and one above 1 is shear thickening.
#pragma once

#include <cmath>

namespace undine {

/// With a flow index of 1 this is Bingham's law, and with no yield stress it is the power law.
struct HerschelBulkley {
    double yield_stress = 0; ///< τ₀, in Pa
    double consistency = 0;  ///< K, in Pa·sⁿ
    double flow_index = 1;   ///< n

    /// The viscosity in Pa·s at a shear rate in 1/s, which must be positive.
    double operator()(double rate) const {
        return yield_stress / rate + consistency * std::pow(rate, flow_index - 1);
    }
};

/// With a sharpness of 1 − n this is Cross's law, and with a sharpness of 2 it is Carreau's. At
/// high rates both approach a power law of index n.
struct CarreauYasuda {
    double at_rest = 0;       ///< η₀, in Pa·s
    double at_infinity = 0;   ///< η∞, in Pa·s
    double time_constant = 1; ///< λ, in s
    double flow_index = 1;    ///< n
    double sharpness = 2;     ///< a

    /// The viscosity in Pa·s at a shear rate in 1/s.
    double operator()(double rate) const {
        return at_infinity +
               (at_rest - at_infinity) * std::pow(1 + std::pow(time_constant * rate, sharpness),
                                                  (flow_index - 1) / sharpness);
    }
};

} // namespace undine
