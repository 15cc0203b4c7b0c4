// The words for an enum's values. Beside each enum stands `choices`, which lists them in order.
#pragma once

#include <algorithm>
#include <optional>
#include <string_view>

namespace undine::detail {

/// What `choices` takes. It lets the templates here find lists that are declared after them.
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
