// The names of an enum's values. Each such enum has an overload of `choices` beside it, which lists
// the names in order.
#pragma once

#include <algorithm>
#include <optional>
#include <string_view>

namespace undine::detail {

/// The tag that `choices` takes. It lets the templates here find, by argument-dependent lookup,
/// overloads that are declared after them.
template <class Enum> struct ChoiceOf {
    constexpr ChoiceOf(Enum /*any*/ = {}) {} // NOLINT(google-explicit-constructor)
};

template <class Enum> constexpr std::string_view word_of(Enum value) {
    return choices(ChoiceOf<Enum>{}).at(static_cast<std::size_t>(value));
}

template <class Enum> std::optional<Enum> find_choice(std::string_view word) {
    constexpr auto known = choices(ChoiceOf<Enum>{});
    const auto found = std::ranges::find(known, word);
    return found != known.end() ? std::optional(static_cast<Enum>(found - known.begin()))
                                : std::nullopt;
}

} // namespace undine::detail
