// Files that grow a line at a time, and may be read meanwhile.
#pragma once

#include <undine/io/files/access.hpp>

#include <cstdint>
#include <vector>

namespace undine::detail {

/// Hands `line`, which ends in a newline, to the system. A failed write leaves the file as it was.
inline void append_line(const std::filesystem::path& path, std::string_view line) {
    std::error_code no_size;
    const std::uintmax_t size = std::filesystem::file_size(path, no_size);
    errno = 0;
    std::ofstream stream(path, std::ios::binary | std::ios::app);
    stream.write(line.data(), static_cast<std::streamsize>(line.size()));
    stream.close();
    if (!stream) {
        const std::error_code cause = last_system_error();
        std::filesystem::resize_file(path, no_size ? 0 : size, no_size);
        throw file_error(path, "cannot be written", cause);
    }
}

/// Splits `bytes` into lines without their endings. A last line that has no ending is still being
/// written, and is left out.
inline std::vector<std::string_view> complete_lines(std::string_view bytes) {
    std::vector<std::string_view> lines;
    for (auto end = bytes.find('\n'); end != std::string_view::npos; end = bytes.find('\n')) {
        lines.push_back(bytes.substr(0, end));
        bytes.remove_prefix(end + 1);
    }
    return lines;
}

} // namespace undine::detail
