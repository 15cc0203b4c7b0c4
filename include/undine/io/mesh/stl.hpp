// STL, as text or binary. Each facet keeps vertices of its own, and its normal is ignored.
#pragma once

#include <undine/io/files/bytes.hpp>
#include <undine/io/mesh/polygons.hpp>
#include <undine/io/mesh/words.hpp>
#include <undine/io/scene/spelling.hpp>

namespace undine::detail {

inline constexpr std::size_t stl_header_bytes = 84;
inline constexpr std::size_t stl_facet_bytes = 50;

inline void add_stl_vertex(Polygons& polygons, const Vector& vertex) {
    polygons.corners.push_back(static_cast<std::uint32_t>(polygons.vertices.size()));
    polygons.vertices.push_back(vertex);
}

/// What a word ends: "loop" for "endloop", or for "end" and then "loop". Empty for other words.
inline std::string_view stl_part_ended_by(std::string_view word, Words& words) {
    if (!is_keyword(word.substr(0, 3), "end")) {
        return {};
    }
    return word.size() == 3 ? words.next_in_line() : word.substr(3);
}

inline Polygons read_text_stl(std::string_view source, const std::filesystem::path& path) {
    Words words(source, path);
    Polygons polygons;
    bool in_solid = false;
    int corners = 0;
    for (std::string_view word = words.next(); !word.empty(); word = words.next()) {
        const std::string_view ended = stl_part_ended_by(word, words);
        if (is_keyword(word, "vertex")) {
            Vector vertex{};
            for (double& coordinate : vertex) {
                coordinate = words.number(words.next());
            }
            add_stl_vertex(polygons, vertex);
            in_solid = true;
            ++corners;
        } else if (is_keyword(ended, "loop") || (corners > 0 && is_keyword(ended, "facet"))) {
            if (corners < 3) {
                words.fail("a facet has fewer than three vertices");
            }
            polygons.end_polygon();
            corners = 0;
        } else if (corners > 0) {
            words.fail("expected vertex or endloop, not " + quoted_word(word));
        } else if (is_keyword(word, "solid") || is_keyword(ended.substr(0, 5), "solid")) {
            in_solid = ended.empty();
            words.next_line();
        }
    }
    if (in_solid) {
        words.fail("it is cut short: there is no endsolid");
    }
    return polygons;
}

inline Polygons read_binary_stl(std::string_view bytes, const std::filesystem::path& path) {
    if (bytes.size() < stl_header_bytes) {
        throw damaged(path, "it is cut short");
    }
    const std::string_view facets = bytes.substr(stl_header_bytes);
    const std::size_t room = facets.size() / stl_facet_bytes;
    std::size_t count = load_unaligned<std::uint32_t>(bytes.substr(stl_header_bytes - 4));
    if (count > room) {
        throw damaged(path,
                      text("it is cut short: it claims ", count, " triangles, and holds ", room));
    }
    // Programs that write to a pipe cannot go back to fill in the count.
    if (count == 0 && facets.size() % stl_facet_bytes == 0) {
        count = room;
    }
    Polygons polygons;
    polygons.vertices.reserve(3 * count);
    for (std::size_t facet = 0; facet < count; ++facet) {
        for (std::size_t corner = 1; corner <= 3; ++corner) {
            add_stl_vertex(polygons, convert<double>(load_unaligned<Vec3<float>>(
                                         facets.substr(facet * stl_facet_bytes), corner)));
        }
        polygons.end_polygon();
    }
    return polygons;
}

/// The printable ASCII of `bytes`, in lower case. It is the same in any encoding.
inline std::string ascii_letters_of(std::string_view bytes) {
    std::string letters = lower_case(bytes);
    std::erase_if(letters, [](unsigned char letter) { return letter <= ' ' || letter > '~'; });
    return letters;
}

/// A binary header may start with "solid" too, but the count after it has a zero byte, or else
/// matches the file's size. Text has zeros if it is UTF-16, or if its name is padded with them,
/// and then shows in the keywords of its first facet.
inline Polygons read_stl(std::string_view bytes, const std::filesystem::path& path) {
    const std::string_view head = bytes.substr(0, stl_header_bytes);
    const bool has_binary_size =
        head.size() == stl_header_bytes &&
        bytes.size() == stl_header_bytes + stl_facet_bytes * load_unaligned<std::uint32_t>(
                                                                 head.substr(head.size() - 4));
    const std::string letters = ascii_letters_of(bytes.substr(0, 8192));
    const bool is_text = !has_binary_size && letters.starts_with("solid") &&
                         (head.find('\0') == std::string_view::npos ||
                          letters.find("loopvertex") != std::string::npos);
    return is_text ? read_text_stl(bytes, path) : read_binary_stl(bytes, path);
}

} // namespace undine::detail
