// Shapes, and liquid against walls of every kind.
#include "support/scenes.hpp"

#include <undine/geometry/shapes/contacts.hpp>
#include <undine/objects/placement.hpp>

using namespace test;

namespace {

Collider random_collider(int kind, Random& random) {
    Collider object;
    const Vector size = random.vector(0.5, 2);
    switch (kind) {
    case 0:
        object.box = Box{-1.0 * size, size};
        break;
    case 1:
        object.ellipsoid = Ellipsoid{random.vector(), size};
        break;
    case 2:
        object.cylinder = Cylinder{-1.0 * size, size, random(0.5, 2)};
        break;
    default:
        object.sheet = Sheet{-1.0 * size, {3, random(), random()}, {random(), 3, random()}};
    }
    object.scale = Vector{random(0.5, 2), -random(0.5, 2), random(0.5, 2)};
    object.rotate = random.vector(-180, 180);
    object.translate = random.vector();
    object.invert = kind < 3 && random() > 0;
    return object;
}

} // namespace

TEST_CASE("placement scales, then rotates about x, y and z, then translates", "[geometry]") {
    Collider object;
    object.sphere = Sphere{{1, 2, 3}, 1};
    object.scale = Vector{2, 1, 1};
    object.rotate = Vector{90, 0, 90};
    object.translate = Vector{10, 0, 0};
    const Shape shape = shape_of(object, {0, 0, 0}, 0.5, false);
    CHECK(largest_difference(shape.centre, Vector{26, 4, 4}) < 1e-12);
    CHECK(shape.distance({26, 9, 4}) == Approx(1));
    CHECK(shape.distance({29, 4, 4}) == Approx(1));
}

TEST_CASE("distances and swept segments agree on random shapes", "[geometry]") {
    Random random(1);
    int hits = 0;
    int wrong = 0;
    for (int trial = 0; trial < 4000; ++trial) {
        const Collider object = random_collider(trial % 4, random);
        const Shape shape = shape_of(object, {}, 1, object.invert);
        const Vector from = random.vector(-2.5, 2.5);
        const Vector step = random.vector(-5, 5);
        if (shape.distance(from) <= 0) {
            continue;
        }
        const Hit hit = shape.first_hit(from, from + step);
        for (int i = 1; i < 20; ++i) {
            wrong += shape.distance(from + (std::min(hit.along, 1.0) * i / 20) * step) > 0 ? 0 : 1;
        }
        if (hit.found()) {
            ++hits;
            const Vector at = from + hit.along * step;
            wrong += std::abs(shape.distance(at)) < 1e-9 ? 0 : 1;
            wrong += std::abs(shape.distance(at + 1e-7 * hit.normal) - 1e-7) < 1e-9 ? 0 : 1;
            wrong += shape.clearance(from) <= length(at - from) + 1e-9 ? 0 : 1;
        }
    }
    CHECK(hits > 400);
    CHECK(wrong == 0);
}

TEST_CASE("a collider is met across a periodic seam", "[geometry]") {
    Scene scene = tank({16, 8, 8}, {}, {box<Collider>({0, 0, 0}, {2, 8, 8})});
    scene.domain.sides.x = periodic;
    const GridSpec grid = grid_of(scene.domain);
    const Shape shape = shape_of(scene.collider[0], grid.origin, cell, false);
    const Solids solids{&shape, 1, grid};
    CHECK(solids.clearance({15, 4, 4}) <= 1);
    const Slide slide = Contacts{solids, &shape}.move({15, 4, 4}, {{19, 5, 4}, {4, 1, 0}});
    CHECK(slide.position[0] == Approx(16).margin(0.05));
    CHECK(slide.position[1] == Approx(5));
    CHECK(largest_difference(slide.velocity, Vector{0, 1, 0}) < 1e-9);
}

TEMPLATE_TEST_CASE("a wall of any thickness holds a dam back, and leaves no gap", "[walls]", float,
                   double) {
    const double thickness = GENERATE(0.0, 0.2, 0.9, 1.4, 3.0);
    const double x = GENERATE(8.0, 9.3, 9.5);
    CAPTURE(thickness, x);
    const Collider wall = thickness > 0 ? box<Collider>({x, -1, -1}, {x + thickness, 9, 30})
                                        : sheet({x, -1, -1}, {0, 10, 0}, {0, 0, 31});
    Scene scene = tank({16, 6, 16}, {box<Emitter>({0, 0, 0}, {x, 6, 8})}, {wall});
    scene.particles.jitter = 1;
    const Particles particles = bake<TestType>(scene, 16);
    CHECK(count_where(particles, [&](const Vector& p) { return p[0] > x; }) == 0);
    CHECK(2 * mean_of(particles.positions)[0] / cell == Approx(x).margin(0.2));
    CHECK(2 * mean_of(particles.positions)[2] / cell == Approx(8).margin(0.2));
    CHECK(rms_of(particles.velocities) < 0.01);
}

