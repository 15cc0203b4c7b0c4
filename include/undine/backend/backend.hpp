// What a backend provides. Stages are written against this alone.
#pragma once

#include <undine/backend/bricks.hpp>
#include <undine/backend/buffer.hpp>
#include <undine/backend/transfer.hpp>
#include <undine/core/timings.hpp>

#include <concepts>
#include <string_view>

namespace undine {

enum class MemorySpace : std::uint8_t { host, device };

namespace detail {

/// The name under which a launch is timed. It must outlive the backend.
using StageName = std::string_view;

/// Items in stable order of their keys, without those whose key is `no_key`.
template <class Backend> struct Groups {
    Buffer<std::uint32_t, Backend> order;  ///< The items' former places.
    Buffer<BrickKey, Backend> keys;        ///< Each distinct key, ascending.
    Buffer<std::uint32_t, Backend> starts; ///< Where each begins in `order`, and then the end.

    [[nodiscard]] int count() const { return static_cast<int>(keys.size()); }
};

struct NoKernel {
    UNDINE_HD void operator()(std::size_t /*index*/) const {}
};

/// Besides the members checked here, a backend has these launches, each of which takes a stage's
/// name first and a kernel last. `Real` is an explicit template argument.
///
///   for_cells(bricks, kernel)                kernel(site)
///   sum_cells(bricks, sums, kernel)          kernel(site) gives an array of lanes; each is added
///                                            up in double, in a fixed order, into backend memory
///   for_particles(bins, kernel)              kernel(particles)
///   max_per_bin(bins, maxima, kernel)        kernel(particles) gives an array of lanes
///   gather(bricks, bins, fields, kernel)     kernel(particles, tile); tile.locate(base) gives a
///                                            place, and tile.edge(pair, place, y, z) a PairEdge
///   scatter(bricks, bins, targets, kernel)   kernel(channel, particles) gives a Splat
///
/// A site is some neighbouring cells of one brick, and `particles` some particles of one bin: one
/// in each lane of the type that they name `Lane`. A kernel may not write to a field that it
/// reads at other cells. Memory from `allocate` is zeroed.
///
/// A cell kernel with a member `stencil_field()` names the field whose neighbours it reads most,
/// which a backend may keep in a tile. A device backend also has a `HostChannel` and `describe()`.
template <class B>
concept BackendType =
    requires(B backend, StageName stage, void* memory, std::size_t size, std::uint32_t* counts,
             const BrickKey* keys, Groups<B>& groups, float* numbers) {
        { B::memory_space } -> std::convertible_to<MemorySpace>;
        { B::allocate(size) } -> std::same_as<void*>;
        B::release(memory);
        B::zero(memory, size);
        B::copy(memory, memory, size);
        B::upload(memory, memory, size);
        B::download(memory, memory, size);
        backend.map(stage, size, NoKernel{});
        { backend.exclusive_scan(stage, counts, size) } -> std::same_as<std::uint64_t>;
        backend.group(stage, keys, size, groups);
        backend.permute(stage, counts, size, numbers, numbers); // to[i] = from[order[i]]
        { backend.take_times() } -> std::same_as<std::vector<StageTime>>;
    };

/// The compile-time choices of one solver, which every stage takes as its parameter `C`.
template <class RealType, class BackendTag, int BrickSize> struct Config {
    static_assert(std::same_as<RealType, float> || std::same_as<RealType, double>);
    static_assert(BrickSize == 4 || BrickSize == 8 || BrickSize == 16);

    using Real = RealType;
    using Backend = BackendTag;
    static constexpr int brick_size = BrickSize;
    static constexpr int brick_cells = BrickSize * BrickSize * BrickSize;
};

template <class C> using RealOf = typename C::Real;
template <class C> using BackendOf = typename C::Backend;
template <class C> using BricksOf = Bricks<C::brick_size>;
template <class C, class T> using Array = Buffer<T, BackendOf<C>>;
template <class Site> using LaneOf = typename Site::Lane;

/// Shows lasting state that lives on the host to a visitor of buffers, which may replace it.
template <class C, class Visit, class T>
void visit_on_host(Visit& visit, std::string_view name, std::span<T> values) {
    Array<C, T> buffer;
    buffer.upload(values);
    visit(name, buffer);
    buffer.resize_keeping(values.size());
    buffer.download(values.data());
}

} // namespace detail
} // namespace undine
