// A neighbour search by cell lists: the indices of each cell's particles, in ascending order.
#pragma once

#include <undine/backend/atomics.hpp>
#include <undine/particles/store.hpp>

namespace undine::detail {

/// A non-owning view of the lists. Cells are indexed as in a field.
struct CellLists {
    const std::uint32_t* starts;
    const std::uint32_t* particles;

    [[nodiscard]] UNDINE_HD int count(int cell) const {
        return static_cast<int>(starts[cell + 1] - starts[cell]);
    }

    template <class Visit> UNDINE_HD void for_particles(int cell, const Visit& visit) const {
        for (std::uint32_t i = starts[cell]; i < starts[cell + 1]; ++i) {
            visit(particles[i]);
        }
    }
};

/// One pass of a counting sort. With a null `list` it counts each cell's particles. Otherwise
/// `counts` holds each cell's next free slot, and the particles' indices are written there.
template <class C> struct FillCellLists {
    Vec3<const RealOf<C>*> position;
    std::uint32_t* counts;
    std::uint32_t* list;

    template <class Particles> UNDINE_HD void operator()(const Particles& particles) const {
        for (std::size_t i = particles.index(); i < particles.index() + particles.count(); ++i) {
            const Int3 cell =
                convert<int>(Vec3<RealOf<C>>{position[0][i], position[1][i], position[2][i]});
            const std::uint32_t place = atomic_add(
                counts + (particles.brick() * C::brick_cells + cube_index(cell, C::brick_size)),
                1U);
            if (list != nullptr) {
                list[place] = static_cast<std::uint32_t>(i);
            }
        }
    }
};

/// Sorts each cell's list, so that it does not depend on the order in which threads filled it.
struct SortCellLists {
    const std::uint32_t* starts;
    std::uint32_t* list;

    UNDINE_HD void operator()(std::size_t cell) const {
        for (std::uint32_t i = starts[cell] + 1; i < starts[cell + 1]; ++i) {
            const std::uint32_t particle = list[i];
            std::uint32_t place = i;
            for (; place > starts[cell] && list[place - 1] > particle; --place) {
                list[place] = list[place - 1];
            }
            list[place] = particle;
        }
    }
};

template <class C> class Neighbours {
public:
    /// Builds the lists for sorted particles. The view is valid until the next call.
    CellLists find(BackendOf<C>& backend, StageName stage, const ParticleStore<C>& particles,
                   std::size_t field_size) {
        // Cell c is counted in entry c + 1, which the scan turns into its start. Filling the list
        // then advances that entry to the start of cell c + 1.
        starts_.resize_zeroed(field_size + 1);
        list_.resize(particles.count());
        const auto enter = [&](std::uint32_t* list) {
            backend.template for_particles<RealOf<C>>(
                stage, particles.bins(),
                FillCellLists<C>{particles.position().in(), starts_.data() + 1, list});
        };
        enter(nullptr);
        backend.exclusive_scan(stage, starts_.data() + 1, field_size);
        enter(list_.data());
        backend.map(stage, field_size, SortCellLists{starts_.data(), list_.data()});
        return {starts_.data(), list_.data()};
    }

private:
    Array<C, std::uint32_t> starts_;
    Array<C, std::uint32_t> list_;
};

} // namespace undine::detail
