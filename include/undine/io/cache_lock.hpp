// Keeps a second bake out of a folder. The system lets go of the lock when its process dies.
#pragma once

#include <undine/io/cache_layout.hpp>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

namespace undine::detail {

class CacheLock {
public:
    /// Makes the folder if need be, and throws a UsageError if another bake has it.
    explicit CacheLock(const std::filesystem::path& folder) : path_(folder / lock_name) {
        std::error_code unknown;
        for (auto above = folder;
             above.has_relative_path() &&
             !std::filesystem::exists(std::filesystem::symlink_status(above, unknown));
             above = above.parent_path()) {
            made_.push_back(above);
        }
        // A bake that ends removes the file, perhaps between our opening it and locking it.
        for (int tries = 0; tries < 8 && !held(); ++tries) {
            close_file();
            take(folder);
        }
    }

    CacheLock(const CacheLock&) = delete;
    CacheLock(CacheLock&&) = delete;
    CacheLock& operator=(const CacheLock&) = delete;
    CacheLock& operator=(CacheLock&&) = delete;

    /// A bake that never began leaves no trace.
    ~CacheLock() {
        if (held()) {
            unlink(path_.c_str());
            for (const std::filesystem::path& folder : made_) {
                rmdir(folder.c_str());
            }
        }
        close_file();
    }

    /// False on a file system that has no locks.
    [[nodiscard]] bool excludes_others() const { return excludes_others_; }

    /// Once the folder has been moved or removed, its name may be another bake's.
    void require_held() const {
        if (!held()) {
            throw file_error(path_, "is gone, so the cache was moved or removed during its bake");
        }
    }

private:
    void take(const std::filesystem::path& folder) {
        make_folder(folder);
        // NOLINTNEXTLINE(cppcoreguidelines-pro-type-vararg)
        descriptor_ = open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
        if (descriptor_ < 0) {
            throw file_error(path_, "cannot be written", last_system_error());
        }
        excludes_others_ = flock(descriptor_, LOCK_EX | LOCK_NB) == 0;
        if (!excludes_others_ && errno == EWOULDBLOCK) {
            close_file();
            throw UsageError(folder.string() + ": another bake is writing into it; wait for that "
                                               "one to end, or choose another folder");
        }
    }

    [[nodiscard]] bool held() const {
        struct stat opened{};
        struct stat named{};
        return descriptor_ >= 0 && fstat(descriptor_, &opened) == 0 &&
               stat(path_.c_str(), &named) == 0 && opened.st_dev == named.st_dev &&
               opened.st_ino == named.st_ino;
    }

    void close_file() {
        if (descriptor_ >= 0) {
            close(std::exchange(descriptor_, -1));
        }
    }

    std::filesystem::path path_;
    std::vector<std::filesystem::path> made_; ///< Innermost first.
    int descriptor_ = -1;
    bool excludes_others_ = false;
};

} // namespace undine::detail
