// Colliders that move, and what their surfaces do to liquid.
#include "support/meshes.hpp"

using namespace test;

namespace {

/// A layer one cell deep that slides along x on a collider, in an endless domain.
Scene skid(Collider floor, const Vector& velocity = {0.4, 0, 0}) {
    Scene scene = tank({8, 8, 8}, {box<Emitter>({0, 0, 2}, {8, 8, 3})}, {std::move(floor)});
    scene.domain.sides.x = scene.domain.sides.y = periodic;
    scene.emitter[0].velocity = velocity;
    return scene;
}

Collider floor_with(double friction) {
    auto floor = box<Collider>({-9, -9, -9}, {99, 99, 2});
    floor.friction = friction;
    return floor;
}

Vector velocity_after(const Scene& scene, int frames) {
    return mean_of(bake(scene, frames).velocities);
}

} // namespace

TEST_CASE("a thin box carries its liquid, however it is made and moved", "[motion][slow]") {
    const auto cup = [](double shift) {
        return box_mesh({2.3 + shift, 2.4, 2.2}, {10.3 + shift, 10.4, 22});
    };
    const auto hollow = [&](double shift) {
        return joined(cup(shift), box_mesh({2.2 + shift, 2.3, 2.1}, {10.4 + shift, 10.5, 22.1}));
    };
    Collider inverted = box<Collider>({2.3, 2.4, 2.2}, {10.3, 10.4, 22});
    inverted.invert = true;
    // Nine cells a frame, from rest and back to it, in the first four frames.
    const std::vector<Collider> colliders{
        moving(of_mesh<Collider>(box_mesh({2.3, 2.4, 2.2}, {10.3, 10.4, 32}, true)), {36, 0, 0},
               4.0 / 24),
        moving(of_mesh<Collider>(hollow(0)), {36, 0, 0}, 4.0 / 24),
        moving(inverted, {36, 0, 0}, 4.0 / 24),
        of_sequence<Collider>(4, [=](int frame) { return hollow(9.0 * frame); }),
        // Its vertices do not correspond from frame to frame.
        of_sequence<Collider>(4, [=](int frame) {
            return frame % 2 == 0 ? hollow(9.0 * frame)
                                  : joined(hollow(9.0 * frame), hollow(9.0 * frame));
        })};
    const int kind = GENERATE(0, 1, 2, 3, 4);
    CAPTURE(kind);
    Scene scene =
        tank({50, 13, 24}, {box<Emitter>({2.3, 2.4, 2.2}, {10.3, 10.4, 7.2})}, {colliders[kind]});
    scene.forces.drag.keyframes = {{0.5, 0}, {0.6, 5}}; // So that it has a level at the end.
    Simulation<float> sim{scene};
    CHECK(mean_of(after_frames(sim, 3).velocities)[0] == Approx(9 * 24 * cell).epsilon(0.15));
    const Particles particles = after_frames(sim, 33);
    CHECK(count_where(particles, [](const Vector& p) {
              return p[0] < 38.3 || p[0] > 46.3 || p[1] < 2.4 || p[1] > 10.4 || p[2] < 2.2;
          }) == 0);
    CHECK(2 * (mean_of(particles.positions)[2] / cell - 2.2) == Approx(5).epsilon(0.08));
}

TEST_CASE("a thin, fast wall lets nothing through", "[motion]") {
    const auto wall = [](double x) { return box_mesh({x, -1, -1}, {x + 0.05, 9, 19}); };
    const Collider collider =
        GENERATE_COPY(moving(sheet({2, -1, -1}, {0, 10, 0}, {0, 0, 20}), {20, 0, 0}, 2.0 / 24),
                      moving(of_mesh<Collider>(wall(2)), {20, 0, 0}, 2.0 / 24),
                      of_sequence<Collider>(2, [=](int frame) { return wall(2 + 10.0 * frame); }));
    Scene scene = tank({32, 6, 16}, {box<Emitter>({4, 0, 0}, {12, 6, 3})}, {collider});
    scene.numerics.dt = GENERATE(std::optional<double>{}, 1.0 / 24);
    CHECK(count_where(bake(scene, 3), [](const Vector& p) { return p[0] < 22; }) == 0);
}

