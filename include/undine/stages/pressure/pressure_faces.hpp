// The pressure equation, face by face, with cut cells at solids (Batty, Bertails and Bridson 2007)
// and a ghost fluid at the surface (Gibou et al. 2002). In each cell of liquid,
//
//   Σ a r (φ − φ_other) = s − Σ ± (a u + (1 − a) w),    then    u ← u − r (φ_above − φ_below).
//
// The sums are over the cell's six faces, with + for the high ones. Here a is a face's aperture
// (its open share), u and w are the velocities of the liquid and of the wall, and s is the
// prescribed expansion plus the source. The response r is the face's inverse density and mobility,
// divided by the share of the link between the two centres that lies in liquid. In air, φ_other is
// the air's pressure plus the surface pressure, both of which are zero by default.
//
// The unknown φ is pressure × dt / (density × cell size). It is in m/s, and its difference across a
// face is the change of velocity there.
#pragma once

#include <undine/grid/extrapolate.hpp>
#include <undine/linalg/poisson.hpp>
#include <undine/stages/air/labels.hpp>

namespace undine::detail {

/// The optional coefficients and sources of the equation. Each is null unless a scene uses it.
template <class Real> struct PressureMedium {
    Vec3<const Real*> inverse_density{}; ///< On faces: the reference density over the local one.
    /// The pressure at the surface, in cells beside air, in the unknown's units.
    const Real* surface_pressure = nullptr;
    /// The velocity of the closed part of each face, in m/s.
    Vec3<const Real*> wall_velocity{};
    const Real* expansion = nullptr; ///< The volume that should leave each cell, in cells × m/s.
    /// The volume that inflows add to each cell, in the same units.
    const Real* source = nullptr;
    /// On faces: below 1 where an inflow prescribes the velocity.
    Vec3<const Real*> inflow_mobility{};
    AirPressure<Real> air{}; ///< In the unknown's units.
    /// What `wall_velocity` lacks of the volume that walls sweep. Null without pockets.
    Vec3<const Real*> withheld_wall_velocity{};
};

template <class Lane> struct PressureFace {
    Lane open;     ///< The face's open share, or zero if there is air on both sides.
    Lane response; ///< The velocity gained for each unit of difference in the unknown.
};

/// A kernel's view of the pressure equation, which gives face coefficients and cell outflows.
template <class Real> struct PressureFaces {
    Vec3<const Real*> aperture;
    const Real* level_set; ///< Negative in the cells that carry pressure.
    PressureMedium<Real> medium;

    [[nodiscard]] auto halo() const {
        return std::tie(aperture, level_set, medium.inverse_density, medium.surface_pressure,
                        medium.wall_velocity, medium.inflow_mobility, medium.air);
    }

    template <class Site> [[nodiscard]] UNDINE_HD auto in_liquid(const Site& site) const {
        return site.load(level_set) < lanes<LaneOf<Site>>(0);
    }

    template <class Site> [[nodiscard]] UNDINE_HD auto liquid_on(const Site& site, int side) const {
        return site.load(level_set, side / 2, side % 2) < lanes<LaneOf<Site>>(0);
    }

    template <class Site>
    [[nodiscard]] UNDINE_HD PressureFace<LaneOf<Site>> face(const Site& site, int side) const {
        using Lane = LaneOf<Site>;
        const Lane zero = lanes<Lane>(0);
        const Lane own = site.load(level_set);
        const Lane other = site.load(level_set, side / 2, side % 2);
        const Lane depth = -min(own, other);
        const Lane height = max(max(own, other), zero);
        // The ghost fluid's factor is one over the share of the link that is liquid. The lower
        // bound applies to the depth and not to the share, so that all of a cell's faces agree on
        // where the surface is. Otherwise a surface that passes a cell's centre squirts sideways.
        Lane response = lanes<Lane>(1) + height / max(depth, lanes<Lane>(1e-4));
        if (medium.inverse_density[0] != nullptr) {
            response *= on_side(site, medium.inverse_density, side);
        }
        if (medium.inflow_mobility[0] != nullptr) {
            response *= on_side(site, medium.inflow_mobility, side);
        }
        return {select(depth > zero, max(on_side(site, aperture, side), zero), zero), response};
    }

    /// The volume that leaves each cell beyond its `expansion` and `source`, in cells × m/s.
    template <class Site>
    [[nodiscard]] UNDINE_HD LaneOf<Site> outflow(const Site& site,
                                                 const Vec3<const Real*>& velocity) const {
        using Lane = LaneOf<Site>;
        Lane sum = medium.expansion != nullptr ? -site.load(medium.expansion) : lanes<Lane>(0);
        if (medium.source != nullptr) {
            sum -= site.load(medium.source);
        }
        UNDINE_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            const auto flux = [&](int side) {
                const Lane wall = medium.wall_velocity[0] != nullptr
                                      ? on_side(site, medium.wall_velocity, side)
                                      : lanes<Lane>(0);
                return mix(wall, on_side(site, velocity, side),
                           max(on_side(site, aperture, side), lanes<Lane>(0)));
            };
            sum += flux(2 * axis + 1) - flux(2 * axis);
        }
        return sum;
    }
};

/// Stores the matrix: `coupling` between cells of liquid, and `dirichlet` from each cell to air.
template <class Real> struct AssemblePressure {
    PressureFaces<Real> faces;
    Vec3<Real*> coupling;
    Real* dirichlet;

    [[nodiscard]] auto halo() const { return std::tie(faces); }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        const Lane zero = lanes<Lane>(0);
        const auto liquid = faces.in_liquid(site);
        if (!any(liquid)) {
            ClearCells<Real, 4>{{coupling[0], coupling[1], coupling[2], dirichlet}}(site);
            return;
        }
        Lane to_air = zero;
        UNDINE_UNROLL
        for (int side = 0; side < 6; ++side) {
            const PressureFace<Lane> face = faces.face(site, side);
            const Lane weight = select(liquid, face.open * face.response, zero);
            to_air += select(faces.liquid_on(site, side), zero, weight);
            if (side % 2 == 0) {
                site.store(coupling[side / 2], select(faces.liquid_on(site, side), weight, zero));
            }
        }
        site.store(dirichlet, to_air);
    }
};

/// Subtracts the unknown's gradient from `from`, or from zero if that is null. Faces outside the
/// liquid are set to zero, which marks them as not known.
template <class Real> struct SubtractGradient {
    PressureFaces<Real> faces;
    const Real* unknown;
    Vec3<const Real*> from;
    Vec3<Real*> to;

    [[nodiscard]] auto halo() const { return std::tie(faces, unknown); }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        const Lane zero = lanes<Lane>(0);
        UNDINE_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            const PressureFace<Lane> face = faces.face(site, 2 * axis);
            Lane above = site.load(unknown);
            Lane below = site.load(unknown, axis, 0);
            if (const Real* surface = faces.medium.surface_pressure; surface != nullptr) {
                above = select(faces.in_liquid(site), above, site.load(surface, axis, 0));
                below = select(faces.liquid_on(site, 2 * axis), below, site.load(surface));
            }
            if (faces.medium.air.label != nullptr) {
                above += faces.medium.air.rise(site, axis);
            }
            const Lane before = from[0] != nullptr ? site.load(from[axis]) : zero;
            site.store(to[axis],
                       known_where(face.open > zero, before - face.response * (above - below)));
        }
    }
};

} // namespace undine::detail
