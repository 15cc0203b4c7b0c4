// Material memory, and presets. The validation suite holds memory to exact solutions.
#include "support/scenes.hpp"

#include <undine/material/memory.hpp>
#include <undine/scene/presets.hpp>

#include <sstream>

using namespace test;

namespace {

Liquid rubbery(double modulus) {
    return {.dynamic_viscosity = modulus, .memory = {.modulus = modulus, .polymer_ratio = 1}};
}

Scene thrown_ball(const Liquid& liquid) {
    Scene scene = tank({24, 24, 24}, {ball<Emitter>({12, 12, 5.5}, 4.5)});
    scene.emitter[0].velocity = {0, 0, -1};
    scene.forces.gravity = {};
    scene.liquid = liquid;
    return scene;
}

/// A layer 8 cells deep, which a wall holds, and whose weight along it is 80 Pa there.
Scene loaded_layer(const Liquid& liquid) {
    Scene scene = tank({8, 8, 12}, {box<Emitter>({0, 0, 0}, {8, 8, 8})});
    scene.domain.sides.x = scene.domain.sides.y = periodic;
    scene.domain.friction = 1;
    scene.forces.gravity = {1, 0, -g};
    scene.liquid = liquid;
    return scene;
}

std::string state_of(const Scene& scene) {
    Simulation<float> sim{scene};
    sim.advance_frame();
    std::ostringstream stream;
    sim.save(stream);
    return stream.str();
}

} // namespace

TEST_CASE("a turn only turns the stress, and shear gives a normal stress", "[material]") {
    const double c = std::cos(0.3);
    const double s = std::sin(0.3);
    const Gradient turn{{{c - 1, -s, 0}, {s, c - 1, 0}, {0, 0, 0}}};
    const Symmetric turned = convected({10, 0, 0, 0, 0, 0}, turn, 1000, 1);
    CHECK(turned[0] == Approx(10 * c * c));
    CHECK(turned[1] == Approx(10 * s * s));
    CHECK(turned[5] == Approx(10 * c * s));
    CHECK(turned[2] == Approx(0).margin(1e-9));

    // A rate of 2/s, a relaxation time of 0.5 s, and so a viscosity of 50 Pa s.
    constexpr double dt = 1e-3;
    Symmetric stress{};
    for (int step = 0; step < 10000; ++step) {
        stress =
            remember(stress, {{{0, 0, 2 * dt}, {}, {}}}, 100, retention(50, 100 * dt), 10).stress;
    }
    CHECK(stress[4] == Approx(50 * 2));
    CHECK(stress[0] - stress[2] == Approx(2 * 0.5 * 50 * 2 * 2).epsilon(2e-3));
}

TEST_CASE("a stress is held at its limit, and rolled back if it is not finite", "[material]") {
    const Symmetric before{1, 2, 3, 4, 5, 6};
    const Remembered held = remember({1e6, 0, 0, 0, 0, 0}, {}, 100, 1, 3);
    CHECK((held.limited && !held.rolled_back));
    CHECK(held.stress[0] == Approx(900));
    const double bad = GENERATE(std::nan(""), std::numeric_limits<double>::infinity());
    const Remembered kept = remember(before, {{{bad, 0, 0}, {}, {}}}, 100, 1, 3);
    CHECK(kept.rolled_back);
    CHECK(kept.stress == before);
    const Remembered cleared = remember({bad, 0, 0, 0, 0, 0}, {}, 100, 1, 3);
    CHECK(cleared.rolled_back);
    CHECK(cleared.stress == Symmetric{});
}

TEST_CASE("an elastic ball bounces off a wall that lets it slip, and sticks to one that does not",
          "[memory][slow]") {
    Scene scene = thrown_ball(rubbery(4000));
    if (const double floor = GENERATE(0.0, 0.7, 0.9); floor > 0) {
        scene.collider = {box<Collider>({-1, -1, -1}, {25, 25, floor})};
    }
    Simulation<float, Cpu> sim{scene};
    for (int frame = 0; frame < 5; ++frame) {
        CHECK(sim.advance_frame().max_speed < 1);
    }
    CHECK(mean_of(sim.copy_particles().velocities)[2] > 0.3);
    scene.liquid.friction = 1;
    CHECK(count_where(bake(scene, 8), [](const Vector& p) { return p[2] < 1.5; }) > 20);
    scene.liquid.friction = 0;
    scene.liquid.memory = {};
    CHECK(std::abs(mean_of(bake(scene, 3).velocities)[2]) < 0.02);
}

