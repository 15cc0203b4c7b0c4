// The source of volume of an inflow with a rate, in the terms of inflow_fields.hpp. Each cell has
// the share of the rate with which particles are born in it.
#pragma once

#include <undine/backend/atomics.hpp>
#include <undine/stages/sources/inflow.hpp>

namespace undine::detail {

/// Counts a `RateSampler`'s points in the cells that hold them. The total goes in the empty brick's
/// first cell.
template <class C> struct CountRateSamples {
    RateSampler sampler;
    BrickIndex bricks;
    std::uint32_t* counts;

    UNDINE_HD void operator()(std::size_t index) const {
        sampler.for_particles(index, [&](const Vector& at, const Vector& /*velocity*/, int) {
            atomic_add(counts, 1U);
            if (const int cell = cell_holding<C>(bricks, at); cell >= C::brick_cells) {
                atomic_add(counts + cell, 1U);
            }
        });
    }
};

/// The share of a rate that is a source of volume in a cell. The source acts only in nearly full
/// cells, so new liquid first fills a cell and only then pushes on its neighbours.
UNDINE_HD inline double pushing_share(double volume, double capacity) {
    return clamp((volume / max(capacity, 1e-3) - 0.75) / 0.2, 0.0, 1.0);
}

/// Shares an inflow's rate among cells as a source of volume.
template <class Real> struct AddRate {
    const std::uint32_t* counts;
    const Real* volume;
    const Real* capacity;
    double rate; ///< Cells × m/s.
    Real* source;

    UNDINE_HD void operator()(std::size_t cell) const {
        if (cell > 0 && counts[cell] > 0) {
            source[cell] += static_cast<Real>(rate * counts[cell] / counts[0] *
                                              pushing_share(volume[cell], capacity[cell]));
        }
    }
};

} // namespace undine::detail