TEST_CASE("a piston's speed enters the pressure solve", "[motion]") {
    Scene scene = tank({8, 8, 32}, {box<Emitter>({0, 0, 3}, {8, 8, 13})},
                       {moving(box<Collider>({-1, -1, -30}, {9, 9, 3}), {0, 0, 24}, 1)});
    scene.numerics.density_projection.enabled = false;
    const Particles particles = bake(scene, 12);
    CHECK(mean_of(particles.velocities)[2] == Approx(0.24).epsilon(0.02));
    CHECK(mean_of(particles.positions)[2] / cell == Approx(8 + 12).margin(0.4));
}

TEST_CASE("a block that is pressed to the floor eats no liquid", "[motion]") {
    Collider block = box<Collider>({5, 5, 9}, {11, 11, 29});
    block = moving(block, {0, 0, -10}, 0.5);
    const Particles particles =
        bake(tank({16, 16, 24}, {box<Emitter>({0, 0, 0}, {16, 16, 6})}, {block}), 36);
    CHECK(count_where(particles, [](const Vector& p) {
              return std::max(std::abs(p[0] - 8), std::abs(p[1] - 8)) < 3;
          }) == 0);
    CHECK(2 * mean_of(particles.positions)[2] / cell == Approx(6.0 * 256 / 220).epsilon(0.02));
}

TEST_CASE("a smooth wall that slides along itself leaves a pool at rest", "[motion]") {
    const double thickness = GENERATE(0.0, 0.4, 2.5);
    CAPTURE(thickness);
    Collider wall = thickness > 0 ? box<Collider>({-99, 0, -9}, {99, thickness, 30})
                                  : sheet({-99, 0, -9}, {198, 0, 0}, {0, 0, 39});
    wall.rotate = Vector{0, 0, 30};
    wall.keyframes = {{.time = 0, .translate = cell * Vector{8, 8, 0}},
                      {.time = 1, .translate = cell * Vector{8 + 25 * std::sqrt(3), 33, 0}}};
    CHECK(rms_of(bake(tank({16, 16, 12}, {box<Emitter>({0, 0, 0}, {16, 16, 6})}, {wall}), 12)
                     .velocities) < 0.03);
}

TEST_CASE("pinched liquid stays on its own side of a cup", "[motion]") {
    const TriangleMesh cup = box_mesh({4.3, 4.3, 4.2}, {12.3, 12.3, 16}, true);
    SECTION("that is set down in a puddle") {
        const Scene scene = tank({16, 16, 18}, {box<Emitter>({0, 0, 0}, {16, 16, 2})},
                                 {moving(of_mesh<Collider>(cup), {0, 0, -4.3}, 0.25)});
        CHECK(count_where(bake(scene, 8), [](const Vector& p) {
                  return std::max(std::abs(p[0] - 8.3), std::abs(p[1] - 8.3)) < 4;
              }) == 0);
    }
    SECTION("that will move later") {
        Collider waiting = of_mesh<Collider>(cup);
        waiting.keyframes = {{.time = 5}, {.time = 6, .translate = Vector{1, 0, 0}}};
        const Scene scene =
            tank({16, 16, 18}, {box<Emitter>({4.3, 4.3, 4.2}, {12.3, 12.3, 7})},
                 {waiting, moving(box<Collider>({6, 6, 9}, {10, 10, 30}), {0, 0, -5}, 0.25)});
        CHECK(count_where(bake(scene, 8), [](const Vector& p) { return p[2] < 4.2; }) == 0);
    }
}

TEST_CASE("contacts are counted, and liquid without a way out is reported", "[contact]") {
    Scene scene = tank({8, 8, 16}, {box<Emitter>({0, 0, 0}, {8, 8, 2})},
                       {box<Collider>({-1, -1, 6}, {9, 9, 40})});
    CHECK(first_frame(scene).contacts.touching == 0);

    // A lid that fills the tank, and goes through its floor within the frame.
    scene.collider[0] = moving(scene.collider[0], {0, 0, -7}, 1.0 / 24);
    Simulation<float> press{scene};
    const FrameStats crushed = press.advance_frame();
    CHECK(crushed.contacts.touching > 0);
    CHECK(crushed.contacts.touching <= crushed.particles);
    CHECK(crushed.contacts.trapped == crushed.particles);
    CHECK(has_event(crushed, "trapped"));

    press.advance_frame();
    const FrameStats held = press.advance_frame();
    CHECK(held.contacts.trapped == held.particles);
    CHECK(has_event(held, "trapped"));
}