TEST_CASE("memory adds no energy, however stiff or soft, and at any step", "[memory]") {
    const double modulus = GENERATE(30, 1e6);
    Scene scene = thrown_ball(rubbery(modulus));
    scene.numerics.max_substeps = 4;
    scene.numerics.memory.max_stretch = 2;
    Simulation<float> sim{scene};
    for (int frame = 0; frame < 8; ++frame) {
        const FrameStats stats = sim.advance_frame();
        CHECK(rms_of(sim.copy_particles().velocities) < 1);
        CHECK(stats.memory.max_stress <= 4.001 * modulus);
        CHECK(has_event(stats, "stretch_limit") == (stats.memory.limited > 0));
    }
}

TEST_CASE("below its yield stress a paste springs back, and above it flows by its law",
          "[memory][slow]") {
    Liquid paste{
        .rheology = {.model = RheologyModel::bingham, .yield_stress = 400, .consistency = 10},
        .memory = {.modulus = 1000, .polymer_ratio = 1}};
    Scene scene = loaded_layer(paste);
    scene.forces.gravity.keyframes = {
        {0, {0, 0, -g}}, {0.64, {1, 0, -g}}, {1, {1, 0, -g}}, {1.64, {0, 0, -g}}};
    Simulation<float> sim{scene};
    double moved = 0;
    const auto advance = [&](int frames) {
        for (int frame = 0; frame < frames; ++frame) {
            moved += mean_of(after_frames(sim, 1).velocities)[0] / 24;
        }
        return moved;
    };
    // The mean of a parabola: density × drive × depth² / (3 × modulus).
    const double sag = 0.08 * 0.08 / 3;
    CHECK(advance(24) == Approx(sag).epsilon(0.1));
    CHECK(std::abs(advance(20)) < 0.1 * sag);

    paste.rheology.yield_stress = 30;
    paste.memory.modulus = 3000;
    const double elastic = mean_of(bake(loaded_layer(paste), 30).velocities)[0];
    paste.memory = {};
    CHECK(elastic == Approx(mean_of(bake(loaded_layer(paste), 30).velocities)[0]).epsilon(0.05));
}

TEST_CASE("memory that is off holds nothing and changes no byte", "[memory]") {
    Scene scene = loaded_layer({.viscosity = 0.01});
    const std::string plain = state_of(scene);
    CHECK(plain.find("elastic_stress") == std::string::npos);
    scene.liquid.memory = {.relaxation_time = 0.3, .polymer_ratio = 0};
    CHECK(state_of(scene) == plain);
    scene.liquid.memory.polymer_ratio = 0.5;
    CHECK(state_of(scene).find("particles.elastic_stress.5") != std::string::npos);
}

TEST_CASE("a liquid's own keys override its preset", "[material]") {
    const Liquid honey = with_preset_applied(
        {.preset = LiquidPreset::honey, .viscosity = 0.5, .surface_tension = 0});
    CHECK(honey.density == 1420);
    CHECK(honey.surface_tension == 0);
    CHECK(!honey.dynamic_viscosity);

    Liquid paste{.preset = LiquidPreset::toothpaste, .rheology = {.model = RheologyModel::bingham}};
    CHECK(with_preset_applied(paste).rheology.yield_stress == 200);
    CHECK(!with_preset_applied(paste).rheology.flow_index);
    paste.rheology.model = RheologyModel::newtonian;
    CHECK(!with_preset_applied(paste).rheology.consistency);
    CHECK(with_preset_applied(with_preset_applied(paste)).dynamic_viscosity->value == 100);

    const Liquid slime =
        with_preset_applied({.preset = LiquidPreset::slime, .memory = {.modulus = 5}});
    CHECK(!slime.memory.relaxation_time);
    CHECK(slime.memory.polymer_ratio > 0.9);
}

TEST_CASE("a preset alone bakes as its values do, at any scale", "[memory]") {
    const auto preset = static_cast<LiquidPreset>(GENERATE(range(0, 9)));
    Scene scene = tank({8, 8, 8}, {box<Emitter>({0, 0, 0}, {4, 8, 5})});
    scene.scale = {ScaleBehavior::cinematic, 16 * cell};
    scene.liquid.preset = preset;
    const Particles named = bake(scene, 1);
    scene.liquid = with_preset_applied(scene.liquid);
    scene.liquid.preset.reset();
    CHECK(bake(scene, 1).velocities == named.velocities);
    scene.liquid = {};
    CHECK(bake(scene, 1).velocities != named.velocities);
}
