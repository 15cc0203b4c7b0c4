// Reading files and making folders, with errors that name the path and the cause.
#pragma once

#include <undine/core/error.hpp>
#include <undine/core/text.hpp>

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <limits>
#include <new>
#include <string>
#include <string_view>
#include <system_error>

namespace undine::detail {

inline constexpr std::string_view decimal_comma_advice = "write decimals with a point, not a comma";

/// Streams keep no cause of their own, so callers clear errno first and ask here.
inline std::error_code last_system_error() {
    return {errno != 0 ? errno : EIO, std::generic_category()};
}

inline FileError file_error(const std::filesystem::path& path, std::string_view problem,
                            const std::error_code& cause = {}) {
    return FileError{text(path.string(), ": ", problem, cause ? ": " + cause.message() : "")};
}

inline FileError damaged(const std::filesystem::path& path, std::string_view how) {
    return file_error(path, text("is damaged: ", how));
}

inline FileError too_large_for_memory(const std::filesystem::path& path) {
    return file_error(path, "is too large to fit in memory");
}

inline void require_size_within(std::uintmax_t size, std::size_t max_bytes,
                                const std::filesystem::path& path) {
    if (size > max_bytes) {
        throw file_error(path, text("is larger than the limit of ", max_bytes, " bytes"));
    }
}

/// Reads to the end, so that pipes and files that are still growing work too.
inline std::string read_file(const std::filesystem::path& path,
                             std::size_t max_bytes = std::numeric_limits<std::size_t>::max()) {
    std::error_code unknown_size;
    const std::uintmax_t size = std::filesystem::file_size(path, unknown_size);
    require_size_within(unknown_size ? 0 : size, max_bytes, path);
    errno = 0;
    std::ifstream stream(path, std::ios::binary);
    std::string bytes;
    try {
        bytes.reserve(stream && !unknown_size ? size : 0);
        std::array<char, 65536> chunk{};
        while (stream) {
            stream.read(chunk.data(), chunk.size());
            const auto count = static_cast<std::size_t>(stream.gcount());
            require_size_within(bytes.size() + count, max_bytes, path);
            bytes.append(chunk.data(), count);
        }
    } catch (const std::bad_alloc&) {
        throw too_large_for_memory(path);
    }
    if (!stream.eof()) {
        throw file_error(path, "cannot be read", last_system_error());
    }
    return bytes;
}

/// Returns a file's first `bytes` bytes: fewer if the file is shorter, and none if it cannot be
/// read.
inline std::string start_of_file(const std::filesystem::path& path, std::size_t bytes) {
    std::string start(bytes, '\0');
    std::ifstream stream(path, std::ios::binary);
    start.resize(static_cast<std::size_t>(stream.read(start.data(), std::ssize(start)).gcount()));
    return start;
}

inline void make_folder(const std::filesystem::path& folder) {
    std::error_code error;
    std::filesystem::create_directories(folder, error);
    if (error) {
        throw file_error(folder, "cannot be made", error);
    }
}

} // namespace undine::detail
