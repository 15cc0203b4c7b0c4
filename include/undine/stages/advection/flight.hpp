// The shift that makes liquid in free fall follow its parabola exactly:
//
//   δ = −s g dt² / 2,
//
// stored in cells. The share s is 1 where the substep changed the velocity by about g dt, and 0
// where pressure or walls bear the liquid. geometry/free_fall.hpp gives the reason.
#pragma once

#include <undine/geometry/free_fall.hpp>
#include <undine/stages/forces/body_forces.hpp>

namespace undine::detail {

/// Stores the shift of liquid in flight on the faces, in cells.
template <class Real> struct FindFlightShift {
    Vec3<const Real*> before;
    Vec3<const Real*> after;
    Real kept;
    Vec3<Real> kick;
    Real cells_per_speed; ///< dt over the cell size.
    Vec3<Real*> shift;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        const Lane zero = lanes<Lane>(0);
        Lane gain = zero;
        Lane whole = zero;
        UNDINE_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            const Lane start = site.load(before[axis]);
            const Lane weight = select(start != zero, Lane(kick[axis]), zero);
            gain += weight * (site.load(after[axis]) - Lane(kept) * start);
            whole += weight * weight;
        }
        const Lane share = flight_share(gain / max(whole, lanes<Lane>(1e-30)));
        UNDINE_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            site.store(shift[axis], Lane(-cells_per_speed * kick[axis] / 2) * share);
        }
    }
};

} // namespace undine::detail
