// How much of a cache is whole, and which of its checkpoints a bake can go on from.
#pragma once

#include <undine/io/cache/checkpoint_file.hpp>
#include <undine/io/cache/frame_format.hpp>
#include <undine/io/cache/layout.hpp>
#include <undine/io/cache/probe_table.hpp>
#include <undine/io/cache/stats_table.hpp>

namespace undine::detail {

inline std::uint64_t frame_checksum(const std::filesystem::path& cache, int frame) {
    if (frame < 0) {
        return 0;
    }
    const std::filesystem::path path = frame_path(cache, frame);
    std::ifstream stream = open_to_read(path);
    return number_near_end(stream, 8, path);
}

inline void verify_frame_file(const std::filesystem::path& path, int frame) {
    std::ifstream stream = open_to_read(path);
    verify_checksum(stream, path);
    std::array<char, sizeof(FrameHeader)> header{};
    stream.seekg(0).read(header.data(), header.size());
    if (std::bit_cast<FrameHeader>(header).frame != frame) {
        throw damaged(path, "it holds another frame");
    }
}

/// Reads a table. It is empty if the file is missing, as after a bake that was killed at its very
/// start.
inline std::string read_table(const std::filesystem::path& path) {
    std::error_code unknown;
    return std::filesystem::exists(path, unknown) || unknown ? read_file(path) : std::string();
}

/// Checkpoints whose checksums hold, but which a simulation has refused, and why.
using RejectedCheckpoints = std::map<Checkpoint, std::string>;

class CacheSurvey {
public:
    /// Reads every frame up to `last_frame`.
    CacheSurvey(std::filesystem::path folder, int last_frame, int first_with_fields,
                RejectedCheckpoints rejected)
        : folder_(std::move(folder)), rejected_(std::move(rejected)),
          listed_frames_(count_stats_rows(read_table(folder_ / stats_name))) {
        const int probe_rows = count_probe_rows(read_table(folder_ / probes_name));
        try {
            for (; intact_frames_ <= last_frame; ++intact_frames_) {
                if (intact_frames_ == std::min(listed_frames_, probe_rows)) {
                    throw file_error(
                        folder_ / (intact_frames_ == listed_frames_ ? stats_name : probes_name),
                        text("has no whole row for frame ", intact_frames_));
                }
                verify_frame_file(frame_path(folder_, intact_frames_), intact_frames_);
                if (has_fields_file(folder_, intact_frames_, first_with_fields)) {
                    verify_frame_file(fields_path(folder_, intact_frames_), intact_frames_);
                }
            }
        } catch (const FileError& error) {
            first_fault_ = error.what();
        }
    }

    /// The last frame that has a row of stats, a file or a checkpoint; -1 if there is none.
    [[nodiscard]] int last_frame_held() const {
        const std::vector<int> frames = list_frames(folder_);
        const std::vector<Checkpoint> checkpoints = list_checkpoints(folder_);
        return std::max({listed_frames_ - 1, frames.empty() ? -1 : frames.back(),
                         checkpoints.empty() ? -1 : checkpoints[0].frame});
    }
    /// How many frames have a row of stats.
    [[nodiscard]] int listed_frames() const { return listed_frames_; }
    /// How many frames, from frame 0 on, have intact files and rows of both stats and probes.
    [[nodiscard]] int intact_frames() const { return intact_frames_; }
    /// What is wrong with the first frame that is not intact.
    [[nodiscard]] const std::string& first_fault() const { return first_fault_; }

    /// Throws a FileError that says why, if the checkpoint cannot be used.
    [[nodiscard]] CheckpointNotes verify(const Checkpoint& at) const {
        if (at.frame >= intact_frames_) {
            throw FileError(first_fault_);
        }
        const std::filesystem::path path = checkpoint_path(folder_, at);
        if (rejected_.contains(at)) {
            throw file_error(path, rejected_.at(at));
        }
        std::ifstream stream = open_to_read(path);
        CheckpointNotes notes = read_checkpoint_notes(stream, path);
        if (notes.frame_checksum != frame_checksum(folder_, at.frame)) {
            throw file_error(path, text("does not follow this cache's frame ", at.frame));
        }
        return notes;
    }

private:
    std::filesystem::path folder_;
    RejectedCheckpoints rejected_;
    int listed_frames_;
    int intact_frames_ = 0;
    std::string first_fault_;
};

} // namespace undine::detail
