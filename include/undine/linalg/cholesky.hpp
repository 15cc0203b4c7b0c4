// Eigen's sparse Cholesky (LDLᵀ) factorisation of a symmetric matrix, behind a type-erased
// function, so that only one source file has to compile it.
#pragma once

#include <undine/core/portable.hpp>

#include <functional>
#include <memory>
#include <span>
#include <vector>

#if defined(UNDINE_DEFINE_SHARED)
#include <Eigen/SparseCholesky>
#endif

namespace undine::detail {

struct MatrixEntry {
    int row;
    int column;
    double value;
};

/// Overwrites a right-hand side with the solution, or leaves it unchanged if the factorisation
/// failed.
using Inverse = std::function<void(std::span<double>)>;

/// Factorises a symmetric matrix of `size` rows, given its lower triangle. Duplicate entries are
/// added.
UNDINE_SHARED Inverse factorise(int size, const std::vector<MatrixEntry>& lower);

#if defined(UNDINE_DEFINE_SHARED)
// NOLINTNEXTLINE(misc-definitions-in-headers)
UNDINE_SHARED Inverse factorise(int size, const std::vector<MatrixEntry>& lower) {
    std::vector<Eigen::Triplet<double>> triplets;
    triplets.reserve(lower.size());
    for (const MatrixEntry& entry : lower) {
        triplets.emplace_back(entry.row, entry.column, entry.value);
    }
    Eigen::SparseMatrix<double> matrix(size, size);
    matrix.setFromTriplets(triplets.begin(), triplets.end());
    return [factors = std::make_shared<Eigen::SimplicialLDLT<Eigen::SparseMatrix<double>>>(matrix)](
               std::span<double> values) {
        Eigen::Map<Eigen::VectorXd> mapped(values.data(), std::ssize(values));
        if (factors->info() == Eigen::Success) {
            mapped = factors->solve(mapped).eval();
        }
    };
}
#endif

} // namespace undine::detail
