// Cohesion of liquid near its surface, and its adhesion to walls. Both also act on spray and on
// strands that are too thin to have a pressure. Their accelerations are
//
//   cohesion:  (√c / ρ) ∇(G ∗ (f √c))
//   adhesion:  −(A / ρ) n 6 q (1 − q) / b,    q = d / b, for q in [0, 1]
//
// The strengths c and A are in Pa, f is a cell's fill, and G is a smoothing kernel. A wall is at a
// distance d, its normal n points into the liquid, and b is the width of the adhesion's band.
//
// Cohesion is an attraction between all liquid within a band's reach, as in Laplace's own theory of
// capillarity. G is symmetric, so every pull has its opposite, and one common factor limits them
// all. Any net force that the grid leaves on a free component is removed.
#pragma once

#include <undine/core/figures.hpp>
#include <undine/geometry/cut_cells/walls.hpp>
#include <undine/stages/capillarity/momentum_correction.hpp>
#include <undine/stages/capillarity/surface_distance.hpp>
#include <undine/stages/liquid_fields.hpp>

namespace undine::detail {

/// Counts the particles that a force kicks and those that its limit binds, and keeps the largest
/// kick.
struct PasteCensus {
    AtomicSum particles = 0;
    AtomicSum limited = 0;
    AtomicSum largest_bits = 0;

    UNDINE_HD void note(double kick, bool is_limited) {
        ++particles;
        limited += is_limited ? 1 : 0;
        largest_bits = max(largest_bits, bits_of(kick));
    }

    UNDINE_HD void add_to(PasteCensus* all) const {
        if (particles > 0) {
            atomic_add(&all->particles, particles);
            atomic_add(&all->limited, limited);
            atomic_max(&all->largest_bits, largest_bits);
        }
    }

