// Values on cells and on faces. A cell owns the three faces on its low sides.
#pragma once

#include <undine/core/error.hpp>
#include <undine/grid/topology.hpp>

namespace undine {

/// One number for each cell, or for each low face along one axis, stored brick after brick. The
/// first brick is the empty one, and must stay zero.
template <class C> using Field = Array<C, RealOf<C>>;

/// K fields that belong together, such as the three components of a staggered velocity.
template <class C, std::size_t K> struct Fields {
    using Config = C;
    static constexpr std::size_t components = K;

    std::array<Field<C>, K> parts;

    [[nodiscard]] Field<C>& operator[](std::size_t k) { return parts[k]; }
    [[nodiscard]] const Field<C>& operator[](std::size_t k) const { return parts[k]; }

    /// Sets the length of each component, without preserving its contents.
    void resize(std::size_t size) {
        for (Field<C>& part : parts) {
            part.resize(size);
        }
    }

    /// Resizes to the length of `other`, without preserving the contents.
    void resize_like(const Fields& other) { resize(other[0].size()); }
    /// The number of components in use, which for this type is all of them.
    [[nodiscard]] static constexpr int count() { return K; }

    /// The components' pointers, for kernels that read them.
    [[nodiscard]] std::array<const RealOf<C>*, K> in() const {
        std::array<const RealOf<C>*, K> pointers{};
        for (std::size_t k = 0; k < K; ++k) {
            pointers[k] = parts[k].data();
        }
        return pointers;
    }

    /// The components' pointers, for kernels that write them.
    [[nodiscard]] std::array<RealOf<C>*, K> out() {
        std::array<RealOf<C>*, K> pointers{};
        for (std::size_t k = 0; k < K; ++k) {
            pointers[k] = parts[k].data();
        }
        return pointers;
    }

    friend void swap(Fields& a, Fields& b) noexcept { a.parts.swap(b.parts); }
};

/// A staggered vector: component k lives on each cell's low face along axis k.
template <class C> using FaceFields = Fields<C, 3>;

/// A face field on one of a cell's six sides, which are numbered low x, high x, low y, and so on.
/// The high sides are neighbour reads, so the kernel's `halo()` must list `faces`.
template <class Site, class Pointer>
UNDINE_HD LaneOf<Site> on_side(const Site& site, const Vec3<Pointer>& faces, int side) {
    const int axis = side / 2;
    return side % 2 == 0 ? site.load(faces[axis]) : site.load(faces[axis], axis, 1);
}

namespace detail {

template <class Real, std::size_t K> struct ClearCells {
    std::array<Real*, K> fields;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        UNDINE_UNROLL
        for (std::size_t k = 0; k < K; ++k) {
            site.store(fields[k], lanes<LaneOf<Site>>(0));
        }
    }
};

template <class Real> struct AddFaces {
    Vec3<const Real*> more;
    Vec3<Real*> to;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        UNDINE_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            site.store(to[axis], site.load(to[axis]) + site.load(more[axis]));
        }
    }
};

/// Averages each component of a staggered vector from a cell's two faces to its centre.
template <class Real> struct AverageToCentres {
    Vec3<const Real*> faces;
    Vec3<Real*> centres;

    [[nodiscard]] auto halo() const { return std::tie(faces); }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        UNDINE_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            site.store(centres[axis], lanes<LaneOf<Site>>(0.5) * (site.load(faces[axis]) +
                                                                  site.load(faces[axis], axis, 1)));
        }
    }
};

/// The field index of the `i`-th cell of the visited bricks.
template <int N> UNDINE_HD int visited_cell(const Bricks<N>& bricks, std::size_t i) {
    return bricks.visit(static_cast<int>(i / Bricks<N>::cells)) * Bricks<N>::cells +
           static_cast<int>(i % Bricks<N>::cells);
}

} // namespace detail

/// One cell of an active brick, as `for_each_cell` passes it to a kernel.
template <int N> struct CellAt {
    const Bricks<N>& bricks;
    int index; ///< The cell's index in any field.

    /// The index of the cell's brick.
    [[nodiscard]] UNDINE_HD int brick() const { return index / Bricks<N>::cells; }
    /// The cell's coordinates within its brick.
    [[nodiscard]] UNDINE_HD Int3 local() const {
        return detail::cube_coordinates(index % Bricks<N>::cells, N);
    }
    /// The cell's coordinates in the domain.
    [[nodiscard]] UNDINE_HD Int3 global() const {
        using math::operator+;
        return bricks.first_cell(brick()) + local();
    }
    /// The field index of the neighbour at the low (0) or high (1) end of an axis. An inactive
    /// neighbour lies in the empty brick.
    [[nodiscard]] UNDINE_HD int beside(int axis, int end) const {
        return bricks.beside(index, local(), axis, end);
    }
    /// The centre of the cell's low face along `axis`, or by default the cell's own centre, in
    /// cells from the domain's low corner.
    [[nodiscard]] UNDINE_HD Vector point(int axis = 3) const {
        using namespace math; // NOLINT(google-build-using-namespace)
        return convert<double>(global()) + Vector{0.5, 0.5, 0.5} - along(axis, 0.5);
    }
};

namespace detail {

template <int N, class Kernel> struct EachCell {
    static constexpr std::size_t grain = 256;

    Bricks<N> bricks;
    Kernel kernel;

    UNDINE_HD void operator()(std::size_t i) const {
        kernel(CellAt<N>{bricks, visited_cell(bricks, i)});
    }
};

} // namespace detail

/// Calls `kernel(cell)` with a `CellAt` for every cell of `bricks`, in parallel. It suits scalar
/// work that SIMD lanes would not speed up.
template <BackendType Backend, int N, KernelOf<const CellAt<N>&> Kernel>
void for_each_cell(Backend& backend, StageName stage, const Bricks<N>& bricks,
                   const Kernel& kernel) {
    backend.map(stage, std::size_t{Bricks<N>::cells} * bricks.count,
                detail::EachCell<N, Kernel>{bricks, kernel});
}

namespace detail {

/// Throws a `UsageError` about `what` unless `size` is that of a field on `bricks`, which must be
/// all the active ones.
template <int N>
void require_field_size(std::size_t size, const Bricks<N>& bricks, const char* what) {
    if (size != (std::size_t{1} + bricks.count) * Bricks<N>::cells) {
        throw UsageError(std::string(what) + " must be made anew after the grid's bricks change");
    }
}

} // namespace detail

} // namespace undine
