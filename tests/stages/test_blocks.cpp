// A FLIP solver of the public building blocks alone.
#include "support/test_grid.hpp"

#include <undine/blocks.hpp>

using namespace test;

namespace {

template <class Real> struct FallAndFindSurface {
    Vec3<const Real*> before;
    const Real* volume;
    Real kick;
    Vec3<Real*> after;
    Real* level_set;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        for (int axis = 0; axis < 3; ++axis) {
            site.store(after[axis], site.load(before[axis]) + lanes<Lane>(axis == 2 ? kick : 0));
        }
        site.store(level_set,
                   max(lanes<Lane>(1) - lanes<Lane>(2) * site.load(volume), lanes<Lane>(-1)));
    }
};

/// A policy of a user's own: nothing passes x = 11 cells.
template <class C> struct Weir : BoxWallView<C> {
    template <class Lane>
    UNDINE_HD void confine(int brick, Vec3<Lane>& to, Vec3<Lane>& velocity) const {
        BoxWallView<C>::confine(brick, to, velocity);
        to[0] = min(to[0], lanes<Lane>(11 - this->bricks.first_cell(brick)[0]));
    }
};

/// A solid that fills the cells below 4 along `axis`, and liquid up to 12. Along x it is a piston,
/// which moves at 1 m/s.
struct LayOutSlab {
    int axis;
    Vec3<const double*> in_domain;
    Vec3<double*> aperture;
    double* wall_speed;
    double* level_set;

    void operator()(const CellAt<8>& cell) const {
        for (int face = 0; face < 3; ++face) {
            const bool is_open = cell.global()[axis] >= (face == axis ? 5 : 4);
            aperture[face][cell.index] = is_open ? in_domain[face][cell.index] : 0;
        }
        wall_speed[cell.index] = axis == 0 && cell.global()[0] <= 4 ? 1 : 0;
        level_set[cell.index] = cell.point()[axis] - 12;
    }
};

static_assert(WallPolicy<Weir<Config<float, Cpu>>, Config<float, Cpu>>);
static_assert(!WallPolicy<GridSpec, Config<float, Cpu>>);

/// Water `width` cells wide and 6 deep, in a tank of 16 × 4 × 10 cells of 1 cm.
template <class C> struct Flip {
    static constexpr double dt = 0.005;

    GridSpec tank = walled_box({16, 4, 10}, 0.01);
    BackendOf<C> backend;
    BrickGrid<C> grid{tank};
    ActiveBricks<C> active{tank};
    BoxWalls<C> walls;
    PressureProjection<C> projection;
    ParticleStore<C> particles;

    Flip(int width, bool is_apic) {
        std::vector<Vector> positions(std::size_t{2} * width * 8 * 12);
        for (int i = 0; i < std::ssize(positions); ++i) {
            const Int3 at{i / 96, i / 12 % 8, i % 12};
            positions[i] = 0.005 * (convert<double>(at) + Vector{0.5, 0.5, 0.5});
        }
        if (is_apic) {
            particles.add_channel(std::string(affine_channel), 9);
        }
        append_particles(tank, positions, particles);
        active.follow(backend, particles, grid);
    }

    template <class Policy = BoxWallView<C>> void advance(int steps) {
        for (int step = 0; step < steps; ++step) {
            walls.update(backend, grid);
            auto before = grid.scratch().template lease<3>();
            auto after = grid.scratch().template lease<3>();
            auto cells = grid.scratch().template lease<2>();
            particles_to_grid(backend, grid.scratch(), walls.view(), particles, 0.125, before,
                              cells[0]);
            for_cells(backend, "test", grid,
                      FallAndFindSurface<RealOf<C>>{before.in(), cells[0].data(),
                                                    static_cast<RealOf<C>>(-10 * dt), after.out(),
                                                    cells[1].data()});
            REQUIRE(
                projection
                    .project(backend, grid, walls.aperture(), cells[1], after, {.limits = {1e-6}})
                    .converged());
            const double flip_share = particles.find(affine_channel) != nullptr ? 0 : 0.95;
            grid_to_particles(backend, Policy{walls.view()}, before, after, {dt / 0.01, flip_share},
                              particles);
            active.follow(backend, particles, grid);
        }
    }

    /// In cells.
    [[nodiscard]] double front() const {
        return 100 * std::ranges::max(download_positions(tank, particles))[0];
    }
};

} // namespace

