// Loads on colliders, and the bodies that they move.
#include "support/catch.hpp"
#include "support/meshes.hpp"

#include <undine/backend/cpu.hpp>
#include <undine/objects/colliders.hpp>

using namespace test;

namespace {

using Floats = Simulation<float, Cpu>;

Scene pool_with(std::vector<Collider> colliders, double depth = 10) {
    Scene scene =
        tank({24, 24, 24}, {box<Emitter>({0, 0, 0}, {24, 24, depth})}, std::move(colliders));
    scene.output.loads = true;
    return scene;
}

Collider of_density(Collider collider, double density) {
    collider.density = density;
    return collider;
}

/// Its weight in water, from cells.
double buoyancy_of(double volume) { return 1000 * g * volume * std::pow(cell, 3); }

/// Cells: the mean height of the first body's centre in the last of some seconds.
double settled_height(Floats& sim, int seconds) {
    after_frames(sim, 24 * (seconds - 1));
    double sum = 0;
    for (int frame = 0; frame < 24; ++frame) {
        sum += sim.advance_frame().bodies[0].center[2] / cell;
        CHECK_FALSE(has_event(sim.stats(), "bodies_unsettled"));
    }
    return sum / 24;
}

/// Cells of the box 12 × 12 × 6 that lie under the level, which the liquid's volume fixes.
double draft_of(const Floats& sim, double height) {
    const double bottom = height - 3;
    return (sim.stats().volume / std::pow(cell, 3) - 144 * bottom) / (24 * 24 - 144) - bottom;
}

Scene dry_room(std::vector<Collider> colliders) {
    return tank({40, 40, 40}, {}, std::move(colliders));
}

} // namespace

TEST_CASE("a still collider bears the weight of the liquid that it displaces", "[floating]") {
    SECTION("wherever its bottom lies in a cell") {
        const double bottom = GENERATE(3.0, 3.3, 3.7);
        const Load load =
            first_frame(pool_with({box<Collider>({7.3, 7, bottom}, {17.1, 17, 18})})).loads.at(0);
        const double lift = buoyancy_of(98 * (10 - bottom));
        CHECK(load.force[2] == Approx(lift).epsilon(0.02));
        CHECK(std::hypot(load.force[0], load.force[1]) < 0.01 * lift);
        CHECK(load.torque[0] == Approx(12 * cell * lift).epsilon(0.02));
        CHECK(load.torque[1] == Approx(-12.2 * cell * lift).epsilon(0.02));
    }
    SECTION("and each has its own") {
        const auto loads =
            first_frame(pool_with({ball<Collider>({6, 6, 5}, 3),
                                   of_mesh<Collider>(box_mesh({13.2, 13, 2.4}, {20, 19, 6.6})),
                                   ball<Collider>({6, 18, 20}, 2)}))
                .loads;
        CHECK(loads[0].force[2] == Approx(buoyancy_of(36 * std::numbers::pi)).epsilon(0.03));
        CHECK(loads[1].force[2] == Approx(buoyancy_of(6.8 * 6 * 4.2)).epsilon(0.03));
        CHECK(loads[2].force == Vector{});
    }
}

TEST_CASE("a vessel bears the weight of its liquid", "[floating]") {
    Collider bowl = ball<Collider>({12, 12, 11}, 10);
    bowl.invert = true;
    const FrameStats stats = first_frame(pool_with({bowl}));
    CHECK(stats.loads[0].force[2] == Approx(-1000 * g * stats.volume).epsilon(0.03));
}

TEST_CASE("loads are measured only if they are asked for", "[loads]") {
    Scene scene = dam();
    scene.collider = {ball<Collider>({9, 4, 2}, 3)};
    CHECK(first_frame(scene).loads.empty());
    const Particles plain = bake(scene, 3);
    scene.output.loads = true;
    CHECK(bake(scene, 3).positions == plain.positions);
}

TEST_CASE("a plate bears the stress of the liquid that it shears", "[floating]") {
    Scene scene = tank({8, 8, 12}, {box<Emitter>({0, 0, 0}, {8, 8, 12})},
                       {box<Collider>({-1, -1, 8.3}, {9, 9, 13})});
    scene.domain.sides.x = scene.domain.sides.y = periodic;
    scene.forces.gravity = Vector{};
    scene.liquid = {.viscosity = 0.01, .friction = 1};
    scene.numerics.viscosity_mode = GENERATE(ViscosityMode::stokes, ViscosityMode::pro_strain_rate);
    scene.collider[0].surface_velocity = Vector{0.1, 0, 0};
    scene.output.loads = true;
    Floats sim{scene};
    after_frames(sim, 12);
    CHECK(sim.stats().loads[0].force[0] ==
          Approx(-10 * 0.1 / (8.3 * cell) * 64 * cell * cell).epsilon(0.03));
}

