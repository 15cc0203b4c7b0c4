// Block programs that loop over items, cells or particles, and those that reduce over them.
#pragma once

#include <undine/backend/cuda/block.hpp>

#include <limits>

namespace undine::detail {

template <class Kernel> struct MapProgram {
    using Shared = NoShared;

    std::size_t count;
    Kernel kernel;

    template <class Thread> UNDINE_HD void operator()(Thread& thread, Shared& /*shared*/) const {
        const std::size_t i = std::size_t{block_threads} * thread.block() + thread.index();
        if (i < count) {
            kernel(i);
        }
    }
};

template <class Real, int N, class Kernel> struct CellsProgram {
    using Shared = TileFor<Real, N, Kernel>;

    Bricks<N> bricks;
    Kernel kernel;

    template <class Thread> UNDINE_HD void operator()(Thread& thread, Shared& shared) const {
        for_own_cells<Real>(thread, bricks, kernel, shared, kernel);
    }
};

/// The first stage of a sum: `Terms` partial sums for each brick.
template <class Real, int N, std::size_t Terms, class Kernel> struct BrickSumsProgram {
    struct Shared {
        WarpResults<double> warps;
        TileFor<Real, N, Kernel> tile;
    };

    Bricks<N> bricks;
    double* partial_sums;
    Kernel kernel;

    template <class Thread> UNDINE_HD void operator()(Thread& thread, Shared& shared) const {
        std::array<double, Terms> sums{};
        for_own_cells<Real>(thread, bricks, kernel, shared.tile, [&](const auto& site) {
            const auto terms = kernel(site);
            for (std::size_t term = 0; term < Terms; ++term) {
                sums[term] += terms[term];
            }
        });
        for (std::size_t term = 0; term < Terms; ++term) {
            const double sum = block_reduce(thread, shared.warps, sums[term], Add{});
            if (thread.index() == 0) {
                partial_sums[term * bricks.count + thread.block()] = sum;
            }
        }
    }
};

/// The second stage of a sum: one block adds up the partial sums of each term.
struct FinishSumsProgram {
    using Shared = WarpResults<double>;

    const double* partial_sums;
    std::size_t count;
    double* sums;

    template <class Thread> UNDINE_HD void operator()(Thread& thread, Shared& shared) const {
        double sum = 0;
        for (std::size_t i = thread.index(); i < count; i += block_threads) {
            sum += partial_sums[count * thread.block() + i];
        }
        sum = block_reduce(thread, shared, sum, Add{});
        if (thread.index() == 0) {
            sums[thread.block()] = sum;
        }
    }
};

template <class Real, class Kernel> struct ParticlesProgram {
    using Shared = NoShared;

    Bins bins;
    Kernel kernel;

    template <class Thread> UNDINE_HD void operator()(Thread& thread, Shared& /*shared*/) const {
        for_own_particles<Real>(thread, bins, kernel);
    }
};

template <class Real, std::size_t Terms, class Kernel> struct BinMaximaProgram {
    using Shared = WarpResults<Real>;

    Bins bins;
    std::array<Real, Terms>* maxima;
    Kernel kernel;

    template <class Thread> UNDINE_HD void operator()(Thread& thread, Shared& shared) const {
        std::array<Real, Terms> highest{};
        for (Real& value : highest) {
            value = std::numeric_limits<Real>::lowest();
        }
        for_own_particles<Real>(thread, bins, [&](const GpuParticle<Real>& particle) {
            const auto terms = kernel(particle);
            for (std::size_t term = 0; term < Terms; ++term) {
                highest[term] = max(highest[term], terms[term]);
            }
        });
        for (Real& value : highest) {
            value = block_reduce(thread, shared, value, Larger{});
        }
        if (thread.index() == 0) {
            maxima[thread.block()] = highest;
        }
    }
};

} // namespace undine::detail
