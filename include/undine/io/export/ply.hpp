// Points and meshes as binary PLY. Colours are in sRGB, which is what its readers assume.
#pragma once

#include <undine/io/export/srgb.hpp>
#include <undine/io/export/table.hpp>

namespace undine::detail {

inline constexpr std::string_view ply_face_lines = "\nproperty list uchar uint vertex_indices\n";
/// This line is in the header of a file that has sRGB colours. A file without it has linear ones.
inline constexpr std::string_view ply_srgb_line = "comment colors sRGB\n";

/// The lines after the comments. PLY has no integer of 64 bits, and a double holds 53.
inline std::string ply_elements(const ExportTable& table, std::size_t points, std::size_t faces) {
    const std::string_view real = table.as_double ? "double" : "float";
    std::string lines = text("element vertex ", points, '\n');
    for (const std::string_view name : {"x", "y", "z", "vx", "vy", "vz"}) {
        lines += text("property ", real, ' ', name, '\n');
    }
    for (const Column& column : table.columns) {
        for (const std::string_view name : column.part_names()) {
            lines += text("property ", column.type == Column::Type::id ? "double" : real, ' ', name,
                          '\n');
        }
    }
    return lines + (table.is_mesh ? text("element face ", faces, ply_face_lines) : "") +
           "end_header\n";
}

/// Gives `write` all that follows the caller's comments, in pieces.
void put_ply_elements(const ExportTable& table, const auto& write) {
    if (std::ranges::count(table.columns, Column::Type::color, &Column::type) > 0) {
        write(ply_srgb_line);
    }
    write(ply_elements(table, table.positions.size(), table.triangles.size()));
    std::vector<char> piece(1U << 16U);
    char* next = piece.data();
    const auto put = [&](const auto& value) {
        std::memcpy(next, &value, sizeof value);
        next += sizeof value;
    };
    const auto flush_above = [&](std::size_t most) {
        if (const auto size = static_cast<std::size_t>(next - piece.data()); size > most) {
            write(std::string_view(next = piece.data(), size));
        }
    };
    constexpr std::size_t longest_row = 256;
    for (std::size_t i = 0; i < table.positions.size(); ++i) {
        for (const Vector* vector : {&table.positions[i], &table.velocities[i]}) {
            table.as_double ? put(*vector) : put(convert<float>(*vector));
        }
        for (const Column& column : table.columns) {
            for (std::size_t part = 0; part < column.components(); ++part) {
                const double given = column.values[i * column.components() + part];
                const double value =
                    column.type == Column::Type::color ? srgb_from_linear(given) : given;
                table.as_double || column.type == Column::Type::id ? put(value)
                                                                   : put(static_cast<float>(value));
            }
        }
        flush_above(piece.size() - longest_row);
    }
    for (const auto& triangle : table.triangles) {
        put(std::uint8_t{3});
        put(triangle);
        flush_above(piece.size() - longest_row);
    }
    flush_above(0);
}

inline void write_ply(const std::filesystem::path& path, const ExportTable& table,
                      std::uint64_t stamp) {
    ExportFile file(path);
    file.format("ply\nformat binary_little_endian 1.0\ncomment {}\n", stamp_text(stamp));
    put_ply_elements(table, [&](std::string_view bytes) { file.write(bytes); });
    file.commit();
}

} // namespace undine::detail
