// Seeded changes to a file, most of which leave it sound enough to be read deep.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <random>
#include <string>
#include <string_view>

namespace undine::fuzz {

class Mutator {
public:
    explicit Mutator(std::uint32_t seed) : random_(seed) {}

    std::size_t below(std::size_t count) { return count == 0 ? 0 : random_() % count; }

    /// `donor` is another input, from which words and lines are borrowed.
    void mutate(std::string& bytes, std::string_view donor) {
        using namespace std::string_view_literals;
        constexpr std::array values{
            "0"sv,          "-1"sv,         "1"sv,          "3"sv,     "0.5"sv,
            "255"sv,        "1e9"sv,        "-1e9"sv,       "1e-9"sv,  "1e308"sv,
            "-1e308"sv,     "5e-324"sv,     "1e999"sv,      "nan"sv,   "inf"sv,
            "2147483647"sv, "2147483648"sv, "4294967295"sv, "0,5"sv,   "null"sv,
            "TRUE"sv,       "[]"sv,         "{}"sv,         "[[0]]"sv, "\"\""sv,
            "\"\\"sv,       "\xE9"sv,       "\r"sv,         "\\\n"sv,  "-9223372036854775808"sv};
        constexpr std::array fields{"\0\0\0\0"sv,     "\1\0\0\0"sv,         "\xFF\xFF\xFF\xFF"sv,
                                    "\0\0\0\x80"sv,   "\xFF\xFF\xFF\x7F"sv, "\0\0\x80\x7F"sv,
                                    "\0\0\xF0\x7F"sv, "\xFF\xFF\xEF\x7F"sv};
        constexpr std::string_view word_ends = " \n,=:[]{}/\"";
        const std::size_t at = below(bytes.size());
        const auto replace = [&](std::string_view ends, std::string_view with) {
            const auto [start, size] = span_about(bytes, at, ends);
            bytes.replace(start, size, with);
        };
        const auto borrowed = [&](std::string_view ends) {
            const auto [start, size] = span_about(donor, below(donor.size()), ends);
            return std::string(donor.substr(start, size));
        };
        switch (below(12)) {
        case 0:
            bytes.resize(at);
            break;
        case 1:
            bytes.erase(at, 1 + below(8));
            break;
        case 2:
            bytes.replace(at, 1, 1, static_cast<char>(random_()));
            break;
        case 3:
        case 4:
            bytes.replace(at - at % 4, 4, fields[below(fields.size())]);
            break;
        case 5:
            replace("\n", "");
            break;
        case 6:
            bytes.insert(span_about(bytes, at, "\n").first, borrowed("\n") + '\n');
            break;
        case 7:
            replace(word_ends, borrowed(word_ends));
            break;
        case 8:
            replace(word_ends, values[below(values.size())]);
            break;
        default:
            if (const auto digit = bytes.find_first_of("0123456789", at); digit != bytes.npos) {
                const auto [start, size] = span_about(bytes, digit, word_ends);
                bytes.replace(start, size, values[below(values.size())]);
            }
        }
    }

private:
    /// The start and size of the run about `at` that has none of `ends`.
    static std::pair<std::size_t, std::size_t> span_about(std::string_view bytes, std::size_t at,
                                                          std::string_view ends) {
        const std::size_t start = bytes.substr(0, at).find_last_of(ends) + 1;
        return {start, std::min(bytes.find_first_of(ends, at), bytes.size()) - start};
    }

    std::minstd_rand random_;
};

} // namespace undine::fuzz
