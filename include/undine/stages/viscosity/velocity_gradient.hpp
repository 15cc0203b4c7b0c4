// The full velocity gradient in a cell, from the links between faces that a viscous solve uses.
//
// Entry (a, b) is ∂u_a/∂x_b, in m/s per cell. A diagonal entry is the difference across the cell.
// Any other is Σ w Δu_a / Σ w Δx_b over the links that leave the cell's two a-faces along b, where
// w is a link's liquid share, and Δx_b is one cell or the distance to a no-slip wall.
#pragma once

#include <undine/material/memory.hpp>
#include <undine/stages/viscosity/viscous_domain.hpp>

namespace undine::detail {

/// A view of a `ViscousDomain`, for kernels that take one cell at a time.
template <class C> struct ViscousLinks {
    using Real = RealOf<C>;
    using Cell = CellAt<C::brick_size>;

    GripFields<const Real*> grip;
    ElasticGrip<const Real*> elastic;
    Vec3<const Real*> face_depth;
    const Real* cell_share;
    Vec3<const Real*> edge_share;

    explicit ViscousLinks(const ViscousDomain<C>& domain)
        : grip(domain.grip().view()), elastic(domain.grip().elastic()),
          face_depth(domain.face_depth()), cell_share(domain.cell_share()),
          edge_share(domain.edge_share()) {}

    /// The link from a face of axis `a` to the next such face along axis `b`.
    struct Link {
        double share = 0;
        double to_wall = 0; ///< The distance in cells to a no-slip wall on the link, or 0.
        bool cut = false;   ///< Whether that wall replaces the link's edge.
    };

    /// Returns the link from `face` to `next`, its neighbour at the low (0) or high (1) `end` of
    /// `b`.
    [[nodiscard]] UNDINE_HD Link link(int face, int next, int a, int b, int end) const {
        const double share = edge_share[edge_between(a, b)][end == 0 ? face : next];
        const double normal_over_gap =
            elastic.normal_over_gap[normal_over_gap_index(a, b)][face] * (end == 0 ? 1 : -1);
        if (normal_over_gap <= 0) {
            return {share};
        }
        return share > 0 ? Link{share, min(1 / normal_over_gap, 1.0)}
                         : Link{share_at<double>(face_depth[a][face]),
                                min(1 / normal_over_gap, 1.5), true};
    }

    /// The weight of a cell's gradient and stress in averages over cells.
    [[nodiscard]] UNDINE_HD double weight(const Cell& cell) const {
        bool is_free = true;
        for (int a = 0; a < 3; ++a) {
            is_free = is_free && max(grip.role[a][cell.index], grip.role[a][cell.beside(a, 1)]) > 0;
        }
        return max(is_free ? double{cell_share[cell.index]} : 0, 1e-4);
    }

    /// The velocity gradient times dt. `velocity` must hold the fixed faces' values too. A cell
    /// that carries no stress keeps only its rotation, since nothing would resist its strain.
    [[nodiscard]] UNDINE_HD Gradient step(const Cell& cell, const Vec3<const Real*>& velocity,
                                          double cells_per_speed) const {
        const Gradient whole = gradient(cell, velocity);
        const double strain_removed = max(1 - 10.0 * cell_share[cell.index], 0.0) / 2;
        Gradient result{};
        for (int k = 0; k < 9; ++k) {
            const double own = whole[k / 3][k % 3];
            result[k / 3][k % 3] =
                cells_per_speed * (own - strain_removed * (own + whole[k % 3][k / 3]));
        }
        return result;
    }

private:
    /// The gradient in m/s per cell. Entries that no link determines are chosen to add no shear
    /// strain and no divergence.
    [[nodiscard]] UNDINE_HD Gradient gradient(const Cell& cell,
                                              const Vec3<const Real*>& velocity) const {
        Gradient result{};
        Gradient weights{};
        int undetermined = 0;
        for (int a = 0; a < 3; ++a) {
            const int high = cell.beside(a, 1);
            if (cell_share[cell.index] > 0 ||
                min(grip.role[a][cell.index], grip.role[a][high]) > 0) {
                // A wall's face beyond the last brick reads as zero, which is its velocity.
                result[a][a] = velocity[a][high] - velocity[a][cell.index];
                weights[a][a] = 1;
            } else {
                ++undetermined;
            }
            add_shear(cell, a, velocity[a], result[a], weights[a]);
            add_shear(Cell{cell.bricks, high}, a, velocity[a], result[a], weights[a]);
        }
        const double divergence = result[0][0] + result[1][1] + result[2][2];
        for (int k = 0; k < 9; ++k) {
            result[k / 3][k % 3] /= max(weights[k / 3][k % 3], 1e-300);
        }
        for (int k = 0; k < 9; ++k) {
            if (const int a = k / 3, b = k % 3; weights[a][b] == 0) {
                result[a][b] = a == b ? -divergence / undetermined : -result[b][a];
            }
        }
        return result;
    }

    UNDINE_HD void add_shear(const Cell& face, int a, const Real* velocity, Vector& rise,
                             Vector& run) const {
        for (int side = 0; side < 6 && grip.role[a][face.index] > 0; ++side) {
            const int b = side / 2;
            if (b == a) {
                continue;
            }
            const int next = face.beside(b, side % 2);
            const Link to = link(face.index, next, a, b, side % 2);
            const bool is_wall = to.cut || grip.role[a][next] == no_slip_face;
            const double there = to.cut ? grip.wall[a][face.index] : velocity[next];
            // A link between two free faces is shared by both, so it counts half.
            const double share = is_wall ? to.share : to.share / 2;
            rise[b] += share * (there - velocity[face.index]) * (2 * (side % 2) - 1);
            run[b] += share * (is_wall && to.to_wall > 0 ? to.to_wall : 1);
        }
    }
};

} // namespace undine::detail
