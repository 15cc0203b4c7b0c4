// The dt² term of a pocket's volume. If its surface moves in straight lines, x' = x + u dt, then
//
//   V' = V + dt ∮ u·n dA + dt² Q,    Q = ½ ∮ (u_n ∇_t·u_t − u_t·∇_t u_n) dA,
//
// where n points out of the pocket, and t stands for the two directions along the surface. This is
// the term of stages/advection/turning.hpp, integrated over the pocket. It reaches a tenth of the
// volume for a small bubble that rises. Lengths are in cells, and velocities in m/s.
//
// Q does not depend on the frame of reference if the surface is closed. Where it ends on walls, u
// is taken relative to its mean, ū: Q(u − ū) = Q(u) − ū·L.
#pragma once

#include <undine/backend/exact_sum.hpp>
#include <undine/linalg/pocket_coupling.hpp>
#include <undine/stages/pressure/pressure_faces.hpp>

namespace undine::detail {

/// The integrals over a pocket's surface.
struct PocketTurning {
    ExactSum area{};
    ExactSum term{};           ///< Q(u)
    Vec3<ExactSum> slope{};    ///< L
    Vec3<ExactSum> velocity{}; ///< ∮ u dA

    /// Q(u − ū)
    [[nodiscard]] UNDINE_HD double value() const {
        double sum = term.value();
        for (int axis = 0; axis < 3; ++axis) {
            sum -= velocity[axis].value() * slope[axis].value() / max(area.value(), 1e-3);
        }
        return sum;
    }
};

/// Adds up the integrals, over the faces of some consecutive links for each item.
template <class C> struct SumPocketTurning {
    using Real = RealOf<C>;
    using Cell = CellAt<C::brick_size>;

    static constexpr std::size_t links_each = 16;

    struct Sums {
        double area = 0;
        double term = 0;
        Vector slope{};
        Vector velocity{};
    };

    BricksOf<C> bricks;
    PressureFaces<Real> faces;
    Vec3<const Real*> velocity; ///< Zero where it is not known.
    const PocketLink* links;
    std::size_t count;
    PocketTurning* totals;

    UNDINE_HD void operator()(std::size_t item) const {
        const std::size_t end = min((item + 1) * links_each, count);
        Sums sums;
        for (std::size_t i = item * links_each; i < end; ++i) {
            const Cell cell{bricks, links[i].cell};
            for (int side = 0; side < 6; ++side) {
                if ((links[i].sides >> side & 1U) != 0) {
                    add_face(cell, side, sums);
                }
            }
            if (i + 1 == end || links[i + 1].pocket != links[i].pocket) {
                PocketTurning& total = totals[links[i].pocket];
                total.area.add(sums.area);
                total.term.add(sums.term);
                for (int axis = 0; axis < 3; ++axis) {
                    total.slope[axis].add(sums.slope[axis]);
                    total.velocity[axis].add(sums.velocity[axis]);
                }
                sums = {};
            }
        }
    }

    /// Adds the face on one side of a cell of liquid.
    UNDINE_HD UNDINE_NOINLINE void add_face(const Cell& liquid, int side, Sums& sums) const {
        const int normal = side / 2;
        const Cell air{bricks, liquid.beside(normal, side % 2)};
        const Cell& face = side % 2 == 0 ? liquid : air;
        const double area = max<double>(faces.aperture[normal][face.index], 0);
        Vector u{};
        Vector slope{};
        u[normal] = velocity[normal][face.index];
        for (int turn = 1; turn < 3; ++turn) {
            const int axis = (normal + turn) % 3;
            Vec3<double> ends{};
            for (int end = 0; end < 2; ++end) {
                const double own = on_face(liquid, axis, end);
                const double other = on_face(air, axis, end);
                ends[end] = own != 0 && other != 0 ? (own + other) / 2 : own + other;
            }
            const bool has_both = ends[0] != 0 && ends[1] != 0;
            u[axis] = (ends[0] + ends[1]) / (has_both ? 2 : 1);
            slope[normal] += has_both ? ends[1] - ends[0] : 0;
            slope[axis] = -slope_along(face, normal, axis);
        }
        const double outwards = 1 - 2 * (side % 2);
        sums.area += area;
        sums.term += area * outwards * dot(u, slope) / 2;
        sums.slope = sums.slope + (area * outwards / 2) * slope;
        sums.velocity = sums.velocity + area * u;
    }

    /// A face in a thin wall counts as not known, since particles on both sides add to it.
    [[nodiscard]] UNDINE_HD double on_face(const Cell& cell, int axis, int end) const {
        const int face = end == 0 ? cell.index : cell.beside(axis, 1);
        return faces.aperture[axis][face] != 0 ? velocity[axis][face] : 0;
    }

    /// The derivative of a component along another axis, at a cell's low face.
    [[nodiscard]] UNDINE_HD double slope_along(const Cell& cell, int component, int axis) const {
        double rise = 0;
        int run = 0;
        for (int end = 0; end < 2; ++end) {
            const int between = end == 0 ? cell.index : cell.beside(axis, 1);
            const double other = on_face({bricks, cell.beside(axis, end)}, component, 0);
            if (other != 0 && faces.aperture[axis][between] != 0) {
                rise += (2 * end - 1) * (other - velocity[component][cell.index]);
                ++run;
            }
        }
        return rise / max(run, 1);
    }
};

} // namespace undine::detail
