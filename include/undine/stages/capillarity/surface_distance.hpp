// The signed distance φ to the liquid's surface, out to three cells, for surface tension.
//
// Passes of redistancing solve |∇φ| = 1, with φ in cells and negative in the liquid. They use only
// cells that are mostly open. The level set in a cell that is mostly solid is copied from its
// neighbours, and would show the surface meeting every wall at a right angle.
#pragma once

#include <undine/stages/level_set/level_set_options.hpp>
#include <undine/stages/walls/wall_drag.hpp>

namespace undine::detail {

/// A cell with less capacity than this has its centre in a solid.
inline constexpr double open_capacity = 0.5;

/// Stores 1 on each open face between two mostly open cells, and `blocked_face` on the others.
template <class Real> struct LinkOpenCells {
    Vec3<const Real*> aperture;
    const Real* capacity;
    Vec3<Real*> links;

    [[nodiscard]] auto halo() const { return std::tie(capacity); }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        UNDINE_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            const Lane room = min(site.load(capacity), site.load(capacity, axis, 0));
            site.store(links[axis], select(room >= lanes<Lane>(open_capacity) &&
                                               site.load(aperture[axis]) > lanes<Lane>(0),
                                           lanes<Lane>(1), lanes<Lane>(blocked_face)));
        }
    }
};

/// The wall that a cell lies against.
struct WallContact {
    bool found = false;
    double wetting = 0; ///< The cosine of the wall's contact angle.
    Vector velocity{};
    Vector normal{}; ///< Points out of the wall.
};

/// Finds the wall behind a cell's missing links. A collider takes precedence over the domain's
/// sides.
template <class C>
UNDINE_HD UNDINE_NOINLINE WallContact find_wall_contact(const WallDrag<C>& wall_drag,
                                                        const Vec3<const RealOf<C>*>& links,
                                                        const CellAt<C::brick_size>& cell) {
    WallContact result;
    bool closed = false;
    for (int side = 0; side < 6; ++side) {
        if (links[side / 2][side % 2 == 0 ? cell.index : cell.beside(side / 2, 1)] == 0) {
            closed = true;
            if (wall_drag.touches(side, cell)) {
                result = {true, wall_drag.sides[side].wetting, wall_drag.sides[side].velocity,
                          along(side / 2, 1.0 - 2 * (side % 2))};
            }
        }
    }
    if (const WallCell* wall = closed ? wall_drag.walls.find(cell.index) : nullptr;
        wall != nullptr && abs(wall->clearance) < 1.25F) {
        const ColliderContact touch = wall_drag.contact_of(cell, *wall);
        result = {true, wall_drag.contacts.finishes[touch.shape].wetting, touch.velocity,
                  touch.nearby.normal};
    }
    return result;
}

/// Stores the cosine of the contact angle in each cell beside a wall, and 0 elsewhere.
template <class C> struct FindWetting {
    WallDrag<C> wall_drag;
    Vec3<const RealOf<C>*> links;
    RealOf<C>* wetting;

    UNDINE_HD void operator()(const CellAt<C::brick_size>& cell) const {
        const WallCell* wall = wall_drag.walls.find(cell.index);
        const bool buried = wall != nullptr && !wall->anchored();
        wetting[cell.index] =
            buried ? 0 : static_cast<RealOf<C>>(find_wall_contact(wall_drag, links, cell).wetting);
    }
};

template <class C> class SurfaceDistance {
public:
    using Real = RealOf<C>;

    /// Finds the distance. If `wets` is set, the surface is continued into each wall at its contact
    /// angle.
    void find(BackendOf<C>& backend, ScratchPool<C>& pool, const Walls<C>& walls,
              const WallDrag<C>& wall_drag, bool wets, const LiquidFields<C>& liquid) {
        const auto launch = [&](const auto& kernel) {
            backend.template for_cells<Real>("level_set", walls.view().bricks, kernel);
        };
        links_.resize(liquid.volume.size());
        distance_.resize(liquid.volume.size());
        launch(LinkOpenCells<Real>{walls.aperture(), walls.capacity(), links_.out()});
        wetting_.resize(wets ? liquid.volume.size() : 0);
        Real* wetting = wets ? wetting_.data() : nullptr;
        if (wetting != nullptr) {
            for_each_cell(backend, "level_set", walls.view().bricks,
                          FindWetting<C>{wall_drag, links_.in(), wetting});
        }
        Lease<C, 1> next = pool.template lease<1>();
        for (int pass = 0; pass < 6; ++pass) {
            launch(Redistance<Real>{links_.in(),
                                    pass == 0 ? liquid.level_set.data() : distance_.data(),
                                    pass == 0, next[0].data(), wetting});
            swap(distance_, next[0]);
        }
    }

    /// The distance in cells, which is negative in the liquid.
    [[nodiscard]] const Real* distance() const { return distance_.data(); }
    /// A stand-in for apertures: 1 between two open cells, and otherwise `blocked_face`.
    [[nodiscard]] Vec3<const Real*> links() const { return links_.in(); }
    /// The cosine of the contact angle, in cells beside walls. Null if all are right angles.
    [[nodiscard]] const Real* wetting() const {
        return wetting_.size() > 0 ? wetting_.data() : nullptr;
    }

private:
    Field<C> wetting_;
    FaceFields<C> links_;
    Field<C> distance_;
};

} // namespace undine::detail
