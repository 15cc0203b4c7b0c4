// Starts work on a thread of its own.
#pragma once

#include <undine/core/error.hpp>

#include <future>
#include <system_error>
#include <utility>

namespace undine::detail {

/// As std::async, with an error that says why the system may refuse a thread.
template <class Work> [[nodiscard]] std::future<void> in_background(Work work) {
    try {
        return std::async(std::launch::async, std::move(work));
    } catch (const std::system_error&) {
        throw Error("a thread cannot be started: the process is out of memory, or at its limit of "
                    "threads; ask for fewer with --threads");
    }
}

} // namespace undine::detail
