// Extrapolates face values outwards, a layer at a time, and never through a wall. In each layer, an
// unknown face f takes the mean of the known faces among its six neighbours of the same
// orientation:
//
//   u[f] = Σ u[g] / (number of such g)
//
// An exact zero means "unknown". That needs no separate mask, and is what the empty brick holds.
#pragma once

#include <undine/grid/scratch_pool.hpp>

namespace undine {

namespace detail {

// A face's aperture is the fraction of its area that is open, or one of these two values.

/// The aperture of a face at a domain's wall, or on a link that a thin wall cuts. Nothing crosses
/// it.
inline constexpr int blocked_face = 0;
/// The aperture of a face inside a thick collider. It carries no flow, but takes extrapolated
/// values from the liquid beside it.
inline constexpr int buried_face = -1;

/// `value` where `is_known`, and zero elsewhere. A known zero becomes a negligible nonzero speed,
/// so that it is not taken for unknown.
template <class Lane, class Mask>
UNDINE_HD Lane known_where(const Mask& is_known, const Lane& value) {
    const Lane zero = lanes<Lane>(0);
    return select(is_known, select(value == zero, lanes<Lane>(1e-15), value), zero);
}

/// A field's value in the neighbour on one of a cell's six sides, or the cell's own value if the
/// face between them is blocked.
template <class Site, class Real>
UNDINE_HD LaneOf<Site> beside_or_own(const Site& site, const Vec3<const Real*>& aperture,
                                     const Real* field, int side) {
    return select(on_side(site, aperture, side) != lanes<LaneOf<Site>>(blocked_face),
                  site.load(field, side / 2, side % 2), site.load(field));
}

/// The central difference of a field along an axis, which is twice its slope per cell.
template <class Site, class Real>
UNDINE_HD LaneOf<Site> rise_across(const Site& site, const Vec3<const Real*>& aperture,
                                   const Real* field, int axis) {
    return beside_or_own(site, aperture, field, 2 * axis + 1) -
           beside_or_own(site, aperture, field, 2 * axis);
}

/// One smoothing pass: the mean of a cell's value and the average of its six neighbours.
template <class Real> struct SmoothCells {
    Vec3<const Real*> aperture;
    const Real* from;
    Real* to;

    [[nodiscard]] auto halo() const { return std::tie(aperture, from); }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        auto sum = lanes<LaneOf<Site>>(6) * site.load(from);
        UNDINE_UNROLL
        for (int side = 0; side < 6; ++side) {
            sum += beside_or_own(site, aperture, from, side);
        }
        site.store(to, lanes<LaneOf<Site>>(1.0 / 12) * sum);
    }
};

/// Fills each unknown, unblocked face that has a known neighbour, and copies the others.
template <class Real> struct ExtrapolateLayer {
    Vec3<const Real*> aperture;
    Vec3<const Real*> from;
    Vec3<Real*> to;

    [[nodiscard]] auto halo() const { return std::tie(aperture, from); }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        const Lane zero = lanes<Lane>(0);
        const Lane blocked = lanes<Lane>(blocked_face);
        Vec3<Lane> values;
        UNDINE_UNROLL
        for (int face = 0; face < 3; ++face) {
            values[face] = site.load(from[face]);
        }
        if (any(values[0] == zero || values[1] == zero || values[2] == zero)) {
            std::array<Lane, 6> open;
            UNDINE_UNROLL
            for (int side = 0; side < 6; ++side) {
                open[side] = select(on_side(site, aperture, side) != blocked, lanes<Lane>(1), zero);
            }
            UNDINE_UNROLL
            for (int face = 0; face < 3; ++face) {
                Lane sum = zero;
                Lane count = zero;
                UNDINE_UNROLL
                for (int side = 0; side < 6; ++side) {
                    const Lane value = site.load(from[face], side / 2, side % 2);
                    sum += open[side] * value;
                    count += select(value != zero, open[side], zero);
                }
                const auto fills = values[face] == zero && open[2 * face] * count > zero;
                if (any(fills)) {
                    values[face] = select(
                        fills, known_where(fills, sum / max(count, lanes<Lane>(1))), values[face]);
                }
            }
        }
        UNDINE_UNROLL
        for (int face = 0; face < 3; ++face) {
            site.store(to[face], values[face]);
        }
    }
};

} // namespace detail

/// Extends `faces` by `layers` cells: each pass gives every unknown face, which holds exactly zero,
/// the mean of its known neighbours. Values do not cross or enter a face whose `aperture` is zero.
/// `bricks` must be all the active bricks, and `faces` may exchange its memory with arrays of
/// `pool`.
template <class C>
void extrapolate(BackendOf<C>& backend, ScratchPool<C>& pool, StageName stage,
                 const BricksOf<C>& bricks, const Vec3<const RealOf<C>*>& aperture, int layers,
                 FaceFields<C>& faces) {
    Lease<C, 3> next = pool.template lease<3>();
    for (int layer = 0; layer < layers; ++layer) {
        backend.template for_cells<RealOf<C>>(
            stage, bricks, detail::ExtrapolateLayer<RealOf<C>>{aperture, faces.in(), next.out()});
        swap(faces, next);
    }
}

} // namespace undine
