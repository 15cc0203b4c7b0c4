// Transposes between SIMD lanes and short records in memory. xsimd 8 has no transpose, so the x86
// paths use intrinsics.
#pragma once

#include <undine/backend/cpu/batch.hpp>

#include <algorithm>

UNDINE_BEGIN_INTRINSICS
namespace undine::detail {

template <class Lane>
inline constexpr bool is_wide_float = std::same_as<ScalarOf<Lane>, float> && width_of<Lane> >= 8;

// NOLINTBEGIN(portability-simd-intrinsics)

/// Transposes each 4 by 4 block of floats by itself.
template <class Lane> std::array<Lane, 4> transposed_by_fours([[maybe_unused]] const Lane* rows) {
    std::array<Lane, 4> result;
#if XSIMD_WITH_AVX512DQ
    if constexpr (width_of<Lane> == 16) {
        const __m512 low01 = _mm512_unpacklo_ps(rows[0], rows[1]);
        const __m512 high01 = _mm512_unpackhi_ps(rows[0], rows[1]);
        const __m512 low23 = _mm512_unpacklo_ps(rows[2], rows[3]);
        const __m512 high23 = _mm512_unpackhi_ps(rows[2], rows[3]);
        result = {_mm512_shuffle_ps(low01, low23, 0x44), _mm512_shuffle_ps(low01, low23, 0xee),
                  _mm512_shuffle_ps(high01, high23, 0x44), _mm512_shuffle_ps(high01, high23, 0xee)};
    }
#endif
#if XSIMD_WITH_AVX
    if constexpr (width_of<Lane> == 8) {
        const __m256 low01 = _mm256_unpacklo_ps(rows[0], rows[1]);
        const __m256 high01 = _mm256_unpackhi_ps(rows[0], rows[1]);
        const __m256 low23 = _mm256_unpacklo_ps(rows[2], rows[3]);
        const __m256 high23 = _mm256_unpackhi_ps(rows[2], rows[3]);
        result = {_mm256_shuffle_ps(low01, low23, 0x44), _mm256_shuffle_ps(low01, low23, 0xee),
                  _mm256_shuffle_ps(high01, high23, 0x44), _mm256_shuffle_ps(high01, high23, 0xee)};
    }
#endif
    return result;
}

/// Result k holds from[offsets[lane] + k]. Four short loads and a transpose are several times
/// quicker than four hardware gathers.
template <class Lane>
std::array<Lane, 4> load_quads(const ScalarOf<Lane>* from, const PerLane<int, Lane>& offsets) {
#if XSIMD_WITH_AVX
    if constexpr (is_wide_float<Lane>) {
        const auto pair = [&](int lane) {
            return _mm256_loadu2_m128(from + offsets[lane + 4], from + offsets[lane]);
        };
        const auto row = [&](int lane) -> Lane {
            if constexpr (width_of<Lane> == 16) {
                return _mm512_insertf32x8(_mm512_castps256_ps512(pair(lane)), pair(lane + 8), 1);
            } else {
                return pair(lane);
            }
        };
        const std::array<Lane, 4> rows{row(0), row(1), row(2), row(3)};
        return transposed_by_fours(rows.data());
    }
#endif
    const auto column = [&](int k) {
        return lanes_from<Lane>([&](int lane) { return from[offsets[lane] + k]; });
    };
    return {column(0), column(1), column(2), column(3)};
}

/// Result i holds lane i of each of `rows`, of which there are as many as a `RowBatch` is wide.
template <class Lane> PerLane<RowBatch<ScalarOf<Lane>>, Lane> transposed(const Lane* rows) {
    PerLane<RowBatch<ScalarOf<Lane>>, Lane> result;
#if XSIMD_WITH_AVX
    if constexpr (is_wide_float<Lane>) {
        const auto first = transposed_by_fours(rows);
        const auto second = transposed_by_fours(rows + 4);
        UNDINE_UNROLL
        for (int i = 0; i < 4; ++i) {
            if constexpr (width_of<Lane> == 16) {
                const __m512 low = _mm512_permutex2var_ps(
                    first[i],
                    _mm512_set_epi32(23, 22, 21, 20, 7, 6, 5, 4, 19, 18, 17, 16, 3, 2, 1, 0),
                    second[i]);
                const __m512 high = _mm512_permutex2var_ps(
                    first[i],
                    _mm512_set_epi32(31, 30, 29, 28, 15, 14, 13, 12, 27, 26, 25, 24, 11, 10, 9, 8),
                    second[i]);
                result[i] = _mm512_castps512_ps256(low);
                result[i + 4] = _mm512_extractf32x8_ps(low, 1);
                result[i + 8] = _mm512_castps512_ps256(high);
                result[i + 12] = _mm512_extractf32x8_ps(high, 1);
            } else {
                result[i] = _mm256_permute2f128_ps(first[i], second[i], 0x20);
                result[i + 4] = _mm256_permute2f128_ps(first[i], second[i], 0x31);
            }
        }
    } else {
        const std::array<Lane, 4> pairs{
            _mm256_unpacklo_pd(rows[0], rows[1]), _mm256_unpackhi_pd(rows[0], rows[1]),
            _mm256_unpacklo_pd(rows[2], rows[3]), _mm256_unpackhi_pd(rows[2], rows[3])};
        UNDINE_UNROLL
        for (int i = 0; i < 2; ++i) {
            result[i] = _mm256_permute2f128_pd(pairs[i], pairs[i + 2], 0x20);
            result[i + 2] = _mm256_permute2f128_pd(pairs[i], pairs[i + 2], 0x31);
        }
    }
#else
    constexpr int half = width_of<Lane> / 2;
    std::copy_n(rows, result.size(), result.begin());
    UNDINE_UNROLL
    for (int round = 1; round <= half; round *= 2) {
        const PerLane<Lane, Lane> from = result;
        UNDINE_UNROLL
        for (int i = 0; i < half; ++i) {
            result[2 * i] = xsimd::zip_lo(from[i], from[i + half]);
            result[2 * i + 1] = xsimd::zip_hi(from[i], from[i + half]);
        }
    }
#endif
    return result;
}

// NOLINTEND(portability-simd-intrinsics)

} // namespace undine::detail
UNDINE_END_INTRINSICS
