// The rest strain that lets a spinning component of liquid turn by a finite angle.
//
// Particles move in straight lines, so the velocity of a rigid turn must point a little inwards,
// along the chord. For a velocity gradient L whose vorticity has the direction n, its strain rate
// is
//
//   E = s (I − n nᵀ),    s = clamp(dt tr(L²) / 4, −1 / (2 dt), 0),
//
// which gives s = −ω² dt / 2 in a rigid turn. The fields hold E times the cell size, in m/s. Given
// E as its state of rest, and tr E as the divergence, a viscous solve finds the chord's velocity.
// Stress and pressure exert no torque, so angular momentum is kept; pulling the particles back
// afterwards would lose π ω dt of it in each turn.
//
// −tr(L²) / 2 is the excess of vorticity over strain (the Q of Hunt, Wray and Moin 1988), which is
// zero in simple shear. Only free components, which touch no wall or inflow, get the strain. In
// liquid that walls hold, it would add up to a sink, and draw a jet through any small free surface.
#pragma once

#include <undine/linalg/sealed_regions.hpp>
#include <undine/stages/viscosity/viscous_domain.hpp>

namespace undine::detail {

/// Builds a graph of the liquid's cells as a Poisson matrix, with a Dirichlet term at each wall or
/// inflow. The matrix's sealed regions are then the free components.
template <class Real> struct LinkLiquid {
    Vec3<const Real*> aperture;
    Vec3<const Real*> role;
    const Real* depth;
    Vec3<Real*> coupling;
    Real* dirichlet;

    [[nodiscard]] auto halo() const { return std::tie(aperture, role, depth); }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        const Lane zero = lanes<Lane>(0);
        const Lane one = lanes<Lane>(1);
        const auto liquid = site.load(depth) > one;
        Lane least_open = one;
        UNDINE_UNROLL
        for (int side = 0; side < 6; ++side) {
            least_open =
                min(least_open, min(on_side(site, aperture, side), on_side(site, role, side)));
        }
        site.store(dirichlet, select(liquid && least_open < one, one, zero));
        UNDINE_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            site.store(coupling[axis],
                       select(liquid && site.load(depth, axis, 0) > one, one, zero));
        }
    }
};

/// Stores 1 in each cell of a sealed region, and 0 elsewhere.
template <class Real> struct MarkRegions {
    const int* regions;
    Real* marks;

    UNDINE_HD void operator()(std::size_t cell) const { marks[cell] = regions[cell] != 0 ? 1 : 0; }
};

/// Finds the rest strain E and its trace at the centres of cells in or beside a free component.
template <class Real> struct FindTurningStrain {
    Vec3<const Real*> aperture;
    const Real* in_free_component; ///< 1 in a free component, and 0 elsewhere.
    Vec3<const Real*> velocity;
    Vec3<const Real*> centred;
    Real cells_per_speed;
    Vec3<Real*> stretch;
    Vec3<Real*> shear; ///< Twice the off-diagonal strain, indexed like the edges.
    Real* expansion;

    [[nodiscard]] auto halo() const {
        return std::tie(aperture, in_free_component, velocity, centred);
    }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        const Lane zero = lanes<Lane>(0);
        Vec3<Lane> curl;
        Lane trace_of_square = zero;
        Lane near_component = site.load(in_free_component);
        UNDINE_UNROLL
        for (int k = 0; k < 3; ++k) {
            const int a = (k + 1) % 3;
            const int b = (k + 2) % 3;
            const Lane own = site.load(velocity[k], k, 1) - site.load(velocity[k]);
            const Lane forth = rise_across(site, aperture, centred[b], a);
            const Lane back = rise_across(site, aperture, centred[a], b);
            near_component +=
                site.load(in_free_component, k, 0) + site.load(in_free_component, k, 1);
            curl[k] = forth - back;
            trace_of_square += own * own + lanes<Lane>(0.5) * forth * back;
        }
        // The clamp assumes that no step turns by more than about a radian.
        const Lane inwards = select(near_component > zero,
                                    clamp(Lane(cells_per_speed / 4) * trace_of_square,
                                          Lane(-1 / (2 * cells_per_speed)), zero),
                                    zero);
        const Lane per_square = inwards / max(dot(curl, curl), lanes<Lane>(1e-20));
        UNDINE_UNROLL
        for (int k = 0; k < 3; ++k) {
            site.store(stretch[k], inwards - per_square * curl[k] * curl[k]);
            site.store(shear[k],
                       lanes<Lane>(-2) * per_square * curl[(k + 1) % 3] * curl[(k + 2) % 3]);
        }
        site.store(expansion, lanes<Lane>(2) * inwards);
    }
};

