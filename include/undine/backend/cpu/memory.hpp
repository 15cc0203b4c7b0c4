// Host memory for buffers: zeroed, aligned, and padded at both ends for loads that reach past them.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <new>

namespace undine::detail {

/// Bytes before and after each buffer that may be read.
inline constexpr std::size_t host_padding = 256;

struct HostMemory {
    /// A buffer that grows reserves size / growth_divisor spare elements.
    static constexpr std::size_t growth_divisor = 2;

    static void* allocate(std::size_t bytes) {
        // calloc leaves pages untouched, so a buffer's room for growth costs nothing until used.
        std::size_t space = bytes + 3 * host_padding + (bytes >= page ? page : 0);
        void* block = std::calloc(space, 1); // NOLINT(cppcoreguidelines-no-malloc)
        if (block == nullptr) {
            throw std::bad_alloc();
        }
        void* aligned = static_cast<std::byte*>(block) + sizeof(void*);
        std::align(alignment, bytes, aligned, space);
        aligned = static_cast<std::byte*>(aligned) + (bytes >= page ? stagger(block) : 0);
        std::memcpy(static_cast<std::byte*>(aligned) - sizeof(void*), static_cast<void*>(&block),
                    sizeof(void*));
        return static_cast<std::byte*>(aligned) + host_padding;
    }

    static void release(void* memory) noexcept {
        if (memory != nullptr) {
            void* block = nullptr;
            std::memcpy(static_cast<void*>(&block),
                        static_cast<std::byte*>(memory) - host_padding - sizeof(void*),
                        sizeof(void*));
            std::free(block); // NOLINT(cppcoreguidelines-no-malloc)
        }
    }

    static void zero(void* memory, std::size_t bytes) {
        if (bytes > 0) {
            std::memset(memory, 0, bytes);
        }
    }

    static void upload(void* to, const void* from, std::size_t bytes) {
        if (bytes > 0) {
            std::memcpy(to, from, bytes);
        }
    }

    static void copy(void* to, const void* from, std::size_t bytes) { upload(to, from, bytes); }
    static void download(void* to, const void* from, std::size_t bytes) { upload(to, from, bytes); }

private:
    static constexpr std::size_t alignment = 64;
    static constexpr std::size_t page = 4096;

    /// A pseudo-random offset within a page. Without it, all large blocks would start at the same
    /// page offset, and so in the same cache set, and a stencil reads more fields than a set holds.
    static std::size_t stagger(const void* block) {
        const std::uint64_t address = std::bit_cast<std::uintptr_t>(block);
        return alignment * static_cast<std::size_t>(address / page * 0x9e3779b97f4a7c15U >> 58U);
    }
};

} // namespace undine::detail
