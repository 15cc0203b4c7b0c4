// The fields by which inflows are boundary conditions of the pressure solve.
//
// An inflow with a velocity v prescribes it on the share χ of each face that it covers. The face's
// velocity is then
//
//   u = χ v + (1 − χ) (u* − ∇φ),
//
// where u* is the velocity before the solve and φ is the pressure unknown, all in m/s. So 1 − χ is
// the face's mobility. New liquid is a source of volume, ∇·u = s, in the cells where particles are
// created: on the inflow's upstream surface, on a wall that the inflow reaches through, or all over
// the shape if it has a rate. An inflow with a normal speed prescribes the faces that its surface
// passes between, and has its source in the cells just behind them.
//
// A face that is wholly covered keeps a slight mobility. So where the inflow's velocity runs into a
// wall, as in a funnel, the velocity gives way and the volume is kept.
#pragma once

#include <undine/stages/liquid_fields.hpp>

namespace undine::detail {

/// The mobility of a face that an inflow covers wholly.
inline constexpr double held_mobility = 1e-3;

/// Each field is null unless an inflow that needs it is open.
template <class Real> struct InflowFields {
    Vec3<const Real*> mobility{}; ///< On faces: 1 outside inflows.
    Vec3<const Real*> velocity{}; ///< m/s, on the faces whose mobility is below 1.
    const Real* source = nullptr; ///< The volume that inflows add to each cell, in cells × m/s.
};

template <class Real> struct ClearInflows {
    Vec3<Real*> mobility;
    Vec3<Real*> velocity;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        UNDINE_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            site.store(mobility[axis], lanes<LaneOf<Site>>(1));
            site.store(velocity[axis], lanes<LaneOf<Site>>(0));
        }
    }
};

/// Blends each inflow's velocity into `forced`, by the share of the face that the inflow covers.
template <class Real> struct ImposeInflows {
    InflowFields<Real> inflows;
    Vec3<Real*> forced;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        UNDINE_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            const Lane mobility = site.load(inflows.mobility[axis]);
            const Lane given = site.load(inflows.velocity[axis]);
            const Lane own = site.load(forced[axis]);
            const auto held = mobility < lanes<Lane>(1);
            const Lane mixed = select(own == lanes<Lane>(0), given, mix(given, own, mobility));
            site.store(forced[axis], select(held, known_where(held, mixed), own));
        }
    }
};

} // namespace undine::detail
