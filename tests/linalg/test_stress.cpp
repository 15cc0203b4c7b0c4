// The stress operator, its V-cycle and the Stokes system by themselves.
#include "support/test_grid.hpp"

#include <undine/linalg/stokes_solver.hpp>

using namespace test;

namespace {

/// A block of liquid that touches nothing, two cells inside a cube of bricks. Its weights vary at
/// random about `weight`, and each face that they touch has that `mass`.
template <class C> struct ViscousBlock {
    Grid<C> grid;
    int cells;
    StokesSolver<C> stokes;
    Stress<C>& matrix = stokes.matrix();

    ViscousBlock(int bricks, double weight, double mass)
        : grid({bricks, bricks, bricks}), cells(bricks * C::brick_size) {
        Random random(1);
        matrix.resize(grid.end());
        grid.fill(matrix.cell,
                  [&](int i) { return is_inside(i, {}, {}) ? 2 * weight * random(0.5, 1) : 0; });
        for (int k = 0; k < 3; ++k) {
            const Int3 across = Int3{1, 1, 1} - along(k, 1);
            grid.fill(matrix.edge[k], [&](int i) {
                return is_inside(i, across, {}) ? weight * random(0.5, 1) : 0;
            });
            grid.fill(matrix.mass[k], [&](int i) { return is_face(i, k) ? mass : 0; });
        }
        matrix.finish(grid.backend, "test", grid.topology.bricks(), {}, true);
    }

    [[nodiscard]] bool is_inside(int index, const Int3& later, const Int3& further) const {
        bool inside = true;
        for (int axis = 0; axis < 3; ++axis) {
            const int at = grid.cell(index)[axis];
            inside = inside && at >= 2 + later[axis] && at < cells - 2 + further[axis];
        }
        return inside;
    }

    [[nodiscard]] bool is_face(int index, int axis) const {
        return is_inside(index, {}, along(axis, 1));
    }

    FaceFields<C> sampled(const auto& velocity_at) const {
        FaceFields<C> faces;
        for (int axis = 0; axis < 3; ++axis) {
            grid.fill(faces[axis], [&](int i) {
                const Vector at = convert<double>(grid.cell(i)) - along(axis, 0.5);
                return is_face(i, axis) ? velocity_at(at)[axis] : 0;
            });
        }
        return faces;
    }

    [[nodiscard]] FaceFields<C> noise(unsigned seed) const {
        Random random(seed);
        return sampled([&](const Vector&) { return random.vector(); });
    }

    [[nodiscard]] StressCycleShape shape(double weight) const { return {cells, 1 + 24 * weight}; }
};

using StressConfigs = std::tuple<Config<double, Cpu>, Config<float, EmulatedGpu>>;

} // namespace

TEMPLATE_LIST_TEST_CASE("the stress operator and its V-cycle are symmetric and positive",
                        "[linalg]", StressConfigs) {
    const double weight = GENERATE(0.3, 100);
    ViscousBlock<TestType> block(2, weight, 1);
    StressCycle<TestType> cycle;
    cycle.set_up(block.grid.backend, "test", block.grid.topology, block.matrix,
                 block.shape(weight));
    const auto x = block.noise(2);
    const auto y = block.noise(3);
    for (const double found : {asymmetry(block.grid.backend, block.matrix, x, y),
                               asymmetry(block.grid.backend, cycle, x, y)}) {
        CHECK(found > 0);
        CHECK(found < by_precision<TestType>(1e-4, 1e-12));
    }
}

TEMPLATE_LIST_TEST_CASE("without mass, rigid motions are the stress operator's null space",
                        "[linalg]", StressConfigs) {
    ViscousBlock<TestType> block(2, 1e4, 0);
    const auto energy_of = [&](const auto& velocity_at) {
        const FaceFields<TestType> x = block.sampled(velocity_at);
        FaceFields<TestType> product;
        product.resize_like(x);
        block.matrix.apply(block.grid.backend, "test", x, product);
        return inner(flattened(x), flattened(product));
    };
    // These numbers are exact in float, so the differences are too.
    CHECK(energy_of([](const Vector& p) {
              return Vector{3, -1, 2} + cross(Vector{0.5, -2, 0.25}, p);
          }) == 0);
    CHECK(energy_of([](const Vector& p) { return Vector{p[1], p[0], 0}; }) > 1e6);
    CHECK(energy_of([](const Vector& p) { return Vector{0, 0, p[2]}; }) > 1e6);
}

TEST_CASE("with its V-cycle, a viscous solve takes few iterations at any stiffness", "[linalg]") {
    using C = Config<double, Cpu>;
    const double weight = GENERATE(1, 1e2, 1e4);
    ViscousBlock<C> block(GENERATE(2, 3), weight, 1);
    StressCycle<C> cycle;
    cycle.set_up(block.grid.backend, "test", block.grid.topology, block.matrix,
                 block.shape(weight));
    const FaceFields<C> b = block.noise(4);
    FaceFields<C> x;
    const SolveResult result = Minres<FaceFields<C>>{}.solve(
        block.grid.backend, "test", block.matrix.bricks(), block.matrix, cycle, b, x, {1e-8});
    REQUIRE(result.converged());
    CHECK(result.iterations <= 30);
    CHECK(relative_residual(block.grid.backend, block.matrix, x, b) < 1e-6);
}

TEST_CASE("the Stokes system is symmetric, and its solution is free of divergence", "[linalg]") {
    using C = Config<double, Cpu>;
    ViscousBlock<C> block(2, 10, 1);
    Grid<C>& grid = block.grid;
    FaceFields<C> aperture;
    Field<C> level_set;
    for (int axis = 0; axis < 3; ++axis) {
        grid.fill(aperture[axis], [](int) { return 1; });
    }
    grid.fill(level_set, [&](int i) { return block.is_inside(i, {}, {}) ? -1 : 1; });
    const bool has_multigrid = GENERATE(true, false);
    block.stokes.set_up(grid.backend, grid.topology, {aperture.in(), level_set.data()},
                        {.cycle = block.shape(10),
                         .preconditioner = has_multigrid ? ViscosityPreconditioner::multigrid
                                                         : ViscosityPreconditioner::jacobi,
                         .pressure = {block.cells}});
    Random random(7);
    const auto flow_of = [&](unsigned seed, double pressure) {
        Flow<C> flow{block.noise(seed), {}};
        grid.fill(flow.pressure[0],
                  [&](int i) { return block.is_inside(i, {}, {}) ? pressure * random() : 0; });
        return flow;
    };
    CHECK(std::abs(asymmetry(grid.backend, block.stokes, flow_of(5, 1), flow_of(6, 1))) < 1e-13);

    Flow<C> b = flow_of(8, 0);
    Flow<C> x;
    const SolveResult result = block.stokes.solve(grid.backend, b, x, {1e-9, 0, 2000});
    REQUIRE(result.converged());
    CHECK(result.iterations <= (has_multigrid ? 45 : 1000));
    for (int i = grid.begin(); i < grid.end(); ++i) {
        double divergence = 0;
        for (int axis = 0; axis < 3 && block.is_inside(i, {}, {}); ++axis) {
            divergence += x[axis].read(grid.index(grid.cell(i) + along(axis, 1))) - x[axis].read(i);
        }
        REQUIRE(std::abs(divergence) < 1e-8);
    }
}
