// Gives long ripples back the pull that smoothing has taken from them.
//
// The particles' kernel and the smoothing of the distance blur the surface by a variance of v
// cells². That weakens the curvature of a ripple by the factor 1 − v λ / 2, where λ is its wave
// number squared, in 1/cells². That would slow every capillary wave. So the curvature is filtered
// along the surface by
//
//   H(λ) = (1 − a λ)³ (1 + (3 a + v / 2) λ),    a = 1 / 9,
//
// which is three passes of diffusion and one of its reverse. H cancels that factor for long
// ripples, and is below 1 for the shortest, which are noise.
#pragma once

#include <undine/stages/capillarity/wall_continuation.hpp>

namespace undine::detail {

/// Stores how fully each cell takes part in the filter. That is not at all far from the surface, on
/// a drop that is smaller than the filter, and at a wall, where curvature holds Young's force.
template <class Real> struct WeighSurfaceCells {
    const Real* distance;
    const Real* curvature;
    const Real* wall_mark;
    Real* weight;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        const Lane zero = lanes<Lane>(0);
        const Lane own = site.load(curvature);
        const Lane in_band = clamp(lanes<Lane>(2) - abs(site.load(distance)), zero, lanes<Lane>(1));
        site.store(weight, select(own != zero && site.load(wall_mark) == zero,
                                  in_band * fade_beyond(abs(own), 0.2), zero));
    }
};

/// Adds `share` times the curvature's Laplacian, which conserves its sum.
template <class Real> struct DiffuseCurvature {
    Vec3<const Real*> links;
    const Real* weight;
    const Real* from;
    Real share;
    Real* to;

    [[nodiscard]] auto halo() const { return std::tie(links, weight, from); }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        const Lane zero = lanes<Lane>(0);
        const Lane own = site.load(from);
        const Lane own_weight = site.load(weight);
        Lane flux = zero;
        if (any(own_weight > zero)) {
            UNDINE_UNROLL
            for (int side = 0; side < 6; ++side) {
                flux += on_side(site, links, side) *
                        min(own_weight, site.load(weight, side / 2, side % 2)) *
                        (site.load(from, side / 2, side % 2) - own);
            }
        }
        site.store(to, known_where(own != zero, own + Lane(share) * flux));
    }
};

/// Filters `curvature`, which was found from a `distance` that was smoothed by `variance`.
template <class C>
void filter_curvature(BackendOf<C>& backend, ScratchPool<C>& pool, const BricksOf<C>& bricks,
                      const Vec3<const RealOf<C>*>& links, const RealOf<C>* distance,
                      const RealOf<C>* wall_mark, double variance, Field<C>& curvature) {
    using Real = RealOf<C>;
    constexpr StageName stage = "surface_tension";
    constexpr double share = 1.0 / 9;
    const double reverse = 3 * share + (variance + kernel_variance) / 2;
    Lease<C, 1> weight = pool.template lease<1>();
    Lease<C, 1> next = pool.template lease<1>();
    backend.template for_cells<Real>(
        stage, bricks,
        WeighSurfaceCells<Real>{distance, curvature.data(), wall_mark, weight[0].data()});
    for (const double pass : {share, share, share, -reverse}) {
        backend.template for_cells<Real>(
            stage, bricks,
            DiffuseCurvature<Real>{links, weight[0].data(), curvature.data(),
                                   static_cast<Real>(pass), next[0].data()});
        swap(curvature, next[0]);
    }
}

} // namespace undine::detail
