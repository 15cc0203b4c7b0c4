// Block programs that gather from a brick's tile and scatter to it, through shared memory.
#pragma once

#include <undine/backend/atomics.hpp>
#include <undine/backend/cuda/block.hpp>
#include <undine/backend/transfer.hpp>

#include <limits>

namespace undine::detail {

template <class Real, int N, std::size_t Pairs, class Kernel> struct GatherProgram {
    static constexpr int side = N + 2 * gather_halo;
    static constexpr int nodes = side * side * side;
    using Shared = std::array<std::array<std::array<Real, 2>, nodes>, Pairs>;
    static_assert(sizeof(Shared) <= shared_bytes, "on a GPU, bricks are 4 or 8 cells wide");

    Bricks<N> bricks;
    Bins bins;
    std::array<FieldPair<Real>, Pairs> fields;
    Kernel kernel;

    struct Tile {
        const Shared& shared;

        [[nodiscard]] UNDINE_HD static int locate(const Vec3<Real>& base) {
            return cube_index(convert<int>(base) + Int3{gather_halo, gather_halo, gather_halo},
                              side);
        }

        [[nodiscard]] UNDINE_HD PairEdge<Real> edge(int pair, int place, int y, int z) const {
            const auto* node = &shared[pair][place + cube_index({0, y, z}, side)];
            return {node[0][0], node[0][1], node[1][0], node[1][1]};
        }
    };

    template <class Thread> UNDINE_HD void operator()(Thread& thread, Shared& shared) const {
        const int brick = bins.brick[thread.block()];
        for (int node = thread.index(); node < nodes; node += block_threads) {
            const int index = bricks.locate(brick, cube_coordinates(node, side) -
                                                       Int3{gather_halo, gather_halo, gather_halo});
            for (std::size_t pair = 0; pair < Pairs; ++pair) {
                shared[pair][node] = {fields[pair][0][index], fields[pair][1][index]};
            }
        }
        thread.barrier();
        const Tile tile{shared};
        for_own_particles<Real>(thread, bins,
                                [&](const GpuParticle<Real>& particle) { kernel(particle, tile); });
    }
};

/// Adds in 64-bit fixed point, so that the order of threads cannot change a sum. One launch takes
/// the bricks of one colour, and so no two blocks add to the same node.
///
/// Fixed point has no infinity and no NaN. A particle with such a value marks its eight nodes
/// instead, and their sums become NaN, as they would in floating point.
template <class Real, int N, std::size_t Channels, class Kernel> struct ScatterProgram {
    static constexpr int side = N + 2;
    static constexpr int nodes = side * side * side;

    struct Shared {
        std::array<AtomicSum, nodes> sums;
        std::array<AtomicSum, nodes> weights;
        WarpResults<Real> warps;
        std::array<std::uint8_t, nodes> not_finite;
    };
    static_assert(sizeof(Shared) <= shared_bytes, "on a GPU, bricks are 4 or 8 cells wide");

    Bricks<N> bricks;
    Bins bins;
    int colour;
    std::array<ScatterTarget<Real>, Channels> targets;
    Kernel kernel;

    template <class Thread> UNDINE_HD void operator()(Thread& thread, Shared& shared) const {
        const int brick = bins.brick[thread.block()];
        if (colour_of(bricks.keys[brick], bricks.period) != colour) {
            return;
        }
        const double count = bins.starts[thread.block() + 1] - bins.starts[thread.block()];
        for (int channel = 0; channel < static_cast<int>(Channels); ++channel) {
            for (int node = thread.index(); node < nodes; node += block_threads) {
                shared.sums[node] = 0;
                shared.weights[node] = 0;
                shared.not_finite[node] = 0;
            }
            // The reduction's barriers also separate the clearing from the adding.
            const Real largest =
                block_reduce(thread, shared.warps, largest_value(thread, channel), Larger{});
            const Units units{static_cast<Real>(0x1p62 / count / max<double>(largest, 1e-12)),
                              static_cast<Real>(0x1p62 / count)};
            for_own_particles<Real>(thread, bins, [&](const GpuParticle<Real>& particle) {
                add(shared, kernel(channel, particle), units, targets[channel].sum != nullptr);
            });
            thread.barrier();
            flush(thread, shared, brick, units, targets[channel]);
        }
    }

    /// The number of fixed-point steps in a value of 1, for the sums and for the weights.
    struct Units {
        Real sum;
        Real weight;
    };

    /// An upper bound on the magnitude that a splat adds to any node.
    UNDINE_HD static Real bound_of(const Splat<Real>& splat) {
        return abs(splat.value) + abs(splat.slope[0]) + abs(splat.slope[1]) + abs(splat.slope[2]);
    }

    UNDINE_HD static bool is_finite(Real bound) {
        return bound <= std::numeric_limits<Real>::max();
    }

    /// The largest finite `bound_of` among this thread's particles.
    template <class Thread>
    [[nodiscard]] UNDINE_HD Real largest_value(const Thread& thread, int channel) const {
        Real largest = 0;
        if (targets[channel].sum != nullptr) {
            for_own_particles<Real>(thread, bins, [&](const GpuParticle<Real>& particle) {
                const Real bound = bound_of(kernel(channel, particle));
                largest = is_finite(bound) ? max(largest, bound) : largest;
            });
        }
        return largest;
    }

    UNDINE_HD static void add(Shared& shared, const Splat<Real>& splat, const Units& units,
                              bool has_values) {
        const auto fixed = [](Real value) {
            return static_cast<AtomicSum>(static_cast<long long>(value));
        };
        const bool finite = is_finite(bound_of(splat));
        UNDINE_UNROLL
        for (int corner = 0; corner < 8; ++corner) {
            const Int3 offset = cube_coordinates(corner, 2);
            Real weight = splat.masked && (splat.keep[0] >> corner & 1) == 0 ? 0 : 1;
            for (int axis = 0; axis < 3; ++axis) {
                weight *= offset[axis] == 1 ? splat.stencil.fraction[axis]
                                            : 1 - splat.stencil.fraction[axis];
            }
            const int node =
                cube_index(convert<int>(splat.stencil.base) + offset + Int3{1, 1, 1}, side);
            atomic_add(&shared.weights[node], fixed(weight * units.weight));
            if (has_values && !finite) {
                atomic_store(&shared.not_finite[node], std::uint8_t{1});
            } else if (has_values) {
                atomic_add(&shared.sums[node],
                           fixed(weight * (splat.value + dot(splat.slope, convert<Real>(offset))) *
                                 units.sum));
            }
        }
    }

    /// Adds the tile to the grid. Each thread takes the nodes that it cleared. In a period of one
    /// brick, two nodes of the tile are the same node of the grid, so the halo's eight octants take
    /// turns.
    template <class Thread>
    UNDINE_HD void flush(Thread& thread, const Shared& shared, int brick, const Units& units,
                         const ScatterTarget<Real>& target) const {
        const auto real = [](AtomicSum value) {
            return static_cast<Real>(static_cast<long long>(value));
        };
        const int wraps = (bricks.period[0] == 1 ? 1 : 0) | (bricks.period[1] == 1 ? 2 : 0) |
                          (bricks.period[2] == 1 ? 4 : 0);
        for (int turn = 0; turn <= wraps; ++turn) {
            for (int node = thread.index(); node < nodes; node += block_threads) {
                const Int3 cell = cube_coordinates(node, side) - Int3{1, 1, 1};
                const auto in_halo = [&](int axis) {
                    return cell[axis] < 0 || cell[axis] >= N ? 1 << axis : 0;
                };
                const int index = bricks.locate(brick, cell);
                if (((in_halo(0) | in_halo(1) | in_halo(2)) & wraps) == turn &&
                    index >= Bricks<N>::cells) {
                    target.weight[index] += real(shared.weights[node]) / units.weight;
                    if (target.sum != nullptr) {
                        target.sum[index] += shared.not_finite[node] != 0
                                                 ? std::numeric_limits<Real>::quiet_NaN()
                                                 : real(shared.sums[node]) / units.sum;
                    }
                }
            }
            if (turn < wraps) {
                thread.barrier();
            }
        }
    }
};

} // namespace undine::detail
