// Seeded random numbers, and differences between lists.
#pragma once

#include "support/catch.hpp"

#include <undine/core/vec.hpp>

#include <numeric>
#include <random>

namespace test {

using namespace undine;
using namespace undine::detail;

class Random {
public:
    explicit Random(unsigned seed) : engine_(seed) {}
    double operator()(double low = -1, double high = 1) {
        return low + (high - low) * (static_cast<double>(engine_()) + 0.5) / 0x1p32;
    }
    Vector vector(double low = -1, double high = 1) {
        return {(*this)(low, high), (*this)(low, high), (*this)(low, high)};
    }

private:
    std::mt19937 engine_;
};

template <class Real> double inner(const std::vector<Real>& a, const std::vector<Real>& b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0, std::plus<>{},
                              std::multiplies<double>{});
}

template <class A, class B> double largest_difference(const A& a, const B& b) {
    REQUIRE(a.size() == b.size());
    double largest = 0;
    for (std::size_t i = 0; i < a.size(); ++i) {
        const double difference = std::abs(static_cast<double>(a[i]) - static_cast<double>(b[i]));
        largest = std::isnan(difference) ? std::numeric_limits<double>::infinity()
                                         : std::max(largest, difference);
    }
    return largest;
}

} // namespace test
