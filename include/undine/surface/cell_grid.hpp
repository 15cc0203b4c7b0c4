// Rebuilds the liquid's volume fraction and velocity from particles, with the solver's trilinear
// kernel N. Each node i, at a cell's centre, holds
//
//   Vᵢ = Σₚ Nᵢ(xₚ) / per_cell,   (V u)ᵢ = Σₚ Nᵢ(xₚ) uₚ / per_cell
//
// and a capacity cᵢ, the share of its kernel that is not solid. At any point, fill = V / c and
// velocity = (V u) / V, where V, V u and c are each interpolated trilinearly. Lengths are in cells.
#pragma once

#include <undine/backend/cpu/transpose.hpp>
#include <undine/surface/cloud.hpp>

namespace undine::detail::meshing {

using Lane = RowBatch<float>;
using Points = Vec3<Lane>;

/// A sparse grid with a tile of nodes for each brick. The nodes are at the cells' centres.
class CellGrid {
public:
    /// A tile repeats its neighbours' first nodes, so that no sample needs two tiles.
    static constexpr int side = 9;
    static constexpr int tile_nodes = side * side * side;

    /// The volume in cells, followed by the three components of volume times velocity.
    struct alignas(16) Node {
        std::array<float, 4> sums{};

        [[nodiscard]] float volume() const { return sums[0]; }
        [[nodiscard]] Point velocity() const {
            return (1 / max(sums[0], 1e-12F)) * Point{sums[1], sums[2], sums[3]};
        }
    };

    struct Tile {
        std::array<Node, tile_nodes> nodes;
        /// The share of each node's kernel that is not solid. It is padded for loads of four
        /// floats.
        std::array<float, tile_nodes + 3> capacity;
    };

    struct Reading {
        Lane fill;       ///< 1 in the liquid, even beside a wall, and a half at its surface.
        Points gradient; ///< Of `fill`, per cell.
        Points velocity;
    };

    /// Velocities, if there are any, are multiplied by `factor`.
    void build(const Cloud& cloud, std::span<const Vector> velocities, double factor,
               int per_cell) {
        runs_.group(cloud.points(), 0.5F);
        const BlockMap& held = runs_.bricks();
        deposits_.resize(held.size());
        for_indices(held.size(), 1, [&](std::size_t brick) {
            deposit(cloud, velocities, factor, 1.0F / static_cast<float>(per_cell), brick);
        });
        bricks_ = {};
        for (std::size_t brick = 0; brick < held.size(); ++brick) {
            const Deposit& own = deposits_[brick];
            for_box(held.key(brick) + block_of(own.low - all_axes(1)),
                    held.key(brick) + block_of(own.high + all_axes(1)),
                    [&](const Int3& key) { bricks_.add(key); });
        }
        if (bricks_.size() >= std::numeric_limits<int>::max() / tile_floats) {
            throw Error("the liquid is spread over too many bricks");
        }
        // The last tile stands for all empty space.
        tiles_.resize(bricks_.size() + 1);
        tiles_.back() = {};
        for_indices(bricks_.size(), 1, [&](std::size_t brick) {
            merge(brick);
            find_capacity(cloud.domain(), brick);
        });
    }

    [[nodiscard]] const BlockMap& bricks() const { return bricks_; }
    [[nodiscard]] const Tile& tile(std::size_t brick) const { return tiles_[brick]; }
    /// The cloud's points, by the brick whose tile they lie in.
    [[nodiscard]] const BrickRuns& runs() const { return runs_; }

    [[nodiscard]] Reading read(const Points& p) const {
        Points share;
        Vec3<PerLane<int, Lane>> keys{};
        Lane node(0);
        for (int axis = 3; axis-- > 0;) {
            const Lane base = floor(p[axis] - Lane(0.5F));
            const Lane key = floor(base * Lane(0.125F));
            share[axis] = p[axis] - Lane(0.5F) - base;
            keys[axis] = to_indices(key);
            node = Lane(side) * node + base - Lane(8) * key;
        }
        PerLane<int, Lane> at_nodes = to_indices(node);
        PerLane<int, Lane> at_capacity{};
        for (int lane = 0; lane < width_of<Lane>; ++lane) {
            const int brick = bricks_.find({keys[0][lane], keys[1][lane], keys[2][lane]});
            const int start = tile_floats * (brick < 0 ? static_cast<int>(bricks_.size()) : brick);
            at_capacity[lane] = start + 4 * tile_nodes + at_nodes[lane];
            at_nodes[lane] = start + 4 * at_nodes[lane];
        }
        const auto* floats = static_cast<const float*>(static_cast<const void*>(tiles_.data()));
        const std::array<Lane, 8> weights = corner_weights(share);
        std::array<Lane, 8> volumes;
        std::array<Lane, 8> capacities;
        Points momentum = all_axes(Lane(0));
        UNDINE_UNROLL
        for (int corner = 0; corner < 8; ++corner) {
            const std::ptrdiff_t step = cube_index(cube_coordinates(corner, 2), side);
            const std::array<Lane, 4> sums = load_quads<Lane>(floats + 4 * step, at_nodes);
            volumes[corner] = sums[0];
            momentum = momentum + weights[corner] * Points{sums[1], sums[2], sums[3]};
            if (corner % 2 == 0) {
                const std::array<Lane, 4> row = load_quads<Lane>(floats + step, at_capacity);
                capacities[corner] = row[0];
                capacities[corner + 1] = row[1];
            }
        }
        const ValueAndGradient<Lane> volume = trilinear(volumes, share);
        const ValueAndGradient<Lane> capacity = trilinear(capacities, share);
        const Lane inverse = Lane(1) / max(capacity.value, Lane(0.02F));
        const Lane fill = volume.value * inverse;
        return {fill, inverse * (volume.gradient - fill * capacity.gradient),
                (Lane(1) / max(volume.value, Lane(1e-12F))) * momentum};
    }

private:
    static constexpr int tile_floats = sizeof(Tile) / sizeof(float);

