// The pressure equation and its solver, against Eigen and against exact solutions.
#include "support/test_grid.hpp"

#include <undine/linalg/pocket_coupling.hpp>
#include <undine/stages/pressure/pressure_system.hpp>

#include <Eigen/SparseCholesky>

#include <numbers>
#include <ranges>

using namespace test;

namespace {

/// The pressure stage on a grid whose apertures and level set a test chooses.
template <class C> struct Tank {
    using Real = RealOf<C>;

    Grid<C> grid;
    FaceFields<C> aperture_fields;
    Vec3<std::vector<Real>> aperture;
    std::vector<Real> level;
    Field<C> level_set;
    FaceFields<C> forced;
    FaceFields<C> velocity;
    Field<C> pascals;
    PressureSystem<C> pressure;
    PressureMedium<Real> medium;
    Preconditioning preconditioning;

    explicit Tank(const Int3& bricks, const std::array<bool, 3>& periodic = {})
        : grid(bricks, periodic) {
        forced.resize(grid.end());
        velocity.resize(grid.end());
        pascals.resize(grid.end());
    }

    /// Faces on the box's sides are closed, whatever `open` says.
    template <class Open, class Level> void shape(const Open& open, const Level& level_at) {
        for (int axis = 0; axis < 3; ++axis) {
            aperture[axis] = grid.fill(aperture_fields[axis], [&](int i) {
                return below(i, axis) == 0 ? 0.0 : open(grid.cell(i), axis);
            });
        }
        level = grid.fill(level_set, [&](int i) {
            return level_at(convert<double>(grid.cell(i)) + Vector{0.5, 0.5, 0.5});
        });
        pressure.assemble(grid.backend, grid.topology, aperture_fields.in(), level_set.data(),
                          nullptr, medium, true,
                          {C::brick_size * std::ranges::max(grid.bricks), preconditioning, true});
    }

    /// A wavy surface with bubbles, over faces of which a third are cut and some closed.
    void shape_at_random(unsigned seed) {
        Random random(seed);
        const double height = 0.7 * C::brick_size * grid.bricks[2];
        shape([&](const Int3&, int) { return std::clamp(random(-0.1, 3), 0.0, 1.0); },
              [&](const Vector& p) {
                  return random() > 0.98 ? 0.5 : std::clamp(p[2] - height + random(), -1.0, 1.0);
              });
    }

    [[nodiscard]] int below(int index, int axis) const {
        return grid.index(grid.cell(index) - along(axis, 1));
    }

    std::vector<Real> random_on_unknowns(Fields<C, 1>& values, Random& random) {
        const auto inverse = matrix_field(pressure.solver().matrix().view().inverse_diagonals);
        return grid.fill(values[0], [&](int i) { return inverse[i] > 0 ? random() : 0; });
    }

    std::vector<Real> matrix_field(const Real* field) const {
        std::vector<Real> values(grid.end());
        BackendOf<C>::download(values.data(), field, values.size() * sizeof(Real));
        return values;
    }

    SolveResult solve(Fields<C, 1>& b, Fields<C, 1>& x, const SolveLimits& limits) {
        x[0].resize_zeroed(grid.end());
        return pressure.solver().solve(grid.backend, {"test", &b, &x, limits});
    }

    /// With unit scales, so that pressure is the unknown itself.
    SolveResult project() {
        const StepScales unit{1, 1, 1, {}, 0};
        const SolveLimits limits{.tolerance = by_precision<C>(1e-6, 1e-11)};
        const SolveResult result = pressure.solver().solve(
            grid.backend, pressure.pose(grid.backend, limits, unit, forced, pascals.data()));
        pressure.apply(grid.backend, forced, velocity);
        pressure.commit(grid.backend, unit, pascals);
        return result;
    }
};

/// The same equation assembled independently, and solved directly. Air cells get a unit row.
template <class C>
Eigen::VectorXd direct_solution(const Tank<C>& tank, const std::vector<RealOf<C>>& b) {
    const int size = tank.grid.end();
    std::vector<Eigen::Triplet<double>> entries;
    for (int i = 0; i < size; ++i) {
        entries.emplace_back(i, i, tank.level[i] < 0 ? 1e-30 : 1);
        for (int axis = 0; axis < 3 && i >= tank.grid.begin(); ++axis) {
            const int j = tank.below(i, axis);
            const auto [wet, other] =
                tank.level[i] < tank.level[j] ? std::pair{i, j} : std::pair{j, i};
            const double open = tank.aperture[axis][i];
            if (tank.level[other] < 0) {
                entries.insert(entries.end(),
                               {{i, i, open}, {j, j, open}, {i, j, -open}, {j, i, -open}});
            } else if (tank.level[wet] < 0) {
                const double depth = std::max<double>(-tank.level[wet], 1e-4);
                entries.emplace_back(wet, wet, open * (depth + tank.level[other]) / depth);
            }
        }
    }
    Eigen::SparseMatrix<double> matrix(size, size);
    matrix.setFromTriplets(entries.begin(), entries.end());
    const std::vector<double> right(b.begin(), b.end());
    return Eigen::SimplicialLDLT<Eigen::SparseMatrix<double>>(matrix).solve(
        Eigen::Map<const Eigen::VectorXd>(right.data(), size));
}

/// The error in solving for (R² - r²) cos(x / R) inside a sphere that lies between grid lines.
template <class C> double sphere_error(int bricks) {
    Tank<C> tank({bricks, bricks, bricks});
    const double width = bricks * C::brick_size;
    const double radius = 0.41 * width;
    const Vector centre = width * Vector{0.49, 0.5, 0.52};
    tank.shape([](const Int3&, int) { return 1.0; },
               [&](const Vector& p) { return length(p - centre) - radius; });
    const auto unit = [&](int i) {
        return (1 / radius) * (convert<double>(tank.grid.cell(i)) + Vector{0.5, 0.5, 0.5} - centre);
    };
    Fields<C, 1> b;
    Fields<C, 1> x;
    tank.grid.fill(b[0], [&](int i) {
        const Vector q = unit(i);
        const double minus_laplacian = (7 - dot(q, q)) * std::cos(q[0]) - 4 * q[0] * std::sin(q[0]);
        return tank.level[i] < 0 ? minus_laplacian / (radius * radius) : 0;
    });
    REQUIRE(tank.solve(b, x, {.tolerance = 1e-7}).converged());
    const auto found = x[0].download();
    return largest_difference(found, tank.grid.fill(x[0], [&](int i) {
        return tank.level[i] < 0 ? (1 - dot(unit(i), unit(i))) * std::cos(unit(i)[0]) : 0;
    }));
}

struct Layout {
    Int3 bricks;
    std::array<bool, 3> periodic;
};

const std::array<Layout, 3> layouts{
    {{{2, 1, 2}, {}}, {{3, 1, 1}, {true, true, false}}, {{1, 2, 2}, {true, true, true}}}};

} // namespace

