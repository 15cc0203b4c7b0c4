// Vorticity confinement (Fedkiw, Stam and Jensen 2001), which accelerates the flow round each
// eddy's core:
//
//   Δu = dt ε ℓ (N × ω),    ω = ∇×u,    N = ∇|ω| / |∇|ω||,
//
// where ε is the strength in 1/s, and ℓ is the setting `scale` times the cell size. The curl is
// smoothed to that scale first. Eddies that take longer than the setting `time` to turn once are
// left alone.
#pragma once

#include <undine/geometry/cut_cells/walls.hpp>
#include <undine/scene/forces.hpp>
#include <undine/stages/liquid_fields.hpp>

#include <numbers>

namespace undine::detail {

/// Stores the curl in m/s per cell. It is zero in air and in the cells beside air.
template <class Real> struct FindCurl {
    Vec3<const Real*> aperture;
    const Real* level_set;
    Vec3<const Real*> centred;
    Vec3<Real*> curl;

    [[nodiscard]] auto halo() const { return std::tie(aperture, level_set, centred); }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        Lane highest = site.load(level_set);
        UNDINE_UNROLL
        for (int side = 0; side < 6; ++side) {
            highest = max(highest, beside_or_own(site, aperture, level_set, side));
        }
        UNDINE_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            const int next = (axis + 1) % 3;
            const int last = (axis + 2) % 3;
            const Lane twice = rise_across(site, aperture, centred[last], next) -
                               rise_across(site, aperture, centred[next], last);
            site.store(curl[axis],
                       select(highest < lanes<Lane>(0), lanes<Lane>(0.5) * twice, lanes<Lane>(0)));
        }
    }
};

template <class Real> struct FindLengths {
    Vec3<const Real*> vectors;
    Real* lengths;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        site.store(lengths, length(Vec3<LaneOf<Site>>{site.load(vectors[0]), site.load(vectors[1]),
                                                      site.load(vectors[2])}));
    }
};

/// Stores the confinement's change of velocity at cell centres. `size` is the curl's magnitude.
template <class Real> struct FindConfinement {
    Vec3<const Real*> aperture;
    Vec3<const Real*> curl;
    const Real* size;
    Real gain;
    Real least_size;
    Vec3<Real*> push;

    [[nodiscard]] auto halo() const { return std::tie(aperture, size); }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        const Vec3<Lane> slope{rise_across(site, aperture, size, 0),
                               rise_across(site, aperture, size, 1),
                               rise_across(site, aperture, size, 2)};
        const Lane own = site.load(size);
        // The second term regularises N. In a rigid rotation, the gradient is only rounding error.
        const Lane factor =
            Lane(gain) / (length(slope) + lanes<Lane>(0.02) * own + lanes<Lane>(1e-20));
        const Vec3<Lane> across =
            cross(slope, Vec3<Lane>{site.load(curl[0]), site.load(curl[1]), site.load(curl[2])});
        UNDINE_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            site.store(push[axis],
                       select(own > Lane(least_size), factor * across[axis], lanes<Lane>(0)));
        }
    }
};

/// Adds to each known face the mean of the values at its two cell centres.
template <class Real> struct AddFromCentres {
    Vec3<const Real*> centres;
    Vec3<Real*> faces;

    [[nodiscard]] auto halo() const { return std::tie(centres); }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        UNDINE_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            const Lane own = site.load(faces[axis]);
            const Lane added = own + lanes<Lane>(0.5) * (site.load(centres[axis]) +
                                                         site.load(centres[axis], axis, 0));
            site.store(faces[axis], select(own == lanes<Lane>(0), own, added));
        }
    }
};

/// Changes `forced`. `strength` is in 1/s.
template <class C>
void confine_vorticity(BackendOf<C>& backend, ScratchPool<C>& pool, const Walls<C>& walls,
                       const VorticityConfinement& settings, double strength, double dt,
                       const LiquidFields<C>& liquid, FaceFields<C>& forced) {
    using Real = RealOf<C>;
    const auto launch = [&](const auto& kernel) {
        backend.template for_cells<Real>("vorticity", walls.view().bricks, kernel);
    };
    Lease<C, 3> centred = pool.template lease<3>();
    Lease<C, 3> curl = pool.template lease<3>();
    Lease<C, 1> spare = pool.template lease<1>();
    launch(AverageToCentres<Real>{liquid.transferred.in(), centred.out()});
    launch(FindCurl<Real>{walls.aperture(), liquid.level_set.data(), centred.in(), curl.out()});
    for (int pass = 0; pass < 3 * (settings.scale * settings.scale - 1); ++pass) {
        launch(SmoothCells<Real>{walls.aperture(), curl[pass % 3].data(), spare[0].data()});
        swap(curl[pass % 3], spare[0]);
    }
    launch(FindLengths<Real>{curl.in(), spare[0].data()});
    // An eddy's angular velocity is half its curl.
    const double least_curl = 4 * std::numbers::pi / settings.time * walls.solids().grid.cell_size;
    launch(FindConfinement<Real>{walls.aperture(), curl.in(), spare[0].data(),
                                 static_cast<Real>(strength * settings.scale * dt),
                                 static_cast<Real>(least_curl), centred.out()});
    launch(AddFromCentres<Real>{centred.in(), forced.out()});
}

} // namespace undine::detail
