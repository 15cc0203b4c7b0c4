// Checks, from the stencils themselves, that the active bricks hold all that particles can sample.
#pragma once

#include <undine/core/error.hpp>
#include <undine/core/text.hpp>
#include <undine/geometry/cut_cells/walls.hpp>
#include <undine/particles/store.hpp>

namespace undine::detail {

/// Counts the particles whose stencils reach beyond the active bricks.
template <class C> struct CountUncovered {
    WallView<C> walls;
    Vec3<const RealOf<C>*> position;
    int* uncovered;

    template <class Particles> UNDINE_HD void operator()(const Particles& particles) const {
        const auto points = unpack_vector(load_vector(particles, position));
        for (int lane = 0; lane < particles.count(); ++lane) {
            if (!is_covered(particles.brick(), lane_of(points, lane))) {
                atomic_add(uncovered, 1);
            }
        }
    }

    /// Transfers touch each stencil's nodes, and the grid's stages read those nodes' neighbours.
    [[nodiscard]] UNDINE_HD UNDINE_NOINLINE bool is_covered(int brick, const Vector& at) const {
        bool covered = true;
        for (int nodes = 0; nodes <= cell_centres; ++nodes) {
            const Int3 base = convert<int>(
                stencil_at(convert<RealOf<C>>(at), nodes, walls.brick_walls[brick].limits).base);
            for (int i = 0; i < 8 * 6; ++i) {
                const int side = i / 8;
                covered = covered && is_there(brick, base + corner_offset(i % 8) +
                                                         along(side / 2, 2 * (side % 2) - 1));
            }
        }
        return covered;
    }

    /// Whether a node is in an active brick, or need not be. Nothing behind a domain wall is read,
    /// except the faces that lie on a high wall.
    [[nodiscard]] UNDINE_HD bool is_there(int brick, const Int3& node) const {
        const GridSpec& grid = walls.solids.grid;
        const Int3 cell = walls.bricks.first_cell(brick) + node;
        bool excused = false;
        for (int axis = 0; axis < 3; ++axis) {
            excused = excused || (grid.is(SideKind::wall, axis, 0) && cell[axis] < 0) ||
                      (grid.is(SideKind::wall, axis, 1) && cell[axis] > grid.cells[axis]);
        }
        return excused || walls.bricks.locate(brick, node) >= C::brick_cells;
    }
};

template <class C>
void require_covered(BackendOf<C>& backend, const WallView<C>& walls,
                     const ParticleStore<C>& particles) {
    const int count = backend.template total_of<int>([&](int* uncovered) {
        backend.template for_particles<RealOf<C>>(
            "bricks", particles.bins(),
            CountUncovered<C>{walls, particles.position().in(), uncovered});
    });
    if (count > 0) {
        throw Error(
            text("numerics.bricks.check_halo found ", count,
                 " particles that reach beyond the active bricks; this is a fault in Undine"));
    }
}

} // namespace undine::detail