TEMPLATE_LIST_TEST_CASE("the operator and the preconditioner are symmetric and positive",
                        "[linalg]", Configs) {
    using Real = RealOf<TestType>;
    const int layout = GENERATE(0, 1, 2);
    Tank<TestType> tank(layouts[layout].bricks, layouts[layout].periodic);
    tank.preconditioning.cycle = GENERATE(CycleShape{}, CycleShape{1, 2, Smoother::jacobi, 0},
                                          CycleShape{2, 1, Smoother::red_black, 0.7});
    tank.shape_at_random(layout);
    auto& solver = tank.pressure.solver();

    Random random(9);
    std::array<std::vector<Real>, 2> vectors;
    std::array<std::array<std::vector<Real>, 2>, 2> images;
    for (int k = 0; k < 2; ++k) {
        Fields<TestType, 1> x;
        Fields<TestType, 1> y;
        y.resize(tank.grid.end());
        vectors[k] = tank.random_on_unknowns(x, random);
        solver.matrix().apply(tank.grid.backend, "test", x, y);
        images[0][k] = y[0].download();
        solver.apply(tank.grid.backend, "test", x, y);
        images[1][k] = y[0].download();
    }
    for (const auto& image : images) {
        const double energy = std::min(inner(vectors[0], image[0]), inner(vectors[1], image[1]));
        CHECK(energy > 0);
        CHECK(std::abs(inner(vectors[0], image[1]) - inner(vectors[1], image[0])) <
              by_precision<TestType>(1e-6, 1e-14) * energy);
    }
}

