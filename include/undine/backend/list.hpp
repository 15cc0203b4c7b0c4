// Stream compaction: a list of the items that a kernel gives, in an order that does not depend on
// the threads.
#pragma once

#include <undine/backend/backend.hpp>

namespace undine::detail {

/// Counts each index's items into `starts`, or, once those are summed, writes them to `list`.
template <class T, class Generator> struct ListItems {
    Generator generator;
    std::uint32_t* starts;
    T* list; ///< Null while counting.

    UNDINE_HD void operator()(std::size_t index) const {
        std::uint32_t next = list != nullptr ? starts[index] : 0;
        const std::uint32_t end = list != nullptr ? starts[index + 1] : 0;
        if (list != nullptr && next == end) {
            return;
        }
        generator(index, [&](const T& item) {
            if (next < end) {
                list[next] = item;
            }
            ++next;
        });
        if (list == nullptr) {
            starts[index] = next;
        }
    }
};

/// Fills `list` with all that `generator(index, take)` passes to `take`, for each index below
/// `count` in turn. The generator is called twice. `starts` is work memory.
template <class Backend, class T, class Generator>
void list_items(Backend& backend, StageName stage, std::size_t count, const Generator& generator,
                Buffer<std::uint32_t, Backend>& starts, Buffer<T, Backend>& list) {
    starts.resize_zeroed(count + 1);
    backend.map(stage, count, ListItems<T, Generator>{generator, starts.data(), nullptr});
    list.resize(backend.exclusive_scan(stage, starts.data(), count + 1));
    if (list.size() > 0) {
        backend.map(stage, count, ListItems<T, Generator>{generator, starts.data(), list.data()});
    }
}

} // namespace undine::detail
