// Friction at walls, where no viscous solve handles it.
//
// Friction is a linear drag towards the wall's velocity w on the faces of the first cell of liquid.
// An exponential integrator takes it exactly over the substep:
//
//   u ← w + (u₀ − w) exp(−d) + m Δu,    m = (1 − exp(−d)) / d,
//
// where u₀ is the velocity at the substep's start, Δu is what other forces add, both in m/s, and d
// is the drag rate times dt, from wall_drag.hpp. The factor m is the face's mobility, and the
// pressure solve applies it too. So a steady flow does not depend on the length of the step, and a
// pool stays in balance.
#pragma once

#include <undine/stages/forces/body_forces.hpp>
#include <undine/stages/walls/wall_drag.hpp>

namespace undine::detail {

template <class C> struct ApplyFriction {
    using Real = RealOf<C>;

    WallDrag<C> wall_drag;
    Vec3<const Real*> aperture;
    Vec3<Real*> forced;
    Vec3<Real*> mobility;
    Vec3<Real*> friction_loss; ///< The velocity that friction removes, in m/s. May be null.

    UNDINE_HD void operator()(const CellAt<C::brick_size>& cell) const {
        const int index = cell.index;
        Drag drag;
        if (forced[0][index] != 0 || forced[1][index] != 0 || forced[2][index] != 0) {
            wall_drag.add_sides(cell, 1, drag);
            const WallCell* wall =
                wall_drag.colliders_have_friction ? wall_drag.walls.find(index) : nullptr;
            if (wall != nullptr && wall->anchored() && wall->clearance < 2) {
                wall_drag.add_collider(cell, wall_drag.contact_of(cell, *wall), drag);
            }
        }
        for (int axis = 0; axis < 3; ++axis) {
            // The cap keeps the pressure's operator from becoming too uneven.
            const double decay = aperture[axis][index] > 0 && forced[axis][index] != 0
                                     ? min(drag.decay[axis], 50.0)
                                     : 0;
            mobility[axis][index] = static_cast<Real>(surviving_share(decay));
            const double now = forced[axis][index];
            if (decay > 0) {
                const double start =
                    wall_drag.flow[axis][index] != 0 ? wall_drag.flow[axis][index] : now;
                const double wall = drag.pull[axis] / drag.decay[axis];
                const double end = wall + (start - wall - drag.extra[axis]) * std::exp(-decay) +
                                   (now - start) * surviving_share(decay);
                forced[axis][index] = known_where(true, static_cast<Real>(end));
            }
            if (friction_loss[0] != nullptr) {
                friction_loss[axis][index] = static_cast<Real>(now - forced[axis][index]);
            }
        }
    }
};

template <class C> class Friction {
public:
    /// Applies friction to `forced`. Returns each face's mobility, or null if no wall has friction.
    Vec3<const RealOf<C>*> apply(BackendOf<C>& backend, const Walls<C>& walls,
                                 const WallDrag<C>& wall_drag, bool keeps_loss,
                                 FaceFields<C>& forced) {
        if (!wall_drag.sides_have_friction && !wall_drag.colliders_have_friction) {
            return {};
        }
        mobility_.resize(forced[0].size());
        friction_loss_.resize(keeps_loss ? forced[0].size() : 0);
        for_each_cell(backend, "friction", wall_drag.walls.bricks,
                      ApplyFriction<C>{wall_drag, walls.aperture(), forced.out(), mobility_.out(),
                                       friction_loss_.out()});
        return mobility_.in();
    }

    /// The velocity that friction removed from each face, in m/s. Null unless `keeps_loss` was set.
    [[nodiscard]] Vec3<const RealOf<C>*> friction_loss() const { return friction_loss_.in(); }

private:
    FaceFields<C> mobility_;
    FaceFields<C> friction_loss_;
};

} // namespace undine::detail
