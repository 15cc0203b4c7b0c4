// Surface tension, as the pressure that the surface's curvature puts on the liquid.
//
//   p = σ κ,    κ = ∇·n,    n = ∇φ / |∇φ|
//
// σ is in N/m, and φ is the smoothed distance, which is negative in the liquid. So n points into
// the air, and κ is positive on a drop. Kernels hold κ in 1/cells.
//
// κ is computed as the flux of n out of a cell. Through a wall that flux is −cos θ, for a contact
// angle θ (Brackbill, Kothe and Zemach 1992), so its sum over the cells gives Young's force.
#pragma once

#include <undine/stages/capillarity/surface_distance.hpp>

namespace undine::detail {

/// Takes one diffusion pass over the distance. It acts only along axes on which a cell has both
/// links, so that a plane stays flat beside a wall.
template <class Real> struct SmoothDistance {
    Vec3<const Real*> links;
    Real share;
    const Real* from;
    Real* to;

    [[nodiscard]] auto halo() const { return std::tie(links, from); }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        const auto own = site.load(from);
        auto bend = lanes<LaneOf<Site>>(0);
        UNDINE_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            bend += site.load(links[axis]) * site.load(links[axis], axis, 1) *
                    ((site.load(from, axis, 0) - own) + (site.load(from, axis, 1) - own));
        }
        site.store(to, own + LaneOf<Site>(share) * bend);
    }
};

/// Finds the distance's gradient by central differences, or one-sided ones where a link is missing.
template <class Real> struct FindSlopes {
    Vec3<const Real*> links;
    const Real* distance;
    Vec3<Real*> slope;

    [[nodiscard]] auto halo() const { return std::tie(links, distance); }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        UNDINE_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            site.store(slope[axis],
                       rise_across(site, links, distance, axis) /
                           max(site.load(links[axis]) + site.load(links[axis], axis, 1),
                               lanes<LaneOf<Site>>(1)));
        }
    }
};

/// The cap on curvature, in 1/cells. A drop with more is too small for the grid to resolve its
/// shape, which is therefore left alone.
inline constexpr double max_curvature = 0.8;

/// Finds the surface's curvature in open cells near it. Other cells get zero, which means unknown.
template <class C> struct FindCurvature {
    using Real = RealOf<C>;

    WallDrag<C> wall_drag;
    Vec3<const Real*> links;
    const Real* capacity;
    Real variance; ///< The smoothing's variance, in cells².
    const Real* distance;
    Vec3<const Real*> slope;
    Real* curvature;

    [[nodiscard]] auto halo() const { return std::tie(links, distance, slope); }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        const Lane zero = lanes<Lane>(0);
        const Lane one = lanes<Lane>(1);
        const Lane own = site.load(distance);
        const auto wanted =
            abs(own) < lanes<Lane>(2.5) && site.load(capacity) >= lanes<Lane>(open_capacity);
        if (!any(wanted)) {
            site.store(curvature, zero);
            return;
        }
        const Vec3<Lane> own_slope{site.load(slope[0]), site.load(slope[1]), site.load(slope[2])};
        Lane flux = zero;
        Lane closed = zero;
        UNDINE_UNROLL
        for (int side = 0; side < 6; ++side) {
            const int axis = side / 2;
            const auto linked = on_side(site, links, side) > zero;
            const Lane rise = site.load(distance, axis, side % 2) - own;
            Lane squares = rise * rise;
            UNDINE_UNROLL
            for (int turn = 1; turn < 3; ++turn) {
                const int b = (axis + turn) % 3;
                const Lane mean =
                    lanes<Lane>(0.5) * (own_slope[b] + site.load(slope[b], axis, side % 2));
                squares += mean * mean;
            }
            flux += select(linked, rise / sqrt(max(squares, lanes<Lane>(1e-4))), zero);
            closed += select(linked, zero, one);
        }
        if (const auto flags = unpack(select(wanted, closed, zero)); any(wanted && closed > zero)) {
            flux += lanes_from<Lane>(
                [&](int lane) { return flags[lane] > 0 ? into_walls(site.index() + lane) : 0; });
        }
        // Carry the curvature from the cell's centre to the surface, as on a sphere that smoothing
        // has shrunk. Using the depth before smoothing would give a bump less curvature, and burst
        // small drops.
        const Lane depth = clamp(own - Lane(variance / 2) * clamp(flux, -one, one), -one, one);
        const Lane spread = max(one - lanes<Lane>(0.5) * depth * flux, lanes<Lane>(0.5));
        site.store(curvature, known_where(wanted, clamp(flux / spread, lanes<Lane>(-max_curvature),
                                                        lanes<Lane>(max_curvature))));
    }

    /// The normal's flux through the sides of a cell that have no link.
    [[nodiscard]] UNDINE_HD UNDINE_NOINLINE Real into_walls(int index) const {
        const CellAt<C::brick_size> cell{wall_drag.walls.bricks, index};
        const Vector rise = vector_at(slope, index);
        const Vector normal = (1 / max(length(rise), 1e-2)) * rise;
        const WallContact wall = find_wall_contact(wall_drag, links, cell);
        double flux = 0;
        for (int side = 0; side < 6; ++side) {
            const int axis = side / 2;
            if (links[axis][side % 2 == 0 ? index : cell.beside(axis, 1)] > 0) {
                continue;
            }
            flux += wall_drag.touches(side, cell)
                        ? -wall_drag.sides[side].wetting
                        : (2 * (side % 2) - 1) *
                              (normal[axis] +
                               (wall.wetting - dot(normal, wall.normal)) * wall.normal[axis]);
        }
        return static_cast<Real>(flux);
    }
};

