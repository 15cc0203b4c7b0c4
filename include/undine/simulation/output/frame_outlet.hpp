// Copies a frame's particles to the host.
//
// On a GPU they are first copied within the device, which is quick. The caller of `Snapshot::await`
// then downloads them on a separate stream, while the next frame is computed.
#pragma once

#include <undine/backend/copy.hpp>
#include <undine/core/error.hpp>
#include <undine/core/event.hpp>
#include <undine/core/text.hpp>
#include <undine/scene/scene.hpp>

#include <cstring>
#include <functional>
#include <memory>

namespace undine::detail {

/// One component of a particle channel, to be multiplied by `factor` and copied to the host.
template <class Real> struct ComponentCopy {
    const Real* from; ///< In the backend's memory.
    Real* to;         ///< On the host.
    Real factor;
};

/// Stages a frame in device memory, and later downloads it, through pinned memory if there is any.
template <class C> class DeviceOutlet {
public:
    using Real = RealOf<C>;

    void stage(BackendOf<C>& backend, const Output& settings,
               std::vector<ComponentCopy<Real>> copies, std::size_t count,
               std::vector<Event>& events) {
        pin(settings, count * sizeof(Real), events);
        staged_.resize(count * copies.size());
        for (std::size_t k = 0; k < copies.size(); ++k) {
            backend.map(
                "output", count,
                ScaleItems<Real>{copies[k].from, copies[k].factor, staged_.data() + k * count});
            copies[k].from = staged_.data() + k * count;
        }
        channel_.follow_launches();
        copies_ = std::move(copies);
        count_ = count;
    }

    /// May run on any thread. A frame larger than the pinned buffer goes through it in pieces.
    void deliver() {
        for (const ComponentCopy<Real>& item : copies_) {
            const std::size_t piece = pinned_bytes_ > 0 ? pinned_bytes_ / sizeof(Real) : count_;
            for (std::size_t done = 0; done < count_; done += piece) {
                const std::size_t bytes = std::min(piece, count_ - done) * sizeof(Real);
                channel_.fetch(pinned_bytes_ > 0 ? channel_.pinned() : item.to + done,
                               item.from + done, bytes);
                if (pinned_bytes_ > 0) {
                    std::memcpy(item.to + done, channel_.pinned(), bytes);
                }
            }
        }
    }

private:
    void pin(const Output& settings, std::size_t component_bytes, std::vector<Event>& events) {
        const auto wanted = static_cast<std::size_t>(
            pinned_bytes_for(settings, static_cast<double>(component_bytes)));
        // Pinning is slow, so the buffer grows only once the frame has doubled in size.
        if (refused_ || wanted <= 2 * pinned_bytes_) {
            return;
        }
        refused_ = !channel_.pin(wanted);
        pinned_bytes_ = refused_ ? 0 : wanted;
        if (refused_) {
            const std::string problem = text("the system would not pin ",
                                             static_cast<double>(wanted) / 1e6, " MB of memory");
            if (settings.pinning == Pinning::on) {
                refused_ = false;
                throw BackendError(
                    problem + "; lower output.pinned_budget, or set output.pinning to \"auto\"");
            }
            events.push_back(
                {"pinning_refused", problem + ", so frames leave the GPU more slowly"});
        }
    }

    Array<C, Real> staged_;
    typename BackendOf<C>::HostChannel channel_;
    std::vector<ComponentCopy<Real>> copies_;
    std::size_t count_ = 0;
    std::size_t pinned_bytes_ = 0;
    bool refused_ = false;
};

/// Copies a frame to the host: at once on the CPU, and through a `DeviceOutlet` on a GPU.
template <class C> class FrameOutlet {
public:
    /// Starts to copy `count` items of each component. Returns a function that finishes the copy,
    /// or an empty one if it is complete. That function must have returned before the next call.
    std::function<void()> send(BackendOf<C>& backend, const Output& settings,
                               const std::vector<ComponentCopy<RealOf<C>>>& copies,
                               std::size_t count, std::vector<Event>& events) {
        if constexpr (BackendOf<C>::memory_space == MemorySpace::host) {
            for (const auto& item : copies) {
                backend.map("output", count,
                            ScaleItems<RealOf<C>>{item.from, item.factor, item.to});
            }
            return {};
        } else {
            if (!device_) {
                device_ = std::make_shared<DeviceOutlet<C>>();
            }
            device_->stage(backend, settings, copies, count, events);
            return [device = device_] { device->deliver(); };
        }
    }

private:
    std::shared_ptr<DeviceOutlet<C>> device_;
};

} // namespace undine::detail
