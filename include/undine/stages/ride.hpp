// Liquid that moves with a turning collider follows its arc.
//
// A wall's velocity is the tangent, along which a stiff body on a turntable would spiral outwards.
// The density projection only restores the volume, not the shape. So wherever the liquid has a
// collider's own velocity, particles are also shifted by what that velocity lacks of its motion.
#pragma once

#include <undine/geometry/contacts.hpp>
#include <undine/stages/liquid_grid.hpp>

namespace undine::detail {

template <class C> struct FindRide {
    using Real = RealOf<C>;

    Contacts contacts;
    Vec3<const Real*> velocity;
    Vec3<Real*> shift;
    Real* expansion;

    UNDINE_HD void operator()(const CellAt<C::brick_size>& cell) const {
        Vector best{};
        double trace = 0;
        double most = 0;
        const bool reached = velocity[0][cell.index] != 0;
        for (int shape = contacts.still_count; shape < contacts.before.count && reached; ++shape) {
            const Mover& mover = contacts.movers[shape];
            if (!mover.moves || mover.vertices != nullptr) {
                continue;
            }
            Vector wall{};
            Vector slip{};
            Vector lack{};
            double spin = 0;
            double stretch = 0;
            for (int axis = 0; axis < 3; ++axis) {
                const Vector at = contacts.before.wrapped(cell.point(axis));
                const double pace = mover.pace.at(at)[axis];
                wall[axis] = mover.speed_per_cell * pace;
                slip[axis] = velocity[axis][cell.index] - wall[axis];
                lack[axis] = mover.displacement.at(at)[axis] - pace;
                spin += mover.speed_per_cell * length(mover.pace.rows[axis]);
                stretch += mover.displacement.rows[axis][axis] - mover.pace.rows[axis][axis];
            }
            // Wholly up to a slip of a tenth, and not at all from a fifth.
            const double share =
                min(2 - 10 * length(slip) / (length(wall) + 0.25 * spin + 1e-300), 1.0);
            if (share > most) {
                most = share;
                best = share * lack;
                trace = share * stretch;
            }
        }
        set_vector(shift, cell.index, best);
        expansion[cell.index] = static_cast<Real>(trace);
    }
};

/// In cells. Both are null if nothing rides.
template <class Real> struct Ride {
    Vec3<const Real*> shift{};
    const Real* expansion = nullptr; ///< Its divergence.
};

template <class C> class Riding {
public:
    /// From the extended `velocity`.
    Ride<RealOf<C>> find(BackendOf<C>& backend, const BricksOf<C>& bricks, const Contacts& contacts,
                         const LiquidGrid<C>& grid) {
        if (contacts.movers == nullptr) {
            return {};
        }
        shift_.resize(grid.volume.size());
        expansion_.resize(grid.volume.size());
        for_each_cell(backend, "viscosity", bricks,
                      FindRide<C>{contacts, grid.velocity.in(), shift_.out(), expansion_.data()});
        return {shift_.in(), expansion_.data()};
    }

private:
    FaceFields<C> shift_;
    Field<C> expansion_;
};

} // namespace undine::detail
