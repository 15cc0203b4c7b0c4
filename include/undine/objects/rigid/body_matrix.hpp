// A matrix on the velocities of all floating bodies: a 6 × 6 block for each, plus a few outer
// products,
//
//   M = diag(blocks) + Σ factor a bᵀ.
//
// A quasi-Newton update adds such products, so the cost stays linear in the number of bodies.
#pragma once

#include <undine/objects/rigid/rigid_body.hpp>

#include <numeric>

namespace undine::detail {

/// The dot product. Eigen's is avoided, because g++ 12 warns of an uninitialised value in its
/// AVX-512 sum.
inline double inner(const Eigen::VectorXd& a, const Eigen::VectorXd& b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

/// One body's six entries of a vector.
template <class Values> auto part(Values& all, std::size_t body) {
    return all.template segment<6>(static_cast<Eigen::Index>(6 * body));
}

struct BodyMatrix {
    struct Product {
        double factor = 0;
        Eigen::VectorXd a;
        Eigen::VectorXd b;
    };

    std::vector<Matrix6> blocks;
    std::vector<Product> products{};

    [[nodiscard]] Eigen::VectorXd times(const Eigen::VectorXd& vector) const {
        Eigen::VectorXd result(vector.size());
        for (std::size_t k = 0; k < blocks.size(); ++k) {
            part(result, k) = blocks[k] * part(vector, k);
        }
        for (const auto& [factor, a, b] : products) {
            result += factor * inner(b, vector) * a;
        }
        return result;
    }

    /// One body's diagonal block of the whole matrix.
    [[nodiscard]] Matrix6 block(std::size_t k) const {
        Matrix6 sum = blocks[k];
        for (const auto& [factor, a, b] : products) {
            sum += factor * part(a, k) * part(b, k).transpose();
        }
        return sum;
    }
};

} // namespace undine::detail
