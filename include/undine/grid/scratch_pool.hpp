// Temporary arrays, which stages lease and give back.
//
// A stage therefore never works in another stage's fields, and all of them together need only as
// many temporaries as the hungriest one. A leased array holds whatever its last user left. Unless
// NDEBUG is defined it holds NaN instead, so that a read before a write shows in the result.
#pragma once

#include <undine/grid/field.hpp>

#include <limits>

namespace undine {

template <class C> class ScratchPool;

/// K temporary arrays, which return to their pool when the lease is destroyed. Meanwhile they may
/// be swapped with other arrays of the same kind. The pool must outlive the lease.
template <class C, std::size_t K> class Lease : public Fields<C, K> {
public:
    Lease(const Lease&) = delete;
    Lease(Lease&&) = delete;
    Lease& operator=(const Lease&) = delete;
    Lease& operator=(Lease&&) = delete;

    ~Lease() {
        for (std::size_t k = K; k-- > 0;) {
            pool_->give_back(this->parts[k]);
        }
    }

private:
    friend ScratchPool<C>;

    explicit Lease(ScratchPool<C>& pool) : pool_(&pool) {
        for (Field<C>& part : this->parts) {
            pool.take(part);
        }
    }

    ScratchPool<C>* pool_;
};

/// A free list of arrays of equal length. It allocates only when more are leased at once, or longer
/// ones, than before. It is not thread-safe.
template <class C> class ScratchPool {
public:
    /// The first `zeros` entries of each array are zero, and its users must leave them so. For a
    /// grid's fields they are the empty brick.
    explicit ScratchPool(std::size_t zeros = C::brick_cells) : zeros_(zeros), size_(zeros) {}

    /// Sets the length of the arrays that are leased from now on.
    void resize(std::size_t size) { size_ = size; }
    /// The length of a newly leased array.
    [[nodiscard]] std::size_t size() const { return size_; }

    /// Leases K arrays. Beyond their leading zeros, they must be written before they are read.
    template <std::size_t K> [[nodiscard]] Lease<C, K> lease() { return Lease<C, K>(*this); }

private:
    template <class, std::size_t> friend class Lease;

    void take(Field<C>& array) {
        if (free_.empty()) {
            // Giving an array back then never allocates, and so cannot throw.
            free_.reserve(++made_);
        } else {
            swap(array, free_.back());
            free_.pop_back();
        }
        array.resize(size_);
#if !defined(NDEBUG)
        if (size_ > zeros_) {
            const std::vector poison(size_ - zeros_, std::numeric_limits<RealOf<C>>::quiet_NaN());
            BackendOf<C>::upload(array.data() + zeros_, poison.data(),
                                 poison.size() * sizeof(RealOf<C>));
        }
#endif
    }

    void give_back(Field<C>& array) noexcept { free_.push_back(std::move(array)); }

    std::size_t zeros_;
    std::size_t size_;
    std::size_t made_ = 0;
    std::vector<Field<C>> free_;
};

} // namespace undine
