// Heat in a cube whose walls are held at zero: -∇·(k ∇u) = f, with a known answer.
#include <undine/blocks.hpp>

#include <iostream>

using C = undine::Config<double, undine::DefaultBackend>;
constexpr int side = 32;
constexpr double wave = 3.141592653589793 / side; // u = sin(wave x) sin(wave y) sin(wave z)

struct Assemble {
    undine::Vec3<double*> coupling; // Between a cell and its neighbour below, along each axis.
    double* dirichlet;              // Between a cell and the walls, which are half a cell away.
    double* source;

    UNDINE_HD void operator()(const undine::CellAt<8>& cell) const {
        const auto [x, y, z] = cell.point();
        const double k = x < side && y < side && z < side ? 1 : 0; // Bricks reach past the cube.
        source[cell.index] = k * 3 * wave * wave * sin(wave * x) * sin(wave * y) * sin(wave * z);
        dirichlet[cell.index] = 0;
        for (int axis = 0; axis < 3; ++axis) {
            const int at = cell.global()[axis];
            coupling[axis][cell.index] = at > 0 ? k : 0;
            dirichlet[cell.index] += at == 0 || at == side - 1 ? 2 * k : 0;
        }
    }
};

int main() {
    undine::DefaultBackend backend;
    undine::BrickGrid<C> grid(undine::walled_box({side, side, side}, 1));
    grid.activate_all(backend);
    undine::Fields<C, 1> source = grid.make_fields();
    undine::Fields<C, 1> u = grid.make_fields();

    undine::PoissonSolver<C> solver;
    undine::Poisson<C>& matrix = solver.matrix();
    matrix.resize(grid.field_size());
    for_each_cell(backend, "heat", grid.bricks(),
                  Assemble{matrix.coupling.out(), matrix.dirichlet.data(), source[0].data()});
    solver.set_up(backend, "heat", grid.topology(), {.extent = side});
    const auto result = solver.solve(backend, {"heat", &source, &u, {.tolerance = 1e-8}});

    const double peak = std::ranges::max(grid.download_dense(u[0]));
    const double exact = std::pow(std::cos(wave / 2), 3); // Half a cell from the middle.
    std::cout << result.iterations << " iterations; the peak is " << peak / exact
              << " of the exact\n";
    return result.converged() && std::abs(peak / exact - 1) < 1e-3 ? 0 : 1;
}
