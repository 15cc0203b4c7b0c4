// The points of a cell at which particles may be created: a lattice, plus a random jitter that
// depends only on the seed and on the cell's coordinates.
#pragma once

#include <undine/core/random.hpp>
#include <undine/geometry/cut_cells/wall_cell.hpp>
#include <undine/scene/scene.hpp>

#include <numeric>

namespace undine::detail {

class SeedPattern {
public:
    explicit SeedPattern(const ParticleSettings& settings)
        : count_(settings.per_cell), key_(static_cast<std::uint64_t>(settings.seed)),
          jitter_(settings.jitter), spacing_(1 / std::cbrt(count_)) {
        // The lattice is cubic if the count is a cube, and otherwise the most even rank-1 lattice.
        const int side = static_cast<int>(std::lround(1 / spacing_));
        side_ = side * side * side == count_ ? side : 0;
        const Int3 stride = count_ == 8 ? Int3{} : best_strides(count_);
        for (int i = 0; i < count_; ++i) {
            const Int3 rank_one{i, i * stride[1] % count_, i * stride[2] % count_};
            points_[i] = convert<float>(side_ > 0 ? spacing_ * centre_of(cube_coordinates(i, side))
                                                  : (1.0 / count_) * centre_of(rank_one));
            slabs_[i] = convert<std::uint8_t>(count_ == 8 ? sobol_point(i) : rank_one);
        }
    }

    [[nodiscard]] UNDINE_HD int count() const { return count_; }
    /// Without jitter, a fill has its plain lattice in every cell.
    [[nodiscard]] UNDINE_HD bool is_jittered() const { return jitter_ > 0; }
    [[nodiscard]] UNDINE_HD RandomKey key_of_cell(const Int3& cell) const {
        return key_.with(cell[0]).with(cell[1]).with(cell[2]);
    }

    /// The position of point `i`, in cells from the cell's low corner.
    [[nodiscard]] UNDINE_HD Vector point(const RandomKey& cell_key, int i) const {
        return jittered(convert<double>(points_[i]), jitter_ * spacing_, cell_key.with(i));
    }

    /// The same in a cell that lies deep in a fill. The rows of a cubic lattice are staggered along
    /// themselves, so that their jitter leaves no empty plane at which stretched liquid would tear.
    /// The stagger changes from cell to cell, or it would leave empty lines, along which the tip of
    /// a bubble runs ahead. At a surface it would show as a grain.
    [[nodiscard]] UNDINE_HD Vector point_in_bulk(const Int3& cell, const RandomKey& cell_key,
                                                 int i) const {
        Vector at = convert<double>(points_[i]);
        for (int axis = 0; axis < 3 && side_ > 1; ++axis) {
            const Int3 place = cube_coordinates(i, side_);
            const int row = (place[(axis + 1) % 3] + cell[(axis + 2) % 3]) % side_;
            at[axis] += min(jitter_, 1 - jitter_) * spacing_ * (row / (side_ - 1.0) - 0.5);
        }
        return jittered(at, jitter_ * spacing_, cell_key.with(i));
    }

    /// The same in a cell that the liquid's surface cuts. Each point lies in a slab of its own
    /// along every axis, so any depth gets its volume to within half a slab. The few layers of a
    /// cubic lattice would fill a gentle slope in terraces, which then slosh. There is no jitter,
    /// since it would carry some points across a level surface, and so start ripples.
    [[nodiscard]] UNDINE_HD Vector point_at_surface(int i) const {
        return (1.0 / count_) * centre_of(convert<int>(slabs_[i]));
    }

    /// The same in a cell that a wall cuts. Without jitter, a whole wall along the grid would be
    /// packed or starved alike.
    [[nodiscard]] UNDINE_HD Vector point_at_wall(const RandomKey& cell_key, int i) const {
        return jittered(point_at_surface(i), jitter_ / count_, cell_key.with(i));
    }

private:
    /// The first eight points of Sobol's sequence, in eighths. Any rank-1 lattice of eight points
    /// lies in diagonal planes, so the points below a level would lean to one side.
    static Int3 sobol_point(int i) {
        constexpr std::array<Int3, 8> points{{{0, 0, 0},
                                              {4, 4, 4},
                                              {6, 2, 2},
                                              {2, 6, 6},
                                              {3, 3, 5},
                                              {7, 7, 1},
                                              {5, 1, 7},
                                              {1, 5, 3}}};
        return points[i];
    }

    /// Moves a point at random within a cube of this `width`, and wraps it into the cell.
    UNDINE_HD static Vector jittered(Vector at, double width, const RandomKey& key) {
        for (int axis = 0; axis < 3; ++axis) {
            at[axis] += width * (key.uniform(axis) - 0.5);
            at[axis] = clamp(at[axis] - floor(at[axis]), contact_gap, 1 - contact_gap);
        }
        return at;
    }

    /// The strides of the best-spaced lattice that has one point in each slab along every axis.
    static Int3 best_strides(int count) {
        Int3 best{1, 1, 1};
        int widest = 0;
        for (int pair = 0; pair < count * count; ++pair) {
            const Int3 stride{1, pair % count, pair / count};
            int nearest = std::gcd(stride[1] * stride[2], count) == 1 ? count * count : 0;
            for (int i = 1; i < count; ++i) {
                const auto apart = [&](int axis) {
                    return std::min(i * stride[axis] % count, count - i * stride[axis] % count);
                };
                const Int3 offset{apart(0), apart(1), apart(2)};
                nearest = std::min(nearest, dot(offset, offset));
            }
            if (nearest > widest) {
                widest = nearest;
                best = stride;
            }
        }
        return best;
    }

    int count_;
    RandomKey key_;
    double jitter_; ///< As a share of the points' spacing.
    double spacing_;
    int side_ = 0; ///< The points along an edge of a cubic lattice, or 0 if it is not cubic.
    std::array<Vec3<float>, 64> points_{};
    /// Which of `count_` slabs along each axis a point lies in, in a cut cell.
    std::array<Vec3<std::uint8_t>, 64> slabs_{};
};

} // namespace undine::detail
