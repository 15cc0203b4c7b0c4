// Points and meshes as VTK's XML PolyData, and the collection that ParaView plays.
#pragma once

#include <undine/io/export/table.hpp>

#include <functional>

namespace undine::detail {

class VtpWriter {
public:
    VtpWriter(const std::filesystem::path& path, const ExportTable& table)
        : file_(path), table_(&table) {}

    void write(std::uint64_t stamp) && {
        const ExportTable& table = *table_;
        const std::size_t points = table.positions.size();
        const std::size_t cells = table.is_mesh ? table.triangles.size() : points;
        const std::size_t corners = table.is_mesh ? 3 : 1;
        const std::string_view kind = table.is_mesh ? "Polys" : "Verts";
        file_.format("<?xml version=\"1.0\"?>\n<!-- {} -->\n<VTKFile type=\"PolyData\" "
                     "version=\"1.0\" byte_order=\"LittleEndian\" header_type=\"UInt64\">\n"
                     "<PolyData>\n<Piece NumberOfPoints=\"{}\" NumberOf{}=\"{}\">\n"
                     "<PointData Vectors=\"velocity\">\n",
                     stamp_text(stamp), points, kind, cells);
        declare("velocity", false, 3, 3 * points,
                [&](std::size_t i) { return table.velocities[i / 3][i % 3]; });
        for (const Column& column : table.columns) {
            declare(column.name,
                    column.type == Column::Type::whole || column.type == Column::Type::id,
                    column.components(), column.values.size(),
                    [&](std::size_t i) { return column.values[i]; });
        }
        file_.write("</PointData>\n<Points>\n");
        declare("position", false, 3, 3 * points,
                [&](std::size_t i) { return table.positions[i / 3][i % 3]; });
        file_.format("</Points>\n<{}>\n", kind);
        declare("connectivity", true, 1, corners * cells, [&](std::size_t i) {
            return static_cast<double>(table.is_mesh ? table.triangles[i / 3][i % 3] : i);
        });
        declare("offsets", true, 1, cells,
                [&](std::size_t i) { return static_cast<double>(corners * (i + 1)); });
        file_.format("</{}>\n</Piece>\n</PolyData>\n<AppendedData encoding=\"raw\">\n_", kind);
        for (const Array& array : arrays_) {
            append(array);
        }
        file_.write("\n</AppendedData>\n</VTKFile>\n");
        file_.commit();
    }

private:
    struct Array {
        bool whole;
        std::size_t count;
        std::function<double(std::size_t)> value;
    };

    [[nodiscard]] std::uint64_t bytes_in(const Array& array) const {
        return array.count * (array.whole || table_->as_double ? 8 : 4);
    }

    void declare(std::string_view name, bool whole, std::size_t components, std::size_t count,
                 std::function<double(std::size_t)> value) {
        const std::string_view real = table_->as_double ? "Float64" : "Float32";
        file_.format("<DataArray type=\"{}\" Name=\"{}\" NumberOfComponents=\"{}\" "
                     "format=\"appended\" offset=\"{}\"/>\n",
                     whole ? "Int64" : real, name, components, offset_);
        offset_ += 8 + bytes_in(arrays_.emplace_back(Array{whole, count, std::move(value)}));
    }

    void append(const Array& array) {
        const auto put = [&](auto value) { file_.write(bytes_of(&value, 1)); };
        put(bytes_in(array));
        for (std::size_t i = 0; i < array.count; ++i) {
            const double value = array.value(i);
            if (array.whole) {
                put(static_cast<std::int64_t>(value));
            } else {
                table_->as_double ? put(value) : put(static_cast<float>(value));
            }
        }
    }

    ExportFile file_;
    const ExportTable* table_;
    std::vector<Array> arrays_;
    std::uint64_t offset_ = 0;
};

/// The ParaView collection of the files NAME_0000.vtp and so on, with times in seconds.
inline std::string pvd_text(std::string_view name, const std::vector<int>& frames, double fps) {
    std::string lines = "<?xml version=\"1.0\"?>\n<VTKFile type=\"Collection\" version=\"1.0\">\n"
                        "<Collection>\n";
    for (const int frame : frames) {
        lines += fmt::format("<DataSet timestep=\"{}\" file=\"{}_{:04}.vtp\"/>\n", frame / fps,
                             name, frame);
    }
    return lines + "</Collection>\n</VTKFile>\n";
}

} // namespace undine::detail