    [[nodiscard]] PasteFigures figures() const {
        return {particles, limited, std::bit_cast<double>(largest_bits)};
    }
};

/// Stores each cell's fill times the square root of its cohesion, so that two liquids attract by
/// the geometric mean of their cohesions.
template <class C> struct FindCohesiveDensity {
    using Real = RealOf<C>;

    MixtureView<Real> mixture;
    const Real* volume;
    const Real* capacity;
    Real* cohesive_density;

    UNDINE_HD void operator()(const CellAt<C::brick_size>& cell) const {
        const int i = cell.index;
        cohesive_density[i] =
            static_cast<Real>(min(volume[i] / max<double>(capacity[i], 1e-3), 1.0) *
                              sqrt(mixture.mean(i, &MaterialData::cohesion)));
    }
};

/// Finds cohesion's kick on each face, in m/s, from the gradient of the smoothed field.
template <class C> struct Cohere {
    using Real = RealOf<C>;

    MixtureView<Real> mixture;
    Vec3<const Real*> links;
    Vec3<const Real*> inverse_density; ///< May be null.
    const Real* smoothed;
    double per_pascal;
    Vec3<Real*> kick;

    UNDINE_HD void operator()(const CellAt<C::brick_size>& cell) const {
        const int i = cell.index;
        for (int axis = 0; axis < 3; ++axis) {
            const int low = cell.beside(axis, 0);
            kick[axis][i] =
                static_cast<Real>(links[axis][i] * (smoothed[i] - smoothed[low]) * per_pascal *
                                  sqrt(mixture.mean(i, low, &MaterialData::cohesion)) *
                                  (inverse_density[0] != nullptr ? inverse_density[axis][i] : 1));
        }
    }
};

/// With a `factor` of zero, samples the faces' kick at each particle. Otherwise it scales the
/// sampled kicks by `factor`. In both cases, kicks above `least` enter the census.
template <class C> struct SampleCohesion {
    using Real = RealOf<C>;

    WallView<C> walls;
    Vec3<const Real*> on_faces;
    double factor;
    double least;
    Vec3<const Real*> position;
    Vec3<Real*> kick;
    PasteCensus* census;

    template <class Particles> UNDINE_HD void operator()(const Particles& particles) const {
        PasteCensus found;
        for (std::size_t i = particles.index(); i < particles.index() + particles.count(); ++i) {
            Vector own = factor > 0 ? factor * vector_at(kick, i) : Vector{};
            for (int axis = 0; axis < 3 && factor == 0; ++axis) {
                own[axis] = walls.mean_about(
                    particles.brick(), vector_at(position, i), axis, on_faces[axis],
                    [](int) { return true; }, 0);
            }
            set_vector(kick, i, own);
            if (length(own) > least) {
                found.note(length(own), factor < 1);
            }
        }
        found.add_to(census);
    }
};

/// Finds adhesion's kick on each particle, in m/s, limited to `settings.max_kick`.
template <class C> struct Adhere {
    using Real = RealOf<C>;

    WallDrag<C> wall_drag;
    PasteForceSettings settings;
    Vec3<const Real*> position;
    Vec3<Real*> kick;
    PasteCensus* census;

    template <class Particles> UNDINE_HD void operator()(const Particles& particles) const {
        PasteCensus found;
        for (std::size_t i = particles.index(); i < particles.index() + particles.count(); ++i) {
            const Vector at = vector_at(position, i);
            const CellAt<C::brick_size> cell{
                wall_drag.walls.bricks,
                wall_drag.walls.bricks.locate(particles.brick(), cell_of(at))};
            const Vector wanted = (wall_drag.cells_per_speed /
                                   wall_drag.mixture.mean(cell.index, &MaterialData::density)) *
                                  pull_at(cell, at);
            const double size = length(wanted);
            const double given = min(size, settings.max_kick);
            set_vector(kick, i, (size > 0 ? given / size : 0) * wanted);
            if (size > 0) {
                found.note(given, given < size);
            }
        }
        found.add_to(census);
    }

    /// The walls' force per volume at a point, in Pa per cell.
    [[nodiscard]] UNDINE_HD UNDINE_NOINLINE Vector pull_at(const CellAt<C::brick_size>& cell,
                                                           const Vector& at) const {
        const double own = wall_drag.mixture.mean(cell.index, &MaterialData::adhesion);
        Vector pull{};
        for (int side = 0; side < 6; ++side) {
            pull[side / 2] +=
                (2 * (side % 2) - 1) * own * profile(wall_drag.distance_to(side, cell.brick(), at));
        }
        if (const WallCell* wall = wall_drag.walls.find(cell.index);
            wall != nullptr && wall->clearance < settings.band + 0.87) {
            const Solids& solids = wall_drag.walls.solids;
            const Vector point = convert<double>(cell.bricks.first_cell(cell.brick())) + at;
            const int shape = solids.nearest_shape(point);
            const Nearby nearby = solids.part(shape, 1).nearby(point);
            const double given = wall_drag.contacts.finishes[shape].adhesion;
            pull =
                pull - ((given == inherit_from_liquid ? own : given) * profile(nearby.distance)) *
                           nearby.normal;
        }
        return pull;
    }

    /// The force's profile, whose integral over the band is 1. It is zero at the wall, where the
    /// wall's reaction would only cancel it.
    [[nodiscard]] UNDINE_HD double profile(double distance) const {
        const double share = clamp(distance / settings.band, 0.0, 1.0);
        return 6 * share * (1 - share) / settings.band;
    }
};

/// Adds `sum` / `weight` to the velocity of each known face.
template <class Real> struct AddKick {
    Vec3<const Real*> sum;
    Vec3<const Real*> weight; ///< If null, `sum` is multiplied by `factor` instead.
    Real factor;
    Vec3<Real*> velocity;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        UNDINE_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            const Lane own = site.load(velocity[axis]);
            const Lane kick = site.load(sum[axis]) *
                              (weight[0] == nullptr ? Lane(factor)
                                                    : lanes<Lane>(1) / max(site.load(weight[axis]),
                                                                           lanes<Lane>(1e-9)));
            site.store(velocity[axis], known_where(!(own == lanes<Lane>(0)), own + kick));
        }
    }
};

template <class Real> struct AddItems {
    const Real* addend;
    Real* to;

    UNDINE_HD void operator()(std::size_t i) const { to[i] += addend[i]; }
};

