// Evens particles out by moving them, so that mass and momentum are untouched.
//
// Each pass of separation pushes apart the particles that are closer than a radius R:
//
//   Δx_i = (1 − exp(−λ dt)) / max(2, n) × Σ_j (R − r_ij) (x_i − x_j) / r_ij,
//
// where the sum is over the n overlapping neighbours, λ is the rate in 1/s, and lengths are in
// cells. Reseeding moves particles by a whole cell, from full cells into holes.
#pragma once

#include <undine/scene/scene.hpp>
#include <undine/stages/near_particles.hpp>

namespace undine::detail {

/// One Jacobi pass over pairs that overlap.
template <class C> struct SeparateParticles {
    using Real = RealOf<C>;

    WallView<C> walls;
    CellLists lists;
    double radius; ///< Cells, at most 1.
    double share;  ///< The share of an overlap that one pass removes.
    Vec3<const Real*> position;
    Vec3<const Real*> nudge;
    Vec3<Real*> next_nudge;

    UNDINE_HD void operator()(const CellAt<C::brick_size>& cell) const {
        lists.for_particles(cell.index, [&](std::uint32_t i) {
            set_vector(next_nudge, i, vector_at(nudge, i) + push_on(cell, i));
        });
    }

    [[nodiscard]] UNDINE_HD Vector push_on(const CellAt<C::brick_size>& cell,
                                           std::uint32_t i) const {
        Vector push{};
        int overlaps = 0;
        for_neighbours(walls, lists, cell, i, position, nudge, radius,
                       [&](std::uint32_t j, const Vector& apart) {
                           const double distance = length(apart);
                           push = push + (radius - distance) *
                                             (distance > 1e-6 ? (1 / distance) * apart
                                                              : along(static_cast<int>((i + j) % 3),
                                                                      i < j ? 1.0 : -1.0));
                           ++overlaps;
                       });
        // Many pushes at once would overshoot.
        return (share / max(2, overlaps)) * push;
    }
};

/// Moves some particles into each hole from its fullest neighbour. A hole is a cell under half full
/// that lies between particles along at least two axes. So it may be in a sheet, but the gap
/// between two sheets is not a hole.
template <class C> struct FillHoles {
    using Cell = CellAt<C::brick_size>;

    CellLists lists;
    Vec3<const RealOf<C>*> aperture;
    int per_cell;
    Vec3<RealOf<C>*> nudge;

    UNDINE_HD void operator()(const Cell& cell) const {
        int left = lists.count(cell.index);
        for (int side = 0; side < 6 && left > 1; ++side) {
            const Cell hole{cell.bricks, cell.beside(side / 2, side % 2)};
            const int lack = left - lists.count(hole.index);
            if (hole.index >= C::brick_cells && 2 * lists.count(hole.index) < per_cell &&
                lack >= 2 && donor_side(hole) == (side ^ 1)) {
                for (int given = 0; given < max(lack / 3, 1); ++given) {
                    const std::uint32_t particle =
                        lists.particles[lists.starts[cell.index] + --left];
                    nudge[side / 2][particle] += side % 2 == 0 ? -1 : 1;
                }
            }
        }
    }

    /// The side on which a cell's fullest neighbour lies, or -1 if the cell is not a hole.
    [[nodiscard]] UNDINE_HD int donor_side(const Cell& hole) const {
        std::array<int, 6> counts{};
        int fullest = 0;
        int enclosed = 0;
        for (int side = 0; side < 6; ++side) {
            const int other = hole.beside(side / 2, side % 2);
            counts[side] = aperture[side / 2][side % 2 == 0 ? hole.index : other] >= 1
                               ? lists.count(other)
                               : 0;
            fullest = counts[side] > counts[fullest] ? side : fullest;
            enclosed +=
                side % 2 == 1 && min(counts[side], counts[side - 1]) > lists.count(hole.index) ? 1
                                                                                               : 0;
        }
        return enclosed >= 2 ? fullest : -1;
    }
};

template <class C> class Redistribution {
public:
    /// Returns each particle's displacement in cells, or null if the scene asks for none.
    Vec3<const RealOf<C>*> find(BackendOf<C>& backend, const Walls<C>& walls,
                                const ParticleSettings& settings, double dt,
                                const ParticleStore<C>& particles, std::size_t field_size) {
        const Separation& separation = settings.separation;
        if (separation.iterations == 0 && !settings.reseed) {
            return {};
        }
        const WallView<C> view = walls.view();
        const CellLists lists = neighbours_.find(backend, stage, particles, field_size);
        for (auto& component : nudge_.parts) {
            component.resize_zeroed(particles.count());
        }
        for (int pass = 0; pass < separation.iterations; ++pass) {
            next_.resize(particles.count());
            for_each_cell(
                backend, stage, view.bricks,
                SeparateParticles<C>{view, lists, separation.radius / std::cbrt(settings.per_cell),
                                     -std::expm1(-separation.rate * dt), particles.position().in(),
                                     nudge_.in(), next_.out()});
            swap(nudge_, next_);
        }
        if (settings.reseed) {
            for_each_cell(backend, stage, view.bricks,
                          FillHoles<C>{lists, walls.aperture(), settings.per_cell, nudge_.out()});
        }
        return nudge_.in();
    }

private:
    static constexpr StageName stage = "redistribute";

    Neighbours<C> neighbours_;
    Fields<C, 3> nudge_;
    Fields<C, 3> next_;
};

} // namespace undine::detail
