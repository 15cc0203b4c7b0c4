// Ctrl-C, SIGTERM and a closed terminal, as a request that a bake stop.
#pragma once

#include <atomic>
#include <csignal>
#include <cstdlib>

namespace undine::app {

// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables): a handler has no other way.
inline std::atomic<int> caught_signal = 0;

inline void catch_signal(int number, unsigned flags) {
    struct sigaction action{};
    action.sa_handler = [](int caught) { caught_signal = caught; };
    action.sa_flags = static_cast<int>(SA_RESTART | flags);
    sigaction(number, &action, nullptr);
}

/// Starts to catch the signals when it is first asked. Until then the bake has nothing to save,
/// and they end it at once, however long its meshes take to prepare.
inline bool stop_signalled() {
    static const bool catching = [] {
        catch_signal(SIGINT, SA_RESETHAND); // A second Ctrl-C does not wait.
        catch_signal(SIGTERM, 0);
        if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) { // Under nohup it stays ignored.
            catch_signal(SIGHUP, 0);
        }
        // Ctrl-C also ends whatever reads the progress through a pipe.
        static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
        return true;
    }();
    return catching && caught_signal != 0;
}

/// Only a death by the signal itself makes a shell leave the loop or script that ran the bake.
[[noreturn]] inline void end_by_signal() {
    const int number = caught_signal;
    static_cast<void>(std::signal(number, SIG_DFL));
    static_cast<void>(std::raise(number));
    std::_Exit(128 + number); // The first process of a container survives its own signal.
}

} // namespace undine::app
