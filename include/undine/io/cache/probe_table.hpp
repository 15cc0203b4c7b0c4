// probes.csv, written and read.
#pragma once

#include <undine/io/files/line_file.hpp>
#include <undine/scene/validate_keys.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <map>

namespace undine {

struct ProbeTable {
    /// "time", then each probe's name; a vector gives "name.x", "name.y" and "name.z".
    std::vector<std::string> columns{};
    /// One for each frame, with a number for each column.
    std::vector<std::vector<double>> rows{};
};

namespace detail {

inline std::vector<std::string> columns_of(const Probe& probe) {
    return probe.kind == ProbeKind::velocity
               ? std::vector{probe.name + ".x", probe.name + ".y", probe.name + ".z"}
               : std::vector{probe.name};
}

inline std::vector<std::string> probe_columns(const Scene& scene) {
    std::vector<std::string> columns{"time"};
    for (const Probe& probe : scene.probe) {
        std::ranges::copy(columns_of(probe), std::back_inserter(columns));
    }
    return columns;
}

/// Quotes a field as RFC 4180 asks.
inline std::string csv_field(const std::string& field) {
    if (field.find_first_of(",\"\r\n") == std::string::npos) {
        return field;
    }
    std::string quoted = "\"";
    for (const char letter : field) {
        quoted.append(letter == '"' ? 2 : 1, letter);
    }
    return quoted + '"';
}

/// Adds an apostrophe wherever a spreadsheet would start a formula: at the start, and after a
/// semicolon or a line break, where one that expects semicolons between fields starts a new cell.
inline std::string spreadsheet_text(const std::string& name) {
    std::string safe = name.starts_with('\t') || name.starts_with('\r') ? "'" : "";
    bool starts_cell = safe.empty();
    for (const char letter : name) {
        if (starts_cell && std::string_view("=+-@").find(letter) != std::string_view::npos) {
            safe += '\'';
        }
        safe += letter;
        starts_cell =
            letter == ';' || letter == '\n' || (starts_cell && (letter == ' ' || letter == '"'));
    }
    return safe;
}

/// A column's name as the header has it.
inline std::string probe_heading(const std::string& column) {
    return csv_field(spreadsheet_text(column));
}

/// Where a column stands among a file's headings, or beyond them. Release 0.1 wrote names without
/// apostrophes; a bake that goes on writes its header anew.
inline std::size_t find_column(const std::vector<std::string_view>& headings,
                               const std::string& column) {
    const auto found = std::ranges::find(headings, probe_heading(column));
    return (found != headings.end() ? found : std::ranges::find(headings, csv_field(column))) -
           headings.begin();
}

/// Throws a SceneError if two probes would have a heading in common. This is no part of `validate`,
/// since a cache that was baked with such probes must still open.
inline void require_distinct_columns(const Scene& scene) {
    std::map<std::string, std::size_t> owners;
    for (std::size_t index = 0; index < scene.probe.size(); ++index) {
        for (const std::string& column : columns_of(scene.probe[index])) {
            if (const auto [owner, is_new] = owners.emplace(spreadsheet_text(column), index);
                !is_new) {
                throw SceneError(member_path(element_path("probe", index), "name"),
                                 text(element_path("probe", owner->second),
                                      " already has a column \"", owner->first,
                                      "\" in probes.csv; rename one of the two"));
            }
        }
    }
}

inline std::string probe_header(const Scene& scene) {
    std::string header;
    for (const std::string& column : probe_columns(scene)) {
        header += probe_heading(column) + ',';
    }
    header.back() = '\n';
    return header;
}

/// Each number has the fewest digits that read back exactly.
inline std::string probe_row(double time, const std::vector<std::vector<double>>& readings) {
    std::string row = fmt::format("{}", time);
    for (const std::vector<double>& reading : readings) {
        for (const double value : reading) {
            row += fmt::format(",{}", value);
        }
    }
    return row + '\n';
}

/// Returns no numbers if any field is not a number.
inline std::vector<double> parse_csv_numbers(std::string_view line) {
    std::vector<double> numbers;
    for (std::size_t start = 0; start <= line.size();) {
        const std::size_t end = std::min(line.find(',', start), line.size());
        const auto parsed =
            std::from_chars(line.data() + start, line.data() + end, numbers.emplace_back());
        if (parsed.ec != std::errc{} || parsed.ptr != line.data() + end) {
            return {};
        }
        start = end + 1;
    }
    return numbers;
}

/// Takes the first line off `bytes`, and returns its fields as they are written.
inline std::vector<std::string_view> take_csv_line(std::string_view& bytes) {
    std::vector<std::string_view> fields;
    bool quoted = false;
    for (std::size_t start = 0, at = 0; at < bytes.size(); ++at) {
        quoted = quoted != (bytes[at] == '"');
        if (!quoted && (bytes[at] == ',' || bytes[at] == '\n')) {
            fields.push_back(bytes.substr(start, at - start));
            start = at + 1;
            if (bytes[at] == '\n') {
                bytes.remove_prefix(start);
                return fields;
            }
        }
    }
    return {};
}

/// The rows of a file that are whole, before the first that is not.
inline int count_probe_rows(std::string_view bytes) {
    const std::size_t columns = take_csv_line(bytes).size();
    const std::vector<std::string_view> lines = complete_lines(bytes);
    const auto is_whole = [&](std::string_view line) {
        return columns > 0 && parse_csv_numbers(line).size() == columns;
    };
    return static_cast<int>(std::ranges::find_if_not(lines, is_whole) - lines.begin());
}

/// The first `rows` of a file, which must be whole, under the header of `scene`. A column that
/// the file lacks is "nan".
inline std::string probes_for(const Scene& scene, std::string_view bytes, int rows) {
    const std::vector<std::string_view> old_columns = take_csv_line(bytes);
    std::vector<std::size_t> sources;
    for (const std::string& column : probe_columns(scene)) {
        sources.push_back(find_column(old_columns, column));
    }
    std::string table = probe_header(scene);
    for (int row = 0; row < rows; ++row) {
        const std::vector<std::string_view> fields = take_csv_line(bytes);
        for (const std::size_t source : sources) {
            table.append(source < fields.size() ? fields[source] : "nan") += ',';
        }
        table.back() = '\n';
    }
    return table;
}

inline ProbeTable read_probe_table(const std::filesystem::path& path, const Scene& scene) {
    const std::string bytes = read_file(path);
    std::string_view rows = bytes;
    ProbeTable table{.columns = probe_columns(scene)};
    const auto names = [](std::string_view heading, const std::string& column) {
        return find_column({heading}, column) == 0;
    };
    if (!std::ranges::equal(take_csv_line(rows), table.columns, names)) {
        throw damaged(path, "its header does not name the scene's probes");
    }
    for (const auto line : complete_lines(rows)) {
        table.rows.push_back(parse_csv_numbers(line));
        if (table.rows.back().size() != table.columns.size()) {
            throw damaged(path, text("line ", table.rows.size() + 1, " is not ",
                                     table.columns.size(), " numbers"));
        }
    }
    return table;
}

} // namespace detail
} // namespace undine
