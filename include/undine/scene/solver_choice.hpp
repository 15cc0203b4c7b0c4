// Which solver a job is to take, where that is chosen at run time.
#pragma once

#include <undine/core/choices.hpp>

#include <array>
#include <cstdint>

namespace undine {

enum class Precision : std::uint8_t { float32, float64 };

/// `automatic` takes a GPU if the scene fits it and it agrees with the CPU on a small scene.
enum class BackendChoice : std::uint8_t { automatic, cpu, cuda };

namespace detail {

constexpr std::size_t bytes_of_number(Precision precision) {
    return precision == Precision::float64 ? sizeof(double) : sizeof(float);
}

constexpr std::array<std::string_view, 2> choices(ChoiceOf<Precision> /*tag*/) {
    return {"float", "double"};
}

constexpr std::array<std::string_view, 3> choices(ChoiceOf<BackendChoice> /*tag*/) {
    return {"auto", "cpu", "cuda"};
}

} // namespace detail
} // namespace undine