TEST_CASE("friction gives a bed the momentum that the liquid loses", "[floating]") {
    Scene scene = tank({8, 8, 16}, {box<Emitter>({0, 0, 0}, {8, 8, 9})},
                       {box<Collider>({-1, -1, -1}, {9, 9, 3})});
    scene.domain.sides.x = scene.domain.sides.y = periodic;
    scene.emitter[0].velocity = Vector{0.2, 0, 0};
    scene.collider[0].friction = 0.5;
    scene.output.loads = true;
    Floats sim{scene};
    const double impulse = 0.25 * sim.advance(0.25).loads[0].force[0];
    const double lost = 0.2 - mean_of(sim.copy_particles().velocities)[0];
    CHECK(lost > 0.01);
    CHECK(impulse == Approx(1000 * sim.stats().volume * lost).epsilon(0.05));
}

TEST_CASE("a box of half water's density floats half under", "[floating]") {
    Scene scene = pool_with({of_density(box<Collider>({6, 6, 9.3}, {18, 18, 15.3}), 500)});
    Floats sim{scene};
    const double height = settled_height(sim, 3);
    CHECK(draft_of(sim, height) == Approx(3).epsilon(0.03));
    CHECK(sim.stats().bodies[0].mass == Approx(500 * 864 * std::pow(cell, 3)));
}

TEST_CASE("liquid gets under a body that stands on the floor", "[floating][slow]") {
    const bool is_light = GENERATE(false, true);
    const double low = GENERATE(6.0, 6.02, 6.3, 6.6);
    const double high = 24 - low;
    Floats sim{pool_with(
        {of_density(box<Collider>({low, low, 0}, {high, high, 6}), is_light ? 300 : 3000)})};
    after_frames(sim, 24);
    if (is_light) {
        CHECK(sim.stats().bodies[0].center[2] > 7 * cell);
    } else {
        CHECK(sim.stats().loads[0].force[2] ==
              Approx(buoyancy_of(6 * std::pow(high - low, 2))).epsilon(0.05));
        CHECK(sim.stats().max_speed < 0.15);
    }
}

TEST_CASE("a light body is stable, in water and in honey", "[floating][slow]") {
    Scene scene = pool_with({of_density(box<Collider>({6, 6, 10.2}, {18, 18, 16.2}), 20)});
    if (GENERATE(false, true)) {
        scene.liquid = {.viscosity = 0.01, .friction = 1};
    }
    Floats sim{scene};
    const double height = settled_height(sim, 3);
    CHECK(draft_of(sim, height) == Approx(0.12).margin(0.3));
    CHECK(length(sim.stats().bodies[0].velocity) < 0.03);
}

TEST_CASE("a ball far lighter than water rises as its added mass allows", "[floating]") {
    Scene scene = tank({32, 32, 32}, {box<Emitter>({0, 0, 0}, {32, 32, 30})},
                       {of_density(ball<Collider>({16, 16, 14}, 5), 10)});
    Floats sim{scene};
    sim.advance(0.01);
    // With half of the displaced mass added; the walls add a little more.
    CHECK(sim.stats().bodies[0].velocity[2] == Approx(0.01 * g * 990 / 510).epsilon(0.12));
}

TEST_CASE("a body in air falls and spins freely", "[loads]") {
    Collider brick = of_density(box<Collider>({18, 17, 30}, {22, 23, 38}), 700);
    brick.velocity = Vector{0.1, 0, 0};
    brick.angular_velocity = Vector{0, 0, 5};
    Floats sim{dry_room({brick})};
    const BodyState body = sim.advance(0.1).bodies.at(0);
    CHECK(length(body.velocity - Vector{0.1, 0, -0.1 * g}) < 1e-9);
    CHECK(body.center[0] == Approx(0.21));
    CHECK(body.matrix[1][0] == Approx(std::sin(0.5)));
    CHECK(sim.stats().body_solves == 0);
}

TEST_CASE("a mesh has the mass and inertia of the shape that it is", "[loads]") {
    const auto pushed = [](Collider collider) {
        collider.name = "it";
        collider.density = 700;
        collider.rotate = Vector{10, 20, 30};
        collider.scale = Vector{1, -2, 1};
        collider.translate = Vector{0.2, 0.2, 0.2};
        Scene scene = dry_room({collider});
        scene.forces.gravity = Vector{};
        Floats sim{scene};
        sim.apply_impulse("it", {1e-3, 0, 0}, {1e-5, 2e-5, 3e-5});
        return sim.advance(1e-3).bodies.at(0);
    };
    const BodyState exact = pushed(box<Collider>({-1, -2, -3}, {3, 1, 4}));
    const BodyState meshed = pushed(of_mesh<Collider>(box_mesh({-1, -2, -3}, {3, 1, 4})));
    CHECK(exact.mass == Approx(700 * 168 * std::pow(cell, 3)));
    CHECK(exact.velocity[0] == Approx(1e-3 / exact.mass));
    CHECK(meshed.mass == Approx(exact.mass));
    CHECK(length(meshed.center - exact.center) < 1e-9);
    CHECK(length(meshed.angular_velocity - exact.angular_velocity) <
          1e-6 * length(exact.angular_velocity));
}

