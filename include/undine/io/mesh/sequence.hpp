// Numbered mesh files, found on disk and read when they are asked for.
#pragma once

#include <undine/io/mesh_file.hpp>

#include <deque>
#include <map>
#include <mutex>

namespace undine::detail {

/// The files whose names have a number, padded or not, in place of the last run of #.
inline std::map<int, std::filesystem::path> numbered_files(const std::filesystem::path& pattern) {
    const std::string name = pattern.filename().string();
    const std::size_t last = name.rfind('#');
    if (last == std::string::npos) {
        throw file_error(pattern, "needs a run of # in its name, for the frame's number");
    }
    const std::string before = name.substr(0, name.find_last_not_of('#', last) + 1);
    const std::string after = name.substr(last + 1);

    std::map<int, std::filesystem::path> files;
    std::error_code error;
    // Absolute, since the working folder may have changed by the time a frame is read.
    const std::filesystem::path folder = std::filesystem::absolute(pattern, error).parent_path();
    for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
         entry.increment(error)) {
        const std::string found = entry->path().filename().string();
        if (found.size() <= before.size() + after.size() || !found.starts_with(before) ||
            !found.ends_with(after)) {
            continue;
        }
        const std::string digits =
            found.substr(before.size(), found.size() - before.size() - after.size());
        const auto frame = number_in<int>(digits);
        if (frame && digits[0] >= '0' && !files.emplace(*frame, entry->path()).second) {
            throw file_error(pattern, text("has two files for frame ", *frame, ": ", found, " and ",
                                           files[*frame].filename().string()));
        }
    }
    if (error || files.empty()) {
        throw file_error(pattern, "matches no file", error);
    }
    return files;
}

/// Keeps the last few frames, since the solver and the cache writer ask for the same ones.
class SequenceFiles {
public:
    explicit SequenceFiles(const std::filesystem::path& pattern) : files_(numbered_files(pattern)) {
        std::int64_t expected = first();
        for (const auto& [frame, path] : files_) {
            if (frame != expected) {
                throw file_error(pattern, text("has frames ", first(), " to ", last(),
                                               ", but no file for frame ", expected));
            }
            ++expected;
        }
    }

    [[nodiscard]] int first() const { return files_.begin()->first; }
    [[nodiscard]] int last() const { return files_.rbegin()->first; }

    /// Any thread may call this function.
    std::shared_ptr<const TriangleMesh> load(int wanted) {
        const int frame = std::clamp(wanted, first(), last());
        const std::scoped_lock lock(mutex_);
        for (const auto& [kept, mesh] : recent_) {
            if (kept == frame) {
                return mesh;
            }
        }
        recent_.emplace_back(frame, std::make_shared<TriangleMesh>(read_mesh(files_.at(frame))));
        if (recent_.size() > frames_kept) {
            recent_.pop_front();
        }
        return recent_.back().second;
    }

private:
    static constexpr std::size_t frames_kept = 3;

    std::map<int, std::filesystem::path> files_;
    std::mutex mutex_;
    std::deque<std::pair<int, std::shared_ptr<const TriangleMesh>>> recent_;
};

} // namespace undine::detail
