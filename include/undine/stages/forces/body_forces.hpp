// Applies gravity, linear drag and force fields to the grid's velocity.
//
// The equation du/dt = −λ u + g + a(x) is integrated exactly, with its coefficients averaged over
// the substep:
//
//   u ← u exp(−λ dt) + (g + a(x)) (1 − exp(−λ dt)) / λ,
//
// where the drag λ is in 1/s, and gravity g and the fields' acceleration a are in m/s².
#pragma once

#include <undine/geometry/cut_cells/walls.hpp>
#include <undine/stages/forces/force_fields.hpp>
#include <undine/stages/liquid_fields.hpp>

namespace undine::detail {

/// The share of a steady force's impulse that remains after a step in which drag multiplies
/// velocity by exp(−decay).
UNDINE_HD inline double surviving_share(double decay) {
    return decay > 1e-6 ? (1 - std::exp(-decay)) / decay : 1;
}

/// Over one substep, a velocity becomes kept * itself + kick + gain * the fields' acceleration.
struct BodyForces {
    double kept = 1;
    Vector kick{};   ///< m/s
    double gain = 0; ///< s
    FieldList fields{};
};

inline BodyForces body_forces(const Forces& forces, const Span& span, const FieldList& fields) {
    const double decay = forces.drag.mean(span.from, span.to) * span.dt;
    const double gain = span.dt * surviving_share(decay);
    return {std::exp(-decay), gain * forces.gravity.mean(span.from, span.to), gain, fields};
}

/// Applies drag and gravity on the open faces whose velocity is known, and zeroes the others.
template <class Real> struct Accelerate {
    Vec3<const Real*> aperture;
    Vec3<const Real*> from;
    Real kept;
    Vec3<Real> change;
    Vec3<Real*> to;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        const Lane zero = lanes<Lane>(0);
        UNDINE_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            const Lane velocity = site.load(from[axis]);
            // Under xsimd 8, a NaN compares neither equal nor unequal to zero, so != would hide it
            // from the solve.
            site.store(to[axis],
                       known_where(!(velocity == zero) && site.load(aperture[axis]) > zero,
                                   Lane(kept) * velocity + Lane(change[axis])));
        }
    }
};

/// Adds the force fields' impulse on the faces whose velocity is known.
template <class C> struct AddFields {
    BodyForces forces;
    Vec3<RealOf<C>*> velocity;

    UNDINE_HD void operator()(const CellAt<C::brick_size>& cell) const {
        for (int axis = 0; axis < 3; ++axis) {
            if (RealOf<C>& face = velocity[axis][cell.index]; face != 0) {
                face = known_where(
                    true, static_cast<RealOf<C>>(face + forces.gain * forces.fields.acceleration(
                                                                          cell.point(axis))[axis]));
            }
        }
    }
};

/// Stores in `forced` the velocity `transferred` after the body forces have acted on it.
template <class C>
void apply_forces(BackendOf<C>& backend, const Walls<C>& walls, const BodyForces& forces,
                  const FaceFields<C>& transferred, FaceFields<C>& forced) {
    using Real = RealOf<C>;
    const BricksOf<C> bricks = walls.view().bricks;
    backend.template for_cells<Real>("forces", bricks,
                                     Accelerate<Real>{walls.aperture(), transferred.in(),
                                                      static_cast<Real>(forces.kept),
                                                      convert<Real>(forces.kick), forced.out()});
    if (forces.fields.count > 0) {
        for_each_cell(backend, "forces", bricks, AddFields<C>{forces, forced.out()});
    }
}

} // namespace undine::detail