TEST_CASE("bodies come to rest on the floor, on colliders and on one another", "[loads]") {
    Collider tilted = of_density(box<Collider>({-3, -3, -2}, {3, 3, 2}), 900);
    tilted.rotate = Vector{15, 10, 0};
    tilted.translate = cell * Vector{30, 30, 9};
    Floats sim{dry_room({of_density(box<Collider>({4, 4, 2}, {14, 14, 6}), 500),
                         of_density(box<Collider>({6, 6, 9}, {12, 12, 13}), 2000), tilted,
                         of_density(ball<Collider>({30, 10, 30}, 3), 500),
                         sheet({20, 0, 12}, {20, 0, 0}, {0, 20, 0})})};
    after_frames(sim, 36);
    const std::array heights{2.0, 6.0, 2.0, 15.0};
    for (const BodyState& body : sim.stats().bodies) {
        CAPTURE(body.collider);
        CHECK(body.center[2] / cell == Approx(heights.at(body.collider)).margin(0.2));
        CHECK(length(body.velocity) < 5e-3);
    }
}

TEST_CASE("a body slides as far as Coulomb's law says", "[loads]") {
    Collider block = of_density(box<Collider>({2, 16, 0.05}, {10, 24, 2.05}), 500);
    block.velocity = Vector{1, 0, 0};
    block.contact_friction = 0.25;
    Floats sim{dry_room({block})};
    after_frames(sim, 14);
    CHECK(sim.stats().bodies[0].center[0] - 0.06 == Approx(1 / (2 * 0.25 * g)).epsilon(0.06));
}

TEST_CASE("a very short step neither throws a body nor sinks it", "[floating]") {
    Floats dry{dry_room({of_density(box<Collider>({4, 4, 0}, {10, 10, 4}), 500)})};
    CHECK(length(dry.advance(1e-5).bodies[0].velocity) < 0.05);

    Floats sim{pool_with({of_density(box<Collider>({6, 6, 7}, {18, 18, 13}), 500)})};
    after_frames(sim, 6);
    const double height = sim.advance(1e-6).bodies[0].center[2];
    CHECK(sim.advance(1.0 / 24).bodies[0].center[2] == Approx(height).margin(0.05 * cell));
}

TEST_CASE("a body goes on through a change of scene, unless that places it anew", "[loads]") {
    Scene scene = dry_room({of_density(box<Collider>({4, 4, 30}, {10, 10, 34}), 500)});
    Floats sim{scene};
    const Matrix fallen = sim.advance(0.1).bodies[0].matrix;
    scene.collider[0].name = "crate";
    scene.collider[0].center_of_mass = cell * Vector{7, 7, 31};
    sim.set_scene(scene);
    CHECK(sim.stats().bodies[0].matrix[2][3] == Approx(fallen[2][3]));
    scene.collider[0].translate = Vector{0.1, 0, 0};
    sim.set_scene(scene);
    CHECK(length(sim.stats().bodies[0].center - cell * Vector{17, 7, 31}) < 1e-9);
    sim.set_body("crate", fallen, {0, 1, 0});
    CHECK(sim.stats().bodies[0].matrix[2][3] == Approx(fallen[2][3]));
    CHECK(sim.advance(0.01).bodies[0].velocity[1] == Approx(1));
}

TEST_CASE("a floating body's keys are checked", "[loads]") {
    const auto wrong_key = [](const Collider& collider) {
        try {
            const Floats sim{dry_room({collider})};
        } catch (const SceneError& error) {
            return error.key();
        }
        return std::string();
    };
    Collider collider = ball<Collider>({9, 9, 9}, 3);
    collider.velocity = Vector{1, 0, 0};
    CHECK(wrong_key(collider) == "collider[0].velocity");
    CHECK(wrong_key(of_density(collider, 500)).empty());
    CHECK(wrong_key(moving(of_density(collider, 500), {1, 0, 0}, 1)) == "collider[0].keyframes");
    CHECK(wrong_key(of_density(of_mesh<Collider>(box_mesh({4, 4, 4}, {9, 9, 9}, true)), 500)) ==
          "collider[0].density");
}

TEST_CASE("a load that is not finite stops the bodies' iteration", "[floating]") {
    const Scene scene = pool_with({of_density(ball<Collider>({12, 12, 10}, 4), 500)});
    const detail::Colliders<Cpu> colliders(scene);
    const auto bodies = detail::floating_bodies_of(scene, colliders.objects());
    bodies->begin({0, 0.01, 0.01}, {.gravity = {0, 0, -0.01 * g}}, 0);
    std::vector<Load> loads{{.force = {0, 0, std::numeric_limits<double>::infinity()}}};
    std::vector<Event> events;
    std::vector<detail::Chamber> chambers;
    const auto iterate = [&] {
        while (!bodies->converges(loads, chambers, events)) {
        }
    };
    CHECK_THROWS_AS(iterate(), SolveError);
}
