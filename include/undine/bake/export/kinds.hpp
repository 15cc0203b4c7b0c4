// What can be exported, and as what.
#pragma once

#include <undine/core/choices.hpp>

#include <array>
#include <cstdint>
#include <string_view>

namespace undine {

enum class ExportContent : std::uint8_t { particles, surface, whitewater };

enum class ExportFormat : std::uint8_t { ply, obj, vdb, vtk, usd, csv };

namespace detail {

constexpr std::array<std::string_view, 3> choices(ChoiceOf<ExportContent> /*tag*/) {
    return {"particles", "surface", "whitewater"};
}

constexpr std::array<std::string_view, 6> choices(ChoiceOf<ExportFormat> /*tag*/) {
    return {"ply", "obj", "vdb", "vtk", "usd", "csv"};
}

} // namespace detail
} // namespace undine
