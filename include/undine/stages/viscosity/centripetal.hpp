// A correction that lets viscous liquid on a turning collider follow the chord of its arc.
//
// Particles move in straight lines, so they need the chord's velocity. That is the tangent's plus a
// contraction towards the axis, in m/s,
//
//   c = (collider's displacement in the substep) / dt − (collider's velocity) ≈ −ω² r dt / 2,
//
// where r points away from the axis. Viscosity would resist c. So wherever the liquid has a rigid
// collider's own velocity, c is subtracted before the viscous solve and added back after it. Stiff
// liquid on a turntable then keeps its shape.
#pragma once

#include <undine/geometry/shapes/contacts.hpp>
#include <undine/stages/liquid_fields.hpp>

namespace undine::detail {

/// Finds c on each cell's low faces, for the moving rigid collider that best matches the velocity.
template <class C> struct FindContraction {
    using Real = RealOf<C>;

    Contacts contacts;
    Vec3<const Real*> velocity;
    Vec3<Real*> contraction; ///< m/s

    UNDINE_HD void operator()(const CellAt<C::brick_size>& cell) const {
        Vector best{};
        double best_share = 0;
        const Vector own = vector_at(velocity, cell.index);
        const bool is_known = own[0] != 0 || own[1] != 0 || own[2] != 0;
        for (int shape = contacts.still_count; shape < contacts.before.count && is_known; ++shape) {
            const ShapeMotion& mover = contacts.movers[shape];
            if (!mover.moves || mover.vertices != nullptr) {
                continue;
            }
            Vector wall{};
            Vector slip{};
            Vector chord_offset{};
            double spin = 0;
            for (int axis = 0; axis < 3; ++axis) {
                const Vector at = contacts.before.shapes[shape].nearest_image(
                    contacts.before.wrapped(cell.point(axis)));
                wall[axis] = mover.speed_per_cell * mover.centred_displacement.at(at)[axis];
                chord_offset[axis] =
                    mover.speed_per_cell * mover.displacement.at(at)[axis] - wall[axis];
                // The velocity is still the last substep's chord, which now points outwards by as
                // much as the new chord points inwards.
                slip[axis] = own[axis] != 0 ? own[axis] - wall[axis] + chord_offset[axis] : 0;
                spin += mover.speed_per_cell * length(mover.centred_displacement.rows[axis]);
            }
            // The correction is full up to a relative slip of 0.1, and fades to zero at 0.2.
            const double share =
                min(2 - 10 * length(slip) / (length(wall) + 0.25 * spin + 1e-300), 1.0);
            if (share > best_share) {
                best_share = share;
                best = share * chord_offset;
            }
        }
        set_vector(contraction, cell.index, best);
    }
};

/// Adds `factor` times `addend` to each face whose velocity is known, which means nonzero.
template <class Real> struct AddScaledToKnown {
    Vec3<const Real*> addend;
    Real factor;
    Vec3<Real*> to;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        UNDINE_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            const Lane own = site.load(to[axis]);
            site.store(to[axis], known_where(!(own == lanes<Lane>(0)),
                                             own + Lane(factor) * site.load(addend[axis])));
        }
    }
};

/// Applies the contraction around a viscous solve. Each call does nothing while no collider moves.
template <class C> class CentripetalCorrection {
public:
    using Real = RealOf<C>;

    /// Finds the contraction from `liquid.transferred`, the velocity that the particles gave.
    void find(BackendOf<C>& backend, const BricksOf<C>& bricks, const Contacts& contacts,
              const LiquidFields<C>& liquid) {
        bricks_ = bricks;
        any_moves_ = contacts.movers != nullptr;
        if (any_moves_) {
            contraction_.resize(liquid.volume.size());
            for_each_cell(
                backend, stage, bricks,
                FindContraction<C>{contacts, liquid.transferred.in(), contraction_.out()});
        }
    }

    void subtract_contraction(BackendOf<C>& backend, FaceFields<C>& velocity) const {
        add(backend, -1, velocity);
    }
    void restore_contraction(BackendOf<C>& backend, FaceFields<C>& velocity) const {
        add(backend, 1, velocity);
    }

private:
    static constexpr StageName stage = "viscosity";

    void add(BackendOf<C>& backend, Real factor, FaceFields<C>& velocity) const {
        if (any_moves_) {
            backend.template for_cells<Real>(
                stage, bricks_, AddScaledToKnown<Real>{contraction_.in(), factor, velocity.out()});
        }
    }

    BricksOf<C> bricks_;
    FaceFields<C> contraction_;
    bool any_moves_ = false;
};

} // namespace undine::detail
