// Finds the liquid that one collider alone carries, as a cup does its drink.
//
// In stiff liquid, an error that is negligible in the velocity is a large one in the stress at a
// wall. But if a component of liquid touches only one collider, that collider takes all the
// momentum that the component loses. So its load is the stress at its wall plus the sum of the
// solve's residual over the component, which is right however roughly the system was solved.
#pragma once

#include <undine/linalg/sealed_regions.hpp>
#include <undine/stages/viscosity/viscous_domain.hpp>

namespace undine::detail {

/// Builds a graph of the cells that a viscous solve joins, as a Poisson matrix. A Dirichlet term
/// marks liquid that a side of the domain or an inflow holds.
template <class Real> struct LinkByFreeFaces {
    const BrickWalls<Real>* brick_walls;
    Vec3<const Real*> role;
    Vec3<const Real*> face_depth;
    const Real* depth;
    Vec3<const Real*> inflow_mobility; ///< May be null.
    Vec3<Real*> coupling;
    Real* dirichlet;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        const Lane zero = lanes<Lane>(0);
        const Lane one = lanes<Lane>(1);
        const BrickLimits<Real>& limits = brick_walls[site.brick()].limits;
        Lane held = zero;
        UNDINE_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            const auto is_free = site.load(role[axis]) > zero && site.load(face_depth[axis]) > zero;
            site.store(coupling[axis], select(is_free, one, zero));
            const Lane centre = site.coordinate(axis) + lanes<Lane>(0.5);
            const Lane gap =
                min(centre - Lane(limits.wall_low[axis]), Lane(limits.wall_high[axis]) - centre);
            held = select(gap < lanes<Lane>(1.01), one, held);
            if (inflow_mobility[0] != nullptr) {
                held = select(site.load(inflow_mobility[axis]) < one, one, held);
            }
        }
        site.store(dirichlet, select(site.load(depth) > one, held, zero));
    }
};

/// The shapes that one component touches. Both members are maxima, and zero if there are none.
struct TouchedShapes {
    static constexpr int beyond = 1 << 30;

    int last = 0;          ///< The highest index, plus 1.
    int first_negated = 0; ///< `beyond`, less the lowest index.

    /// The only such shape, or −1.
    [[nodiscard]] UNDINE_HD int only() const {
        return last - 1 == beyond - first_negated ? last - 1 : -1;
    }
};

template <class C> struct FindTouchedShapes {
    WallView<C> walls;
    const RealOf<C>* depth;
    const int* root;
    TouchedShapes* touched; ///< By root.

    UNDINE_HD void operator()(const CellAt<C::brick_size>& cell) const {
        const WallCell& wall = *walls.find(cell.index);
        if (root[cell.index] != 0 && depth[cell.index] > 1 && wall.clearance < 1) {
            const int shape = wall.shape_at_centre(walls.solids, cell.point());
            TouchedShapes& own = touched[root[cell.index]];
            atomic_max(&own.last, shape + 1);
            atomic_max(&own.first_negated, TouchedShapes::beyond - shape);
        }
    }
};

/// A kernel's view of which collider carries each cell. Its pointers are null if none carries any.
struct Carriers {
    const int* root = nullptr;
    const TouchedShapes* touched = nullptr;

    /// The shape's index, or −1.
    [[nodiscard]] UNDINE_HD int of(int cell) const { return touched[root[cell]].only(); }
};

template <class C> class CarriedLiquid {
public:
    using Real = RealOf<C>;

    Carriers find(BackendOf<C>& backend, const Walls<C>& walls, const ViscousDomain<C>& domain,
                  const Vec3<const Real*>& inflow_mobility) {
        links_.resize(domain.depth().size());
        backend.template for_cells<Real>(
            stage, domain.bricks(),
            LinkByFreeFaces<Real>{walls.view().brick_walls, domain.grip().view().role,
                                  domain.face_depth(), domain.depth().data(), inflow_mobility,
                                  links_.coupling.out(), links_.dirichlet.data()});
        links_.finish(backend, stage, domain.bricks());
        components_.find(backend, stage, domain.bricks(), links_);
        if (components_.regions() == nullptr) {
            return {};
        }
        touched_.resize_zeroed(domain.depth().size());
        backend.accumulate(touched_, [&](TouchedShapes* touched) {
            for_each_cell(backend, stage, walls.near_bricks(),
                          FindTouchedShapes<C>{walls.view(), domain.depth().data(),
                                               components_.regions(), touched});
        });
        return {components_.regions(), touched_.data()};
    }

private:
    static constexpr StageName stage = "loads";

    Poisson<C> links_;
    SealedRegions<C> components_;
    Array<C, TouchedShapes> touched_;
};

} // namespace undine::detail