TEMPLATE_LIST_TEST_CASE("PCG agrees with a direct solve on random cut-cell domains", "[linalg]",
                        Configs) {
    const int layout = GENERATE(0, 1, 2);
    Tank<TestType> tank(layouts[layout].bricks, layouts[layout].periodic);
    tank.preconditioning.cycle.smoother = layout == 1 ? Smoother::jacobi : Smoother::red_black;
    tank.shape_at_random(10 + layout);
    Random random(layout);
    Fields<TestType, 1> b;
    Fields<TestType, 1> x;
    const Eigen::VectorXd exact = direct_solution(tank, tank.random_on_unknowns(b, random));
    const SolveResult result =
        tank.solve(b, x, {.tolerance = by_precision<TestType>(1e-6, 1e-12), .refresh_interval = 4});
    CHECK(result.converged());
    CHECK(result.iterations < by_precision<TestType>(20, 35));
    CHECK(largest_difference(x[0].download(), std::span(exact.data(), exact.size())) <
          by_precision<TestType>(2e-5, 1e-10) *
              std::max(*std::max_element(exact.begin(), exact.end()),
                       -*std::min_element(exact.begin(), exact.end())));
}

TEMPLATE_TEST_CASE("Poisson converges at second order inside a curved surface", "[linalg]", float,
                   double) {
    using C = Config<TestType, Cpu, 8>;
    const std::array errors{sphere_error<C>(2), sphere_error<C>(4), sphere_error<C>(8)};
    CHECK(std::log2(errors[0] / errors[1]) > 1.7);
    CHECK(std::log2(errors[1] / errors[2]) > 1.8);
}

TEMPLATE_TEST_CASE("periods of one, two and three bricks cost no iterations", "[linalg]", float,
                   double) {
    using C = Config<TestType, Cpu, 8>;
    const int period = GENERATE(1, 2, 3, 5);
    Tank<C> tank({period, period, 4}, {true, true, false});
    tank.shape([](const Int3&, int) { return 1.0; }, [](const Vector& p) { return p[2] - 28.3; });
    Random random(5);
    Fields<C, 1> b;
    Fields<C, 1> x;
    tank.grid.fill(b[0], [&](int i) { return tank.level[i] < 0 ? random(0, 1) : 0; });
    const SolveResult result = tank.solve(b, x, {.tolerance = 1e-3});
    CHECK(result.converged());
    CHECK(result.iterations <= 9);
}

TEMPLATE_LIST_TEST_CASE("each sealed region has its own constant", "[linalg]", Configs) {
    // Three rooms along x, of which only the last has air in it.
    Tank<TestType> tank({3, 1, 1});
    tank.shape([](const Int3& index,
                  int axis) { return axis == 0 && (index[0] == 5 || index[0] == 13) ? 0.0 : 1.0; },
               [](const Vector& p) { return p[0] > 13 ? p[2] - 6.2 : -1; });
    tank.grid.fill(tank.forced[2], [](int) { return -1; });
    REQUIRE(tank.project().converged());
    const auto found = tank.pascals.download();
    CHECK(largest_difference(found, tank.grid.fill(tank.pascals, [&](int i) {
              const Int3 index = tank.grid.cell(i);
              return index[0] < 13 ? 3.5 - index[2] : std::max(5.7 - index[2], 0.0);
          })) < by_precision<TestType>(1e-4, 1e-9));

    // A source in a sealed room has no solution until its mean is taken away.
    Fields<TestType, 1> b;
    Fields<TestType, 1> x;
    tank.grid.fill(b[0], [&](int i) { return tank.grid.cell(i) == Int3{2, 2, 2} ? 1 : 0; });
    CHECK(tank.solve(b, x, {}).converged());
    CHECK(std::abs(x[0].read(tank.grid.index({8, 2, 2}))) <
          1e-4 * x[0].read(tank.grid.index({2, 2, 2})));
}

