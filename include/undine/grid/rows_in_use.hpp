// The rows of cells that hold a solve's unknowns, for `Bricks::rows`.
//
// A film or a thread fills only a small part of the bricks that it touches, and a coarse multigrid
// level less still. A GPU gives each brick a block of threads whatever it holds, so only a host
// backend finds the rows.
#pragma once

#include <undine/grid/field.hpp>

namespace undine::detail {

/// Finds the rows of one layer of a brick in which a field is positive: anywhere, in the first
/// cell, and in the last.
template <class C> struct FindRowsInUse {
    const RealOf<C>* field;
    std::uint32_t* rows;
    std::array<std::uint32_t, 2>* ends;

    UNDINE_HD void operator()(std::size_t layer) const {
        constexpr int n = C::brick_size;
        std::uint32_t found = 0;
        std::array<std::uint32_t, 2> at_ends{};
        for (int y = 0; y < n; ++y) {
            const RealOf<C>* row = field + (layer * n + y) * n;
            std::uint32_t positive = 0;
            for (int x = 0; x < n; ++x) {
                positive |= row[x] > 0 ? 1U : 0U;
            }
            found |= positive << y;
            at_ends[0] |= (row[0] > 0 ? 1U : 0U) << y;
            at_ends[1] |= (row[n - 1] > 0 ? 1U : 0U) << y;
        }
        rows[layer] = found;
        ends[layer] = at_ends;
    }
};

/// Finds the rows of one layer that are within a cell of a positive value, along every axis.
template <int N> struct WidenRows {
    const int* around;
    const std::uint32_t* rows;
    const std::array<std::uint32_t, 2>* ends;
    std::uint32_t* widened;

    UNDINE_HD void operator()(std::size_t layer) const {
        const auto brick = static_cast<int>(layer / N);
        std::uint64_t found = 0; // Bit y + 1 stands for row y, from −1 to N.
        for (int k = 0; k < 27 && brick > 0; ++k) {
            const Int3 offset = around_offset(k);
            const int z = static_cast<int>(layer % N) + offset[2] + N;
            const int other =
                N * around[27 * brick + around_slot({offset[0], offset[1], z / N - 1})] + z % N;
            const std::uint64_t own =
                offset[0] == 0 ? rows[other] : ends[other][(1 - offset[0]) / 2];
            found |= offset[1] < 0 ? own >> (N - 1) : own << (1 + N * offset[1]);
        }
        widened[layer] = static_cast<std::uint32_t>((found | found >> 1U | found >> 2U) &
                                                    ((std::uint64_t{1} << N) - 1));
    }
};

template <class C> class RowsInUse {
public:
    static constexpr bool is_worthwhile = BackendOf<C>::memory_space == MemorySpace::host;

    /// Finds the rows in which `field` is positive.
    void find(BackendOf<C>& backend, StageName stage, const Field<C>& field) {
        if constexpr (is_worthwhile) {
            rows_.resize(field.size() / (C::brick_size * C::brick_size));
            ends_.resize(rows_.size());
            backend.map(stage, rows_.size(),
                        FindRowsInUse<C>{field.data(), rows_.data(), ends_.data()});
        }
    }

    /// `bricks`, without the rows that are not in use.
    [[nodiscard]] BricksOf<C> narrowed(BricksOf<C> bricks) const {
        bricks.rows = rows_.data();
        return bricks;
    }

    /// `bricks`, which must be all of the grid's, without the rows that are more than a cell from
    /// any in use. `storage` must outlive the result.
    [[nodiscard]] BricksOf<C> widened(BackendOf<C>& backend, StageName stage, BricksOf<C> bricks,
                                      Array<C, std::uint32_t>& storage) const {
        if constexpr (is_worthwhile) {
            storage.resize(rows_.size());
            backend.map(stage, storage.size(),
                        WidenRows<C::brick_size>{bricks.around, rows_.data(), ends_.data(),
                                                 storage.data()});
            bricks.rows = storage.data();
        }
        return bricks;
    }

private:
    Array<C, std::uint32_t> rows_;
    Array<C, std::array<std::uint32_t, 2>> ends_;
};

} // namespace undine::detail
