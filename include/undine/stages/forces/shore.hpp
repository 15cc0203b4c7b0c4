// An artificial viscosity at shores, where liquid under a cell deep lies on a collider.
//
// The level of such a cell is measured from a handful of particles. Its noise acts as a random
// force, which would keep a puddle stirring for ever. So each face there exchanges momentum with
// its neighbours,
//
//   Δu_i = s Σ_j m_j / (m_i + m_j) (u_j − u_i),    s = dt √(g / h) / 2,
//
// where m is the liquid volume about a face and h is the cell size. That is a viscosity of h √(g h)
// / 4. It is not a drag, since it leaves a uniform motion alone, and it vanishes with the cell
// size.
#pragma once

#include <undine/geometry/cut_cells/walls.hpp>
#include <undine/stages/level_set/bed_level.hpp>
#include <undine/stages/liquid_fields.hpp>

namespace undine::detail {

/// Marks the shore's cells with 1, and gives each face the sum of its two cells' volumes.
template <class C> struct FindShore {
    using Real = RealOf<C>;

    WallView<C> walls;
    Vector up;
    const Real* volume;
    const Real* capacity;
    Vec3<Real*> face_volume;
    Real* shore;

    [[nodiscard]] auto halo() const { return std::tie(volume, capacity); }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        const Lane own = site.load(volume);
        UNDINE_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            site.store(face_volume[axis], own + site.load(volume, axis, 0));
        }
        const WallCell* cells = walls.find(site.index());
        if (cells == nullptr) {
            site.store(shore, lanes<Lane>(0));
            return;
        }
        const int axis = dominant_axis(up);
        const int end = up[axis] > 0 ? 1 : 0;
        const auto is_shallow =
            site.load(volume, axis, end) < lanes<Lane>(0.5) * site.load(capacity, axis, end);
        const Lane on_bed = lanes_from<Lane>([&](int lane) {
            const bool is_bed = cells[lane].distance < 1 &&
                                dot(convert<double>(cells[lane].facing), up) > least_bed_cosine;
            return static_cast<Real>(is_bed ? 1 : 0);
        });
        site.store(shore, select(is_shallow, on_bed, lanes<Lane>(0)));
    }
};

/// Adds the exchange of momentum between neighbouring faces at the shore to `forced`.
template <class Real> struct MixAtShore {
    Vec3<const Real*> aperture;
    const Real* shore;
    Vec3<const Real*> face_volume;
    Vec3<const Real*> transferred;
    Real share;
    Vec3<Real*> forced;

    [[nodiscard]] auto halo() const { return std::tie(aperture, shore, face_volume, transferred); }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        const Lane zero = lanes<Lane>(0);
        std::array<Lane, 6> links{};
        Lane total = zero;
        UNDINE_UNROLL
        for (int side = 0; side < 6; ++side) {
            links[side] = select(on_side(site, aperture, side) == lanes<Lane>(blocked_face), zero,
                                 max(site.load(shore), site.load(shore, side / 2, side % 2)));
            total += links[side];
        }
        for (int axis = 0; axis < 3 && any(total > zero); ++axis) {
            const Lane own = site.load(transferred[axis]);
            const Lane mass = site.load(face_volume[axis]);
            Lane change = zero;
            UNDINE_UNROLL
            for (int side = 0; side < 6; ++side) {
                const Lane other = site.load(transferred[axis], side / 2, side % 2);
                const Lane other_mass = site.load(face_volume[axis], side / 2, side % 2);
                change += select(other != zero,
                                 links[side] * (other - own) * other_mass /
                                     max(mass + other_mass, lanes<Lane>(1e-9)),
                                 zero);
            }
            const Lane now = site.load(forced[axis]);
            site.store(forced[axis], known_where(!(now == zero), now + Lane(share) * change));
        }
    }
};

/// Adds to `forced`. `wave_step` is dt √(g / h).
template <class C>
void mix_at_shores(BackendOf<C>& backend, ScratchPool<C>& pool, const Walls<C>& walls,
                   double wave_step, const LiquidFields<C>& liquid, FaceFields<C>& forced) {
    using Real = RealOf<C>;
    // Beyond a third, a light face among six heavy ones would be unstable.
    const double share = std::min(wave_step / 2, 0.3);
    Lease<C, 3> face_volume = pool.template lease<3>();
    Lease<C, 1> shore = pool.template lease<1>();
    backend.template for_cells<Real>("forces", walls.view().bricks,
                                     FindShore<C>{walls.view(), walls.up(), liquid.volume.data(),
                                                  walls.capacity(), face_volume.out(),
                                                  shore[0].data()});
    backend.template for_cells<Real>("forces", walls.near_bricks(),
                                     MixAtShore<Real>{walls.aperture(), shore[0].data(),
                                                      face_volume.in(), liquid.transferred.in(),
                                                      static_cast<Real>(share), forced.out()});
}

} // namespace undine::detail