TEMPLATE_TEST_CASE("the operator takes density, surface pressure and moving walls", "[pressure]",
                   float, double) {
    using C = Config<TestType, Cpu, 8>;
    const double tolerance = by_precision<C>(1e-4, 1e-9);
    Tank<C> tank({1, 1, 2});
    const auto fill_to_12 = [&] {
        tank.shape([](const Int3&, int) { return 1.0; },
                   [](const Vector& p) { return p[2] - 12.2; });
    };
    const auto at_height = [&](const Field<C>& field, int z) {
        return field.read(tank.grid.index({3, 4, z}));
    };
    FaceFields<C> faces;
    faces.resize(tank.grid.end());

    SECTION("a heavy layer under a light one, under a pressed surface") {
        for (int axis = 0; axis < 3; ++axis) {
            tank.grid.fill(faces[axis], [&](int i) { return tank.grid.cell(i)[2] <= 4 ? 0.5 : 1; });
        }
        Field<C> surface;
        tank.grid.fill(surface, [](int) { return 3; });
        tank.medium = {faces.in(), surface.data(), {}};
        fill_to_12();
        tank.grid.fill(tank.forced[2], [](int) { return -1; });
        REQUIRE(tank.project().converged());
        CHECK(at_height(tank.pascals, 0) == Approx(3 + 7.7 + 2 * 4).epsilon(tolerance));
        CHECK(std::abs(at_height(tank.velocity[2], 12)) < tolerance);
    }
    SECTION("a rising floor lifts the column") {
        tank.grid.fill(faces[2], [&](int i) { return tank.grid.cell(i)[2] == 0 ? 0.25 : 0; });
        tank.medium.wall_velocity = faces.in();
        fill_to_12();
        REQUIRE(tank.project().converged());
        CHECK(at_height(tank.velocity[2], 12) == Approx(0.25).epsilon(tolerance));
    }
}

TEST_CASE("a solve says how it ended", "[linalg]") {
    using C = Config<float, Cpu, 8>;
    Tank<C> tank({2, 2, 2});
    tank.shape_at_random(1);
    Random random(1);
    Fields<C, 1> b;
    Fields<C, 1> x;
    auto values = tank.random_on_unknowns(b, random);

    const SolveResult capped = tank.solve(b, x, {.tolerance = 1e-6, .max_iterations = 2});
    CHECK(capped.status == SolveStatus::iteration_cap);
    CHECK(capped.iterations == 2);

    const SolveResult rounded = tank.solve(b, x, {.tolerance = 1e-12});
    CHECK(rounded.converged());
    CHECK(rounded.stopped_at_rounding);
    CHECK(rounded.relative_residual > 1e-8); // The true residual, which float cannot take lower.

    *std::ranges::max_element(values) = std::numeric_limits<float>::quiet_NaN();
    b[0].upload(values);
    CHECK(tank.solve(b, x, {}).status == SolveStatus::not_finite);
    tank.random_on_unknowns(b, random);
    CHECK(tank.solve(b, x, {}).converged());
}

TEMPLATE_TEST_CASE("a checkerboard pressure cannot survive a projection", "[pressure]", float,
                   double) {
    using C = Config<TestType, Cpu, 8>;
    // Periodic and full, where a collocated grid would not see it at all.
    Tank<C> tank({2, 2, 2}, {true, true, true});
    tank.shape([](const Int3&, int) { return 1.0; }, [](const Vector&) { return -1.0; });
    const Int3 axes = GENERATE(Int3{1, 1, 1}, Int3{1, 1, 0}, Int3{0, 0, 1});
    const auto wave = [&](int i, double shift) {
        return std::cos(std::numbers::pi * (tank.grid.cell(i)[0] + shift) / 8);
    };
    tank.grid.fill(tank.forced[0], [&](int i) { return wave(i, 0) - wave(i, -1); });
    tank.grid.fill(tank.pascals, [&](int i) { return 2 * (dot(tank.grid.cell(i), axes) % 2) - 1; });
    REQUIRE(tank.project().converged());
    const auto found = tank.pascals.download();
    CHECK(largest_difference(found, tank.grid.fill(tank.pascals, [&](int i) {
              return wave(i, 0);
          })) < by_precision<C>(2e-5, 1e-9));
}

