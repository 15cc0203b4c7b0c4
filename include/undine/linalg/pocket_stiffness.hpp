// The pockets of pocket_coupling.hpp, in a system for velocity and pressure together.
//
// Let g_kᵀ u be the volume flux out of pocket k, through the open parts of its links' faces. The
// pocket pushes on those faces with g_k P_k, and its own row is P_k = P*_k − g_kᵀ u / c_k. So it
// adds
//
//   Σ_k g_k g_kᵀ / c_k
//
// to the velocity block, which stays symmetric and positive definite. P* belongs in the right-hand
// side.
#pragma once

#include <undine/linalg/pocket_coupling.hpp>

namespace undine::detail {

/// The faces of the links.
template <class C> struct PocketFaces {
    BricksOf<C> bricks;
    Vec3<const RealOf<C>*> aperture;

    /// Calls `visit(axis, face, g)` for each face of a link.
    template <class Visit> UNDINE_HD void each(const PocketLink& link, const Visit& visit) const {
        for (int side = 0; side < 6; ++side) {
            if ((link.sides >> side & 1U) != 0) {
                const int axis = side / 2;
                const int face = side % 2 == 0
                                     ? link.cell
                                     : CellAt<C::brick_size>{bricks, link.cell}.beside(axis, 1);
                visit(axis, face, (1 - 2 * (side % 2)) * max<double>(aperture[axis][face], 0));
            }
        }
    }
};

/// A link's part of gᵀ u / c.
template <class C> struct PocketPressureDrop {
    PocketFaces<C> faces;
    Vec3<const RealOf<C>*> velocity;
    const double* compliance;

    UNDINE_HD double operator()(const PocketLink& link) const {
        double flux = 0;
        faces.each(link, [&](int axis, int face, double g) { flux += g * velocity[axis][face]; });
        return flux / compliance[link.pocket];
    }
};

/// Adds `factor` times g_k values_k to the faces that are unknowns. No two links share a face.
template <class C> struct PushPocketFaces {
    using Real = RealOf<C>;

    PocketFaces<C> faces;
    const PocketLink* links;
    Vec3<const Real*> unknown; ///< Positive on the unknowns.
    const double* values;
    double factor;
    Vec3<Real*> to;

    UNDINE_HD void operator()(std::size_t i) const {
        faces.each(links[i], [&](int axis, int face, double g) {
            if (unknown[axis][face] > 0) {
                to[axis][face] =
                    static_cast<Real>(to[axis][face] + factor * g * values[links[i].pocket]);
            }
        });
    }
};

/// Returns g_kᵀ u / c_k, by which the flow lowers each pocket's unknown. It stays valid until the
/// next sum over `pockets`.
template <class C>
const double* pressure_drop_of(BackendOf<C>& backend, StageName stage, PocketCoupling<C>& pockets,
                               const PocketFaces<C>& faces,
                               const Vec3<const RealOf<C>*>& velocity) {
    return pockets.sums(backend, stage,
                        PocketPressureDrop<C>{faces, velocity, pockets.compliance.data()});
}

} // namespace undine::detail
