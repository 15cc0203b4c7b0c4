// A whole FLIP solver from the building blocks, with no Scene: a column of water collapses.
#include <undine/blocks.hpp>

#include <iostream>

using C = undine::Config<float, undine::DefaultBackend>;

// A kernel is written once. On the CPU a site is a SIMD batch of cells, and on a GPU it is one
// cell.
struct AddGravity {
    undine::Vec3<const float*> before;
    float kick; // m/s, along z.
    undine::Vec3<float*> after;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        site.store(after[0], site.load(before[0]));
        site.store(after[1], site.load(before[1]));
        site.store(after[2], site.load(before[2]) + kick);
    }
};

// The surface lies where particles fill half of a cell. The level set is negative inside it.
struct FindSurface {
    const float* volume;
    float* level_set;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using namespace undine::math;
        using Lane = undine::LaneOf<Site>;
        site.store(level_set, max(1.0F - 2.0F * site.load(volume), lanes<Lane>(-1)));
    }
};

// Eight particles to a cell, in a block at the origin.
std::vector<undine::Vector> block_of_water(const undine::Int3& cells, double cell_size) {
    std::vector<undine::Vector> positions;
    for (int z = 0; z < 2 * cells[2]; ++z) {
        for (int y = 0; y < 2 * cells[1]; ++y) {
            for (int x = 0; x < 2 * cells[0]; ++x) {
                const double half = cell_size / 2;
                positions.push_back({(x + 0.5) * half, (y + 0.5) * half, (z + 0.5) * half});
            }
        }
    }
    return positions;
}

int main() {
    constexpr double cell_size = 0.025; // m
    constexpr double gravity = 9.81;    // m/s²
    constexpr double duration = 0.3;    // s
    const undine::GridSpec tank = undine::walled_box({64, 12, 32}, cell_size);

    undine::DefaultBackend backend;
    undine::BrickGrid<C> grid(tank);
    undine::ActiveBricks<C> active(tank);
    undine::BoxWalls<C> walls;
    undine::PressureProjection<C> projection;
    undine::ParticleStore<C> particles;
    append_particles(tank, block_of_water({16, 12, 16}, cell_size), particles);
    active.follow(backend, particles, grid);

    for (double time = 0; time < duration;) {
        // No particle crosses more than a cell in a step.
        const double speed = active.top_speed() + std::sqrt(4 * gravity * cell_size);
        const double dt = std::min(cell_size / speed, duration - time + 1e-9);
        // [step]
        walls.update(backend, grid);

        auto transferred = grid.scratch().lease<3>();
        auto volume = grid.scratch().lease<1>();
        undine::particles_to_grid(backend, grid.scratch(), walls.view(), particles, 1.0 / 8,
                                  transferred, volume[0]);

        auto velocity = grid.scratch().lease<3>();
        auto level_set = grid.scratch().lease<1>();
        for_cells(backend, "gravity", grid,
                  AddGravity{transferred.in(), static_cast<float>(-gravity * dt), velocity.out()});
        for_cells(backend, "surface", grid, FindSurface{volume[0].data(), level_set[0].data()});
        if (!projection.project(backend, grid, walls.aperture(), level_set[0], velocity)
                 .converged()) {
            std::cerr << "The pressure solve failed\n";
            return 1;
        }

        undine::grid_to_particles(backend, walls.view(), transferred, velocity,
                                  {.cells_per_speed = dt / cell_size, .flip_share = 0.95},
                                  particles);
        active.follow(backend, particles, grid);
        // [step]
        time += dt;
    }

    double front = 0;
    for (const undine::Vector& position : download_positions(tank, particles)) {
        front = std::max(front, position[0]);
    }
    std::cout << "After " << duration << " s the water has reached x = " << front << " m\n";
    return front > 0.85 && front < 1.1 ? 0 : 1;
}
