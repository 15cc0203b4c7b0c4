// XXH3-64 of bytes that come in pieces, and of files that end in theirs.
#pragma once

#include <undine/io/files/access.hpp>
#include <undine/io/files/bytes.hpp>

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <cstdint>
#include <memory>

namespace undine::detail {

class Checksum {
public:
    Checksum() {
        if (!state_) {
            throw std::bad_alloc();
        }
        XXH3_64bits_reset(state_.get());
    }

    void add(std::string_view bytes) {
        XXH3_64bits_update(state_.get(), bytes.data(), bytes.size());
    }
    [[nodiscard]] std::uint64_t value() const { return XXH3_64bits_digest(state_.get()); }

private:
    std::unique_ptr<XXH3_state_t, XXH_errorcode (*)(XXH3_state_t*)> state_{XXH3_createState(),
                                                                           XXH3_freeState};
};

inline std::ifstream open_to_read(const std::filesystem::path& path) {
    errno = 0;
    std::ifstream stream(path, std::ios::binary);
    if (!stream) {
        throw file_error(path, "cannot be read", last_system_error());
    }
    return stream;
}

/// The number that starts `back` bytes before the end. The stream is left just after it.
inline std::uint64_t number_near_end(std::istream& stream, std::streamoff back,
                                     const std::filesystem::path& path) {
    std::array<char, sizeof(std::uint64_t)> bytes{};
    if (!stream.seekg(-back, std::ios::end).read(bytes.data(), bytes.size())) {
        throw damaged(path, "it is cut short");
    }
    return std::bit_cast<std::uint64_t>(bytes);
}

/// Throws unless the stream ends in the checksum of all that comes before. Returns its length.
inline std::streamoff verify_checksum(std::istream& stream, const std::filesystem::path& path) {
    const std::uint64_t stored = number_near_end(stream, 8, path);
    const std::streamoff size = stream.tellg();
    stream.seekg(0);
    Checksum found;
    std::string chunk(std::min<std::streamoff>(size, 1 << 18), '\0');
    for (std::streamoff left = size - 8; left > 0; left -= stream.gcount()) {
        errno = 0;
        if (!stream.read(chunk.data(), std::min<std::streamoff>(left, std::ssize(chunk)))) {
            throw file_error(path, "cannot be read", last_system_error());
        }
        found.add({chunk.data(), static_cast<std::size_t>(stream.gcount())});
    }
    if (found.value() != stored) {
        throw damaged(path, "its checksum does not match");
    }
    return size;
}

/// The lines that a cache's PLY files start with. The checksum covers all that follows them.
inline std::string ply_preamble(std::uint64_t checksum) {
    return fmt::format("ply\nformat binary_little_endian 1.0\ncomment XXH3-64 {:016x}\n", checksum);
}

inline void require_ply_checksum(std::string_view bytes, const std::filesystem::path& path) {
    const std::size_t start = std::min(ply_preamble(0).size(), bytes.size());
    if (!bytes.starts_with(ply_preamble(XXH3_64bits(bytes.data() + start, bytes.size() - start)))) {
        throw damaged(path, "its checksum does not match");
    }
}

} // namespace undine::detail
