// A sparse Cholesky factorisation of a Poisson operator in host memory, for small systems.
#pragma once

#include <undine/linalg/cholesky.hpp>
#include <undine/linalg/poisson.hpp>

namespace undine::detail {

/// Applies the exact inverse. It serves as PCG's preconditioner, so that PCG checks its answer,
/// usually after one iteration.
template <class C> class DirectSolve {
public:
    DirectSolve(const BricksOf<C>& bricks, const Poisson<C>& poisson) {
        const auto matrix = poisson.view();
        std::vector<int> row_of(poisson.dirichlet.size());
        for (std::size_t i = 0; i < std::size_t{C::brick_cells} * bricks.count; ++i) {
            if (const int cell = visited_cell(bricks, i); matrix.inverse_diagonals[cell] > 0) {
                row_of[cell] = static_cast<int>(cells_.size());
                cells_.push_back(cell);
            }
        }
        std::vector<MatrixEntry> entries;
        for (const int cell : cells_) {
            // A sealed region is singular; this much more diagonal lets it be factorised.
            entries.push_back(
                {row_of[cell], row_of[cell], (1 + 1e-13) / matrix.inverse_diagonals[cell]});
            const Int3 at = cube_coordinates(cell % C::brick_cells, C::brick_size);
            for (int axis = 0; axis < 3; ++axis) {
                if (const double coupling = matrix.coupling[axis][cell]; coupling > 0) {
                    const int other = row_of[bricks.beside(cell, at, axis, 0)];
                    entries.push_back(
                        {std::max(row_of[cell], other), std::min(row_of[cell], other), -coupling});
                }
            }
        }
        inverse_ = factorise(static_cast<int>(cells_.size()), entries);
    }

    void apply(BackendOf<C>& /*backend*/, StageName /*stage*/, const Fields<C, 1>& b,
               Fields<C, 1>& x) const {
        std::vector<double> values(cells_.size());
        std::ranges::transform(cells_, values.data(), [&](int cell) { return b[0].data()[cell]; });
        inverse_(values);
        x[0].resize_zeroed(b[0].size());
        for (std::size_t row = 0; row < cells_.size(); ++row) {
            x[0].data()[cells_[row]] = values[row];
        }
    }

private:
    std::vector<int> cells_;
    Inverse inverse_;
};

} // namespace undine::detail