TEMPLATE_LIST_TEST_CASE("pockets keep the cycle symmetric, and cost it few iterations", "[linalg]",
                        Configs) {
    using C = TestType;
    constexpr int bubbles = 8;
    const int bricks = 32 / C::brick_size;
    const auto centre = [](int k) {
        return 12.0 * convert<double>(cube_coordinates(k, 2)) + Vector{9.3, 9.8, 7.1};
    };
    const auto nearest = [&](const Vector& p) {
        return *std::ranges::min_element(std::views::iota(0, bubbles), {},
                                         [&](int k) { return length(p - centre(k)); });
    };
    Tank<C> tank({bricks, bricks, bricks});
    tank.shape([](const Int3&, int) { return 1.0; },
               [&](const Vector& p) {
                   return std::max(p[2] - 28.3, 2.5 - length(p - centre(nearest(p))));
               });
    auto& backend = tank.grid.backend;
    Poisson<C>& matrix = tank.pressure.solver().matrix();
    const auto dirichlet = tank.matrix_field(matrix.dirichlet.data());
    std::vector<PocketLink> links;
    tank.grid.fill(matrix.floating, [&](int i) {
        const Vector p = convert<double>(tank.grid.cell(i)) + Vector{0.5, 0.5, 0.5};
        if (dirichlet[i] == 0 || p[2] > 26) {
            return 0.0;
        }
        links.push_back({i, nearest(p), dirichlet[i]});
        return 0.99 * dirichlet[i];
    });
    PocketCoupling<C> pockets;
    pockets.links.upload(links);
    pockets.compliance.upload(std::vector<double>(bubbles, 0.01));
    pockets.finish(backend, "test", &matrix);
    tank.pressure.set_up(backend, tank.grid.topology, {32, {}, false});

    Random random(3);
    const auto solved = [&](Fields<C, 1>& b, const SolveLimits& limits, int most_iterations) {
        Fields<C, 1> x;
        x[0].resize_zeroed(tank.grid.end());
        const SolveResult result =
            pockets.solve(backend, tank.pressure.solver(), {"test", &b, &x, limits});
        CHECK(result.converged());
        CHECK(result.iterations <= most_iterations);
        return x[0].download();
    };
    std::array<Fields<C, 1>, 2> b;
    const std::array values{tank.random_on_unknowns(b[0], random),
                            tank.random_on_unknowns(b[1], random)};
    const auto x = solved(b[0], {.tolerance = 1e-5}, 10);

    // Hardly any flux enters a stiff pocket, whose value is then the weighted mean of its cells'.
    std::array<Vector, bubbles> sums{};
    for (const PocketLink& link : links) {
        sums[link.pocket] = sums[link.pocket] + link.weight * Vector{1, x[link.cell], 0};
    }
    Fields<C, 1> solution;
    Fields<C, 1> product;
    solution[0].upload(x);
    product[0].resize_zeroed(tank.grid.end());
    matrix.apply(backend, "test", solution, product);
    auto residual = product[0].download();
    for (const PocketLink& link : links) {
        residual[link.cell] -= link.weight * sums[link.pocket][1] / (sums[link.pocket][0] + 0.01);
    }
    CHECK(largest_difference(residual, values[0]) < 1e-2);

    std::array<double, 2> products{};
    for (int k = 0; k < 2; ++k) {
        tank.pressure.solver().apply(
            backend, "test", b[k], product, [&](const auto& from, auto& to) {
                pockets.add(backend, "test", pockets.means(backend, "test", from[0].data()), 1,
                            to[0]);
            });
        const auto cycled = product[0].download();
        products[k] = inner(cycled, values[1 - k]);
    }
    CHECK(products[0] == Approx(products[1]).epsilon(by_precision<C>(1e-3, 1e-10)));
}
