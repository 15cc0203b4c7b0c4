// The rows that a table already has for frames that are being baked again.
#pragma once

#include <undine/io/files/line_file.hpp>

#include <deque>

namespace undine::detail {

/// The rows stay in the file for as long as the bake reproduces them, so that stopping the bake
/// loses none.
class ExistingRows {
public:
    ExistingRows() = default;

    /// `rows` are the last of the file at `path`.
    ExistingRows(std::filesystem::path path, std::string_view rows) : path_(std::move(path)) {
        for (const std::string_view row : complete_lines(rows)) {
            rows_.push_back(std::string(row) + '\n');
        }
    }

    /// Whether the file has another row in the place of this one, which is the next.
    [[nodiscard]] bool conflicts_with(const std::string& row) const {
        return !rows_.empty() && without_times(rows_.front()) != without_times(row);
    }

    /// Truncates the file before the rows that have not been reproduced.
    void drop() {
        std::error_code error;
        std::uintmax_t size = std::filesystem::file_size(path_, error);
        for (; !rows_.empty(); rows_.pop_back()) {
            size -= std::min<std::uintmax_t>(size, rows_.back().size());
        }
        if (!error) {
            std::filesystem::resize_file(path_, size, error);
        }
        if (error) {
            throw file_error(path_, "cannot be written", error);
        }
    }

    /// Appends the next row, unless the file has it.
    void add(const std::string& row) {
        if (rows_.empty()) {
            append_line(path_, row);
        } else {
            rows_.pop_front();
        }
    }

private:
    static std::string without_times(std::string row) {
        if (const std::size_t at = row.find("\"stage_times\":{"); at != std::string::npos) {
            row.erase(at, row.find('}', at) - at);
        }
        return row;
    }

    std::filesystem::path path_;
    std::deque<std::string> rows_;
};

} // namespace undine::detail
