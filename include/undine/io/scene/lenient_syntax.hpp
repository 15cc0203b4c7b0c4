// Accepts or explains common mistakes in scene files, which TOML and JSON forbid or take to mean
// something else.
#pragma once

#include <undine/io/scene/spelling.hpp>

namespace undine::detail {

inline bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

/// Whether a number at the start of `words` goes on with a comma and a digit, as in "23,976".
inline bool starts_with_decimal_comma(std::string_view words) {
    const auto start = words.find_first_not_of(" \t+-");
    const auto comma = words.find_first_not_of("0123456789", start);
    return comma != start && comma < words.size() - 1 && words[comma] == ',' &&
           is_digit(words[comma + 1]);
}

/// True for a line such as `fps = 23,976`, or one with ",05", which cannot start a list's entry.
inline bool has_decimal_comma(std::string_view line) {
    for (std::size_t at = 0; at < line.size(); ++at) {
        const std::string_view rest = line.substr(at + 1);
        if (((line[at] == '=' || line[at] == ':') && starts_with_decimal_comma(rest)) ||
            (is_digit(line[at]) && rest.starts_with(",0") && rest.size() > 2 &&
             is_digit(rest[2]))) {
            return true;
        }
    }
    return false;
}

/// Line `number`, counted from 1, without its ending.
inline std::string_view line_of(std::string_view source, std::size_t number) {
    for (; number > 1 && source.find('\n') != std::string_view::npos; --number) {
        source.remove_prefix(source.find('\n') + 1);
    }
    return source.substr(0, source.find_first_of("\r\n"));
}

/// Why a parser stopped at a line, and then the line. `reported` is what the parser said.
inline std::string syntax_problem(std::string_view line, std::string_view reported) {
    const auto has = [&](std::initializer_list<std::string_view> parts) {
        return std::ranges::any_of(
            parts, [&](std::string_view part) { return line.find(part) != line.npos; });
    };
    const std::string_view cause =
        has_decimal_comma(line)           ? decimal_comma_advice
        : line.starts_with("```")         ? "the line is a Markdown fence; remove it"
        : trimmed(line).starts_with("//") ? "a comment starts with # in TOML, and JSON has none"
        : has({"“", "”", "‘"})            ? "write straight quotes, not curly ones"
        : has({"\xC2\xA0"})               ? "the line has a no-break space; write a plain one"
        : has({"−", "–"})                 ? "write a minus as a plain hyphen"
                                          : reported;
    return text(shortened(cause, 300), "\n    ", shortened(line, 200));
}

/// The string or comment that `rest` starts with, quotes included, as far as it goes.
inline std::string_view quoted_span(std::string_view rest) {
    const char opener = rest.front();
    const bool is_long = rest.starts_with(R"(""")") || rest.starts_with("'''");
    const std::string_view closer = opener == '#' ? "\n" : rest.substr(0, is_long ? 3 : 1);
    for (std::size_t at = closer.size(); at < rest.size(); ++at) {
        if (opener == '"' && rest[at] == '\\') {
            ++at;
        } else if (rest.substr(at).starts_with(closer)) {
            return rest.substr(0, is_long ? rest.find_first_not_of(opener, at) : at + 1);
        } else if (rest[at] == '\n' && !is_long) {
            return rest.substr(0, at);
        }
    }
    return rest;
}

inline bool is_quoted_file_name(std::string_view span) {
    const std::string end = lower_case(span.substr(std::min(span.rfind('.'), span.size())));
    constexpr std::array endings{".obj\"", ".stl\"", ".ply\"", ".vdb\"",
                                 ".png\"", ".jpg\"", ".jpeg\""};
    return span.starts_with('"') && std::ranges::count(endings, end) > 0;
}

/// In "props\tank.obj" no tab is meant. The escapes that programs write in a path are kept.
inline std::string with_separators_escaped(std::string_view span) {
    std::string escaped;
    while (!span.empty()) {
        const auto is_code = [&](std::string_view start, std::size_t digits) {
            return span.starts_with(start) &&
                   span.find_first_not_of("0123456789abcdefABCDEF", 2) >= 2 + digits;
        };
        const bool is_escape = span.starts_with("\\\\") || span.starts_with("\\\"") ||
                               span.starts_with("\\/") || is_code("\\u", 4) || is_code("\\U", 8);
        const std::string_view part = span.substr(0, is_escape ? 2 : 1);
        escaped += part == "\\" ? "\\\\" : part;
        span.remove_prefix(part.size());
    }
    return escaped;
}

/// Ends each line in LF. Also drops byte-order marks from the start, where a program that kept the
/// first as a letter has saved a second.
inline std::string with_line_endings_normalised(std::string_view source) {
    while (source.starts_with("\xEF\xBB\xBF")) {
        source.remove_prefix(3);
    }
    std::string plain;
    plain.reserve(source.size());
    for (std::size_t at = 0; at < source.size(); ++at) {
        if (!source.substr(at).starts_with("\r\n")) {
            plain += source[at] == '\r' ? '\n' : source[at];
        }
    }
    return plain;
}

/// Makes TOML or JSON of `True`, of `.5` and `5.`, and of a path's backslashes in double quotes.
/// Every line keeps its number.
inline std::string with_syntax_normalised(std::string_view rest) {
    constexpr std::string_view word_ends = "\"'# \t\n=:,[]{}";
    std::string mended;
    mended.reserve(rest.size());
    while (!rest.empty()) {
        if (word_ends.substr(0, 3).find(rest.front()) != std::string_view::npos) {
            const std::string_view span = quoted_span(rest);
            mended += is_quoted_file_name(span) ? with_separators_escaped(span) : std::string(span);
            rest.remove_prefix(span.size());
            continue;
        }
        std::string word(rest.substr(0, std::max<std::size_t>(rest.find_first_of(word_ends), 1)));
        rest.remove_prefix(word.size());
        const std::size_t point = word.find('.');
        if (const std::string lower = lower_case(word);
            lower == "true" || lower == "false" || lower == "null") {
            word = lower;
        } else if (point != std::string::npos && std::ranges::any_of(word, is_digit) &&
                   lower.find_first_not_of("0123456789.+-e") == std::string::npos) {
            word.insert(point + 1, is_digit(word[point + 1]) ? 0 : 1, '0');
            word.insert(point, point > 0 && is_digit(word[point - 1]) ? 0 : 1, '0');
        }
        mended += word;
    }
    return mended;
}

} // namespace undine::detail
