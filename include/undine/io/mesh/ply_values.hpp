// A PLY file's header, and the numbers after it in any of the three formats.
#pragma once

#include <undine/io/files/bytes.hpp>
#include <undine/io/mesh/words.hpp>

#include <cstdint>
#include <vector>

namespace undine::detail {

/// The last three are not in PLY's specification. Programs that save NumPy's arrays write them.
enum class PlyType : std::uint8_t {
    int8,
    uint8,
    int16,
    uint16,
    int32,
    uint32,
    float32,
    float64,
    int64,
    uint64,
    float16
};

/// The value of an IEEE 754 binary16, which has a sign, 5 bits of exponent and 10 of fraction.
inline double value_of_half(std::uint16_t bits) {
    const int exponent = (bits >> 10U) & 31;
    const int fraction = bits & 1023;
    if (exponent == 31) {
        return std::numeric_limits<double>::quiet_NaN(); // Infinity is of no more use in a mesh.
    }
    const double size =
        exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
    return bits >= 0x8000 ? -size : size;
}

struct PlyProperty {
    std::string_view name{};
    PlyType type{};
    std::optional<PlyType> count_type{}; ///< Set if the property is a list.
};

struct PlyElement {
    std::string_view name{};
    std::size_t count = 0;
    std::vector<PlyProperty> properties{};
};

class PlyValues {
public:
    /// `bytes` is the whole file, and must outlive it.
    PlyValues(std::string_view bytes, const std::filesystem::path& path)
        : words_(bytes, path), path_(path) {
        if (!is_keyword(words_.next(), "ply")) {
            throw damaged(path, "it does not start with \"ply\"");
        }
        read_header();
    }

    [[nodiscard]] const std::vector<PlyElement>& elements() const { return elements_; }

    /// Throws unless the rest of the file could hold `count` things, at a byte each.
    void require_room(double count, std::string_view things) const {
        const std::size_t room = is_text() ? words_.rest().size() : body_.size();
        if (!(count >= 0 && count <= static_cast<double>(room))) {
            throw damaged(path_, text("it is cut short, or miscounted: it claims ", count, " of ",
                                      quoted_word(things), " in ", room, " bytes"));
        }
    }

    double next(PlyType type) {
        if (is_text()) {
            return words_.number(words_.next());
        }
        switch (type) {
        case PlyType::int8:
            return take<std::int8_t>();
        case PlyType::uint8:
            return take<std::uint8_t>();
        case PlyType::int16:
            return take<std::int16_t>();
        case PlyType::uint16:
            return take<std::uint16_t>();
        case PlyType::int32:
            return take<std::int32_t>();
        case PlyType::uint32:
            return take<std::uint32_t>();
        case PlyType::int64:
            return static_cast<double>(take<std::int64_t>());
        case PlyType::uint64:
            return static_cast<double>(take<std::uint64_t>());
        case PlyType::float16:
            return value_of_half(take<std::uint16_t>());
        case PlyType::float32:
            return take<float>();
        case PlyType::float64:
            break;
        }
        return take<double>();
    }

private:
    enum class Format : std::uint8_t { unknown, ascii, little_endian, big_endian };

    [[nodiscard]] bool is_text() const { return format_ == Format::ascii; }

    template <class T> T take() {
        if (body_.size() < sizeof(T)) {
            throw damaged(path_, "it is cut short");
        }
        auto bytes = load_unaligned<std::array<char, sizeof(T)>>(body_);
        body_.remove_prefix(sizeof(T));
        if (format_ == Format::big_endian) {
            std::ranges::reverse(bytes);
        }
        return std::bit_cast<T>(bytes);
    }

    [[nodiscard]] PlyType type_named(std::string_view word) const {
        // In the order of PlyType. A "long" is left out, since its size depends on the writer.
        constexpr std::array<std::array<std::string_view, 2>, 11> names{{{"int8", "char"},
                                                                         {"uint8", "uchar"},
                                                                         {"int16", "short"},
                                                                         {"uint16", "ushort"},
                                                                         {"int32", "int"},
                                                                         {"uint32", "uint"},
                                                                         {"float32", "float"},
                                                                         {"float64", "double"},
                                                                         {"int64", "longlong"},
                                                                         {"uint64", "ulonglong"},
                                                                         {"float16", "half"}}};
        for (std::size_t type = 0; type < names.size(); ++type) {
            if (is_among(word, {names[type][0], names[type][1]})) {
                return static_cast<PlyType>(type);
            }
        }
        words_.fail(quoted_word(word) + " is not a type of PLY");
    }

    void read_property() {
        if (elements_.empty()) {
            words_.fail("a property comes before any element");
        }
        PlyProperty& property = elements_.back().properties.emplace_back();
        std::string_view word = words_.next_in_line();
        if (is_keyword(word, "list")) {
            property.count_type = type_named(words_.next_in_line());
            word = words_.next_in_line();
        }
        property.type = type_named(word);
        property.name = words_.next_in_line();
    }

    /// Lines of other kinds are comments, which not every program marks as such.
    void read_header() {
        for (std::string_view word = words_.next(); !is_keyword(word, "end_header");
             word = words_.next()) {
            if (words_.at_end()) {
                throw damaged(path_, "it is cut short: there is no end_header");
            }
            if (is_keyword(word, "format")) {
                const std::string_view name = words_.next_in_line();
                format_ = is_keyword(name, "ascii")                  ? Format::ascii
                          : is_keyword(name, "binary_little_endian") ? Format::little_endian
                          : is_keyword(name, "binary_big_endian")    ? Format::big_endian
                                                                     : Format::unknown;
            } else if (is_keyword(word, "element")) {
                const std::string_view name = words_.next_in_line();
                const auto count = whole_number_in(words_.next_in_line());
                if (!count || *count < 0) {
                    words_.fail("an element needs a name and a count");
                }
                elements_.push_back({name, static_cast<std::size_t>(*count)});
            } else if (is_keyword(word, "property")) {
                read_property();
            }
            words_.next_line();
        }
        if (format_ == Format::unknown) {
            throw damaged(path_, "its format is not ascii, binary_little_endian or "
                                 "binary_big_endian");
        }
        if (words_.was_wide() && !is_text()) {
            throw damaged(path_, "it is binary, and was saved again as text");
        }
        words_.next_line();
        body_ = words_.rest();
    }

    Words words_;
    std::filesystem::path path_;
    Format format_ = Format::unknown;
    std::vector<PlyElement> elements_;
    std::string_view body_; ///< What is left of a binary file.
};

} // namespace undine::detail
