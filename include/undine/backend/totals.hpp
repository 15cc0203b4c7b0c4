// Sums that kernels add to with the atomic operations of atomics.hpp.
//
// They are sums of integers, or maxima, so they do not depend on the order of threads. Every one of
// them begins and ends here, and so does every list of partial sums that the host adds up. A
// backend that spans several processes has then no other place in which to combine them.
#pragma once

#include <undine/backend/atomics.hpp>
#include <undine/backend/buffer.hpp>

namespace undine::detail {

/// A base class of each backend. `Memory` supplies the backend's static memory functions.
template <class Memory> class Totals {
public:
    /// Calls `launch(total)` with a pointer to a value-initialised `T` in the backend's memory, and
    /// returns that value once the launched kernels have updated it. Calls must not nest.
    template <class T, class Launch> T total_of(const Launch& launch) {
        T total{};
        slot_.resize((sizeof(T) + sizeof(AtomicSum) - 1) / sizeof(AtomicSum));
        Memory::upload(slot_.data(), &total, sizeof(T));
        launch(static_cast<T*>(static_cast<void*>(slot_.data())));
        Memory::download(&total, slot_.data(), sizeof(T));
        return total;
    }

    /// Calls `launch(totals.data())`, whose kernels add to totals that stay in the backend's
    /// memory: one for each region, say, or each collider.
    template <class Array, class Launch>
    static void accumulate(Array& totals, const Launch& launch) {
        launch(totals.data());
    }

    /// Brings partial sums, one for each brick or bin, to the host in the order of their bricks.
    template <class Array> static auto collect(const Array& partial_sums) {
        return partial_sums.download();
    }

private:
    Buffer<AtomicSum, Memory> slot_;
};

} // namespace undine::detail