TEST_CASE("a slanted sheet stops a jet, even in one long step", "[walls]") {
    Scene scene = tank({48, 12, 16}, {ball<Emitter>({6, 6, 8}, 4)},
                       {sheet({20, -1, -1}, {3, 14, 0}, {5, 0, 18})});
    scene.emitter[0].velocity = {8, 0, 0};
    scene.numerics.dt = GENERATE(std::optional<double>{}, 1.0 / 24);
    const Particles particles = bake(scene, 4);
    CHECK(count_where(particles, [](const Vector& p) {
              return p[0] > 20 + 3 * (p[1] + 1) / 14 + 5 * (p[2] + 1) / 18;
          }) == 0);
}

TEST_CASE("liquid on one side of a thin wall does not drag the other", "[walls]") {
    const double thickness = GENERATE(0.0, 0.4, 1.3);
    CAPTURE(thickness);
    const Collider wall = thickness > 0 ? box<Collider>({-9, 7.8, -1}, {30, 7.8 + thickness, 30})
                                        : sheet({-9, 7.8, -1}, {40, 0, 0}, {0, 0, 31});
    Scene scene = tank(
        {16, 16, 12},
        {box<Emitter>({0, 0, 0}, {16, 7.8, 6}), box<Emitter>({0, 7.8, 0}, {16, 16, 6})}, {wall});
    scene.domain.sides.x = periodic;
    scene.emitter[0].velocity = {0.5, 0, 0};
    const Particles particles = bake(scene, 12);
    double worst = 0;
    for (std::size_t i = 0; i < particles.positions.size(); ++i) {
        const double expected = particles.positions[i][1] < 7.8 * cell ? 0.5 : 0;
        worst = std::max(worst, std::abs(particles.velocities[i][0] - expected));
    }
    CHECK(worst < 0.03);
}

TEMPLATE_TEST_CASE("a pool in a round bowl stays calm at its level", "[walls]", float, double) {
    Collider bowl = ball<Collider>({12.2, 11.9, 12.3}, 10);
    bowl.invert = true;
    const Particles particles =
        bake<TestType>(tank({24, 24, 24}, {box<Emitter>({0, 0, 0}, {24, 24, 12})}, {bowl}), 24);
    CHECK(count_where(particles, [](const Vector& p) {
              return length(p - Vector{12.2, 11.9, 12.3}) > 10;
          }) == 0);
    const double depth = 9.7;
    const double centroid = 12.3 - 0.75 * std::pow(20 - depth, 2) / (30 - depth);
    CHECK(mean_of(particles.positions)[2] / cell == Approx(centroid).margin(0.1));
    CHECK(rms_of(particles.velocities) < 0.005);
}

TEST_CASE("a pond with a gentle shore does not pump itself", "[walls]") {
    Collider bowl = ball<Collider>({16.2, 15.9, 26.3}, 25);
    bowl.invert = true;
    const Scene scene = tank({32, 32, 16}, {box<Emitter>({0, 0, 0}, {32, 32, 6})}, {bowl});
    CHECK(rms_of(bake(scene, 48).velocities) < 0.02);
}

TEST_CASE("probes read on a sheet, and across a periodic seam", "[walls]") {
    Scene scene = tank({16, 8, 16}, {box<Emitter>({0, 0, 3.3}, {16, 8, 9.3})},
                       {sheet({-1, -1, 3.3}, {18, 0, 0}, {0, 10, 0})});
    scene.domain.sides.x = periodic;
    scene.probe = {{"p", ProbeKind::pressure, cell * Vector{5, 4, 3.3}},
                   {"h", ProbeKind::height, cell * Vector{16, 4, 0}}};
    Simulation<float> sim{scene};
    after_frames(sim, 6);
    CHECK(sim.read_probes()[0][0] == Approx(1000 * g * 6 * cell).epsilon(0.12));
    CHECK(sim.read_probes()[1][0] == Approx(6 * cell).margin(0.5 * cell));
}

TEST_CASE("liquid slides freely down a ramp", "[walls]") {
    Collider ramp = box<Collider>({-99, -99, -50}, {99, 99, 0});
    Emitter patch = box<Emitter>({-22, -1, 0}, {-8, 9, 5});
    for (Object* object : {static_cast<Object*>(&ramp), static_cast<Object*>(&patch)}) {
        object->rotate = Vector{0, 20, 0};
        object->translate = cell * Vector{32, 0, 18};
    }
    Scene scene = tank({80, 8, 40}, {patch}, {ramp});
    scene.domain.sides.y = periodic;
    const Vector velocity = mean_of(bake(scene, 6).velocities);
    const double angle = 20 * std::numbers::pi / 180;
    CHECK(velocity[0] * std::cos(angle) - velocity[2] * std::sin(angle) ==
          Approx(g * std::sin(angle) / 4).epsilon(0.06));
}

