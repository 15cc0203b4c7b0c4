// Copies from a device to the host while later launches go on.
#pragma once

#include <undine/backend/cuda/queue.hpp>

namespace undine::detail {

/// Downloads the results of the current queue through a second queue on the same device.
template <class Runtime> class DeviceHostChannel {
public:
    DeviceHostChannel() = default;
    DeviceHostChannel(const DeviceHostChannel&) = delete;
    DeviceHostChannel& operator=(const DeviceHostChannel&) = delete;
    ~DeviceHostChannel() { unpin(); }

    /// Makes later fetches wait for all launches so far.
    void follow_launches() {
        launched_.record("marking a frame");
        copies_.call("marking a frame",
                     [&] { return Runtime::follow_event(copies_.stream(), launched_.get()); });
    }

    /// Replaces the page-locked memory. Returns false, and leaves none, if the system refuses.
    bool pin(std::size_t bytes) {
        unpin();
        void* memory = nullptr;
        if (Queue::Calls::shielded_on(copies_.device(), [&] {
                return Runtime::allocate_pinned(&memory, bytes);
            }) == Runtime::success) {
            pinned_ = memory;
        }
        return pinned_ != nullptr;
    }

    [[nodiscard]] void* pinned() const { return pinned_; }

    /// Returns once the bytes have arrived. It may run on any thread.
    void fetch(void* to, const void* from, std::size_t bytes) const {
        copies_.call_shielded("copying a frame", [&] {
            return copies_.copy_and_wait(to, from, bytes, CopyDirection::to_host);
        });
    }

private:
    using Queue = DeviceQueue<Runtime>;

    void unpin() {
        if (void* memory = std::exchange(pinned_, nullptr)) {
            copies_.call_unchecked([&] { return Runtime::release_pinned(memory); });
        }
    }

    std::shared_ptr<Queue> launches_ = Queue::current();
    QueueEvent<Runtime> launched_{*launches_};
    Queue copies_{launches_->device()};
    void* pinned_ = nullptr;
};

} // namespace undine::detail
