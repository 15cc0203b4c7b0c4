// Separation of liquid from walls, which push but do not pull (Batty, Bertails and Bridson 2007,
// section 4). At a wall, pressure and velocity are complementary:
//
//   p ≥ 0,    (u − w)·n ≥ 0,    p (u − w)·n = 0,
//
// where w is the wall's velocity and n points into the liquid. The released cells, which the solve
// treats as air, are the active set. That set is updated once in each substep, and is not iterated
// within one. A cell is released when its pressure falls below a small negative threshold, in Pa,
// and stays released while it has a net outflow.
//
// Liquid that runs round a collider's bend is held to it by suction of the order of ½ ρ u², and
// separates only where air can get in between. So away from air the threshold is lowered by that
// much, and a fast flow that had separated attaches again.
//
// In a scene with air, p is relative to the air that would get in (stages/air/access.hpp), and flow
// along the wall towards that air keeps it out with its own ½ ρ u². Where no air can get in, a cell
// is released only if its absolute pressure is negative. It then holds vapour.
#pragma once

#include <undine/geometry/cut_cells/wall_view.hpp>
#include <undine/stages/air/access.hpp>
#include <undine/stages/pressure/pressure_system.hpp>

namespace undine::detail {

/// The fields and the threshold that keep liquid attached to walls under suction.
template <class Real> struct WallAttachment {
    const Real* thickness = nullptr; ///< 1 where liquid is thick enough to cling. Null if none is.
    /// 1 where thick liquid bounces off all the same. May be null.
    const Real* wall_separation = nullptr;
    /// The suction that a wall can exert before liquid separates, in Pa.
    double suction = 0;
};

/// The air that may get in at walls. `access.label` is null in a scene without air.
template <class C> struct AirAtWalls {
    AirAccess<C> access{};
    AirPressure<RealOf<C>> pressure{};
    double pascals = 0;    ///< The size of one unit of `pressure`, in Pa.
    double atmosphere = 0; ///< Pa
};

/// Updates the active set: `released` gets the reason of each wall cell that separates.
template <class C> struct UpdateReleased {
    using Real = RealOf<C>;

    WallView<C> walls;
    PressureFaces<Real> faces;
    const Real* level_set;
    const Real* pressure;
    Vec3<const Real*> velocity;
    /// Nonzero in sealed regions, whose pressure has no absolute level. Null if there are none.
    const int* sealed;
    WallAttachment<Real> cling;
    AirAtWalls<C> air;
    Real density;     ///< kg/m³
    Real reattach_at; ///< The value of ½ ρ u² at which a released cell attaches again, in Pa.
    Real* released;

    [[nodiscard]] auto halo() const { return std::tie(faces, level_set, velocity); }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        const Lane zero = lanes<Lane>(0);
        const Lane one = lanes<Lane>(1);
        Lane narrowest = one;
        UNDINE_UNROLL
        for (int side = 0; side < 6; ++side) {
            narrowest = min(narrowest, on_side(site, faces.aperture, side));
        }
        auto at_wall = narrowest < one && site.load(level_set) < zero;
        if (!any(at_wall)) {
            site.store(released, zero);
            return;
        }
        if (sealed != nullptr) {
            at_wall = at_wall && lanes_from<Lane>([&](int lane) {
                                     return static_cast<Real>(sealed[site.index() + lane]);
                                 }) == zero;
        }
        if (cling.thickness != nullptr) {
            const Lane wall_separation =
                cling.wall_separation != nullptr ? site.load(cling.wall_separation) : zero;
            at_wall = at_wall && site.load(cling.thickness) - wall_separation < one;
        }
        const Lane at_bend = walls.find(site.index()) != nullptr ? suction_of_flow(site) : zero;
        const auto pulled = site.load(pressure) < lanes<Lane>(-cling.suction) - at_bend;
        const auto still_leaving = site.load(released) > zero && at_bend < Lane(reattach_at) &&
                                   faces.outflow(site, velocity) > zero;
        if (air.access.label == nullptr) {
            site.store(released, select(at_wall && (pulled || still_leaving), one, zero));
            return;
        }
        // Beside a pocket, a wall may pull even where the pressure is positive.
        const auto attached = site.load(released) == zero;
        const auto is_candidate =
            at_wall &&
            (still_leaving || (air.pressure.label != nullptr ? attached : attached && pulled));
        const auto wanted = unpack(select(is_candidate, one, zero));
        const auto bends = unpack(at_bend);
        site.store(released, !any(is_candidate) ? zero : lanes_from<Lane>([&](int lane) {
                       return wanted[lane] > 0
                                  ? release_to_air({walls.bricks, site.index() + lane}, bends[lane])
                                  : 0;
                   }));
    }