TEST_CASE("what goes on behind a thin wall leaves a pool at rest", "[motion]") {
    Scene scene = tank({20, 8, 12}, {box<Emitter>({0, 0, 0}, {8.3, 8, 6})},
                       {sheet({8.3, -1, -1}, {0, 10, 0}, {0, 0, 14})});
    scene.domain.sides.x[1].kind = SideKind::open;
    SECTION("a collider that leaves") {
        scene.collider.push_back(
            moving(box<Collider>({8.4, -1, -1}, {30, 9, 13}), {20, 0, 0}, 0.25));
    }
    SECTION("an inflow") {
        Emitter& tap = scene.emitter.emplace_back(box<Emitter>({8.35, 2, 1}, {11, 6, 4}));
        tap.mode = EmitterMode::inflow;
        tap.velocity = {1, 0, 1};
    }
    const Particles particles = bake(scene, 2);
    double fastest = 0;
    for (std::size_t i = 0; i < particles.positions.size(); ++i) {
        fastest = std::max(
            fastest, particles.positions[i][0] < 8.3 * cell ? length(particles.velocities[i]) : 0);
    }
    CHECK(fastest < 0.1);
}

TEST_CASE("a frictionless patch slides down a ramp as it falls, and a rough one less far",
          "[friction]") {
    const double angle = 20 * std::numbers::pi / 180;
    const auto distance = [&](double friction) {
        Collider ramp = of_mesh<Collider>(box_mesh({-99, -99, -50}, {99, 99, 0}));
        Emitter patch = box<Emitter>({-22, -1, 0}, {-8, 9, 3});
        ramp.rotate = patch.rotate = Vector{0, 20, 0};
        ramp.translate = patch.translate = cell * Vector{42, 0, 18};
        ramp.friction = friction;
        Scene scene = tank({80, 8, 40}, {patch}, {ramp});
        scene.domain.sides.y = periodic;
        scene.numerics.substeps = 6;
        const Vector way = mean_of(bake(scene, 8).positions) - mean_of(bake(scene, 0).positions);
        return way[0] * std::cos(angle) - way[2] * std::sin(angle);
    };
    const double free = g * std::sin(angle) / 18;
    CHECK(distance(0) == Approx(free).epsilon(0.06));
    CHECK(distance(0.5) < 0.85 * free);
    CHECK(distance(1) < 0.6 * distance(0.5));
}

TEST_CASE("friction follows its map at any number of substeps", "[friction]") {
    Scene scene = skid(floor_with(0.2));
    scene.numerics.substeps = GENERATE(2, 16);
    SECTION("on a collider") {}
    SECTION("on the domain, from the liquid") {
        scene.collider.clear();
        scene.domain.min[2] = 2 * cell;
        scene.liquid.friction = 0.1;
        scene.liquid.friction_speed = 0.05 * 9 / 4;
    }
    // The stress is density × k × speed, on a layer 1 cm deep.
    const double k = 0.05 * 0.2 / 0.8;
    CHECK(velocity_after(scene, 12)[0] == Approx(0.4 * std::exp(-k * 0.5 / 0.01)).epsilon(0.02));
}

TEST_CASE("no-slip walls and conveyors take liquid along", "[friction]") {
    Scene scene = skid(floor_with(1), {});
    SECTION("a conveyor") { scene.collider[0].surface_velocity = {0.3, 0, 5}; }
    SECTION("a collider that slides") {
        scene.collider[0] = moving(box<Collider>({-999, -9, -9}, {99, 99, 2}), {300, 0, 0}, 10);
        scene.collider[0].friction = 1;
    }
    SECTION("a side of the domain") {
        scene.collider.clear();
        scene.domain.min[2] = 2 * cell;
        scene.domain.sides.z[0] = {.friction = 1, .velocity = {0.3, 0, 0}};
    }
    const Particles particles = bake(scene, 48);
    CHECK(mean_of(particles.velocities)[0] == Approx(0.3).epsilon(0.05));
    CHECK(std::abs(mean_of(particles.velocities)[2]) < 0.002);
}

