// What the fuzzers need to know of a parser.
#pragma once

#include <undine/core/error.hpp>

#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace undine::fuzz {

struct Target {
    std::string name;
    /// Sound inputs, which between them use all of the format.
    std::function<std::vector<std::string>()> seeds;
    /// Reads any bytes. It may throw an `undine::Error`; anything else is a fault.
    std::function<void(std::string_view)> read;
};

/// For what must hold of anything that a parser accepts.
inline void insist(bool holds, const std::string& promise) {
    if (!holds) {
        throw std::logic_error("not so: " + promise);
    }
}

inline bool accepts(const Target& target, std::string_view bytes) {
    try {
        target.read(bytes);
        return true;
    } catch (const Error&) {
        return false;
    }
}

/// `ascii` as UTF-16, with a byte-order mark.
inline std::string widened(std::string_view ascii) {
    std::string wide = "\xFF\xFE";
    for (const char letter : ascii) {
        wide += {letter, '\0'};
    }
    return wide;
}

} // namespace undine::fuzz