/// Averages component k along axis k + `Turn`. Turns 1 and 2 together move values from the cell
/// centres to the edges.
template <class Real, int Turn> struct AverageTowardsEdges {
    Vec3<const Real*> from;
    Vec3<Real*> to;

    [[nodiscard]] auto halo() const { return std::tie(from); }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        UNDINE_UNROLL
        for (int k = 0; k < 3; ++k) {
            site.store(to[k], lanes<LaneOf<Site>>(0.5) *
                                  (site.load(from[k]) + site.load(from[k], (k + Turn) % 3, 0)));
        }
    }
};

/// Adds −∇·(2 μ E) to the right-hand side, so that viscosity resists only departures from E.
template <class Real> struct AddRestStrainForce {
    StressView<Real> matrix;
    Vec3<const Real*> stretch;
    Vec3<const Real*> shear;
    Vec3<Real*> pull;

    [[nodiscard]] auto halo() const { return std::tie(matrix, stretch, shear); }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        UNDINE_UNROLL
        for (int a = 0; a < 3; ++a) {
            auto sum = site.load(matrix.cell, a, 0) * site.load(stretch[a], a, 0) -
                       site.load(matrix.cell) * site.load(stretch[a]);
            UNDINE_UNROLL
            for (int turn = 1; turn < 3; ++turn) {
                const int b = (a + turn) % 3;
                const int k = edge_between(a, b);
                sum += site.load(matrix.edge[k]) * site.load(shear[k]) -
                       site.load(matrix.edge[k], b, 1) * site.load(shear[k], b, 1);
            }
            site.store(pull[a], site.load(pull[a]) + sum);
        }
    }
};

template <class C> class TurningStrain {
public:
    using Real = RealOf<C>;

    /// Finds the rest strain. Returns the volume that should leave each cell, in cells × m/s, or
    /// null if there is no free component.
    const Real* find(BackendOf<C>& backend, ScratchPool<C>& pool, const ViscousDomain<C>& domain,
                     const Vec3<const Real*>& velocity, double cells_per_speed) {
        links_.resize(pool.size());
        domain.launch(backend, LinkLiquid<Real>{domain.aperture(), domain.grip().view().role,
                                                domain.depth().data(), links_.coupling.out(),
                                                links_.dirichlet.data()});
        links_.finish(backend, stage, domain.bricks());
        free_components_.find(backend, stage, domain.bricks(), links_);
        if (free_components_.regions() == nullptr) {
            return nullptr;
        }
        Lease<C, 1> marks = pool.template lease<1>();
        Lease<C, 3> averaged = pool.template lease<3>();
        backend.map(stage, pool.size(),
                    MarkRegions<Real>{free_components_.regions(), marks[0].data()});
        stretch_.resize(pool.size());
        shear_.resize(pool.size());
        expansion_.resize(pool.size());
        domain.launch(backend, AverageToCentres<Real>{velocity, averaged.out()});
        domain.launch(backend,
                      FindTurningStrain<Real>{domain.aperture(), marks[0].data(), velocity,
                                              averaged.in(), static_cast<Real>(cells_per_speed),
                                              stretch_.out(), shear_.out(), expansion_.data()});
        domain.launch(backend, AverageTowardsEdges<Real, 1>{shear_.in(), averaged.out()});
        domain.launch(backend, AverageTowardsEdges<Real, 2>{averaged.in(), shear_.out()});
        return expansion_.data();
    }

    /// Adds the rest strain's force to the right-hand side, after each assembly of `matrix`.
    void add_pull(BackendOf<C>& backend, ViscousDomain<C>& domain, const Stress<C>& matrix) const {
        domain.launch(backend, AddRestStrainForce<Real>{matrix.view(), stretch_.in(), shear_.in(),
                                                        domain.pull().out()});
    }

private:
    static constexpr StageName stage = "viscosity";

    Poisson<C> links_;
    SealedRegions<C> free_components_;
    FaceFields<C> stretch_;
    FaceFields<C> shear_;
    Field<C> expansion_;
};

} // namespace undine::detail