    /// The new value of `released` for a cell that is either attached, or released and still
    /// leaving.
    [[nodiscard]] UNDINE_HD UNDINE_NOINLINE Real release_to_air(const CellAt<C::brick_size>& cell,
                                                                double at_bend) const {
        const WayIn way = air.access.find(cell);
        const Real before = released[cell.index];
        if (cling.wall_separation != nullptr && cling.wall_separation[cell.index] > 0 &&
            air.pressure.label == nullptr) {
            return before > 0 || pressure[cell.index] < -cling.suction - at_bend
                       ? released_by::rebound
                       : 0;
        }
        double ram = 0;
        if (way.side >= 0) {
            const int axis = way.side / 2;
            const int face = way.side % 2 == 0 ? cell.index : cell.beside(axis, 1);
            const Real* wall = faces.medium.wall_velocity[axis];
            const double towards = (2 * (way.side % 2) - 1) *
                                   (velocity[axis][face] - (wall != nullptr ? wall[face] : 0));
            ram = density / 2 * towards * max(towards, 0.0);
        }
        const double outside =
            air.pressure.label != nullptr ? air.pascals * air.pressure.by_label[way.label] : 0;
        const bool admits_air =
            way.label != air_label::none &&
            (before > 0 ? ram < reattach_at
                        : pressure[cell.index] < outside - cling.suction - at_bend - ram);
        if (admits_air) {
            return released_by::air;
        }
        const bool cavitates = before > 0 ? before == released_by::cavitation
                                          : pressure[cell.index] < -air.atmosphere - cling.suction;
        return cavitates ? released_by::cavitation : 0;
    }

    /// Returns ½ ρ u² in Pa, where u is the speed relative to the wall, or zero beside air.
    template <class Site>
    [[nodiscard]] UNDINE_HD LaneOf<Site> suction_of_flow(const Site& site) const {
        using Lane = LaneOf<Site>;
        const Lane zero = lanes<Lane>(0);
        const Vec3<const Real*>& wall = faces.medium.wall_velocity;
        Lane squared_speed = zero;
        Lane to_air = zero;
        UNDINE_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            Lane flux = zero;
            Lane area = zero;
            UNDINE_UNROLL
            for (int side = 2 * axis; side < 2 * axis + 2; ++side) {
                const Lane open = max(on_side(site, faces.aperture, side), zero);
                flux += open * (on_side(site, velocity, side) -
                                (wall[0] != nullptr ? on_side(site, wall, side) : zero));
                area += open;
                to_air += select(site.load(level_set, axis, side % 2) < zero, zero, open);
            }
            const Lane speed = flux / max(area, lanes<Lane>(1e-6));
            squared_speed += speed * speed;
        }
        return select(to_air > zero, zero, Lane(density / 2) * squared_speed);
    }
};

template <class C>
void update_released(BackendOf<C>& backend, const WallView<C>& walls,
                     const PressureSystem<C>& pressure, const StepScales& step,
                     WallAttachment<RealOf<C>> cling, const AirAtWalls<C>& air,
                     const Field<C>& level_set, const FaceFields<C>& velocity,
                     const Field<C>& pascals, Field<C>& released) {
    using Real = RealOf<C>;
    // This margin is well above the solve's error, and well below the weight of one cell of liquid.
    cling.suction += step.pascals() * (0.05 * length(step.kick) + 1e-3 * step.speed + 1e-10);
    // A flow that merely falls from a wall seldom has a ½ ρ u² above the weight of four cells.
    const double reattach_at = cling.suction + 4 * step.pascals() * length(step.kick);
    backend.template for_cells<Real>(
        "pressure", pressure.bricks(),
        UpdateReleased<C>{walls, pressure.faces(), level_set.data(), pascals.data(), velocity.in(),
                          pressure.solver().sealed().regions(), cling, air,
                          static_cast<Real>(step.density), static_cast<Real>(reattach_at),
                          released.data()});
}

} // namespace undine::detail
