// Fits a linear function to a vector that the particles around a vertex carry, by weighted least
// squares:
//
//   a(x) ≈ ā + G (x − x̄),   G M = B,   M = Σ wₚ dₚ dₚᵀ,   B = Σ wₚ aₚ dₚᵀ,   dₚ = xₚ − x̄
//
// A vertex has particles on one side only. Their mean would therefore be the value at some depth
// under it, with the noise of their spacing, where the fit is exact for any linear field. Lengths
// are in cells.
#pragma once

#include <undine/surface/cloud.hpp>
#include <undine/surface/covariance.hpp>

namespace undine::detail::meshing {

class LocalFit {
public:
    /// `near` holds weights that add up to 1. It and the cloud must outlive the fit.
    LocalFit(const SortedCloud& cloud, std::span<const SortedCloud::Near> near)
        : cloud_(&cloud), near_(near) {
        const Vector origin = convert<double>(cloud.points()[near.front().point]);
        Covariance<double> covariance;
        for (const auto& [point, weight] : near) {
            covariance.add(convert<double>(cloud.points()[point]) - origin, weight);
        }
        const auto solver = covariance.principal_axes();
        total_ = covariance.total();
        centre_ = column(origin + covariance.mean());
        axes_ = solver.eigenvectors();
        spreads_ = total_ * solver.eigenvalues();
    }

    /// The fitted value at `p`. It is constant across a sheet that is one particle thick.
    [[nodiscard]] Vector value_at(const Point& p, std::span<const Vector> values) const {
        const auto [mean, products] = sums_of(values);
        const Eigen::Vector3d way = axes_.transpose() * (column(p) - centre_);
        const Eigen::Vector3d value =
            mean + products * axes_ * way.cwiseQuotient(spreads_.cwiseMax(least_spread));
        return {value[0], value[1], value[2]};
    }

    /// The size of the fitted curl, per cell. A sheet has no gradient of its own across it, so
    /// there the gradient with the least strain is taken: G M + λ (G + Gᵀ) = B. A rigid rotation
    /// then has its whole curl in a sheet too.
    [[nodiscard]] double curl_of(std::span<const Vector> values) const {
        constexpr double penalty = 0.001; // λ, in cells².
        const Eigen::Matrix3d products = axes_.transpose() * sums_of(values).second * axes_;
        Vector curl{};
        for (int axis = 0; axis < 3; ++axis) {
            const int i = (axis + 1) % 3;
            const int j = (axis + 2) % 3;
            const double determinant =
                spreads_[i] * spreads_[j] + penalty * (spreads_[i] + spreads_[j]);
            curl[axis] = ((spreads_[i] + 2 * penalty) * products(i, j) -
                          (spreads_[j] + 2 * penalty) * products(j, i)) /
                         max(determinant, penalty * least_spread);
        }
        return length(curl);
    }

private:
    /// Particles whose variance along an axis is less, in cells², say too little of a gradient.
    static constexpr double least_spread = 0.01;

    static Eigen::Vector3d column(const auto& v) { return {v[0], v[1], v[2]}; }

    /// ā and B.
    [[nodiscard]] std::pair<Eigen::Vector3d, Eigen::Matrix3d>
    sums_of(std::span<const Vector> values) const {
        Eigen::Vector3d mean = Eigen::Vector3d::Zero();
        Eigen::Matrix3d products = Eigen::Matrix3d::Zero();
        for (const auto& [point, weight] : near_) {
            const Eigen::Vector3d part =
                double{weight} * column(values[cloud_->particle_of(point)]);
            mean += part;
            products += part * (column(cloud_->points()[point]) - centre_).transpose();
        }
        return {mean / total_, products};
    }

    const SortedCloud* cloud_;
    std::span<const SortedCloud::Near> near_;
    double total_ = 0; ///< The weights' sum, which in float is only nearly 1.
    Eigen::Vector3d centre_ = Eigen::Vector3d::Zero();
    Eigen::Matrix3d axes_;    ///< The eigenvectors of M.
    Eigen::Vector3d spreads_; ///< Its eigenvalues.
};

} // namespace undine::detail::meshing
