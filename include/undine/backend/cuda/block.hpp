// The work of one block of GPU threads, apart from CUDA's own syntax.
//
// A block program has a type `Shared` and is called as `program(thread, shared)` by each of
// `block_threads` threads. A thread has `index()`, `block()`, `barrier()` and
// `shuffle_down(value, lanes)`. Shared memory starts out holding anything at all.
#pragma once

#include <undine/backend/cuda/sites.hpp>

namespace undine::detail {

inline constexpr int warp_threads = 32;
inline constexpr int block_threads = 128;
/// The shared memory that a block may use on every supported GPU without opting in to more.
inline constexpr std::size_t shared_bytes = std::size_t{48} * 1024;

struct NoShared {};

struct Add {
    template <class T> UNDINE_HD T operator()(T a, T b) const { return a + b; }
};

struct Larger {
    template <class T> UNDINE_HD T operator()(T a, T b) const { return max(a, b); }
};

template <class T> using WarpResults = std::array<T, block_threads / warp_threads>;

/// Combines one value from each thread in a fixed order, and gives every thread the result.
template <class Thread, class T, class Combine>
UNDINE_HD T block_reduce(Thread& thread, WarpResults<T>& warps, T value, Combine combine) {
    UNDINE_UNROLL
    for (int lanes_apart = warp_threads / 2; lanes_apart > 0; lanes_apart /= 2) {
        value = combine(value, thread.shuffle_down(value, lanes_apart));
    }
    if (thread.index() % warp_threads == 0) {
        warps[thread.index() / warp_threads] = value;
    }
    thread.barrier();
    value = warps[0];
    for (std::size_t warp = 1; warp < warps.size(); ++warp) {
        value = combine(value, warps[warp]);
    }
    thread.barrier(); // The next reduction writes where this one reads.
    return value;
}

template <class Kernel>
concept HasStencilField = requires(const Kernel& kernel) { kernel.stencil_field(); };

template <class Real, int N, class Kernel>
using TileFor = std::conditional_t<HasStencilField<Kernel>, CellTile<Real, N>, NoShared>;

/// Copies one field of a brick, and of the cells beside its six sides, into shared memory.
template <class Real, int N, class Thread>
UNDINE_HD void fill_tile(Thread& thread, const Bricks<N>& bricks, int brick, const Real* field,
                         CellTile<Real, N>& tile) {
    const int first = brick * Bricks<N>::cells;
    for (int local = thread.index(); local < Bricks<N>::cells; local += block_threads) {
        tile.cells[local] = field[first + local];
    }
    for (int i = thread.index(); i < 6 * N * N; i += block_threads) {
        const auto [u, v, side] = Int3{i % N, i / N % N, i / (N * N)};
        const int axis = side / 2;
        const Int3 cell = along(axis, side % 2 * bricks.links[brick].last[axis]) +
                          along((axis + 1) % 3, u) + along((axis + 2) % 3, v);
        tile.sides[side][u + N * v] =
            field[bricks.beside(first + cube_index(cell, N), cell, axis, side % 2)];
    }
    thread.barrier();
}

/// Visits this thread's share of the cells of its block's brick.
template <class Real, int N, class Thread, class Kernel, class Visit>
UNDINE_HD void for_own_cells(Thread& thread, const Bricks<N>& bricks, const Kernel& kernel,
                             TileFor<Real, N, Kernel>& tile, const Visit& visit) {
    const int brick = bricks.visit(thread.block());
    if constexpr (HasStencilField<Kernel>) {
        fill_tile(thread, bricks, brick, kernel.stencil_field(), tile);
    }
    for (int local = thread.index(); local < Bricks<N>::cells; local += block_threads) {
        const GpuSite<Real, N> site(bricks, brick, local);
        if constexpr (HasStencilField<Kernel>) {
            visit(TiledSite<Real, N>(site, kernel.stencil_field(), tile, bricks.links[brick].last));
        } else {
            visit(site);
        }
    }
}

/// Visits this thread's share of the particles of its block's bin.
template <class Real, class Thread, class Visit>
UNDINE_HD void for_own_particles(const Thread& thread, const Bins& bins, const Visit& visit) {
    const int brick = bins.brick[thread.block()];
    const std::size_t end = bins.starts[thread.block() + 1];
    for (std::size_t i = bins.starts[thread.block()] + thread.index(); i < end;
         i += block_threads) {
        visit(GpuParticle<Real>(brick, i));
    }
}

} // namespace undine::detail