    /// The sums from one brick's points, before they are merged with the neighbouring bricks' sums.
    struct Deposit {
        std::array<Node, tile_nodes> nodes;
        Int3 low; ///< With `high`, bounds the lowest nodes that the points touch.
        Int3 high;
    };

    /// Adding to the nodes directly would make overlapping stores, and each stalls the next load.
    /// So each cube of nodes first gets sums of its own.
    UNDINE_FLATTEN void deposit(const Cloud& cloud, std::span<const Vector> velocities,
                                double factor, float volume, std::size_t brick) {
        static constexpr std::array<std::array<float, 8>, 3> far{
            {{0, 1, 0, 1, 0, 1, 0, 1}, {0, 0, 1, 1, 0, 0, 1, 1}, {0, 0, 0, 0, 1, 1, 1, 1}}};
        alignas(32) std::array<std::array<float, 32>, 512> cubes{};
        const Point first = convert<float>(8 * runs_.bricks().key(brick)) + all_axes(0.5F);
        const Vector none{};
        runs_.for_points(brick, [&](std::size_t i) {
            const Point& p = cloud.points()[i];
            const Vector& velocity = velocities.empty() ? none : velocities[cloud.particle_of(i)];
            for (int part = 0; part < 8; part += width_of<Lane>) {
                Lane weight(volume);
                int cube = 0;
                UNDINE_UNROLL
                for (int axis = 0; axis < 3; ++axis) {
                    const int base = min(static_cast<int>(p[axis] - first[axis]), 7);
                    const Lane share(p[axis] - first[axis] - static_cast<float>(base));
                    weight *= mix(Lane(1) - share, share, load_row(&far[axis][part]));
                    cube += base << (3 * axis);
                }
                UNDINE_UNROLL
                for (int k = 0; k < 4; ++k) {
                    float* sums = &cubes[cube][8 * k + part];
                    store_batch(sums,
                                load_row(sums) +
                                    weight * lanes<Lane>(k == 0 ? 1 : factor * velocity[k - 1]));
                }
            }
        });
        Deposit& own = deposits_[brick];
        own.nodes.fill({});
        Bounds held;
        for_box({}, all_axes(7), [&](const Int3& at) {
            const std::array<float, 32>& sums = cubes[cube_index(at, 8)];
            if (std::any_of(sums.begin(), sums.begin() + 8, [](float sum) { return sum > 0; })) {
                held.include(convert<double>(at));
                for (int entry = 0; entry < 32; ++entry) {
                    own.nodes[cube_index(at + cube_coordinates(entry % 8, 2), side)]
                        .sums[entry / 8] += sums[entry];
                }
            }
        });
        own.low = convert<int>(held.low);
        own.high = convert<int>(held.high);
    }

    UNDINE_FLATTEN void merge(std::size_t brick) {
        auto& nodes = tiles_[brick].nodes;
        nodes.fill({});
        for_box(all_axes(-1), all_axes(1), [&](const Int3& step) {
            const int other = runs_.bricks().find(bricks_.key(brick) + step);
            if (other < 0) {
                return;
            }
            const auto end = [&](int axis, int at) {
                return step[axis] == 0 ? at : 4 + 4 * step[axis];
            };
            for_box({end(0, 0), end(1, 0), end(2, 0)}, {end(0, 8), end(1, 8), end(2, 8)},
                    [&](const Int3& at) {
                        const Node given = deposits_[other].nodes[cube_index(at - 8 * step, side)];
                        for (int k = 0; k < 4; ++k) {
                            nodes[cube_index(at, side)].sums[k] += given.sums[k];
                        }
                    });
        });
    }

    void find_capacity(const LocalDomain& domain, std::size_t brick) {
        const Point first = convert<float>(8 * bricks_.key(brick)) + all_axes(0.5F);
        std::array<std::array<float, side>, 3> shares{};
        for_box({}, {side - 1, 2, 0}, [&](const Int3& at) {
            shares[at[1]][at[0]] =
                open_share(domain.to_end(at[1], first[at[1]] + static_cast<float>(at[0])));
        });
        const bool near_collider = domain.clearance(first + all_axes(4.0F)) < 8;
        for_box({}, all_axes(side - 1), [&](const Int3& at) {
            float share = shares[0][at[0]] * shares[1][at[1]] * shares[2][at[2]];
            if (const Point p = first + convert<float>(at);
                near_collider && share > 0 && domain.clearance(p) < 1) {
                share *=
                    open_share(static_cast<float>(domain.solids.distance(domain.in_domain(p))));
            }
            tiles_[brick].capacity[cube_index(at, side)] = share;
        });
    }

    BrickRuns runs_;
    std::vector<Deposit> deposits_;
    BlockMap bricks_;
    std::vector<Tile> tiles_;
};

} // namespace undine::detail::meshing
