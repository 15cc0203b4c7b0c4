// The grid that follows the particles: its bricks, its walls, and the liquid's fields.
//
// All of it is derived from the lasting state, but for the choice of bricks.
#pragma once

#include <undine/geometry/free_fall.hpp>
#include <undine/objects/scene_objects.hpp>
#include <undine/particles/active_bricks.hpp>
#include <undine/scene/material_steps.hpp>
#include <undine/stages/air/air.hpp>
#include <undine/stages/diagnostics/halo_check.hpp>
#include <undine/stages/level_set/level_set.hpp>
#include <undine/stages/level_set/level_set_options.hpp>

namespace undine::detail {

/// The tolerance, in cells, within which `survey_cell` takes a collider to be flat across a cell.
/// Still, analytic colliders are cheap enough to survey exactly.
inline double flatness_for(const AnimatedObjects& colliders) {
    if (std::ranges::any_of(colliders, &AnimatedObject::animated)) {
        return 0.25;
    }
    return std::ranges::any_of(colliders, &AnimatedObject::is_mesh) ? 0.02 : 0;
}

template <class C> struct ParticleGrid {
    BrickGrid<C> bricks;
    ActiveBricks<C> active;
    Walls<C> walls;
    LiquidFields<C> liquid;
    Air<C> air;

    /// The scene must be physical.
    ParticleGrid(const Scene& scene, const AnimatedObjects& colliders)
        : bricks(grid_of(scene.domain)),
          active(bricks.spec(), scene.numerics.bricks, 1 / scene.time.fps),
          walls(up_of(scene.forces.gravity.at(0)), scene.numerics.pressure.solids,
                flatness_for(colliders)) {}

    /// Activates the bricks that have been chosen, and rasterizes the walls on them.
    void update_topology(BackendOf<C>& backend, const Contacts& colliders,
                         ParticleStore<C>& particles) {
        active.activate(backend, particles, bricks);
        walls.update(backend, bricks.topology(), bricks.former_brick(), colliders);
    }

    /// Transfers the particles to the grid, and builds the level set. `density` is in kg/m³, and
    /// `pressure` is the last substep's. `weights` is passed on to `particles_to_grid`.
    void transfer(BackendOf<C>& backend, const Scene& scene, double time, double density,
                  const ParticleStore<C>& particles, const Field<C>& pressure,
                  FaceFields<C>* weights) {
        ScratchPool<C>& pool = bricks.scratch();
        const double cell_size = bricks.spec().cell_size;
        const double gravity = length(scene.forces.gravity.at(time));
        walls.follow_liquid(backend, particles);
        particles_to_grid(backend, pool, walls.view(), particles, 1.0 / scene.particles.per_cell,
                          liquid.transferred, liquid.volume, weights);
        build_level_set(backend, walls, density * gravity * cell_size,
                        gravity_shapes_cells(scene, gravity, cell_size), liquid.volume, pressure,
                        liquid.level_set);
        if (scene.numerics.pressure.level_set == LevelSetBuilder::centroid) {
            add_centroid_surface(backend, pool, walls.view(), particles, liquid.level_set);
        }
        if (scene.particles.refill) {
            close_gaps_at_walls(backend, pool, walls, liquid.level_set);
        }
        reinitialize_level_set(backend, pool, walls, scene.numerics.pressure.reinitialize,
                               liquid.level_set);
    }

    /// A box around the occupied bricks, in cells.
    [[nodiscard]] Bounds liquid_bounds() const {
        const ParticleBounds& all = active.bounds();
        const Bounds occupied{
            convert<double>(C::brick_size * all.lowest_brick()),
            convert<double>(C::brick_size * (all.highest_brick() + Int3{1, 1, 1}))};
        const Bounds domain{Vector{0, 0, 0}, bricks.spec().extent};
        return occupied.grown(1).within(domain);
    }

    /// A box around all that is within `cells` of the occupied bricks, also across periodic seams.
    [[nodiscard]] Bounds liquid_reach(double cells) const {
        Bounds reach = liquid_bounds().grown(cells);
        for (int axis = 0; axis < 3; ++axis) {
            if (bricks.spec().periodic(axis)) {
                reach.low[axis] = -far_away;
                reach.high[axis] = far_away;
            }
        }
        return reach;
    }

    /// Cells along the longest side of the box round the occupied bricks.
    [[nodiscard]] int liquid_extent() const {
        const Int3 span = active.bounds().highest_brick() - active.bounds().lowest_brick();
        return C::brick_size * (std::max({span[0], span[1], span[2], 0}) + 1);
    }
};

} // namespace undine::detail
