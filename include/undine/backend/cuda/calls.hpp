// Calls to a GPU's runtime that leave the calling thread as they found it.
//
// CUDA keeps a current device and a last error for each thread. Both belong to the host program.
#pragma once

#include <undine/core/error.hpp>
#include <undine/core/text.hpp>

#include <cstdint>
#include <functional>
#include <future>

namespace undine::detail {

enum class CopyDirection : std::uint8_t { to_device, within_device, to_host };

/// Wrappers for runtime calls. Each `call` argument returns a `Runtime::Status`. `CudaRuntime`
/// shows the members that a `Runtime` needs.
template <class Runtime> struct RuntimeCalls {
    using Status = typename Runtime::Status;

    static void check(Status status, const char* doing) {
        if (status != Runtime::success) {
            throw BackendError(text("CUDA failed while ", doing, ": ", Runtime::explain(status)));
        }
    }

    /// Throws a `BackendError` if there is no device.
    static int current_device() {
        int devices = 0;
        int device = 0;
        Status status = forget_failure(Runtime::count_devices(&devices));
        if (status == Runtime::success && devices > 0) {
            status = forget_failure(Runtime::get_device(&device));
        }
        if (status != Runtime::success || devices == 0) {
            throw BackendError(
                text("no CUDA device can be used (",
                     status == Runtime::success ? "there is none" : Runtime::explain(status), ")"));
        }
        return device;
    }

    /// Makes `device` current for the length of the call.
    template <class Call> static Status on(int device, const Call& call) {
        int callers = 0;
        if (const Status status = Runtime::get_device(&callers); status != Runtime::success) {
            return forget_failure(status);
        }
        if (callers == device) {
            return forget_failure(call());
        }
        const Status status = forget_failure(switch_and_call(device, call));
        static_cast<void>(forget_failure(Runtime::set_device(callers)));
        return status;
    }

    /// Like `on`, but it also protects the host's pending last error. It serves CUB, which reports
    /// any last error as its own and clears it, and calls that fail in normal use, which would
    /// replace it. No call can restore a last error, so while the host has one, `call` runs on
    /// another thread. It also does so if the caller has another device current, since returning to
    /// a device that the thread has never used would create a context on it.
    template <class Call> static Status shielded_on(int device, const Call& call) {
        int callers = 0;
        if (Runtime::peek_error() == Runtime::success &&
            forget_failure(Runtime::get_device(&callers)) == Runtime::success &&
            callers == device) {
            return forget_failure(call());
        }
        return on_another_thread([&] { return switch_and_call(device, call); });
    }

private:
    /// A call that fails also sets the last error, where the host would take it for its own.
    static Status forget_failure(Status status) {
        if (status != Runtime::success) {
            Runtime::clear_error();
        }
        return status;
    }

    template <class Call> static Status switch_and_call(int device, const Call& call) {
        const Status status = Runtime::set_device(device);
        return status == Runtime::success ? call() : status;
    }

    static Status on_another_thread(const std::function<Status()>& call) {
        return std::async(std::launch::async, call).get();
    }
};

} // namespace undine::detail
