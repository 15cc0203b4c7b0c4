// Finding the kernel that faults or hangs. Launches are asynchronous, so a fault is otherwise
// reported by some later call.
#pragma once

#include <string_view>

namespace undine::detail {

class LaunchListener {
public:
    virtual ~LaunchListener() = default;

    /// `kernel` is the type of the block program, or the name of a CUB algorithm.
    virtual void starts(std::string_view stage, std::string_view kernel) = 0;
    /// Called when a kernel has completed, but not if it fails.
    virtual void finished() = 0;
};

/// Reports each of the backend's launches in this process to `listener`, and waits for each, until
/// this is called with null. It is defined in gpu_backend.hpp, and instantiated with the compiled
/// solvers.
template <class Backend> void trace_launches(LaunchListener* listener);

/// The name of a type, as the compiler spells it.
template <class Type> std::string_view compiler_name_of() {
#if defined(__GNUC__)
    // GCC ends it with "[with Type = NAME; ...]", and Clang with "[Type = NAME]".
    std::string_view name = __PRETTY_FUNCTION__;
    name.remove_prefix(name.find("Type = ") + std::string_view("Type = ").size());
    name.remove_suffix(1);
    return name.substr(0, name.find(';'));
#else
    return __FUNCSIG__;
#endif
}

} // namespace undine::detail
