// Particles to grid: momentum on the faces (APIC, Jiang et al. 2015) and volume at the centres.
#pragma once

#include <undine/geometry/walls.hpp>
#include <undine/particles/store.hpp>
#include <undine/stages/liquid_grid.hpp>

namespace undine::detail {

/// Under APIC, each velocity component's gradient, in m/s per cell: nine components.
inline constexpr std::string_view affine_channel = "affine";

template <class C> struct SplatParticles {
    using Real = RealOf<C>;

    WallView<C> walls;
    Vec3<const Real*> position;
    Vec3<const Real*> velocity;
    Vec3<Vec3<const Real*>> affine; ///< Null without APIC.

    template <class Particles>
    UNDINE_HD Splat<LaneOf<Particles>> operator()(int nodes, const Particles& particles) const {
        using Lane = LaneOf<Particles>;
        const BrickWalls<Real>& brick_walls = walls.brick_walls[particles.brick()];
        const Vec3<Lane> at = load_vector(particles, position);
        const Lane zero = lanes<Lane>(0);
        const Stencil<Lane> stencil = stencil_at(at, nodes, brick_walls.limits);
        UsableCorners<Lane> usable;
        if (brick_walls.guarded != 0) {
            usable = walls.mask_corners(particles.brick(), at, stencil.base, nodes);
        }
        Splat<Lane> splat = flat_splat(stencil, zero, usable.hides_any, usable.keep);
        if (nodes != cell_centres) {
            if (affine[0][0] != nullptr) {
                splat.slope = load_vector(particles, affine[nodes]);
            }
            splat.value = particles.load(velocity[nodes]) - dot(splat.slope, stencil.fraction);
        }
        return splat;
    }
};

template <class Real> struct NormaliseTransfer {
    Vec3<const Real*> weight;
    Real particle_volume;
    Vec3<Real*> velocity;
    Real* volume;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        const Lane least = lanes<Lane>(1e-9);
        UNDINE_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            const Lane total = site.load(weight[axis]);
            site.store(velocity[axis],
                       known_where(total > least, site.load(velocity[axis]) / max(total, least)));
        }
        site.store(volume, Lane(particle_volume) * site.load(volume));
    }
};

/// Replaces three sums and their weights.
template <class C, class Kernel>
void scatter_three(BackendOf<C>& backend, StageName stage, const BricksOf<C>& bricks,
                   const ParticleStore<C>& particles, const Vec3<RealOf<C>*>& sum,
                   const Vec3<RealOf<C>*>& weight, const Kernel& kernel) {
    using Real = RealOf<C>;
    const std::array<ScatterTarget<Real>, 3> targets{
        {{sum[0], weight[0]}, {sum[1], weight[1]}, {sum[2], weight[2]}}};
    backend.template for_cells<Real>(
        stage, bricks,
        ClearCells<Real, 6>{{sum[0], sum[1], sum[2], weight[0], weight[1], weight[2]}});
    backend.scatter(stage, bricks, particles.bins(), targets, kernel);
}

/// Fills `transferred` and `volume`, and leaves each face's weight in `scratch`.
template <class C>
void particles_to_grid(BackendOf<C>& backend, const WallView<C>& walls, ParticleStore<C>& particles,
                       int per_cell, LiquidGrid<C>& grid) {
    using Real = RealOf<C>;
    const Vec3<Real*> sum = grid.transferred.out();
    const Vec3<Real*> weight = grid.scratch.out();
    SplatParticles<C> splat{walls, particles.position().in(), particles.velocity().in(), {}};
    if (const Channel<C>* affine = particles.find(affine_channel)) {
        splat.affine = {affine->in(0), affine->in(3), affine->in(6)};
    }
    const std::array<ScatterTarget<Real>, 4> targets{{{sum[0], weight[0]},
                                                      {sum[1], weight[1]},
                                                      {sum[2], weight[2]},
                                                      {nullptr, grid.volume.data()}}};

    backend.template for_cells<Real>(
        "p2g", walls.bricks,
        ClearCells<Real, 7>{
            {sum[0], sum[1], sum[2], weight[0], weight[1], weight[2], grid.volume.data()}});
    backend.scatter("p2g", walls.bricks, particles.bins(), targets, splat);
    backend.template for_cells<Real>("p2g", walls.bricks,
                                     NormaliseTransfer<Real>{grid.scratch.in(),
                                                             static_cast<Real>(1.0 / per_cell), sum,
                                                             grid.volume.data()});
}

} // namespace undine::detail
