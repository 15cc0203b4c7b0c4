// Picard's iteration, on the scalar law c(x) x = 1.
#include "support/numbers.hpp"

#include <undine/linalg/picard.hpp>

using namespace test;

namespace {

/// With c = xⁿ the answer is 1, and each plain iteration multiplies the error in log x by -n.
PicardResult solve_power_law(double n, const PicardParameters& parameters, double& x) {
    double used = 4;
    x = 1 / std::pow(used, n);
    return iterate_picard(
        parameters, [&] { return std::abs(std::log(x / used)); },
        [&](double relaxation) {
            used *= std::pow(x / used, relaxation);
            x = 1 / std::pow(used, n);
            return true;
        });
}

} // namespace

TEST_CASE("Picard's iteration adapts its relaxation to a slow or a swinging law", "[linalg]") {
    const double n = GENERATE(-0.8, 1.5);
    double x = 0;
    const PicardResult fixed = solve_power_law(n, {1e-6, 35, 1, false}, x);
    CHECK(fixed.status == PicardStatus::iteration_cap);
    CHECK(fixed.iterations == 35);
    CHECK(solve_power_law(n, {1e-6, 35, 1, true}, x).status == PicardStatus::converged);
    CHECK(x == Approx(1).epsilon(1e-5));
}

TEST_CASE("Picard's iteration stops at a linear solve that fails", "[linalg]") {
    const PicardResult result =
        iterate_picard({}, [] { return 1.0; }, [](double) { return false; });
    CHECK(result.status == PicardStatus::solve_failed);
    CHECK(result.iterations == 1);
}
