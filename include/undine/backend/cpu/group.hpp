// A parallel, stable counting sort. It is fast when any short run of the input holds only a few
// distinct keys, as is true of particles' brick keys after a substep.
#pragma once

#include <undine/backend/backend.hpp>
#include <undine/backend/cpu/batch.hpp>
#include <undine/backend/cpu/parallel.hpp>

#include <algorithm>
#include <bit>
#include <numeric>
#include <tuple>
#include <vector>

namespace undine::detail {

class CountingSort {
public:
    template <class Backend>
    void run(const BrickKey* keys, std::size_t count, Groups<Backend>& groups) {
        const std::size_t chunk_count = (count + chunk_size - 1) / chunk_size;
        chunks_.resize(std::max(chunks_.size(), chunk_count));
        const auto for_chunks = [&](const auto& visit) {
            const auto visit_some = [&](std::size_t first, std::size_t last) {
                for (std::size_t c = first; c < last; ++c) {
                    visit(chunks_[c], c * chunk_size, std::min(chunk_size, count - c * chunk_size));
                }
            };
            run_in_parallel(chunk_count, 1, loop_body(visit_some));
        };

        for_chunks([&](Chunk& chunk, std::size_t first, std::size_t size) {
            chunk.tally(keys + first, size);
        });
        groups.order.resize(count);
        const std::uint32_t kept = assign_places(chunk_count, groups);
        std::uint32_t* order = groups.order.data();
        for_chunks([&](Chunk& chunk, std::size_t first, std::size_t /*size*/) {
            chunk.place(static_cast<std::uint32_t>(first), order);
        });
        groups.order.resize(kept);
    }

private:
    static constexpr std::size_t chunk_size = 16384;
    static constexpr std::size_t block_size = 64;

    /// The items of one block that have the same key.
    struct BlockMatches {
        std::uint64_t members; ///< One bit for each item of the block.
        std::uint32_t first;   ///< The block's first item, within its chunk.
        std::uint32_t kind;    ///< The key's index in `distinct`.
    };

    /// The histogram of one thread's range of items.
    struct Chunk {
        std::vector<BrickKey> distinct;
        std::vector<std::uint32_t> places; ///< By kind: first a count, then the next free place.
        std::vector<BlockMatches> block_matches;
        std::vector<std::int16_t> table; ///< Open addressing into `distinct`; -1 is free.

        void tally(const BrickKey* keys, std::size_t size) {
            distinct.clear();
            places.clear();
            block_matches.clear();
            table.assign(1024, -1);
            for (std::size_t first = 0; first < size; first += block_size) {
                const std::size_t count = std::min(block_size, size - first);
                for (std::uint64_t left = ~std::uint64_t{0} >> (block_size - count); left != 0;) {
                    const BrickKey key = keys[first + std::countr_zero(left)];
                    const std::uint64_t members = matches(keys + first, count, key);
                    const int known = table[slot_of(key)];
                    const auto kind = static_cast<std::uint32_t>(known < 0 ? insert(key) : known);
                    block_matches.push_back({members, static_cast<std::uint32_t>(first), kind});
                    places[kind] += std::popcount(members);
                    left &= ~members;
                }
            }
        }

        void place(std::uint32_t first_of_chunk, std::uint32_t* order) {
            for (const BlockMatches& match : block_matches) {
                std::uint32_t* to = order + places[match.kind];
                places[match.kind] += std::popcount(match.members);
                const std::uint32_t first = first_of_chunk + match.first;
                if (~match.members == 0) {
                    std::iota(to, to + block_size, first);
                    continue;
                }
                for (std::uint64_t left = match.members; left != 0; left &= left - 1) {
                    *to++ = first + std::countr_zero(left);
                }
            }
        }

        static std::uint64_t matches(const BrickKey* keys, std::size_t count, BrickKey key) {
            std::uint64_t bits = 0;
            std::size_t i = 0;
            // NOLINTBEGIN(portability-simd-intrinsics): xsimd 8 cannot gather a mask's bits.
#if XSIMD_WITH_AVX2
            if (count == block_size) {
                const RowBatch<BrickKey> wanted(key);
                UNDINE_UNROLL
                for (; i < block_size; i += 4) {
                    const __m256i same = _mm256_cmpeq_epi64(load_row(keys + i), wanted);
                    bits |=
                        static_cast<std::uint64_t>(_mm256_movemask_pd(_mm256_castsi256_pd(same)))
                        << i;
                }
            }
#endif
            // NOLINTEND(portability-simd-intrinsics)
            for (; i < count; ++i) {
                bits |= static_cast<std::uint64_t>(keys[i] == key) << i;
            }
            return bits;
        }

        [[nodiscard]] std::size_t slot_of(BrickKey key) const {
            const std::size_t mask = table.size() - 1;
            std::size_t slot = ((key ^ key >> 29) * 0x9e3779b97f4a7c15U >> 44) & mask;
            while (table[slot] >= 0 && distinct[table[slot]] != key) {
                slot = (slot + 1) & mask;
            }
            return slot;
        }

        UNDINE_NOINLINE int insert(BrickKey key) {
            std::size_t first = distinct.size();
            distinct.push_back(key);
            places.push_back(0);
            if (8 * distinct.size() > table.size()) {
                table.assign(4 * table.size(), -1);
                first = 0;
            }
            for (std::size_t kind = first; kind < distinct.size(); ++kind) {
                table[slot_of(distinct[kind])] = static_cast<std::int16_t>(kind);
            }
            return static_cast<int>(distinct.size()) - 1;
        }
    };

    /// Turns each chunk's counts into places, fills in the groups, and returns the items kept.
    template <class Backend>
    std::uint32_t assign_places(std::size_t chunk_count, Groups<Backend>& groups) {
        std::vector<std::tuple<BrickKey, std::size_t, std::uint32_t*>> runs;
        for (std::size_t c = 0; c < chunk_count; ++c) {
            for (std::size_t kind = 0; kind < chunks_[c].distinct.size(); ++kind) {
                runs.emplace_back(chunks_[c].distinct[kind], c, &chunks_[c].places[kind]);
            }
        }
        std::sort(runs.begin(), runs.end());

        std::vector<BrickKey> keys;
        std::vector<std::uint32_t> starts;
        std::uint32_t next = 0;
        std::uint32_t kept = 0;
        for (const auto& [key, chunk, place] : runs) {
            if (key != no_key && (keys.empty() || keys.back() != key)) {
                keys.push_back(key);
                starts.push_back(next);
            }
            next += std::exchange(*place, next);
            kept = key != no_key ? next : kept;
        }
        starts.push_back(kept);
        groups.keys.upload(keys);
        groups.starts.upload(starts);
        return kept;
    }

    std::vector<Chunk> chunks_;
};

} // namespace undine::detail