/// Averages the velocity to cell centres. A component of it is unknown unless the cell is liquid
/// and both of its faces on that axis are known.
template <class Real> struct CentreInLiquid {
    const Real* distance;
    Vec3<const Real*> faces;
    Vec3<Real*> centres;

    [[nodiscard]] auto halo() const { return std::tie(faces); }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        const auto zero = lanes<LaneOf<Site>>(0);
        UNDINE_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            const auto low = site.load(faces[axis]);
            const auto high = site.load(faces[axis], axis, 1);
            site.store(centres[axis],
                       known_where(site.load(distance) < zero && low != zero && high != zero,
                                   lanes<LaneOf<Site>>(0.5) * (low + high)));
        }
    }
};

/// Adds the normal stress of an artificial viscosity that shrinks with the step, as the curvature
/// that would give that stress (compare Denner et al. 2017). Velocity that is extended into the air
/// feeds a ringing drop a little energy, the more the smaller the drop is, and nothing else damps
/// an inviscid one.
template <class Real> struct DampRipples {
    Vec3<const Real*> links;
    Vec3<const Real*> slope;
    Vec3<const Real*> faces;
    Vec3<const Real*> centres;
    Real cells_per_speed;
    Real* curvature;

    [[nodiscard]] auto halo() const { return std::tie(links, faces, centres); }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        const Lane zero = lanes<Lane>(0);
        const Lane own = site.load(curvature);
        if (!any(own != zero)) {
            return;
        }
        const Vec3<Lane> normal{site.load(slope[0]), site.load(slope[1]), site.load(slope[2])};
        auto known = own != zero;
        Lane stretch = zero;
        UNDINE_UNROLL
        for (int a = 0; a < 3; ++a) {
            const Lane middle = site.load(centres[a]);
            known = known && middle != zero;
            stretch += normal[a] * normal[a] * (site.load(faces[a], a, 1) - site.load(faces[a]));
            UNDINE_UNROLL
            for (int turn = 1; turn < 3; ++turn) {
                const int b = (a + turn) % 3;
                const Lane low = site.load(centres[a], b, 0);
                const Lane high = site.load(centres[a], b, 1);
                const Lane below = select(low != zero, site.load(links[b]), zero);
                const Lane above = select(high != zero, site.load(links[b], b, 1), zero);
                known = known && below + above > zero;
                stretch += normal[a] * normal[b] *
                           (below * (middle - low) + above * (high - middle)) /
                           max(below + above, lanes<Lane>(1));
            }
        }
        // These constants slightly outweigh the energy gain of drops 3 to 12 cells in radius.
        const Lane damping =
            Lane(cells_per_speed) * (lanes<Lane>(0.2) + lanes<Lane>(3.5) * abs(own));
        site.store(curvature, select(known, own + damping * stretch, own));
    }
};

/// Gives each cell that has no curvature the mean of its neighbours', and scales all by `factor`.
template <class Real> struct SpreadCurvature {
    Vec3<const Real*> aperture;
    const Real* from;
    Real factor;
    const Real* tension; ///< A further factor, or null.
    Real* to;

    [[nodiscard]] auto halo() const { return std::tie(aperture, from); }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        const Lane zero = lanes<Lane>(0);
        Lane sum = zero;
        Lane total = zero;
        UNDINE_UNROLL
        for (int side = 0; side < 6; ++side) {
            const Lane other = site.load(from, side / 2, side % 2);
            const Lane open = select(other == zero, zero, max(on_side(site, aperture, side), zero));
            sum += open * other;
            total += open;
        }
        const Lane own = site.load(from);
        site.store(to, Lane(factor) * (tension != nullptr ? site.load(tension) : lanes<Lane>(1)) *
                           select(own == zero, sum / max(total, lanes<Lane>(1e-6)), own));
    }
};

