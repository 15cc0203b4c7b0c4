// Numbers as the bytes of a little-endian file, and back.
#pragma once

#include <bit>
#include <cstring>
#include <string_view>

namespace undine::detail {

static_assert(std::endian::native == std::endian::little,
              "records are little-endian, and are copied as they lie in memory");

template <class T> std::string_view bytes_of(const T* values, std::size_t count) {
    return {static_cast<const char*>(static_cast<const void*>(values)), count * sizeof(T)};
}

/// Entry `index` of an array that need not be aligned.
template <class T> T load_unaligned(std::string_view bytes, std::size_t index = 0) {
    T value{};
    std::memcpy(&value, bytes.data() + index * sizeof(T), sizeof(T));
    return value;
}

} // namespace undine::detail