TEST_CASE("friction varies over a surface, by vertex or by texture", "[friction]") {
    // A sheet that is rough at low y, and smooth from y = 4 on.
    TriangleMesh sheet;
    for (const double y : {-4.0, 3.9, 4.1, 12.0}) {
        sheet.vertices.insert(sheet.vertices.end(),
                              {cell * Vector{-9, y, 2}, cell * Vector{19, y, 2}});
        sheet.values.insert(sheet.values.end(), 2, y < 4 ? 1 : 0);
    }
    for (std::uint32_t i = 0; i < 6; ++i) {
        sheet.triangles.push_back({i, i + 1, i + 2});
        for (const std::uint32_t corner : sheet.triangles.back()) {
            sheet.uv.push_back(
                {0.5F, static_cast<float>(sheet.vertices[corner][1] / cell + 4) / 16});
        }
    }
    Collider floor = of_mesh<Collider>(sheet);
    floor.friction = 0.8;
    floor.friction_from_vertices = GENERATE(false, true);
    if (!floor.friction_from_vertices) {
        floor.friction_texture =
            Texture{{}, std::make_shared<GreyImage>(GreyImage{1, 8, {1, 1, 1, 1, 0, 0, 0, 0}})};
    }
    Scene scene = skid(floor);
    scene.domain.sides.y = {};
    const Particles particles = bake(scene, 4);
    std::array<std::vector<Vector>, 2> edges;
    for (std::size_t i = 0; i < particles.positions.size(); ++i) {
        if (const double y = particles.positions[i][1] / cell; std::abs(y - 4) > 3) {
            edges[y > 4 ? 1 : 0].push_back(particles.velocities[i]);
        }
    }
    CHECK(mean_of(edges[0])[0] < 0.25);
    CHECK(mean_of(edges[1])[0] > 0.37);
}

TEST_CASE("a grain lets liquid slide along it, whichever way it runs", "[friction]") {
    Collider floor = floor_with(0.7);
    const Vector along = GENERATE(Vector{1, 0, 0}, Vector{0.6, 0.8, 0});
    const Vector across = cross(along, {0, 0, 1});
    floor.grain = Grain{along, 0};
    const Vector velocity = velocity_after(skid(floor, 0.3 * (along + across)), 12);
    CHECK(dot(velocity, along) == Approx(0.3).epsilon(0.02));
    CHECK(dot(velocity, across) < 0.1);
}

TEST_CASE("slip capture lets fast liquid slide, and grips slow liquid", "[friction]") {
    Collider floor = floor_with(0);
    floor.capture_speed = 0.2;
    CHECK(velocity_after(skid(floor, {0.4, 0, 0}), 12)[0] == Approx(0.4).epsilon(0.01));
    CHECK(velocity_after(skid(floor, {0.08, 0, 0}), 12)[0] < 0.03);
}

TEST_CASE("a lone drop bounces by what normal damping leaves, and stops on a rough floor",
          "[friction]") {
    Scene scene = tank({64, 8, 16}, {box<Emitter>({4, 4, 6}, {4.5, 4.5, 6.5})}, {floor_with(0)});
    scene.particles.jitter = 0;
    scene.emitter[0].velocity = {0.3, 0, -1};
    SECTION("bounce") {
        scene.forces.gravity = {};
        scene.collider[0].normal_damping = GENERATE(0.25, 1.0);
        CHECK(velocity_after(scene, 2)[2] ==
              Approx(1 - scene.collider[0].normal_damping).margin(0.1));
    }
    SECTION("friction") {
        CHECK(velocity_after(scene, 12)[0] == Approx(0.3).epsilon(0.01));
        scene.collider[0].friction = 1;
        CHECK(velocity_after(scene, 12)[0] < 0.01);
    }
}

TEST_CASE("a margin keeps liquid from a collider", "[contact]") {
    Collider floor = GENERATE(floor_with(0), of_mesh<Collider>(box_mesh({-9, -9, -9}, {19, 19, 2})),
                              sheet({-9, -9, 2}, {30, 0, 0}, {0, 30, 0}));
    floor.margin = 1.3 * cell;
    const Particles particles =
        bake(tank({8, 8, 16}, {box<Emitter>({0, 0, 5}, {8, 8, 9})}, {floor}), 24);
    CHECK(count_where(particles, [](const Vector& p) { return p[2] < 3.3; }) == 0);
    CHECK(mean_of(particles.positions)[2] / cell == Approx(5.3).margin(0.2));
}

TEST_CASE("refill closes a gap at a wall, and adds no velocity", "[contact]") {
    Scene scene = tank({8, 8, 16}, {box<Emitter>({0, 0, 1}, {8, 8, 7})});
    scene.forces.gravity = {};
    const auto in_gap = [](const Vector& p) { return p[2] < 0.7; };
    CHECK(count_where(bake(scene, 8), in_gap) == 0);
    scene.particles.refill = true;
    const Particles refilled = bake(scene, 8);
    CHECK(count_where(refilled, in_gap) > 200);
    CHECK(rms_of(refilled.velocities) < 1e-6);
}
