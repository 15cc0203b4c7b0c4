// The signed distance φ to the liquid's surface, out to three cells, for surface tension.
//
// Passes of redistancing solve |∇φ| = 1, with φ in cells and negative in the liquid (Sussman,
// Smereka and Osher 1994). The upwind differences are of second order (ENO: Osher and Shu 1991).
// Those of first order would make every curvature 1% too large, at any resolution.
#pragma once

#include <undine/stages/capillarity/wall_continuation.hpp>
#include <undine/stages/level_set/level_set_options.hpp>

namespace undine::detail {

template <class Real> struct FindSecondDifferences {
    ContinuedDistance<Real> from;
    Vec3<Real*> second_difference;

    [[nodiscard]] auto halo() const { return std::tie(from); }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        UNDINE_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            site.store(second_difference[axis], from.second_difference(site, axis));
        }
    }
};

/// Takes one pass of redistancing.
template <class Real> struct RefineDistance {
    ContinuedDistance<Real> from;
    Vec3<const Real*> second_difference; ///< Null in the first pass, which is of first order.
    bool rescales;                       ///< The cells beside the surface are rescaled.
    Real* to;

    [[nodiscard]] auto halo() const { return std::tie(from, second_difference); }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        const Lane zero = lanes<Lane>(0);
        const Lane own = site.load(from.distance);
        const Lane sign = select(own < zero, lanes<Lane>(-1), lanes<Lane>(1));
        Lane slope_squared = zero;
        Lane steepest = zero;
        Lane sharpest = zero;
        UNDINE_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            // How much nearer to the surface each neighbour is.
            const Lane low = -sign * from.rise_to(site, 2 * axis);
            const Lane high = -sign * from.rise_to(site, 2 * axis + 1);
            Lane fall = max(max(low, high), zero);
            steepest = max(steepest, fall);
            if (const Real* bends = second_difference[axis]; bends != nullptr) {
                const auto upwind = [&](int end) {
                    return on_side(site, from.links, 2 * axis + end) * site.load(bends, axis, end);
                };
                sharpest = max(sharpest, abs(site.load(bends)));
                const Lane other = select(low > high, upwind(0), upwind(1));
                const Lane smoother = unless_kinked(
                    clamp(site.load(bends), min(other, zero), max(other, zero)), 0.15);
                fall =
                    select(fall > zero, max(fall + lanes<Lane>(0.5) * sign * smoother, zero), zero);
            }
            slope_squared += fall * fall;
        }
        const auto refined = [&](bool rescaled) {
            return sign * redistanced(sign * own, sqrt(slope_squared), steepest, rescaled);
        };
        // On a drop of a few cells, a second rescaling would only roughen the surface.
        site.store(to, rescales ? mix(refined(false), refined(true), fade_beyond(sharpest, 0.1))
                                : refined(false));
    }
};

template <class C> class SurfaceDistance {
public:
    using Real = RealOf<C>;

    /// Finds the distance. `wets` says that some contact angle is not a right angle.
    void find(BackendOf<C>& backend, ScratchPool<C>& pool, const Walls<C>& walls,
              const WallDrag<C>& wall_drag, bool wets, bool shaped_by_gravity,
              const LiquidFields<C>& liquid) {
        const auto launch = [&](const auto& kernel) {
            backend.template for_cells<Real>("level_set", walls.view().bricks, kernel);
        };
        const auto continue_into_walls = [&](const Field<C>& distance, double deepest,
                                             double highest, Real* recentred) {
            launch(FindRiseIntoWalls<C>{wall_drag, links_.in(), walls.capacity(), distance.data(),
                                        static_cast<Real>(deepest), static_cast<Real>(highest),
                                        rise_into_walls_.out(),
                                        shaped_by_gravity ? walls.up() : Vector{}, recentred});
        };
        links_.resize(liquid.volume.size());
        rise_into_walls_.resize(liquid.volume.size());
        distance_.resize(liquid.volume.size());
        launch(LinkOpenCells<Real>{walls.aperture(), walls.capacity(), links_.out()});
        wetting_.resize(wets ? liquid.volume.size() : 0);
        if (wets) {
            for_each_cell(backend, "level_set", walls.view().bricks,
                          FindWetting<C>{wall_drag, links_.in(), wetting_.data()});
        }
        Lease<C, 1> next = pool.template lease<1>();
        Lease<C, 3> bends = pool.template lease<3>();
        // The level set is a distance for under a cell, and each pass takes it half a cell further.
        continue_into_walls(liquid.level_set, -0.75, 1, distance_.data());
        for (int pass = 0; pass < 6; ++pass) {
            const ContinuedDistance<Real> from = continued(distance_.data());
            if (pass > 0) {
                launch(FindSecondDifferences<Real>{from, bends.out()});
            }
            // The first rescaling is of first order, and leaves a kink at the surface, which the
            // last one removes. Any sooner, the passes after it would bias every curvature.
            launch(RefineDistance<Real>{from, pass > 0 ? bends.in() : Vec3<const Real*>{},
                                        pass == 0 || pass == 5, next[0].data()});
            swap(distance_, next[0]);
            if (pass == 2 || pass == 5) {
                const double reach = 1.2 + 0.5 * pass;
                continue_into_walls(distance_, -reach, reach, nullptr);
            }
        }
    }

    /// The distance in cells, which is negative in the liquid.
    [[nodiscard]] const Real* distance() const { return distance_.data(); }
    /// That distance or a smoothed copy of it, with its continuation into walls.
    [[nodiscard]] ContinuedDistance<Real> continued(const Real* distance) const {
        return {links_.in(), rise_into_walls_.in(), distance};
    }
    /// A stand-in for apertures: 1 between two open cells, and otherwise `blocked_face`.
    [[nodiscard]] Vec3<const Real*> links() const { return links_.in(); }
    /// The cosine of the contact angle, in cells beside walls. Null if all are right angles.
    [[nodiscard]] const Real* wetting() const {
        return wetting_.size() > 0 ? wetting_.data() : nullptr;
    }

private:
    Field<C> wetting_;
    FaceFields<C> links_;
    Fields<C, 3> rise_into_walls_;
    Field<C> distance_;
};

} // namespace undine::detail