TEST_CASE("a pool of the building blocks rests under its hydrostatic pressure", "[blocks]") {
    Flip<Config<double, Cpu>> pool(16, GENERATE(false, true));
    pool.advance(10);
    CHECK(pool.active.top_speed() < 1e-5);
    // The unknown is pressure × dt / (density × cell size).
    CHECK(pool.grid.download_dense(pool.projection.potential())[5] ==
          Approx(10 * 5.5 * 0.005).epsilon(1e-4));
}

TEST_CASE("a dam of the building blocks breaks alike on both backends", "[blocks]") {
    const bool is_apic = GENERATE(false, true);
    Flip<Config<double, Cpu>> on_cpu(6, is_apic);
    Flip<Config<double, EmulatedGpu>> on_gpu(6, is_apic);
    on_cpu.advance(6);
    on_gpu.advance(6);
    CHECK(on_cpu.front() > 6.2);
    CHECK(on_gpu.front() == Approx(on_cpu.front()).epsilon(1e-6));
    CHECK(on_gpu.active.top_speed() == Approx(on_cpu.active.top_speed()).epsilon(1e-6));
}

TEST_CASE("a wall policy of one's own confines the particles", "[blocks]") {
    using C = Config<double, Cpu>;
    Flip<C> unconfined(6, false);
    Flip<C> confined(6, false);
    unconfined.advance(30);
    confined.advance<Weir<C>>(30);
    CHECK(unconfined.front() > 13);
    CHECK(confined.front() == Approx(11));
}

TEST_CASE("an obstacle pushes liquid, and lets it slide", "[blocks]") {
    using C = Config<double, Cpu>;
    const int axis = GENERATE(0, 2);
    GridSpec spec = walled_box({16, 8, 16}, 1);
    spec.sides[1] = {SideKind::periodic, SideKind::periodic};
    Cpu backend;
    BrickGrid<C> grid(spec);
    grid.activate_all(backend);
    BoxWalls<C> walls;
    walls.update(backend, grid);
    auto aperture = grid.make_fields<3>();
    auto wall_velocity = grid.make_fields<3>();
    auto velocity = grid.make_fields<3>();
    auto level_set = grid.make_fields();
    for_each_cell(backend, "test", grid.bricks(),
                  LayOutSlab{axis, walls.aperture().in(), aperture.out(), wall_velocity[0].data(),
                             level_set[0].data()});
    std::vector<double> drift(grid.field_size(), 0.5);
    std::fill_n(drift.begin(), C::brick_cells, 0);
    velocity[1].upload(drift);
    REQUIRE(PressureProjection<C>{}
                .project(backend, grid, aperture, level_set[0], velocity, {.limits = {1e-8}},
                         &wall_velocity)
                .converged());
    const auto at = [](int x, int z) { return x + 16 * (4 + 8 * z); };
    CHECK(grid.download_dense(velocity[0])[at(8, 8)] == Approx(axis == 0 ? 1 : 0).margin(1e-6));
    // Particles beside the solid sample the faces just inside it.
    CHECK(grid.download_dense(velocity[1])[axis == 0 ? at(3, 8) : at(8, 3)] == Approx(0.5));
}

TEST_CASE("building blocks that are used out of order say so", "[blocks]") {
    using C = Config<double, Cpu>;
    Flip<C> flip(6, false);
    auto velocity = flip.grid.make_fields<3>();
    auto cells = flip.grid.make_fields();
    CHECK_THROWS_AS(particles_to_grid(flip.backend, flip.grid.scratch(), flip.walls.view(),
                                      flip.particles, 0.125, velocity, cells[0]),
                    UsageError);
    CHECK_THROWS_AS(
        flip.projection.project(flip.backend, flip.grid, flip.walls.aperture(), cells[0], velocity),
        UsageError);

    PoissonSolver<C> solver;
    CHECK_THROWS_AS(solver.solve(flip.backend, {"test", &cells, &cells, {}}), UsageError);
    CHECK_THROWS_AS(solver.set_up(flip.backend, "test", flip.grid.topology(), {}), UsageError);

    CHECK_THROWS_AS(flip.particles.add_channel("velocity", 3), UsageError);
    CHECK_THROWS_AS(flip.particles.add_channel("age", 0), UsageError);
    CHECK_THROWS_AS(flip.particles.add_channel(std::string(affine_channel), 3), UsageError);
    CHECK_THROWS_AS(BrickGrid<C>(walled_box({8, 8, 8}, -1)), UsageError);

    append_particles(flip.tank, std::vector<Vector>{{0.1, 0.02, 0.05}}, flip.particles);
    CHECK_THROWS_AS(flip.advance(1), UsageError);
}
