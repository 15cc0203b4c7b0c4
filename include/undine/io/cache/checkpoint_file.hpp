// A checkpoint's file: a simulation's saved state, the bake's notes on it, and a checksum.
#pragma once

#include <undine/io/files/atomic_file.hpp>
#include <undine/io/files/checksum.hpp>
#include <undine/io/scene/changes.hpp>
#include <undine/simulation/saving/records.hpp>

namespace undine::detail {

/// What ties a saved state to its cache, and to the meshes that it came from.
struct CheckpointNotes {
    std::uint64_t frame_checksum = 0; ///< That of the last whole frame's file; 0 in the pre-roll.
    SequenceDigests sequences{};
};

inline constexpr std::string_view sequence_prefix = "sequence.";

class CheckpointWriter final : private std::streambuf {
public:
    explicit CheckpointWriter(const std::filesystem::path& path) : file_(path), stream_(this) {
        stream_.exceptions(std::ios::badbit); // Lets the error that names the file through.
    }

    /// The stream to which the simulation saves its state.
    [[nodiscard]] std::ostream& stream() { return stream_; }

    void start_sync() const { file_.start_sync(); }

    /// Returns once the file would survive a power cut.
    void commit(const CheckpointNotes& notes) {
        const std::uint64_t state_bytes = written_;
        RecordWriter writer(stream_);
        writer.put("frame_checksum", &notes.frame_checksum);
        for (const auto& [key, digests] : notes.sequences) {
            writer.put(text(sequence_prefix, key), digests.data(), digests.size());
        }
        writer.finish();
        writer.write(&state_bytes, sizeof state_bytes);
        const std::uint64_t checksum = checksum_.value();
        file_.write(bytes_of(&checksum, 1));
        file_.commit(Survives::a_power_cut);
    }

private:
    std::streamsize xsputn(const char* bytes, std::streamsize count) override {
        // Each piece is still in the processor's cache when it is written.
        constexpr std::size_t piece = std::size_t{1} << 18U;
        const std::string_view all(bytes, static_cast<std::size_t>(count));
        for (std::size_t done = 0; done < all.size(); done += piece) {
            checksum_.add(all.substr(done, piece));
            file_.write(all.substr(done, piece));
        }
        written_ += all.size();
        return count;
    }

    AtomicFile file_;
    Checksum checksum_;
    std::uint64_t written_ = 0;
    std::ostream stream_;
};

/// Verifies the whole file, and leaves the stream at the saved state. `path` is for messages.
inline CheckpointNotes read_checkpoint_notes(std::istream& stream,
                                             const std::filesystem::path& path) {
    const auto size = static_cast<std::uint64_t>(verify_checksum(stream, path));
    const std::uint64_t state_bytes = number_near_end(stream, 16, path);
    stream.seekg(static_cast<std::streamoff>(std::min(state_bytes, size)));
    CheckpointNotes notes;
    try {
        const Records records(stream);
        records.get("frame_checksum", &notes.frame_checksum);
        for (const auto& [name, record] : records.all()) {
            if (name.starts_with(sequence_prefix)) {
                notes.sequences[name.substr(sequence_prefix.size())] =
                    records.values<std::uint64_t>(name);
            }
        }
    } catch (const FileError& error) {
        throw file_error(path, error.what());
    }
    stream.seekg(0);
    return notes;
}

} // namespace undine::detail
