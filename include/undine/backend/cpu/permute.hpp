// Applies the permutation that a sort has found to an array of numbers.
//
// Most particles stay in their brick, so a batch's sources mostly lie close together. The batch is
// then shuffled out of a few vector loads, which is quicker than a load for each lane.
#pragma once

#include <undine/backend/cpu/batch.hpp>
#include <undine/backend/cpu/memory.hpp>

#include <cstdint>

UNDINE_BEGIN_INTRINSICS
namespace undine::detail {

/// Permutes one batch if all its sources lie in a short window that starts at the first. Otherwise
/// returns false and writes nothing. The window may reach into an allocation's padding.
template <class Real>
bool permute_nearby([[maybe_unused]] const std::uint32_t* order, [[maybe_unused]] const Real* from,
                    [[maybe_unused]] Real* to) {
    // NOLINTBEGIN(portability-simd-intrinsics): xsimd 8 cannot shuffle by indices in lanes.
#if XSIMD_WITH_AVX2
    if constexpr (std::same_as<Real, float>) {
        static_assert(64 * sizeof(Real) <= host_padding);
        const float* window = from + order[0];
#if XSIMD_WITH_AVX512DQ
        const __m512i steps = _mm512_sub_epi32(_mm512_loadu_si512(order),
                                               _mm512_set1_epi32(static_cast<int>(order[0])));
        if (_mm512_test_epi32_mask(steps, _mm512_set1_epi32(~63)) != 0) {
            return false;
        }
        const auto half = [&](int first) {
            return _mm512_permutex2var_ps(load_batch(window + first), steps,
                                          load_batch(window + first + 16));
        };
        _mm512_storeu_ps(to,
                         _mm512_mask_blend_ps(_mm512_test_epi32_mask(steps, _mm512_set1_epi32(32)),
                                              half(0), half(32)));
#else
        const __m256i steps =
            _mm256_sub_epi32(load_row(order), _mm256_set1_epi32(static_cast<int>(order[0])));
        if (_mm256_testz_si256(steps, _mm256_set1_epi32(~15)) == 0) {
            return false;
        }
        _mm256_storeu_ps(to, _mm256_blendv_ps(_mm256_permutevar8x32_ps(load_row(window), steps),
                                              _mm256_permutevar8x32_ps(load_row(window + 8), steps),
                                              _mm256_castsi256_ps(_mm256_slli_epi32(steps, 28))));
#endif
        return true;
    }
#endif
    // NOLINTEND(portability-simd-intrinsics)
    return false;
}

/// to[i] = from[order[i]], for i from `first` up to `last`, of `count` in all.
template <class Real>
void permute_range(const std::uint32_t* order, std::size_t count, const Real* from, Real* to,
                   std::size_t first, std::size_t last) {
    constexpr std::size_t width = width_of<Batch<Real>>;
    constexpr std::size_t lead = 256;
    for (; first + width <= last; first += width) {
        const std::size_t ahead = std::min(first + lead, count - width);
        prefetch(from + order[ahead]);
        prefetch(from + order[ahead + width / 2]);
        prefetch(to + ahead);
        if (!permute_nearby(order + first, from, to + first)) {
            UNDINE_UNROLL
            for (std::size_t lane = 0; lane < width; ++lane) {
                to[first + lane] = from[order[first + lane]];
            }
        }
    }
    for (; first < last; ++first) {
        to[first] = from[order[first]];
    }
}

} // namespace undine::detail
UNDINE_END_INTRINSICS
