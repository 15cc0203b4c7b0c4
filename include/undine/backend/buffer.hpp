// An array in a backend's memory.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

namespace undine {

/// An owning, move-only array of trivially copyable elements in the memory of `Backend`.
template <class T, class Backend> class Buffer {
    static_assert(std::is_trivially_copyable_v<T>);

public:
    Buffer() = default;
    /// Makes `size` elements, all zero.
    explicit Buffer(std::size_t size) { resize(size); }
    Buffer(const Buffer&) = delete;
    Buffer& operator=(const Buffer&) = delete;
    Buffer(Buffer&& other) noexcept { swap(*this, other); }
    Buffer& operator=(Buffer&& other) noexcept {
        swap(*this, other);
        return *this;
    }
    ~Buffer() { Backend::release(data_); }

    friend void swap(Buffer& a, Buffer& b) noexcept {
        std::swap(a.data_, b.data_);
        std::swap(a.size_, b.size_);
        std::swap(a.capacity_, b.capacity_);
    }

    /// Sets the size without preserving the contents: afterwards each element is zero or stale.
    /// Growth reserves spare capacity, so that a slowly growing liquid does not allocate at every
    /// substep.
    void resize(std::size_t size) {
        if (size > capacity_) {
            const std::size_t capacity = size + size / Backend::growth_divisor;
            Backend::release(std::exchange(data_, nullptr));
            size_ = capacity_ = 0;
            data_ = static_cast<T*>(Backend::allocate(capacity * sizeof(T)));
            capacity_ = capacity;
        }
        size_ = size;
    }

    /// Sets the size and preserves the existing elements. New elements are zero.
    void resize_keeping(std::size_t size) {
        if (size > capacity_) {
            Buffer larger(size);
            Backend::copy(larger.data_, data_, size_ * sizeof(T));
            swap(*this, larger);
        } else if (size > size_) {
            Backend::zero(data_ + size_, (size - size_) * sizeof(T));
        }
        size_ = size;
    }

    /// Sets the size and zeroes every element.
    void resize_zeroed(std::size_t size) {
        resize(size);
        Backend::zero(data_, size * sizeof(T));
    }

    /// Replaces the contents, and the size, with those of a host array.
    void upload(std::span<const T> values) {
        resize(values.size());
        Backend::upload(data_, values.data(), values.size_bytes());
    }

    /// Copies all `size()` elements to host memory.
    void download(T* to) const { Backend::download(to, data_, size_ * sizeof(T)); }

    /// Returns a host copy of all elements.
    [[nodiscard]] std::vector<T> download() const {
        std::vector<T> values(size_);
        download(values.data());
        return values;
    }

    /// Waits for the backend, and copies one element to the host.
    [[nodiscard]] T read(std::size_t index = 0) const {
        T value;
        Backend::download(&value, data_ + index, sizeof(T));
        return value;
    }

    /// Makes the buffer hold just `value`.
    void write(const T& value) { upload({&value, 1}); }

    /// A pointer into backend memory, for kernels. Any resize may invalidate it.
    [[nodiscard]] T* data() { return data_; }
    [[nodiscard]] const T* data() const { return data_; }
    [[nodiscard]] std::size_t size() const { return size_; }

private:
    T* data_ = nullptr;
    std::size_t size_ = 0;
    std::size_t capacity_ = 0;
};

} // namespace undine
