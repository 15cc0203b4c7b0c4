// Particles to grid: velocity on the faces (APIC, Jiang et al. 2015) and volume at the centres.
//
//   u_i = Σ w_ip (v_p + C_p (x_i − x_p)) / Σ w_ip,    V_i = V_p Σ w_ip,
//
// where the sums are over particles p, w is the trilinear weight, and C is the affine term, which
// is zero without APIC. Velocities are in m/s, and lengths and volumes are in cells.
#pragma once

#include <undine/geometry/wall_policy.hpp>
#include <undine/grid/extrapolate.hpp>
#include <undine/particles/store.hpp>

namespace undine::detail {

template <class C> struct WallView;

/// Gives the particles' contributions to the faces along one axis, or to the cell centres.
template <class C, class Walls = WallView<C>> struct SplatParticles {
    using Real = RealOf<C>;

    Walls walls;
    Vec3<const Real*> position;
    Vec3<const Real*> velocity;
    Vec3<Vec3<const Real*>> affine;              ///< Null without APIC.
    const std::uint32_t* affine_order = nullptr; ///< See `ParticleStore::affine_order`.

    template <class Particles>
    UNDINE_HD Splat<LaneOf<Particles>> operator()(int nodes, const Particles& particles) const {
        using Lane = LaneOf<Particles>;
        const Vec3<Lane> at = load_vector(particles, position);
        const Lane zero = lanes<Lane>(0);
        const Stencil<Lane> stencil = stencil_at(at, nodes, walls.limits(particles.brick()));
        UsableCorners<Lane> usable;
        if constexpr (HidesNodes<Walls>) {
            if (walls.hides_nodes(particles.brick())) {
                usable = walls.mask_corners(particles.brick(), at, stencil.base, nodes);
            }
        }
        Splat<Lane> splat = flat_splat(stencil, zero, usable.hides_any, usable.keep);
        if (nodes != cell_centres) {
            if (affine[0][0] != nullptr) {
                splat.slope = slope_of(particles, affine[nodes]);
            }
            splat.value = particles.load(velocity[nodes]) - dot(splat.slope, stencil.fraction);
        }
        return splat;
    }

    template <class Particles>
    [[nodiscard]] UNDINE_HD Vec3<LaneOf<Particles>> slope_of(const Particles& particles,
                                                             const Vec3<const Real*>& row) const {
        if constexpr (runs_on_device<C>) {
            const std::size_t own = particles.index();
            const std::size_t i = affine_order != nullptr ? affine_order[own] : own;
            return {row[0][i], row[1][i], row[2][i]};
        } else {
            return load_vector(particles, row);
        }
    }
};

/// `SplatParticles` for the bricks that are near colliders, or for those that are not.
template <class C, class Walls, class Sides, bool IsNear>
struct SplatPart : SplatParticles<C, Walls> {
    Sides sides;

    [[nodiscard]] UNDINE_HD bool visits(int brick) const {
        return sides.is_far_from_colliders(brick) != IsNear;
    }
};

/// On a device, the bricks far from colliders get a kernel without the colliders' code, which needs
/// a fraction of the registers.
template <class C, class Walls>
void scatter_particles(BackendOf<C>& backend, const Bins& bins,
                       const std::array<ScatterTarget<RealOf<C>>, 4>& targets,
                       const SplatParticles<C, Walls>& splat) {
    const Walls& walls = splat.walls;
    if constexpr (runs_on_device<C> && std::same_as<Walls, WallView<C>>) {
        using Sides = decltype(walls.sides());
        const SplatPart<C, Sides, Sides, false> far_part{
            {walls.sides(), splat.position, splat.velocity, splat.affine, splat.affine_order},
            walls.sides()};
        if (walls.solids.count == 0) {
            backend.scatter("p2g", walls.bricks, bins, targets, far_part);
        } else {
            backend.scatter("p2g", walls.bricks, bins, targets, far_part,
                            SplatPart<C, Walls, Sides, true>{splat, walls.sides()});
        }
    } else {
        backend.scatter("p2g", walls.bricks, bins, targets, splat);
    }
}

/// Divides the scattered sums by their weights, and scales the centres' weights to volumes.
template <class Real> struct NormaliseTransfer {
    Vec3<const Real*> weight;
    Vec3<Real*> velocity;
    Real particle_volume = 0;
    Real* volume = nullptr;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        const Lane least = lanes<Lane>(1e-9);
        UNDINE_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            const Lane total = site.load(weight[axis]);
            site.store(velocity[axis],
                       known_where(total > least, site.load(velocity[axis]) / max(total, least)));
        }
        if (volume != nullptr) {
            site.store(volume, Lane(particle_volume) * site.load(volume));
        }
    }
};

