// The coefficients of each pocket's row in pocket_system.hpp, and the kernels that take one pocket
// at a time.
#pragma once

#include <undine/stages/advection/turning.hpp>
#include <undine/stages/air/pocket_turning.hpp>
#include <undine/stages/air/pockets.hpp>
#include <undine/stages/step_scales.hpp>

namespace undine::detail {

struct PocketRow {
    double start = 0;  ///< P⁰
    double source = 0; ///< s, without the turning term.
    double volume = 0; ///< V
    double feed = 0;   ///< The air that emitters give, which `source` holds all or some of.
};

/// Adds the turning term to each pocket's flux. The density projection's is what the pressure's has
/// left undone.
struct AddPocketTurning {
    const PocketRow* rows;
    const PocketTurning* turning;
    double cells_per_speed;
    bool is_pressure;
    double* done; ///< In cells.
    ExactSum* flux;

    UNDINE_HD void operator()(std::size_t k) const {
        const double most =
            rows[k].volume * (is_pressure ? most_turning_of_velocity : most_turning_of_positions);
        const double growth =
            clamp(cells_per_speed * cells_per_speed * turning[k].value(), -most, most);
        flux[k].add(is_pressure ? -growth / cells_per_speed : done[k] - growth);
        done[k] = growth;
    }
};

/// Stores the value that each pocket's unknown would have if the cells' were zero. In a correction,
/// the unknown is what is added to `total`.
template <class Real> struct FindPocketOffsets {
    const PocketRow* rows;
    const double* compliance;
    const double* inverse_diagonal;
    const ExactSum* flux;
    const double* tension; ///< The mean of σ. May be null.
    const Real* total;     ///< Null, except in a correction.
    double* offset;

    UNDINE_HD void operator()(std::size_t k) const {
        const double start = rows[k].start - (total != nullptr ? total[k] : 0);
        offset[k] =
            inverse_diagonal[k] * (compliance[k] * start + flux[k].value() + rows[k].source) -
            (tension != nullptr ? tension[k] : 0);
    }
};

/// Stores each pocket's unknown from the cells', and adds it to `total`.
template <class Real> struct SubstitutePockets {
    const double* offset;
    const double* mean;
    bool corrects;
    Real* unknown;
    Real* total; ///< May be null.

    UNDINE_HD void operator()(std::size_t k) const {
        unknown[k] = static_cast<Real>(offset[k] + mean[k]);
        if (total != nullptr) {
            total[k] = corrects ? total[k] + unknown[k] : unknown[k];
        }
    }
};

/// Stores P* of pocket_stiffness.hpp, which is the unknown if the liquid is at rest. `drop` is by
/// how much the velocity that gave `flux` lowers it.
template <class Real> struct FindPocketsAtRest {
    const PocketRow* rows;
    const double* compliance;
    const ExactSum* flux;
    const double* drop;
    Real* unknown;

    UNDINE_HD void operator()(std::size_t k) const {
        unknown[k] = static_cast<Real>(
            rows[k].start + (flux[k].value() + rows[k].source) / compliance[k] + drop[k]);
    }
};

/// Stores P* − gᵀ u / c.
template <class Real> struct ExpandPockets {
    const Real* at_rest;
    const double* drop;
    Real* total;

    UNDINE_HD void operator()(std::size_t k) const {
        total[k] = static_cast<Real>(at_rest[k] - drop[k]);
    }
};

/// The rows of a substep on the host, by label.
struct PocketRows {
    std::vector<PocketRow> pressure{air_label::first_pocket};
    std::vector<PocketRow> shift{air_label::first_pocket}; ///< For the density projection.
    /// c. The first labels have fixed pressures, which is to say no limit to their compliance.
    std::vector<double> compliance = std::vector<double>(air_label::first_pocket, 1e30);
    /// The share of a pocket's weights that the coarse grids leave out. To them a small bubble is a
    /// part of the liquid, and a large pocket a free surface.
    std::vector<double> floating = std::vector<double>(air_label::first_pocket);

    /// `atmosphere` is in Pa, and `last_step` in seconds.
    PocketRows(const std::vector<Pocket>& pockets, const StepScales& step, double atmosphere,
               double last_step) {
        constexpr int most_floating_contacts = 1500;
        pressure[air_label::vapour].start = -atmosphere / step.pascals();
        const double restoring = 0.1 * step.cell_size / std::max(step.dt, last_step);
        for (const Pocket& pocket : pockets) {
            const double absolute = std::max(atmosphere + pocket.pressure, 1e-9 * atmosphere);
            const double soft =
                pocket.volume / absolute * step.pascals() * step.cell_size / step.dt;
            // The floor keeps the system well conditioned where the pocket is the liquid's only
            // air.
            compliance.push_back(
                std::max((pocket.finds_pressure ? 0.01 : 1) * soft, 2e-4 * pocket.contacts));
            const double weights = 2.0 * pocket.contacts; // A face's weight is about 2.
            floating.push_back(pocket.contacts < most_floating_contacts
                                   ? 0.99 * weights / (weights + compliance.back())
                                   : 0);
            const double most_shifted = 0.3 * pocket.contacts;
            shift.push_back({0, clamp(0.8 * pocket.missing_volume(), -most_shifted, most_shifted)});
            // A source may move the surface by half a cell in a substep. The rest then goes
            // missing, and is restored later.
            const double most = 5 * restoring * pocket.contacts;
            const double feed = pocket.feed * step.cell_size;
            pressure.push_back({pocket.pressure / step.pascals(),
                                clamp(restoring * pocket.missing_volume() + feed, -most, most),
                                pocket.volume, feed});
        }
    }
};

} // namespace undine::detail
