// The lengths in a .vdb file's headers. OpenVDB allocates and fills whatever they claim.
#pragma once

#include <undine/io/bytes.hpp>
#include <undine/io/files.hpp>

namespace undine::detail {

class VdbHeaderCheck {
public:
    /// `stream` is at the start of a file of `size` bytes.
    VdbHeaderCheck(std::istream& stream, std::uint64_t size, std::filesystem::path path)
        : stream_(&stream), size_(size), path_(std::move(path)) {}

    /// Throws if a length is more than the file holds. Without offsets, only the first grid can be
    /// found. Files of another kind or layout are OpenVDB's to judge.
    void run() && {
        constexpr std::int64_t magic = 0x56444220;
        constexpr std::uint32_t oldest_layout = 222;
        constexpr std::uint64_t uuid_bytes = 36;
        if (take<std::int64_t>() != magic || take<std::uint32_t>() < oldest_layout) {
            return;
        }
        take<std::array<std::uint32_t, 2>>(); // The library's version.
        const bool has_offsets = take<char>() != 0;
        skip(uuid_bytes);
        skip_metadata();
        for (auto grids = take<std::int32_t>(); grids > 0; --grids) {
            skip_counted(3); // Its name, its type, and the grid whose tree it shares.
            const std::uint64_t end = take<std::array<std::uint64_t, 3>>()[2];
            take<std::uint32_t>(); // Its compression.
            skip_metadata();
            skip_counted(1); // Its transform's type.
            if (!has_offsets || grids == 1) {
                return;
            }
            skip(end - at_);
        }
    }

private:
    template <class T> T take() {
        std::array<char, sizeof(T)> bytes{};
        if (!stream_->read(bytes.data(), bytes.size())) {
            throw damaged(path_, "it is cut short");
        }
        at_ += bytes.size();
        return std::bit_cast<T>(bytes);
    }

    void skip(std::uint64_t bytes) {
        if (bytes > size_ - at_) {
            throw damaged(path_, text("it is cut short, or miscounted: it claims ", bytes,
                                      " bytes where ", size_ - at_, " are left"));
        }
        at_ += bytes;
        stream_->seekg(static_cast<std::streamoff>(at_));
    }

    void skip_counted(std::uint64_t fields) {
        for (; fields > 0; --fields) {
            skip(take<std::uint32_t>());
        }
    }

    /// Each entry has a name, a type and a value.
    void skip_metadata() { skip_counted(std::uint64_t{3} * take<std::uint32_t>()); }

    std::istream* stream_;
    std::uint64_t size_;
    std::uint64_t at_ = 0;
    std::filesystem::path path_;
};

} // namespace undine::detail
