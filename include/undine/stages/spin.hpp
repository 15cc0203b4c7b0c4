// The strain that lets a spinning body turn by a finite angle.
//
// Particles move in straight lines, so the velocity of a rigid turn must point a little inwards,
// along the chord. Given that strain as its state of rest, and its trace as the divergence, a
// viscous solve finds such a velocity. Stress and pressure exert no torque, so angular momentum is
// kept; pulling the particles back afterwards would lose π ω dt of it in each turn.
//
// Spin is what the vorticity has in excess of the strain (the Q of Hunt, Wray and Moin 1988), which
// is nothing in simple shear. Only bodies that touch nothing get the strain. In liquid that walls
// hold, it would add up to a sink, and draw a jet through any small free surface.
#pragma once

#include <undine/linalg/sealed_regions.hpp>
#include <undine/stages/viscous_body.hpp>

namespace undine::detail {

/// A graph of the liquid's cells, which leaks wherever a wall or an inflow is met.
template <class Real> struct LinkLiquid {
    Vec3<const Real*> aperture;
    Vec3<const Real*> role;
    const Real* depth;
    Vec3<Real*> coupling;
    Real* leak;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        const Lane zero = lanes<Lane>(0);
        const Lane one = lanes<Lane>(1);
        const auto liquid = site.load(depth) > one;
        Lane freest = one;
        UNDINE_UNROLL
        for (int side = 0; side < 6; ++side) {
            freest = min(freest, min(on_side(site, aperture, side), on_side(site, role, side)));
        }
        site.store(leak, select(liquid && freest < one, one, zero));
        UNDINE_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            site.store(coupling[axis],
                       select(liquid && site.load(depth, axis, 0) > one, one, zero));
        }
    }
};

template <class Real> struct MarkRegions {
    const int* regions;
    Real* marks;

    UNDINE_HD void operator()(std::size_t cell) const { marks[cell] = regions[cell] != 0 ? 1 : 0; }
};

template <class Real> struct FindTurningStrain {
    Vec3<const Real*> aperture;
    const Real* adrift; ///< 1 in a body that touches nothing.
    Vec3<const Real*> velocity;
    Vec3<const Real*> centred;
    Real cells_per_speed;
    Vec3<Real*> stretch;
    Vec3<Real*> shear; ///< Twice the strain, as on the edges.
    Real* expansion;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        const Lane zero = lanes<Lane>(0);
        Vec3<Lane> curl;
        Lane squeeze = zero;
        Lane near_body = site.load(adrift);
        UNDINE_UNROLL
        for (int k = 0; k < 3; ++k) {
            const int a = (k + 1) % 3;
            const int b = (k + 2) % 3;
            const Lane own = site.load(velocity[k], k, 1) - site.load(velocity[k]);
            const Lane forth = rise_across(site, aperture, centred[b], a);
            const Lane back = rise_across(site, aperture, centred[a], b);
            near_body += site.load(adrift, k, 0) + site.load(adrift, k, 1);
            curl[k] = forth - back;
            squeeze += own * own + lanes<Lane>(0.5) * forth * back;
        }
        // No step turns by more than about a radian.
        const Lane inwards = select(
            near_body > zero,
            clamp(Lane(cells_per_speed / 4) * squeeze, Lane(-1 / (2 * cells_per_speed)), zero),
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

/// Half of the way from the cells to the edges.
template <class Real, int Turn> struct AverageTowardsEdges {
    Vec3<const Real*> from;
    Vec3<Real*> to;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        UNDINE_UNROLL
        for (int k = 0; k < 3; ++k) {
            site.store(to[k], lanes<LaneOf<Site>>(0.5) *
                                  (site.load(from[k]) + site.load(from[k], (k + Turn) % 3, 0)));
        }
    }
};

template <class Real> struct PullTowardsStrain {
    StressView<Real> matrix;
    Vec3<const Real*> stretch;
    Vec3<const Real*> shear;
    Vec3<Real*> pull;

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

    /// Returns the volume that each cell should give off, in cells × m/s; null if no body is
    /// adrift. Borrows `shift` and `scratch`.
    const Real* find(BackendOf<C>& backend, const ViscousBody<C>& body,
                     const Vec3<const Real*>& velocity, double cells_per_speed,
                     LiquidGrid<C>& grid) {
        links_.resize(grid.volume.size());
        body.launch(backend,
                    LinkLiquid<Real>{body.aperture(), body.grip().view().role, body.depth().data(),
                                     links_.coupling.out(), links_.leak.data()});
        links_.finish(backend, stage, body.bricks());
        adrift_.find(backend, stage, body.bricks(), links_);
        if (adrift_.regions() == nullptr) {
            return nullptr;
        }
        backend.map(stage, grid.volume.size(),
                    MarkRegions<Real>{adrift_.regions(), grid.shift[0].data()});
        stretch_.resize(grid.volume.size());
        shear_.resize(grid.volume.size());
        expansion_.resize(grid.volume.size());
        body.launch(backend, AverageToCentres<Real>{velocity, grid.scratch.out()});
        body.launch(backend,
                    FindTurningStrain<Real>{body.aperture(), grid.shift[0].data(), velocity,
                                            grid.scratch.in(), static_cast<Real>(cells_per_speed),
                                            stretch_.out(), shear_.out(), expansion_.data()});
        body.launch(backend, AverageTowardsEdges<Real, 1>{shear_.in(), grid.scratch.out()});
        body.launch(backend, AverageTowardsEdges<Real, 2>{grid.scratch.in(), shear_.out()});
        return expansion_.data();
    }

    /// Adds the force with which the matrix's weights strive for that strain.
    void add_pull(BackendOf<C>& backend, ViscousBody<C>& body, const Stress<C>& matrix) const {
        body.launch(backend, PullTowardsStrain<Real>{matrix.view(), stretch_.in(), shear_.in(),
                                                     body.pull().out()});
    }

private:
    static constexpr StageName stage = "viscosity";

    Poisson<C> links_;
    SealedRegions<C> adrift_;
    FaceFields<C> stretch_;
    FaceFields<C> shear_;
    Field<C> expansion_;
};

} // namespace undine::detail
