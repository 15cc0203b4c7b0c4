// Every exception that Undine throws on purpose.
#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace undine {

/// The base class of all of Undine's exceptions.
class Error : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// The scene is wrong, or would not fit in memory. Nothing has been simulated.
class SceneError : public Error {
public:
    /// `key` is a path such as "emitter[0].box.max", and may be empty. `where` is "file:line".
    SceneError(std::string key, std::string problem, const std::string& where = {})
        : Error((where.empty() ? "" : where + ": ") + (key.empty() ? "" : key + ": ") + problem),
          key_(std::move(key)), problem_(std::move(problem)) {}

    [[nodiscard]] const std::string& key() const { return key_; }
    [[nodiscard]] const std::string& problem() const { return problem_; }

private:
    std::string key_;
    std::string problem_;
};

/// The request cannot be met as it stands, and nothing has been changed.
class UsageError : public Error {
public:
    using Error::Error;
};

/// A substep failed. The simulation still holds the state from before that substep.
class SolveError : public Error {
public:
    using Error::Error;
};

/// The backend cannot run here, or one of its calls failed.
class BackendError : public Error {
public:
    using Error::Error;
};

/// A file could not be read or written, or is damaged. The message names it.
class FileError : public Error {
public:
    using Error::Error;
};

} // namespace undine
