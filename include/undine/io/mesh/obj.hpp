// Wavefront OBJ: vertices, their colours, UVs and faces. All groups and objects make one mesh.
#pragma once

#include <undine/io/mesh/polygons.hpp>
#include <undine/io/mesh/words.hpp>

namespace undine::detail {

class ObjReader {
public:
    ObjReader(std::string_view source, const std::filesystem::path& path)
        : words_(source, path), path_(path) {}

    Polygons read() && {
        for (; !words_.at_end(); words_.next_line()) {
            in_comment_ = false;
            const std::string_view keyword = next_word();
            if (is_keyword(keyword, "v")) {
                read_vertex();
            } else if (is_keyword(keyword, "vt")) {
                read_uv();
            } else if (is_among(keyword, {"f", "fo"})) {
                read_face();
            }
        }
        if (!polygons_.values.empty()) {
            polygons_.values.resize(polygons_.vertices.size(), 1);
        }
        look_up_uv();
        return std::move(polygons_);
    }

private:
    /// Returns an empty word at the end of the line, and in a comment, which may start within a
    /// word.
    std::string_view next_word() {
        if (in_comment_) {
            return {};
        }
        const std::string_view word = words_.next_in_line();
        const std::size_t hash = word.find('#');
        in_comment_ = hash != std::string_view::npos && !is_microsoft_non_finite(word);
        return in_comment_ ? word.substr(0, hash) : word;
    }

    void read_vertex() {
        for (double& coordinate : polygons_.vertices.emplace_back()) {
            coordinate = words_.number(next_word());
        }
        // One further number is a weight, and three are a colour.
        Vector colour{};
        for (double& part : colour) {
            const std::string_view word = next_word();
            if (word.empty()) {
                return;
            }
            part = words_.number(word);
        }
        polygons_.values.resize(polygons_.vertices.size(), 1);
        polygons_.values.back() = brightness(colour[0], colour[1], colour[2]);
    }

    void read_uv() {
        const auto next_part = [&] {
            const std::string_view word = next_word();
            words_.refuse_decimal_comma(word);
            return real_number_in(word).value_or(0);
        };
        const double u = next_part();
        uv_.push_back(uv_of(u, next_part()));
    }

    /// The file counts from 1, or back from the `so_far` entries before this line.
    [[nodiscard]] std::uint32_t index_in(std::string_view word, std::size_t so_far) const {
        const auto number = whole_number_in(word);
        if (!number) {
            words_.fail(quoted_word(word) + " is not an index");
        }
        const std::int64_t index =
            *number < 0 ? static_cast<std::int64_t>(so_far) + *number : *number - 1;
        return index >= 0 && index < no_index ? static_cast<std::uint32_t>(index) : no_index;
    }

    void read_face() {
        int count = 0;
        for (std::string_view word = next_word(); !word.empty(); word = next_word(), ++count) {
            const std::size_t slash = std::min(word.find('/'), word.size());
            polygons_.corners.push_back(index_in(word.substr(0, slash), polygons_.vertices.size()));
            word.remove_prefix(std::min(slash + 1, word.size()));
            if (word = word.substr(0, word.find('/')); !word.empty()) {
                uv_indices_.resize(polygons_.corners.size(), no_index);
                uv_indices_.back() = index_in(word, uv_.size());
            }
        }
        if (count < 3 && words_.at_end()) {
            words_.fail("it is cut short");
        }
        polygons_.end_polygon();
    }

    /// Files that were stripped of their UVs often keep the indices.
    void look_up_uv() {
        if (uv_.empty() || uv_indices_.empty()) {
            return;
        }
        polygons_.uv.resize(polygons_.corners.size());
        for (std::size_t corner = 0; corner < uv_indices_.size(); ++corner) {
            if (const std::size_t index = uv_indices_[corner]; index < uv_.size()) {
                polygons_.uv[corner] = uv_[index];
            } else if (index != no_index) {
                throw damaged(path_, text("a face has the UV index ", index + 1, ", and there are ",
                                          uv_.size(), " UVs"));
            }
        }
    }

    Words words_;
    bool in_comment_ = false;
    std::filesystem::path path_;
    Polygons polygons_;
    std::vector<Uv> uv_;
    std::vector<std::uint32_t> uv_indices_;
};

} // namespace undine::detail
