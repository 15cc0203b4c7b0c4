// The brick size is a policy: each gives other bricks, and the same liquid.
#include "support/parity.hpp"
#include "support/solvers.hpp"

using namespace test;

namespace {

template <class Backend, int Size> void check_against_eight() {
    Scene scene = parity_scene();
    scene.domain.max[1] = 16 * cell;
    scene.numerics.pressure.tolerance = 1e-10;
    scene.numerics.bricks.check_halo = true;
    Simulation<double> usual{scene};
    Simulation<double, Backend, Size> other{scene};
    const Particles expected = after_frames(usual, 3);
    const Particles found = after_frames(other, 3);
    CHECK((other.stats().bricks > usual.stats().bricks) == (Size < 8));
    CHECK(other.stats().bricks != usual.stats().bricks);
    CHECK(largest_difference(mean_of(found.positions), mean_of(expected.positions)) < 2e-3 * cell);
    CHECK(rms_of(found.velocities) == Approx(rms_of(expected.velocities)).epsilon(2e-3));
}

} // namespace

TEST_CASE("bricks of 4 and 16 cells give the liquid that 8 do", "[slow]") {
    check_against_eight<Cpu, 4>();
    check_against_eight<Cpu, 16>();
    check_against_eight<EmulatedGpu, 4>();
}

TEST_CASE("a scene that does not suit the brick size is refused", "[slow]") {
    Scene scene = parity_scene();
    CHECK_THROWS_WITH((Simulation<double, Cpu, 16>{scene}), ContainsSubstring("16-cell bricks"));
    scene.numerics.bricks.extra_halo = 3;
    CHECK_THROWS_WITH((Simulation<double, Cpu, 4>{scene}), ContainsSubstring("extra_halo"));
}
