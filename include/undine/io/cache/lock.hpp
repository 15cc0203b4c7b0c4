// Keeps a second bake out of a folder. The system lets go of the lock when its process dies.
#pragma once

#include <undine/io/cache/layout.hpp>
#include <undine/io/files/open_file.hpp>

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
            // A network share keeps a removed file in its folder for as long as it is open.
            file_.close();
            for (const std::filesystem::path& folder : made_) {
                rmdir(folder.c_str());
            }
        }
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
        file_.close();
        make_folder(folder);
        file_ = OpenFile(path_, O_RDWR | O_CREAT);
        if (!file_.is_open()) {
            throw file_error(path_, "cannot be written", last_system_error());
        }
        const LockResult lock = file_.try_lock();
        excludes_others_ = lock == LockResult::taken;
        if (lock == LockResult::held_by_another) {
            throw UsageError(folder.string() + ": another bake is writing into it; wait for that "
                                               "one to end, or choose another folder");
        }
    }

    [[nodiscard]] bool held() const { return file_.is_at(path_); }

    std::filesystem::path path_;
    std::vector<std::filesystem::path> made_; ///< The folders that it made, innermost first.
    OpenFile file_;
    bool excludes_others_ = false;
};

} // namespace undine::detail
