// What a misspelt word was probably meant to be.
#pragma once

#include <undine/io/files/access.hpp>
#include <undine/scene/validate_keys.hpp>

#include <algorithm>
#include <numeric>
#include <string>
#include <string_view>
#include <vector>

namespace undine::detail {

/// Converts only ASCII letters, so that the locale plays no part.
inline std::string lower_case(std::string_view word) {
    std::string lower(word);
    for (char& letter : lower) {
        letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
    }
    return lower;
}

inline std::string_view trimmed(std::string_view words) {
    words.remove_prefix(std::min(words.find_first_not_of(" \t"), words.size()));
    return words.substr(0, words.find_last_not_of(" \t") + 1);
}

/// For a message: at most `most` bytes and an ellipsis, cut between two letters of UTF-8.
inline std::string shortened(std::string_view words, std::size_t most = 100) {
    if (words.size() <= most) {
        return std::string(words);
    }
    while (most > 0 && (static_cast<unsigned char>(words[most]) & 0xC0U) == 0x80) {
        --most;
    }
    return text(words.substr(0, most), "...");
}

/// The fewest insertions, deletions, replacements and swaps of neighbours between two words.
inline std::size_t edit_distance(std::string_view from, std::string_view to) {
    std::vector<std::size_t> row(to.size() + 1);
    std::iota(row.begin(), row.end(), std::size_t{0});
    std::vector<std::size_t> above = row;
    std::vector<std::size_t> two_above = row;
    for (std::size_t i = 1; i <= from.size(); ++i) {
        two_above.swap(above);
        above.swap(row);
        row[0] = i;
        for (std::size_t j = 1; j <= to.size(); ++j) {
            const std::size_t replaced = above[j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1);
            row[j] = std::min({replaced, above[j] + 1, row[j - 1] + 1});
            if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1]) {
                row[j] = std::min(row[j], two_above[j - 2] + 1);
            }
        }
    }
    return row.back();
}

/// Returns the closest known word, or an empty one if none is close enough to be a likely typo.
inline std::string_view nearest_word(std::string_view word, const auto& known) {
    const std::string lower = lower_case(shortened(word));
    std::string_view nearest;
    std::size_t least = std::string_view::npos;
    for (const std::string_view candidate : known) {
        const std::size_t distance = edit_distance(lower, lower_case(shortened(candidate)));
        const bool shares_start =
            lower.size() >= 3 && (candidate.starts_with(lower) || lower.starts_with(candidate));
        if (distance < least && (3 * distance <= candidate.size() + 1 || shares_start)) {
            least = distance;
            nearest = candidate;
        }
    }
    return nearest;
}

/// The end of a message about `word`, which is not among `known`.
inline std::string suggestion(std::string_view word, const auto& known) {
    const std::string_view nearest = nearest_word(word, known);
    return nearest.empty() ? "expected " + alternatives(known)
                           : text("did you mean \"", nearest, "\"?");
}

/// The complaint about a word that is no choice of `Enum`.
template <class Enum> std::string unknown_choice(std::string_view word) {
    return text("unknown value \"", shortened(word), "\"; ",
                suggestion(word, choices(ChoiceOf<Enum>{})));
}

/// Returns the choice that `word` names, or throws a UsageError that starts with `argument`.
template <class Enum> Enum choice_named(std::string_view argument, std::string_view word) {
    if (const std::optional<Enum> choice = find_choice<Enum>(word)) {
        return *choice;
    }
    throw UsageError(text(argument, ": ", unknown_choice<Enum>(word)));
}

} // namespace undine::detail
