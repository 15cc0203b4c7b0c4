// The headers of a .vdb file and of its grids. OpenVDB allocates and fills whatever lengths they
// claim, and cannot pass a grid whose type it does not know, so they are read here first.
#pragma once

#include <undine/io/files/access.hpp>
#include <undine/io/files/bytes.hpp>

namespace undine::detail {

struct VdbFormat {
    std::uint32_t version = 0;
    std::array<std::uint32_t, 2> library{}; ///< The major and minor version of the writer.
    bool all_zipped =
        false; ///< Only before version 222; since then, each grid gives its compression.
};

/// Offsets are in bytes from the file's start.
struct VdbGridHeader {
    std::string name{};       ///< With a suffix, if an earlier grid has the same.
    std::string type{};       ///< Such as "Tree_float_5_4_3".
    std::string parent{};     ///< The name of the grid whose tree it shares, or empty.
    std::string grid_class{}; ///< Such as "level set" or "fog volume".
    bool saved_as_half = false;
    std::uint64_t body = 0; ///< The offset from which OpenVDB reads the grid.
    std::uint64_t end = 0;  ///< The offset of the next grid, or 0 in a streamed file.
};

/// Throws a FileError if a length is more than the file holds.
class VdbHeaders {
public:
    /// `stream` is at the start of a file of `size` bytes.
    VdbHeaders(std::istream& stream, std::uint64_t size, std::filesystem::path path)
        : stream_(&stream), size_(size), path_(std::move(path)) {
        constexpr std::int64_t magic = 0x56444220;
        constexpr std::uint64_t uuid_bytes = 36;
        if (take<std::int64_t>() != magic) {
            throw damaged(path_, "it is not a VDB file");
        }
        format_.version = take<std::uint32_t>();
        if (format_.version < oldest_version) {
            throw file_error(path_,
                             text("has format version ", format_.version, ", and the oldest that ",
                                  "is read is ", oldest_version, "; save it again"));
        }
        format_.library = take<std::array<std::uint32_t, 2>>();
        has_offsets_ = take<char>() != 0;
        format_.all_zipped = !has_compression_for_each_grid() && take<char>() != 0;
        skip(uuid_bytes);
        take_metadata();
        grid_count_ = take<std::int32_t>();
        first_grid_ = at_;
    }

    [[nodiscard]] const VdbFormat& format() const { return format_; }
    [[nodiscard]] int grid_count() const { return grid_count_; }
    [[nodiscard]] std::uint64_t first_grid() const { return first_grid_; }

    /// Reads the header of the grid that starts at `offset`.
    VdbGridHeader grid_at(std::uint64_t offset) {
        constexpr std::string_view half_suffix = "_HalfFloat";
        at_ = 0;
        skip(offset);
        VdbGridHeader grid{.name = take_string(), .type = take_string(), .parent = take_string()};
        grid.saved_as_half = grid.type.ends_with(half_suffix);
        grid.type.resize(grid.type.size() - (grid.saved_as_half ? half_suffix.size() : 0));
        const std::uint64_t end = take<std::array<std::uint64_t, 3>>()[2];
        grid.body = at_;
        skip(has_compression_for_each_grid() ? sizeof(std::uint32_t) : 0);
        grid.grid_class = take_metadata();
        take_string(); // The type of its transform.
        if (has_offsets_) {
            if (end < at_) {
                throw damaged(path_, "a grid ends before it starts");
            }
            grid.end = end;
        }
        return grid;
    }

private:
    static constexpr std::uint32_t oldest_version = 220;

    [[nodiscard]] bool has_compression_for_each_grid() const { return format_.version >= 222; }

    void read(char* bytes, std::size_t count) {
        if (!stream_->read(bytes, static_cast<std::streamsize>(count))) {
            throw damaged(path_, "it is cut short");
        }
        at_ += count;
    }

    template <class T> T take() {
        std::array<char, sizeof(T)> bytes{};
        read(bytes.data(), bytes.size());
        return std::bit_cast<T>(bytes);
    }

    void require_room(std::uint64_t bytes) const {
        if (bytes > size_ - at_) {
            throw damaged(path_, text("it is cut short, or miscounted: it claims ", bytes,
                                      " bytes where ", size_ - at_, " are left"));
        }
    }

    void skip(std::uint64_t bytes) {
        require_room(bytes);
        at_ += bytes;
        stream_->seekg(static_cast<std::streamoff>(at_));
    }

    std::string take_string() {
        const auto length = take<std::uint32_t>();
        require_room(length);
        std::string bytes(length, '\0');
        read(bytes.data(), length);
        return bytes;
    }

    /// Each entry has a name, a type and a value. Returns the value of the one named "class".
    std::string take_metadata() {
        std::string grid_class = "unknown";
        for (auto entries = take<std::uint32_t>(); entries > 0; --entries) {
            const bool is_class = take_string() == "class";
            take_string();
            if (is_class) {
                grid_class = take_string();
            } else {
                skip(take<std::uint32_t>());
            }
        }
        return grid_class;
    }

    std::istream* stream_;
    std::uint64_t size_;
    std::uint64_t at_ = 0;
    std::filesystem::path path_;
    VdbFormat format_;
    bool has_offsets_ = false;
    int grid_count_ = 0;
    std::uint64_t first_grid_ = 0;
};

} // namespace undine::detail