/// Liquid in a cell that is mostly solid, with air in the open cells beside it, is a film that the
/// curvature cannot see. This kernel gives it the pressure with which such a film dries up.
/// Otherwise a drop's own pressure would drive the film out along the wall.
template <class Real> struct DryFilms {
    Vec3<const Real*> aperture;
    const Real* capacity;
    const Real* level_set;
    const Real* wetting; ///< May be null.
    Real* curvature;

    [[nodiscard]] auto halo() const { return std::tie(aperture, capacity, level_set); }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        const Lane zero = lanes<Lane>(0);
        const Lane one = lanes<Lane>(1);
        const Lane open = lanes<Lane>(open_capacity);
        const auto in_sliver = site.load(capacity) < open && site.load(level_set) < zero;
        if (!any(in_sliver)) {
            return;
        }
        Lane bare = one;
        UNDINE_UNROLL
        for (int side = 0; side < 6; ++side) {
            const auto counts = on_side(site, aperture, side) > zero &&
                                site.load(capacity, side / 2, side % 2) >= open;
            bare = select(counts, min(bare, site.load(level_set, side / 2, side % 2)), bare);
        }
        const Lane own = site.load(curvature);
        const Lane drying =
            lanes<Lane>(1.5) * (one - (wetting != nullptr ? site.load(wetting) : zero));
        site.store(curvature,
                   select(in_sliver,
                          mix(own, clamp(drying, own, lanes<Lane>(max_curvature)), max(bare, zero)),
                          own));
    }
};

template <class C> class SurfaceTension {
public:
    using Real = RealOf<C>;

    /// Returns the surface pressure for cells beside air. `per_curvature` is the result for a
    /// curvature of one over a cell, and is multiplied by each cell's `tension` unless that is
    /// null. `most_per_speed` is the inviscid capillary step over the cell size.
    const Real* find(BackendOf<C>& backend, ScratchPool<C>& pool, const Walls<C>& walls,
                     const WallDrag<C>& wall_drag, const SurfaceDistance<C>& surface,
                     const SurfaceTensionSettings& settings, double per_curvature,
                     double most_per_speed, const Real* tension, const LiquidFields<C>& liquid,
                     const FaceFields<C>& forced) {
        const auto launch = [&](const auto& kernel) {
            backend.template for_cells<Real>("surface_tension", walls.view().bricks, kernel);
        };
        pressure_.resize(liquid.volume.size());
        Lease<C, 2> smoothed = pool.template lease<2>();
        Lease<C, 3> slopes = pool.template lease<3>();
        Lease<C, 2> curvature = pool.template lease<2>();
        Lease<C, 3> centres = pool.template lease<3>();
        // The variance of a box as wide as the band, less that of a cell.
        const double variance = (settings.band * settings.band - 1) / 12;
        const int passes = static_cast<int>(std::ceil(4 * variance));
        const Real* distance = surface.distance();
        for (int pass = 0; pass < passes; ++pass) {
            Real* smoother = smoothed[pass % 2].data();
            launch(SmoothDistance<Real>{surface.links(), static_cast<Real>(variance / (2 * passes)),
                                        distance, smoother});
            distance = smoother;
        }
        launch(FindSlopes<Real>{surface.links(), distance, slopes.out()});
        launch(FindCurvature<C>{wall_drag, surface.links(), walls.capacity(),
                                static_cast<Real>(variance), distance, slopes.in(),
                                curvature[0].data()});
        launch(CentreInLiquid<Real>{surface.distance(), forced.in(), centres.out()});
        launch(DampRipples<Real>{
            surface.links(), slopes.in(), forced.in(), centres.in(),
            static_cast<Real>(std::min(wall_drag.cells_per_speed, most_per_speed)),
            curvature[0].data()});
        launch(SpreadCurvature<Real>{walls.aperture(), curvature[0].data(), 1, nullptr,
                                     curvature[1].data()});
        launch(DryFilms<Real>{walls.aperture(), walls.capacity(), liquid.level_set.data(),
                              surface.wetting(), curvature[1].data()});
        launch(SpreadCurvature<Real>{walls.aperture(), curvature[1].data(),
                                     static_cast<Real>(per_curvature), tension, pressure_.data()});
        return pressure_.data();
    }

private:
    Field<C> pressure_;
};

} // namespace undine::detail
