// The places where an emitting surface passes between the centres of cells, and the surface's
// curvature there.
//
// Liquid that leaves a curved surface at the speed s spreads, and so at the height d it has slowed
// to s / (1 + H d)². Here H = tr S / 2 is the mean curvature, S = ∇n is the shape operator, and n
// is the outward normal. The pressure solve prescribes the velocity on the face between the two
// centres, which lies δ ≤ ½ cell along its axis a from the surface, as
//
//   u_a = s (n_a + δ S_aa) / (1 + H δ n_a)².
//
// With s n_a instead, each step of the grid's staircase would send out a jet of its own. Lengths
// are in cells.
#pragma once

#include <undine/core/symmetric_system.hpp>
#include <undine/geometry/cut_cells/wall_view.hpp>
#include <undine/geometry/shapes/contacts.hpp>

#include <algorithm>
#include <cmath>
#include <tuple>
#include <vector>

namespace undine::detail {

/// An emitting surface gives liquid only where there is open space this many cells in front of it.
inline constexpr double front_gap = 2 * contact_gap;

/// A place where the surface passes between the centres of two cells, as one of them sees it.
struct SurfaceCrossing {
    Int3 cell{};
    int side = 0;
    int count = 0; ///< In a cell's first crossing, how many the cell has; otherwise 0.
    bool is_behind = false;
    bool is_alone = true; ///< False if the surface passes between the same two centres again.
    double speed = 0;     ///< The new liquid's velocity along the side's axis.
    double flux = 0;      ///< This crossing's part of Q, in cells² × m/s.
    Vector at{};
    Vector normal{};
};

/// The outward normal near a point of a surface, as a linear function of position.
struct NormalFit {
    Vector normal{};
    Vec3<Vector> shape{}; ///< S, by rows.

    [[nodiscard]] Vector normal_at(const Vector& offset) const {
        return normal + Vector{dot(shape[0], offset), dot(shape[1], offset), dot(shape[2], offset)};
    }

    /// H, up to that of a ball which the grid can still resolve.
    [[nodiscard]] double curvature() const {
        return clamp((shape[0][0] + shape[1][1] + shape[2][2]) / 2, -0.5, 0.5);
    }
};

/// A surface at one point, with a mesh's facets smoothed over about a cell.
struct SmoothSurface {
    Vector normal{};
    double curvature = 0; ///< H
};

/// Each crossing once for each of its two cells, in the order of cells.
class SurfaceCrossings {
public:
    SurfaceCrossings() = default;

    explicit SurfaceCrossings(std::vector<SurfaceCrossing> found) : all_(std::move(found)) {
        std::ranges::stable_sort(all_, [](const SurfaceCrossing& a, const SurfaceCrossing& b) {
            return std::tie(a.cell, a.side) < std::tie(b.cell, b.side);
        });
        std::size_t first = 0;
        for (std::size_t i = 0; i < all_.size(); ++i) {
            first = all_[i].cell == all_[first].cell ? first : i;
            ++all_[first].count;
            if (i > first && all_[i].side == all_[i - 1].side) {
                all_[i].is_alone = all_[i - 1].is_alone = false;
            }
        }
    }

    /// Fits the normals, and gives each face its u_a. `speed` is s, in m/s.
    void spread(double speed) {
        fits_.resize(all_.size());
        for (std::size_t i = 0; i < all_.size(); ++i) {
            SurfaceCrossing& own = all_[i];
            if (!own.is_behind) {
                continue;
            }
            const NormalFit& fit = fits_[i] = fit_about(own);
            const int axis = own.side / 2;
            const int end = own.side % 2;
            const double offset = own.cell[axis] + end - own.at[axis];
            const double widening = 1 + fit.curvature() * offset * fit.normal[axis];
            const double on_face = fit.normal_at(along(axis, offset))[axis] / (widening * widening);
            const double gain = speed * (on_face - own.normal[axis]);
            own.speed += gain;
            own.flux += (2 * end - 1) * gain;
        }
    }