TEST_CASE("liquid falls from a lid, unless walls may pull", "[walls]") {
    Scene scene = tank({16, 16, 40}, {box<Emitter>({0, 0, 32}, {16, 16, 36})});
    scene.time.fps = 200;
    scene.particles.jitter = 0;
    scene.domain.sides.z[0].kind = SideKind::open; // The air under the liquid needs a way out.
    scene.air.enabled = GENERATE(true, false);
    const int lid = GENERATE(0, 1, 2);
    CAPTURE(lid, scene.air.enabled);
    if (lid == 0) {
        scene.domain.max[2] = 36 * cell;
    } else {
        scene.collider = {lid == 1 ? box<Collider>({-1, -1, 36}, {17, 17, 50})
                                   : sheet({-1, -1, 36}, {18, 0, 0}, {0, 18, 0})};
    }
    Scene falling = scene;
    if (scene.air.enabled && lid > 0) {
        falling.emitter = {box<Emitter>({0, 0, 32}, {13, 16, 36})}; // Air must get round it.
    }
    const Particles fallen = bake(falling, 40);
    CHECK(34 * cell - mean_of(fallen.positions)[2] == Approx(g * 0.02).epsilon(0.08));
    CHECK(count_where(fallen, [](const Vector& p) { return p[2] > 34; }) == 0);

    scene.numerics.pressure.release_from_walls = false;
    CHECK(mean_of(bake(scene, 10).positions)[2] == Approx(34 * cell).margin(0.05 * cell));
}

TEST_CASE("a full vessel stays at rest beside an open pool", "[walls]") {
    Scene scene = tank(
        {20, 8, 16}, {box<Emitter>({0, 0, 0}, {10.4, 8, 16}), box<Emitter>({0, 0, 0}, {20, 8, 6})},
        {sheet({10.4, -1, -1}, {0, 10, 0}, {0, 0, 20})});
    scene.probe = {{"low", ProbeKind::pressure, cell * Vector{5, 4, 2}},
                   {"high", ProbeKind::pressure, cell * Vector{5, 4, 14}},
                   {"pool", ProbeKind::pressure, cell * Vector{10.45, 4, 2}}};
    Simulation<float> sim{scene};
    CHECK(rms_of(after_frames(sim, 12).velocities) < 0.005);
    const auto readings = sim.read_probes();
    CHECK(readings[0][0] - readings[1][0] == Approx(1000 * g * 12 * cell).epsilon(0.01));
    CHECK(readings[2][0] == Approx(1000 * g * 4 * cell).epsilon(0.06));
}

TEST_CASE("open sides let liquid go, and periodic ones bring it round", "[walls]") {
    const int axis = GENERATE(0, 1, 2);
    const double speed = GENERATE(-1.5, 1.5);
    const int bricks = GENERATE(1, 2, 3);
    Vector size{16, 16, 16};
    size[axis] = 8.0 * bricks;
    Scene scene = tank(size, {ball<Emitter>(0.5 * size, 3)});
    scene.forces.gravity = {};
    scene.emitter[0].velocity = along(axis, speed);
    SidePair& sides =
        *std::array{&scene.domain.sides.x, &scene.domain.sides.y, &scene.domain.sides.z}[axis];

    sides = periodic;
    scene.numerics.density_projection.strength = 0;
    Simulation<float> round{scene};
    const Particles before = round.copy_particles();
    round.advance(size[axis] * cell / 1.5);
    const Particles after = round.copy_particles();
    CHECK(after.positions.size() == before.positions.size());
    CHECK(largest_difference(mean_of(after.positions), mean_of(before.positions)) < 1e-3 * cell);
    CHECK(rms_of(after.velocities) == Approx(1.5).epsilon(1e-4));

    sides = {Side{SideKind::open}, Side{SideKind::open}};
    Simulation<float> open{scene};
    const double half_out = 0.5 * size[axis] * cell / 1.5;
    CHECK(static_cast<double>(open.advance(half_out).particles) ==
          Approx(before.positions.size() / 2.0).epsilon(0.05));
    CHECK(rms_of(open.copy_particles().velocities) == Approx(1.5).epsilon(1e-4));
    CHECK(open.advance(2 * half_out).particles == 0);
    CHECK(open.stats().bricks == 0);
}
