// The words and numbers of a mesh file's text.
#pragma once

#include <undine/io/files/encoding.hpp>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <optional>

namespace undine::detail {

/// Returns nothing unless all of `word` is one number.
template <class T> std::optional<T> number_in(std::string_view word) {
    word.remove_prefix(word.starts_with('+') ? 1 : 0);
    T value{};
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
    return error == std::errc{} && end == word.data() + word.size() ? std::optional(value)
                                                                    : std::nullopt;
}

/// Also takes "3.0" and "3e0", as programs that hold every number as a float write them.
inline std::optional<std::int64_t> whole_number_in(std::string_view word) {
    if (const auto whole = number_in<std::int64_t>(word)) {
        return whole;
    }
    const auto real = number_in<double>(word);
    return real && std::abs(*real) < 0x1p63 && *real == std::floor(*real)
               ? std::optional(static_cast<std::int64_t>(*real))
               : std::nullopt;
}

/// Whether `word` is what Microsoft's C library printed until 2015 for a number that is not
/// finite, such as "1.#QNAN", "-1.#IND00", or "1.#J" when rounded.
inline bool is_microsoft_non_finite(std::string_view word) {
    word.remove_prefix(word.starts_with('-') || word.starts_with('+') ? 1 : 0);
    return word.starts_with("1.#") && word.find_first_of("IJQRS", 3) == 3;
}

/// Also takes Microsoft's words for what is not finite, as NaN, and Fortran's "1.5D+02".
inline std::optional<double> real_number_in(std::string_view word) {
    if (const auto plain = number_in<double>(word)) {
        return plain;
    }
    if (is_microsoft_non_finite(word)) {
        return std::numeric_limits<double>::quiet_NaN();
    }
    std::string respelt(word);
    std::ranges::replace_if(
        respelt, [](char letter) { return letter == 'D' || letter == 'd'; }, 'e');
    return number_in<double>(respelt);
}

/// `keyword` is in lower case, and `word` in any.
inline bool is_keyword(std::string_view word, std::string_view keyword) {
    return std::ranges::equal(word, keyword, {}, [](char letter) {
        return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
    });
}

inline bool is_among(std::string_view word, std::initializer_list<std::string_view> keywords) {
    return std::ranges::any_of(keywords,
                               [&](std::string_view keyword) { return is_keyword(word, keyword); });
}

/// Makes a word short and printable, for a message.
inline std::string quoted_word(std::string_view word) {
    std::string shown(word.substr(0, 40));
    std::ranges::replace_if(shown, [](char letter) { return letter < ' ' || letter > '~'; }, '?');
    return '"' + shown + '"';
}

/// Lines end in LF, CRLF or CR, and a backslash before the end joins two.
class Words {
public:
    /// `bytes` must outlive it. Only ASCII means anything in a mesh, so a file that has ASCII
    /// as single bytes is not decoded, and its names and comments may be in any encoding.
    Words(std::string_view bytes, std::filesystem::path path)
        : source_(bytes), path_(std::move(path)) {
        if (is_wide_text(bytes)) {
            narrowed_ = decode_text(bytes, path_);
            source_ = narrowed_;
        }
    }

    Words(const Words&) = delete;
    Words& operator=(const Words&) = delete;

    [[nodiscard]] bool was_wide() const { return !narrowed_.empty(); }
    [[nodiscard]] bool at_end() const { return at_ == source_.size(); }
    [[nodiscard]] std::string_view rest() const { return source_.substr(at_); }

    /// Returns an empty word at the end of the line.
    std::string_view next_in_line() {
        while (!at_end() && !is_line_end(at_)) {
            if (is_joint(at_)) {
                next_line();
            } else if (const std::size_t blank = blank_bytes(); blank > 0) {
                at_ += blank;
            } else {
                break;
            }
        }
        const std::size_t start = at_;
        while (!at_end() && blank_bytes() == 0 && !is_joint(at_)) {
            ++at_;
        }
        return source_.substr(start, at_ - start);
    }

    /// Returns an empty word at the end of the text.
    std::string_view next() {
        std::string_view word = next_in_line();
        while (word.empty() && !at_end()) {
            next_line();
            word = next_in_line();
        }
        return word;
    }

    void next_line() {
        while (!at_end() && !is_line_end(at_)) {
            ++at_;
        }
        if (!at_end()) {
            at_ += rest().starts_with("\r\n") ? 2 : 1;
            ++line_;
        }
    }

    [[nodiscard]] double number(std::string_view word) const {
        const auto value = real_number_in(word);
        if (!value) {
            refuse_decimal_comma(word);
            fail(!word.empty() ? quoted_word(word) + " is not a number"
                 : at_end()    ? "it is cut short"
                               : "a number is missing");
        }
        return *value;
    }

    void refuse_decimal_comma(std::string_view word) const {
        if (word.find(',') < word.size() - 1 && word.find('.') == std::string_view::npos) {
            fail(text(quoted_word(word), " is not a number; ", decimal_comma_advice));
        }
    }

    [[noreturn]] void fail(std::string_view problem) const {
        throw damaged(path_, text("line ", line_, ": ", problem));
    }

private:
    /// The length of the blank that comes next, or 0. No-break spaces count, and so do byte-order
    /// marks, which joined files have in the middle.
    [[nodiscard]] std::size_t blank_bytes() const {
        const auto letter = static_cast<unsigned char>(source_[at_]);
        if (letter < 0xC2) {
            return letter <= ' ' || letter == 0xA0 ? 1 : 0;
        }
        return rest().starts_with("\xC2\xA0") ? 2 : rest().starts_with("\xEF\xBB\xBF") ? 3 : 0;
    }

    [[nodiscard]] bool is_line_end(std::size_t at) const {
        return source_[at] == '\n' || source_[at] == '\r';
    }

    [[nodiscard]] bool is_joint(std::size_t at) const {
        if (source_[at] != '\\') {
            return false;
        }
        const std::size_t after = source_.find_first_not_of(" \t", at + 1);
        return after != std::string_view::npos && is_line_end(after);
    }

    std::string narrowed_;
    std::string_view source_;
    std::filesystem::path path_;
    std::size_t at_ = 0;
    std::size_t line_ = 1;
};

} // namespace undine::detail