/// Scatters the kernel's values into three fields of sums, and three of their weights.
template <class C, class Kernel>
void scatter_three(BackendOf<C>& backend, StageName stage, const BricksOf<C>& bricks,
                   const ParticleStore<C>& particles, const Vec3<RealOf<C>*>& sum,
                   const Vec3<RealOf<C>*>& weight, const Kernel& kernel) {
    using Real = RealOf<C>;
    const std::array<ScatterTarget<Real>, 3> targets{
        {{sum[0], weight[0]}, {sum[1], weight[1]}, {sum[2], weight[2]}}};
    backend.scatter(stage, bricks, particles.bins(), targets, kernel);
}

template <class C> struct SplatAtCentres {
    SplatParticles<C> particles_at;
    Vec3<const RealOf<C>*> values;

    template <class Particles>
    UNDINE_HD Splat<LaneOf<Particles>> operator()(int component, const Particles& particles) const {
        auto splat = particles_at(cell_centres, particles);
        splat.value = particles.load(values[component]);
        return splat;
    }
};

/// Gives the centres of cells the weighted sums of three `values` of each particle, and the sums of
/// those weights.
template <class C>
void scatter_to_centres(BackendOf<C>& backend, StageName stage, const WallView<C>& walls,
                        const ParticleStore<C>& particles, const Vec3<const RealOf<C>*>& values,
                        const Vec3<RealOf<C>*>& sum, const Vec3<RealOf<C>*>& weight) {
    scatter_three(backend, stage, walls.bricks, particles, sum, weight,
                  SplatAtCentres<C>{{walls, particles.position().in(), {}, {}}, values});
}

} // namespace undine::detail

namespace undine {

/// Gives each face the weighted mean velocity of the particles about it, and each cell the volume
/// that they bring to its centre, in cells. `particle_volume` is that of one particle, in cells. A
/// face that no particle reaches is exactly zero. The particles must be sorted, and the grid must
/// cover them. If `weights` is given, it gets the sum of the particles' weights on each face.
template <SolverConfig C, WallPolicy<C> Walls>
void particles_to_grid(BackendOf<C>& backend, ScratchPool<C>& pool, const Walls& walls,
                       const ParticleStore<C>& particles, double particle_volume,
                       FaceFields<C>& velocity, Field<C>& volume,
                       FaceFields<C>* weights = nullptr) {
    using Real = RealOf<C>;
    detail::require_field_size(pool.size(), walls.bricks, "the walls");
    Lease<C, 3> own_weights = pool.template lease<3>();
    velocity.resize(pool.size());
    volume.resize(pool.size());
    const Vec3<Real*> sum = velocity.out();
    const Vec3<Real*> weight = own_weights.out();
    detail::SplatParticles<C, Walls> splat{
        walls, particles.position().in(), particles.velocity().in(), {}};
    if (const Channel<C>* affine = particles.find(affine_channel)) {
        splat.affine = {affine->in(0), affine->in(3), affine->in(6)};
        splat.affine_order = particles.affine_order();
    }
    const std::array<detail::ScatterTarget<Real>, 4> targets{
        {{sum[0], weight[0]}, {sum[1], weight[1]}, {sum[2], weight[2]}, {nullptr, volume.data()}}};

    detail::scatter_particles(backend, particles.bins(), targets, splat);
    backend.template for_cells<Real>(
        "p2g", walls.bricks,
        detail::NormaliseTransfer<Real>{own_weights.in(), sum, static_cast<Real>(particle_volume),
                                        volume.data()});
    if (weights != nullptr) {
        swap(*weights, own_weights);
    }
}

} // namespace undine
