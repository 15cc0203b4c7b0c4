// Tells whether a velocity on the grid is faster than a limit anywhere in the liquid.
#pragma once

#include <undine/backend/atomics.hpp>
#include <undine/grid/field.hpp>

namespace undine::detail {

template <class Real> struct FlagFastCells {
    const Real* level_set;
    Vec3<const Real*> velocity;
    Real limit;
    int* found;

    [[nodiscard]] auto halo() const { return std::tie(velocity); }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        Vec3<Lane> centred;
        UNDINE_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            centred[axis] =
                lanes<Lane>(0.5) * (site.load(velocity[axis]) + site.load(velocity[axis], axis, 1));
        }
        if (any(site.load(level_set) < lanes<Lane>(0) && length(centred) > Lane(limit))) {
            atomic_store(found, 1);
        }
    }
};

/// `limit` is in m/s.
template <class C>
bool is_faster_than(BackendOf<C>& backend, const BricksOf<C>& bricks, const Field<C>& level_set,
                    const FaceFields<C>& velocity, double limit) {
    using Real = RealOf<C>;
    return backend.template total_of<int>([&](int* found) {
        backend.template for_cells<Real>(
            "audit", bricks,
            FlagFastCells<Real>{level_set.data(), velocity.in(), static_cast<Real>(limit), found});
    }) != 0;
}

} // namespace undine::detail
