// Random numbers as a pure function of a key, so that no thread order can change them.
#pragma once

#include <undine/core/portable.hpp>

#include <cstdint>

namespace undine::detail {

class RandomKey {
public:
    UNDINE_HD explicit constexpr RandomKey(std::uint64_t seed) : bits_(scramble(seed)) {}

    /// An independent key for one of many things: a cell, a particle, a step.
    [[nodiscard]] UNDINE_HD constexpr RandomKey with(std::int64_t part) const {
        return RandomKey(bits_ ^ static_cast<std::uint64_t>(part));
    }

    /// One of the key's three numbers in (0, 1), each of 21 bits.
    [[nodiscard]] UNDINE_HD constexpr double uniform(int which) const {
        constexpr std::uint64_t range = std::uint64_t{1} << 21;
        return (static_cast<double>((bits_ >> (21 * which)) % range) + 0.5) / range;
    }

    /// All of the key's bits, for use as a hash.
    [[nodiscard]] UNDINE_HD constexpr std::uint64_t bits() const { return bits_; }

private:
    /// The output function of SplitMix64 (Steele, Lea and Flood 2014).
    UNDINE_HD static constexpr std::uint64_t scramble(std::uint64_t x) {
        x += 0x9e3779b97f4a7c15U;
        x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9U;
        x = (x ^ (x >> 27)) * 0x94d049bb133111ebU;
        return x ^ (x >> 31);
    }

    std::uint64_t bits_;
};

} // namespace undine::detail
