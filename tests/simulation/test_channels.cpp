// Channels and kernels that a host adds to a simulation.
#include "support/solvers.hpp"

#include <sstream>

using namespace test;

namespace {

struct RecordHeight {
    float* height;

    UNDINE_HD void operator()(std::size_t i, const Vector& position) const {
        height[i] = static_cast<float>(position[2]);
    }
};

/// Records each particle's height at the end of the first substep.
template <class Backend> void label_by_height(Simulation<float, Backend>& sim) {
    sim.add_channel("first_height", 2);
    sim.insert_stage_after(Stage::advection, [&](const StageContext<float>& stage) {
        if (stage.time == 0) {
            for_each_particle(sim.backend(), stage.particles,
                              RecordHeight{stage.channels.at("first_height")[1].data()});
        }
    });
}

Scene falling_block() { return tank({8, 8, 32}, {box<Emitter>({2, 2, 20}, {6, 6, 28})}); }

} // namespace

TEMPLATE_TEST_CASE("a host's channel stays with its particles", "[host]", Cpu, EmulatedGpu) {
    Simulation<float, TestType> sim{falling_block()};
    label_by_height(sim);
    sim.advance(0.001);
    const Particles after = after_frames(sim, 3);
    const std::vector<float> heights = sim.copy_channel("first_height", 1);
    REQUIRE(heights.size() == after.positions.size());
    const double fallen = g * (sim.time() * sim.time() - 1e-6) / 2;
    for (std::size_t i = 0; i < heights.size(); ++i) {
        REQUIRE(heights[i] - after.positions[i][2] == Approx(fallen).margin(0.3 * cell));
    }
    CHECK(std::ranges::max(sim.copy_channel("first_height", 0)) == 0);
    CHECK(sim.particles().channels.at("first_height")[1].size() == heights.size());
    CHECK_THROWS_AS(sim.particles().channels.at("first_hight"), UsageError);
}

TEST_CASE("a host's channel survives saving and changes, and changes no liquid", "[host]") {
    Simulation<float, Cpu> sim{falling_block()};
    Simulation<float, Cpu> plain{falling_block()};
    label_by_height(sim);
    CHECK(after_frames(sim, 1).positions == after_frames(plain, 1).positions);
    const std::vector<float> heights = sim.copy_channel("first_height", 1);

    std::stringstream state;
    sim.save(state);
    Simulation<float, Cpu> later{sim.scene(), state};
    later.add_channel("first_height", 2);
    CHECK(later.copy_channel("first_height", 1) == heights);
    sim.add(ball<Collider>({4, 4, 2}, 1));
    CHECK(sim.copy_channel("first_height", 1) == heights);

    sim.add_particles(std::vector{cell * Vector{4, 4, 7}});
    CHECK(std::ranges::count(sim.copy_channel("first_height", 1), 0) == 1);
}

TEST_CASE("a wrong channel is refused", "[host]") {
    Simulation<float, Cpu> sim{falling_block()};
    sim.add_channel("velocity"); // A host's names are its own.
    CHECK(sim.copy_channel("velocity").size() == sim.stats().particles);
    CHECK_THROWS_AS(sim.add_channel("velocity", 3), UsageError);
    CHECK_THROWS_AS(sim.add_channel("a.b"), UsageError);
    CHECK_THROWS_AS(sim.add_channel(""), UsageError);
    CHECK_THROWS_AS(sim.add_channel("wide", 65), UsageError);
    CHECK_THROWS_AS(sim.copy_channel("velocity", 1), UsageError);
    CHECK_THROWS_AS(sim.copy_channel("position"), UsageError);
}