template <class C> class PasteForces {
public:
    using Real = RealOf<C>;

    /// The scene must outlive this object.
    explicit PasteForces(const Scene& scene)
        : scene_(&scene), coheres_(highest_among_liquids(scene, &Liquid::cohesion) > 0),
          adheres_(has_adhesion(scene)) {}

    [[nodiscard]] bool coheres() const { return coheres_; }

    /// Adds adhesion to `forced`, if the scene has any.
    PasteFigures adhere(BackendOf<C>& backend, ScratchPool<C>& pool, const WallDrag<C>& wall_drag,
                        const ParticleStore<C>& particles, FaceFields<C>& forced) {
        if (!adheres_) {
            return {};
        }
        const BricksOf<C>& bricks = wall_drag.walls.bricks;
        adhesion_kicks_.resize(particles.count());
        const auto census = backend.template total_of<PasteCensus>([&](PasteCensus* found) {
            backend.template for_particles<Real>(stage, particles.bins(),
                                                 Adhere<C>{wall_drag, scene_->numerics.adhesion,
                                                           particles.position().in(),
                                                           adhesion_kicks_.out(), found});
        });
        Lease<C, 3> kick = pool.template lease<3>();
        Lease<C, 3> weights = pool.template lease<3>();
        scatter_three(backend, stage, bricks, particles, kick.out(), weights.out(),
                      SplatParticles<C>{
                          wall_drag.walls, particles.position().in(), adhesion_kicks_.in(), {}});
        backend.template for_cells<Real>(stage, bricks,
                                         AddKick<Real>{kick.in(), weights.in(), 1, forced.out()});
        return census.figures();
    }

    /// Adds cohesion to `forced`, if the scene has any. `links` comes from `SurfaceDistance`, and
    /// `inverse_density` from `PressureMedium`.
    PasteFigures cohere(BackendOf<C>& backend, ScratchPool<C>& pool, const Walls<C>& walls,
                        const WallDrag<C>& wall_drag, const Vec3<const Real*>& links,
                        const Vec3<const Real*>& inverse_density, MomentumCorrection<C>& drift,
                        const ParticleStore<C>& particles, const LiquidFields<C>& liquid,
                        FaceFields<C>& forced) {
        if (!coheres_) {
            return {};
        }
        const PasteForceSettings& settings = scene_->numerics.cohesion;
        const BricksOf<C>& bricks = wall_drag.walls.bricks;
        Lease<C, 2> cohesive_density = pool.template lease<2>();
        Lease<C, 3> kick = pool.template lease<3>();
        Field<C>& smoothed = cohesive_density[0];
        for_each_cell(backend, stage, bricks,
                      FindCohesiveDensity<C>{wall_drag.mixture, liquid.volume.data(),
                                             walls.capacity(), smoothed.data()});
        // Each pass adds a variance of 1/6, and the band is two standard deviations.
        for (int pass = 0; pass < 1.5 * settings.band * settings.band; ++pass) {
            backend.template for_cells<Real>(
                stage, bricks,
                SmoothCells<Real>{links, smoothed.data(), cohesive_density[1].data()});
            swap(smoothed, cohesive_density[1]);
        }
        for_each_cell(backend, stage, bricks,
                      Cohere<C>{wall_drag.mixture, links, inverse_density, smoothed.data(),
                                wall_drag.cells_per_speed / wall_drag.mixture.first.density,
                                kick.out()});
        drift.cancel(backend, kick);

        cohesion_kicks_.resize(particles.count());
        const auto take = [&](double factor, double least) {
            const auto census = backend.template total_of<PasteCensus>([&](PasteCensus* found) {
                backend.template for_particles<Real>(
                    stage, particles.bins(),
                    SampleCohesion<C>{wall_drag.walls, kick.in(), factor, least,
                                      particles.position().in(), cohesion_kicks_.out(), found});
            });
            return census.figures();
        };
        const double largest = take(0, 0).max_kick;
        const double factor = settings.max_kick / std::max(largest, settings.max_kick);
        backend.template for_cells<Real>(
            stage, bricks, AddKick<Real>{kick.in(), {}, static_cast<Real>(factor), forced.out()});
        return take(factor, 0.1 * factor * largest);
    }

    /// Returns each particle's total kick in m/s, or null if both forces are off. Call it once,
    /// after `adhere` and `cohere`.
    Vec3<const Real*> kicks(BackendOf<C>& backend) {
        for (int axis = 0; axis < 3 && coheres_ && adheres_; ++axis) {
            backend.map(stage, cohesion_kicks_[axis].size(),
                        AddItems<Real>{adhesion_kicks_[axis].data(), cohesion_kicks_[axis].data()});
        }
        return coheres_ ? cohesion_kicks_.in() : adhesion_kicks_.in();
    }

private:
    static constexpr StageName stage = "paste";

    const Scene* scene_;
    bool coheres_;
    bool adheres_;
    Fields<C, 3> cohesion_kicks_; ///< In m/s, for each particle.
    Fields<C, 3> adhesion_kicks_;
};

} // namespace undine::detail
