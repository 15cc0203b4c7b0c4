// Surface tension, as the pressure that the surface's curvature puts on the liquid.
#pragma once

#include <undine/stages/level_set_options.hpp>

namespace undine::detail {

template <class Real> struct FindNormals {
    Vec3<const Real*> aperture;
    const Real* level_set;
    Vec3<Real*> normal;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        const Vec3<Lane> slope{rise_across(site, aperture, level_set, 0),
                               rise_across(site, aperture, level_set, 1),
                               rise_across(site, aperture, level_set, 2)};
        const Lane factor = lanes<Lane>(1) / max(length(slope), lanes<Lane>(1e-3));
        UNDINE_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            site.store(normal[axis], factor * slope[axis]);
        }
    }
};

template <class Real> struct FindSurfacePressure {
    Vec3<const Real*> aperture;
    const Real* level_set;
    Vec3<const Real*> normal;
    Real per_curvature;
    const Real* tension; ///< A further factor, or null.
    Real* pressure;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        const Lane one = lanes<Lane>(1);
        Lane curvature = lanes<Lane>(0);
        UNDINE_UNROLL
        for (int side = 0; side < 6; ++side) {
            // A wall mirrors the surface, which so meets it at a right angle.
            const Lane other = select(on_side(site, aperture, side) != lanes<Lane>(blocked_face),
                                      site.load(normal[side / 2], side / 2, side % 2),
                                      -site.load(normal[side / 2]));
            curvature += lanes<Lane>(side % 2 - 0.5) * other;
        }
        curvature = clamp(curvature, -one, one);
        // From the cell's centre out to the surface, as on a sphere.
        const Lane depth = clamp(site.load(level_set), -one, one);
        const Lane factor = Lane(per_curvature) * (tension != nullptr ? site.load(tension) : one);
        site.store(pressure, factor * curvature / (one - lanes<Lane>(0.5) * depth * curvature));
    }
};

template <class C> class SurfaceTension {
public:
    using Real = RealOf<C>;

    /// For cells beside air. `per_curvature` is the result where the curvature is one over a cell,
    /// times any `tension`. Borrows `shift` and `scratch`.
    const Real* find(BackendOf<C>& backend, const Walls<C>& walls, double per_curvature,
                     const Real* tension, LiquidGrid<C>& grid) {
        const auto launch = [&](const auto& kernel) {
            backend.template for_cells<Real>("surface_tension", walls.view().bricks, kernel);
        };
        pressure_.resize(grid.volume.size());
        Field<C>& distance = grid.scratch[0];
        Field<C>& spare = grid.scratch[1];
        for (int pass = 0; pass < 6; ++pass) {
            launch(Redistance<Real>{walls.aperture(),
                                    pass == 0 ? grid.level_set.data() : distance.data(), pass == 0,
                                    spare.data()});
            swap(distance, spare);
        }
        launch(SmoothCells<Real>{walls.aperture(), distance.data(), spare.data()});
        launch(FindNormals<Real>{walls.aperture(), spare.data(), grid.shift.out()});
        launch(FindSurfacePressure<Real>{walls.aperture(), grid.level_set.data(), grid.shift.in(),
                                         static_cast<Real>(per_curvature), tension,
                                         pressure_.data()});
        return pressure_.data();
    }

private:
    Field<C> pressure_;
};

} // namespace undine::detail
