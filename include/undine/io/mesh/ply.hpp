// A PLY file's vertices, colours, UVs, faces and strips. Its elements may come in any order.
#pragma once

#include <undine/io/mesh/ply_values.hpp>
#include <undine/io/mesh/polygons.hpp>

namespace undine::detail {

class PlyReader {
public:
    PlyReader(std::string_view bytes, const std::filesystem::path& path)
        : values_(bytes, path), path_(path) {}

    Polygons read() && {
        for (const PlyElement& element : values_.elements()) {
            if (element.count == 0 || element.properties.empty()) {
                continue;
            }
            values_.require_room(static_cast<double>(element.count), element.name);
            row_.resize(element.properties.size());
            if (is_keyword(element.name, "vertex") && polygons_.vertices.empty()) {
                read_vertices(element);
            } else if (is_among(element.name, {"face", "tristrips"})) {
                read_faces(element);
            } else {
                for (std::size_t index = 0; index < element.count; ++index) {
                    read_row(element);
                }
            }
        }
        if (!polygons_.uv.empty()) {
            polygons_.uv.resize(polygons_.corners.size());
        } else if (!vertex_uv_.empty()) {
            for (const std::uint32_t vertex : polygons_.corners) {
                polygons_.uv.push_back(vertex < vertex_uv_.size() ? vertex_uv_[vertex] : Uv{});
            }
        }
        return std::move(polygons_);
    }

private:
    using Column = std::optional<std::size_t>;

    static Column column_of(const PlyElement& element, bool is_list,
                            std::initializer_list<std::string_view> names) {
        for (std::size_t column = 0; column < element.properties.size(); ++column) {
            const PlyProperty& property = element.properties[column];
            if (property.count_type.has_value() == is_list && is_among(property.name, names)) {
                return column;
            }
        }
        return std::nullopt;
    }

    static double white_of(PlyType type) {
        return type == PlyType::uint8 ? 255 : type == PlyType::uint16 ? 65535 : 1;
    }

    static std::uint32_t index_of(double value) {
        return value >= 0 && value < no_index && value == std::floor(value)
                   ? static_cast<std::uint32_t>(value)
                   : no_index;
    }

    void read_row(const PlyElement& element) {
        for (std::size_t column = 0; column < row_.size(); ++column) {
            const PlyProperty& property = element.properties[column];
            std::size_t count = 1;
            if (property.count_type) {
                const double claimed = values_.next(*property.count_type);
                values_.require_room(claimed, property.name);
                count = static_cast<std::size_t>(claimed);
            }
            row_[column].resize(count);
            for (double& value : row_[column]) {
                value = values_.next(property.type);
            }
        }
    }

    void read_vertices(const PlyElement& element) {
        const Column x = column_of(element, false, {"x"});
        const Column y = column_of(element, false, {"y"});
        const Column z = column_of(element, false, {"z"});
        const Column red = column_of(element, false, {"red", "r", "diffuse_red"});
        const Column green = column_of(element, false, {"green", "g", "diffuse_green"});
        const Column blue = column_of(element, false, {"blue", "b", "diffuse_blue"});
        const Column u = column_of(element, false, {"s", "u", "texture_u", "texture_s"});
        const Column v = column_of(element, false, {"t", "v", "texture_v", "texture_t"});
        if (!x || !y || !z) {
            throw damaged(path_, "its vertices lack x, y or z");
        }
        const auto at = [&](std::size_t column) { return row_[column].front(); };
        const auto share = [&](std::size_t column) {
            return at(column) / white_of(element.properties[column].type);
        };
        for (std::size_t index = 0; index < element.count; ++index) {
            read_row(element);
            polygons_.vertices.push_back({at(*x), at(*y), at(*z)});
            if (red && green && blue) {
                polygons_.values.push_back(brightness(share(*red), share(*green), share(*blue)));
            }
            if (u && v) {
                vertex_uv_.push_back(uv_of(at(*u), at(*v)));
            }
        }
    }

    void read_faces(const PlyElement& element) {
        const Column indices = column_of(element, true, {"vertex_indices", "vertex_index"});
        const Column uv = column_of(element, true, {"texcoord"});
        if (!indices) {
            throw damaged(path_, "its faces lack vertex_indices");
        }
        const bool of_strips = is_keyword(element.name, "tristrips");
        for (std::size_t index = 0; index < element.count; ++index) {
            read_row(element);
            if (of_strips) {
                add_strips(row_[*indices]);
                continue;
            }
            if (uv && row_[*uv].size() == 2 * row_[*indices].size()) {
                polygons_.uv.resize(polygons_.corners.size());
                for (std::size_t at = 0; at < row_[*uv].size(); at += 2) {
                    polygons_.uv.push_back(uv_of(row_[*uv][at], row_[*uv][at + 1]));
                }
            }
            for (const double vertex : row_[*indices]) {
                polygons_.corners.push_back(index_of(vertex));
            }
            polygons_.end_polygon();
        }
    }

    /// An index of -1 starts a new strip.
    void add_strips(const std::vector<double>& indices) {
        std::size_t run = 0;
        for (std::size_t at = 0; at < indices.size(); ++at) {
            run = indices[at] == -1 ? 0 : run + 1;
            if (run >= 3) {
                for (const std::size_t corner : {at - 1 - run % 2, at - 2 + run % 2, at}) {
                    polygons_.corners.push_back(index_of(indices[corner]));
                }
                polygons_.end_polygon();
            }
        }
    }

    PlyValues values_;
    std::filesystem::path path_;
    Polygons polygons_;
    std::vector<Uv> vertex_uv_;
    std::vector<std::vector<double>> row_; ///< The numbers of each property.
};

} // namespace undine::detail
