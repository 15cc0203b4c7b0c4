// The strain rate at the cells' centres, from the same samples that the viscous solve weighs.
#pragma once

#include <undine/stages/viscous_body.hpp>

namespace undine::detail {

/// An edge at a no-slip wall spans less than a cell of liquid, so it is left out.
template <class Real> struct StrainOnEdges {
    Vec3<const Real*> role;
    Vec3<const Real*> share;
    Vec3<const Real*> velocity;
    Vec3<Real*> sum;
    Vec3<Real*> weight;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        UNDINE_UNROLL
        for (int k = 0; k < 3; ++k) {
            const std::array<Lane, 4> roles = about_edge(site, role, k);
            const Lane counts =
                select(min(min(roles[0], roles[1]), min(roles[2], roles[3])) > lanes<Lane>(0),
                       site.load(share[k]), lanes<Lane>(0));
            site.store(weight[k], counts);
            site.store(sum[k], counts * shear_strain(site, velocity, k));
        }
    }
};

/// Each edge takes in the next one along the first of its two axes.
template <class Real> struct PairEdges {
    Vec3<const Real*> from;
    Vec3<Real*> to;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        UNDINE_UNROLL
        for (int k = 0; k < 3; ++k) {
            site.store(to[k], site.load(from[k]) + site.load(from[k], (k + 1) % 3, 1));
        }
    }
};

template <class Real> struct StrainInCells {
    GripFields<const Real*> grip;
    const Real* share;
    Vec3<const Real*> velocity;
    Vec3<const Real*> sum;
    Vec3<const Real*> weight;
    bool boundary_aware;
    Real per_cell_size;
    Real* rate;                  ///< Unknown in a cell that lacks a free face along some axis.
    std::array<Real*, 6> strain; ///< Twice the deviator: xx, yy, zz, yz, zx, xy. May be null.

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        const Lane zero = lanes<Lane>(0);
        const Lane one = lanes<Lane>(1);
        Vec3<Lane> stretch;
        Vec3<Lane> shear;
        Lane at_wall = zero;
        auto known = site.load(share) > zero;
        UNDINE_UNROLL
        for (int a = 0; a < 3; ++a) {
            stretch[a] = site.load(velocity[a], a, 1) - site.load(velocity[a]);
            const int b = (a + 2) % 3;
            shear[a] = (site.load(sum[a]) + site.load(sum[a], b, 1)) /
                       max(site.load(weight[a]) + site.load(weight[a], b, 1), lanes<Lane>(1e-20));
            Lane squares = zero;
            Lane free = zero;
            UNDINE_UNROLL
            for (int side = 2 * a; side < 2 * a + 2; ++side) {
                const Lane gap = on_side(site, grip.gap, side);
                const Lane slope =
                    (on_side(site, velocity, side) - on_side(site, grip.wall, side)) /
                    max(gap, lanes<Lane>(least_wall_gap));
                const auto is_free = on_side(site, grip.role, side) > zero;
                squares += select(is_free && gap < lanes<Lane>(0.999), slope * slope, zero);
                free += select(is_free, one, zero);
            }
            at_wall += squares / max(free, one);
            known = known && free > zero;
        }
        const Lane mean = (stretch[0] + stretch[1] + stretch[2]) * lanes<Lane>(1.0 / 3);
        stretch = stretch - Vec3<Lane>{mean, mean, mean};
        const Lane inside = lanes<Lane>(2) * dot(stretch, stretch) + dot(shear, shear);
        const Lane factor = select(known, Lane(per_cell_size), zero);
        site.store(rate, known_where(
                             known, factor * sqrt(boundary_aware ? max(inside, at_wall) : inside)));
        if (strain[0] != nullptr) {
            UNDINE_UNROLL
            for (int a = 0; a < 3; ++a) {
                site.store(strain[a], lanes<Lane>(2) * factor * stretch[a]);
                site.store(strain[3 + a], factor * shear[a]);
            }
        }
    }
};

/// A wet cell that has no rate of its own takes the mean of its neighbours'.
template <class Real> struct FillRates {
    Vec3<const Real*> aperture;
    const Real* depth;
    const Real* from;
    Real* to;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        const Lane zero = lanes<Lane>(0);
        const Lane own = site.load(from);
        Lane sum = zero;
        Lane count = zero;
        UNDINE_UNROLL
        for (int side = 0; side < 6; ++side) {
            const Lane other = beside_or_own(site, aperture, from, side);
            sum += other;
            count += select(other > zero, lanes<Lane>(1), zero);
        }
        site.store(to,
                   select(own == zero,
                          known_where(site.load(depth) > zero, sum / max(count, lanes<Lane>(1))),
                          own));
    }
};

template <class C> class StrainMeter {
public:
    using Real = RealOf<C>;

    /// Gives each wet cell's shear rate, in 1/s. `velocity` holds the fixed faces' values too.
    void measure(BackendOf<C>& backend, const ViscousBody<C>& body,
                 const Vec3<const Real*>& velocity, double cell_size, bool boundary_aware,
                 Field<C>& rate, const std::array<Real*, 6>& strain = {}) {
        for (FaceFields<C>* fields : {&sum_, &weight_, &spare_}) {
            fields->resize(body.depth().size());
        }
        rate.resize(body.depth().size());
        body.launch(backend, StrainOnEdges<Real>{body.grip().view().role, body.edge_share(),
                                                 velocity, sum_.out(), weight_.out()});
        for (FaceFields<C>* fields : {&sum_, &weight_}) {
            body.launch(backend, PairEdges<Real>{fields->in(), spare_.out()});
            swap(*fields, spare_);
        }
        body.launch(backend, StrainInCells<Real>{body.grip().view(), body.cell_share(), velocity,
                                                 sum_.in(), weight_.in(), boundary_aware,
                                                 static_cast<Real>(1 / cell_size), spare_[0].data(),
                                                 strain});
        body.launch(backend, FillRates<Real>{body.aperture(), body.depth().data(), spare_[0].data(),
                                             rate.data()});
    }

private:
    FaceFields<C> sum_;
    FaceFields<C> weight_;
    FaceFields<C> spare_;
};

} // namespace undine::detail
