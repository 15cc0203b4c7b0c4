// The one declaration of a scene parameter.
//
// Beside each settings struct stands `declare(settings, visit)`, which calls `visit(key, member)`
// for every member. The default is the member's initial value. Validation, the scene reader and
// writer and the schema are all visitors.
#pragma once

#include <undine/core/choices.hpp>

#include <concepts>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace undine::detail {

/// Bounds on a number, or on each number of a vector.
struct Range {
    double min = -std::numeric_limits<double>::infinity();
    double max = std::numeric_limits<double>::infinity();
    bool excludes_min = false;
};

constexpr Range between(double min, double max) { return {min, max, false}; }
constexpr Range above_zero(double max) { return {0, max, true}; }

/// The name, unit, valid range and documentation of one scene parameter.
struct Key {
    std::string_view name{};
    std::string_view unit{};
    Range range{};
    /// The power of the scene's scale that keeps a resized shot moving alike. Geometry has 0.
    int scale_power = 0;
    bool required = false;
    /// Keys of one table that share a non-empty `one_of` exclude each other.
    std::string_view one_of{};
    std::string_view meaning{};
};

/// Lets one `declare` take a const or a mutable struct.
template <class T, class Settings>
concept Is = std::same_as<std::remove_const_t<T>, Settings>;

template <class T> inline constexpr bool is_optional = false;
template <class T> inline constexpr bool is_optional<std::optional<T>> = true;
template <class T> inline constexpr bool is_list = false;
template <class T> inline constexpr bool is_list<std::vector<T>> = true;
template <class T> inline constexpr bool is_map = false;
template <class T> inline constexpr bool is_map<std::map<std::string, T>> = true;

} // namespace undine::detail
