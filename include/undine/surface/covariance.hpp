// The weighted mean and covariance of the particles about a point:
//
//   x̄ = Σ w x / Σ w,    M = Σ w x xᵀ / Σ w − x̄ x̄ᵀ
//
// The offsets x must be measured from a point among the particles, or that difference is lost to
// rounding.
#pragma once

#include <undine/core/vec.hpp>

#include <Eigen/Eigenvalues>

namespace undine::detail::meshing {

template <class Real> class Covariance {
public:
    using Matrix3 = Eigen::Matrix<Real, 3, 3>;

    void add(const Vec3<Real>& offset, Real weight) {
        total_ += weight;
        UNDINE_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            sums_[axis] += weight * offset[axis];
            squares_[axis] += weight * offset[axis] * offset[axis];
            products_[axis] += weight * offset[(axis + 1) % 3] * offset[(axis + 2) % 3];
        }
    }

    [[nodiscard]] Real total() const { return total_; }
    [[nodiscard]] Vec3<Real> mean() const { return (1 / total_) * sums_; }

    /// The eigenvectors of M, and its eigenvalues in rising order.
    [[nodiscard]] Eigen::SelfAdjointEigenSolver<Matrix3> principal_axes() const {
        const Vec3<Real> centre = mean();
        Matrix3 matrix;
        for (int i = 0; i < 3; ++i) {
            for (int j = 0; j < 3; ++j) {
                const Real moment = i == j ? squares_[i] : products_[3 - i - j];
                matrix(i, j) = moment / total_ - centre[i] * centre[j];
            }
        }
        Eigen::SelfAdjointEigenSolver<Matrix3> solver;
        solver.computeDirect(matrix);
        return solver;
    }

private:
    Real total_ = 0;
    Vec3<Real> sums_{};
    Vec3<Real> squares_{};
    Vec3<Real> products_{}; ///< The yz, zx and xy terms.
};

} // namespace undine::detail::meshing
