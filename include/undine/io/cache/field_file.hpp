// A frame's grid fields. Their file is a frame file, with a cell's centre for each particle.
#pragma once

#include <undine/io/cache/frame_reader.hpp>
#include <undine/simulation/cell_field.hpp>

namespace undine::detail {

class FieldFile {
public:
    FieldFile(const std::filesystem::path& path, int frame)
        : path_(path), bytes_(read_file(path)), reader_(bytes_, path) {
        reader_.require_frame(frame);
    }

    // The reader points into the bytes.
    FieldFile(const FieldFile&) = delete;
    FieldFile(FieldFile&&) = delete;
    FieldFile& operator=(const FieldFile&) = delete;
    FieldFile& operator=(FieldFile&&) = delete;
    ~FieldFile() = default;

    [[nodiscard]] std::vector<GridField> fields() const {
        std::vector<GridField> found;
        std::ranges::copy_if(all_grid_fields, std::back_inserter(found),
                             [&](GridField field) { return reader_.has(field_name(field)); });
        return found;
    }

    [[nodiscard]] std::vector<Vector> centres() const { return reader_.positions(); }

    /// A field's values, laid out as in `CellField`.
    [[nodiscard]] std::vector<double> values(GridField field) const {
        if (!reader_.has(field_name(field))) {
            throw file_error(path_, text("holds no ", field_name(field),
                                         ", since output.fields did not have it"));
        }
        const int components = component_count(field);
        if (components == 1) {
            return flat<1>(field);
        }
        return components == 3 ? flat<3>(field) : flat<6>(field);
    }

private:
    template <std::size_t Size> [[nodiscard]] std::vector<double> flat(GridField field) const {
        std::vector<double> values;
        for (const auto& cell : reader_.values_of<Size>(field_name(field))) {
            values.insert(values.end(), cell.begin(), cell.end());
        }
        return values;
    }

    std::filesystem::path path_;
    std::string bytes_;
    FrameReader reader_;
};

} // namespace undine::detail
