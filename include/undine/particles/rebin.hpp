// After particles have moved: hands each to the brick that it is now in.
#pragma once

#include <undine/particles/store.hpp>
#include <undine/scene/grid_spec.hpp>

#include <limits>

namespace undine::detail {

template <class C> struct FindHomes {
    using Real = RealOf<C>;
    static constexpr int n = C::brick_size;

    BrickIndex index;
    GridSpec grid;
    Vec3<Real*> position;
    BrickKey* keys;

    template <class Particles> UNDINE_HD void operator()(const Particles& particles) const {
        using Lane = LaneOf<Particles>;
        const BrickKey own_key = index.keys[particles.brick()];
        const Int3 own = coordinates_of(own_key);
        const Lane zero = lanes<Lane>(0);
        const Lane just_inside = lanes<Lane>(n * (1 - std::numeric_limits<Real>::epsilon()));
        Vec3<PerLane<Real, Lane>> steps;
        Lane gone = zero;
        UNDINE_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            const Lane at = particles.load(position[axis]);
            Lane step = floor(at * lanes<Lane>(1.0 / n));
            particles.store(position[axis], min(at - lanes<Lane>(n) * step, just_inside));
            if (grid.periodic(axis)) {
                const Lane period = lanes<Lane>(index.period[axis]);
                step -= period * floor((step + lanes<Lane>(own[axis] + 0.5)) / period);
                // After millions of periods, rounding may leave it some bricks out.
                step = clamp(step, lanes<Lane>(-own[axis]), period - lanes<Lane>(own[axis] + 1));
            } else {
                const double first = n * own[axis];
                const auto inside =
                    at >= lanes<Lane>(-first) && at < lanes<Lane>(grid.extent[axis] - first);
                gone = select(inside, gone, lanes<Lane>(1));
            }
            steps[axis] = unpack(step);
        }
        const auto lost = unpack(gone);
        BrickKey* to = keys + particles.index();
        for (int lane = 0; lane < particles.count(); ++lane) {
            const auto part = [&](int axis) {
                return static_cast<BrickKey>(static_cast<std::int64_t>(steps[axis][lane]))
                       << (axis * key_bits);
            };
            to[lane] = lost[lane] > 0 ? no_key : own_key + part(0) + part(1) + part(2);
        }
    }
};

/// Sets the keys for the next sort. Particles wrap round periodic sides, and leave through open
/// ones.
template <class C>
void find_homes(BackendOf<C>& backend, const GridSpec& grid, const Topology<C>& topology,
                ParticleStore<C>& particles) {
    backend.template for_particles<RealOf<C>>(
        "sort", particles.bins(),
        FindHomes<C>{topology.index(), grid, particles.position().out(), particles.keys()});
}

} // namespace undine::detail
