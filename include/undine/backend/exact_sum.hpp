// A sum of real numbers that many threads may add to.
#pragma once

#include <undine/backend/atomics.hpp>
#include <undine/core/lanes.hpp>

namespace undine::detail {

/// An atomic sum in fixed point, so that the order of its terms does not matter. It has two words
/// for the sake of range.
struct ExactSum {
    AtomicSum whole = 0;
    AtomicSum fraction = 0;

    UNDINE_HD void add(double value) {
        const double scaled = clamp(value * 0x1p8, -0x1p60, 0x1p60);
        const auto high = static_cast<long long>(scaled);
        const auto low = static_cast<long long>((scaled - static_cast<double>(high)) * 0x1p34);
        if (high != 0) {
            atomic_add(&whole, static_cast<AtomicSum>(high));
        }
        if (low != 0) {
            atomic_add(&fraction, static_cast<AtomicSum>(low));
        }
    }

    [[nodiscard]] UNDINE_HD double value() const {
        return static_cast<double>(static_cast<long long>(whole)) * 0x1p-8 +
               static_cast<double>(static_cast<long long>(fraction)) * 0x1p-42;
    }
};

} // namespace undine::detail
