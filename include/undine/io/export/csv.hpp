// Points and grid fields as CSV.
#pragma once

#include <undine/io/cache/field_file.hpp>
#include <undine/io/export/table.hpp>

#include <fmt/ranges.h>

namespace undine::detail {

/// Each number has a comma before it, but for the first of a row.
inline void put_csv(ExportFile& file, std::span<const double> values, bool as_double,
                    bool starts_row = false) {
    for (const double value : values) {
        file.write(std::exchange(starts_row, false) ? "\n" : ",");
        file.number(value, as_double);
    }
}

/// The columns are the properties of `write_ply`.
inline void write_csv(const std::filesystem::path& path, const ExportTable& table) {
    ExportFile file(path);
    file.write("x,y,z,vx,vy,vz");
    for (const Column& column : table.columns) {
        file.format(",{}", fmt::join(column.part_names(), ","));
    }
    for (std::size_t i = 0; i < table.positions.size(); ++i) {
        put_csv(file, table.positions[i], table.as_double, true);
        put_csv(file, table.velocities[i], table.as_double);
        for (const Column& column : table.columns) {
            put_csv(file, {&column.values[i * column.components()], column.components()},
                    table.as_double || column.type == Column::Type::id);
        }
    }
    file.write("\n");
    file.commit();
}

inline std::string_view column_names(GridField field) {
    if (field == GridField::stress) {
        return "stress.xx,stress.yy,stress.zz,stress.yz,stress.zx,stress.xy";
    }
    return field == GridField::velocity ? "velocity.x,velocity.y,velocity.z" : field_name(field);
}

inline void write_fields_csv(const std::filesystem::path& path, const FieldFile& stored,
                             bool as_double) {
    const std::vector<Vector> centres = stored.centres();
    ExportFile file(path);
    file.write("x,y,z");
    std::vector<std::pair<std::size_t, std::vector<double>>> fields;
    for (const GridField field : stored.fields()) {
        file.format(",{}", column_names(field));
        fields.emplace_back(component_count(field), stored.values(field));
    }
    for (std::size_t cell = 0; cell < centres.size(); ++cell) {
        put_csv(file, centres[cell], as_double, true);
        for (const auto& [components, values] : fields) {
            put_csv(file, {&values[components * cell], components}, as_double);
        }
    }
    file.write("\n");
    file.commit();
}

} // namespace undine::detail