    /// At a point `p` of a triangle with this `normal`. It is flat until `spread` is called.
    [[nodiscard]] SmoothSurface surface_at(const Vector& p, const Vector& normal) const {
        if (fits_.empty()) {
            return {normal};
        }
        double total = 1e-9;
        SmoothSurface sum{total * normal};
        for_crossings_about(cell_of(p), normal, [&](std::size_t i, double weight) {
            if (all_[i].is_behind) {
                sum.normal = sum.normal + weight * fits_[i].normal_at(p - all_[i].at);
                sum.curvature += weight * fits_[i].curvature();
                total += weight;
            }
        });
        return {(1 / length(sum.normal)) * sum.normal, sum.curvature / total};
    }

    /// A copy whose fluxes are multiplied by `factor`.
    [[nodiscard]] std::vector<SurfaceCrossing> scaled(double factor) const {
        std::vector<SurfaceCrossing> copy = all_;
        for (SurfaceCrossing& crossing : copy) {
            crossing.flux *= factor;
        }
        return copy;
    }

private:
    /// Calls `visit(index, weight)` for the crossings in the 27 cells about one. The weight is 1
    /// for those that face as `normal` does, and 0 beyond a crease.
    template <class Visit>
    void for_crossings_about(const Int3& cell, const Vector& normal, const Visit& visit) const {
        for (int row = 0; row < 9; ++row) {
            const Int3 first = cell + Int3{row / 3 - 1, row % 3 - 1, -1};
            const Int3 last = first + Int3{0, 0, 2};
            for (auto other = std::ranges::lower_bound(all_, first, {}, &SurfaceCrossing::cell);
                 other != all_.end() && other->cell <= last; ++other) {
                visit(static_cast<std::size_t>(other - all_.begin()),
                      clamp((dot(other->normal, normal) - 0.7) / 0.15, 0.0, 1.0));
            }
        }
    }

    /// By weighted least squares, in the crossing's tangent plane.
    [[nodiscard]] NormalFit fit_about(const SurfaceCrossing& own) const {
        constexpr double least_spread = 0.1; // Cells². It keeps the fit regular on a sliver.
        double total = 0;
        Vector steps{};
        Vector normals{};
        Vec3<Vector> moments{};
        Vec3<Vector> turns{};
        for_crossings_about(own.cell, own.normal, [&](std::size_t i, double weight) {
            const Vector way = all_[i].at - own.at;
            const Vector step = way - dot(way, own.normal) * own.normal;
            total += weight;
            steps = steps + weight * step;
            normals = normals + weight * all_[i].normal;
            for (int k = 0; k < 3; ++k) {
                moments[k] = moments[k] + (weight * step[k]) * step;
                turns[k] = turns[k] + (weight * all_[i].normal[k]) * step;
            }
        });
        const Vector centre = (1 / total) * steps;
        for (int k = 0; k < 3; ++k) {
            moments[k] = moments[k] - steps[k] * centre + along(k, least_spread);
        }
        NormalFit fit{(1 / total) * normals};
        for (int k = 0; k < 3; ++k) {
            fit.shape[k] = solve_symmetric(moments, turns[k] - normals[k] * centre);
        }
        const Vector here = fit.normal_at(-1.0 * centre);
        fit.normal = (1 / length(here)) * here;
        return fit;
    }

    std::vector<SurfaceCrossing> all_;
    std::vector<NormalFit> fits_; ///< For each crossing that `is_behind`.
};

/// The height that liquid reaches from the height `start`, by the time that liquid at the surface's
/// own speed would have gone the `way`. It keeps the volume under it: (1 + H d)³ grows by 3 H
/// `way`.
inline double height_after_spreading(double start, double way, double curvature) {
    if (curvature < 1e-4) {
        return start + way;
    }
    const double widening = 1 + curvature * start;
    return (std::cbrt(widening * widening * widening + 3 * curvature * way) - 1) / curvature;
}

} // namespace undine::detail
