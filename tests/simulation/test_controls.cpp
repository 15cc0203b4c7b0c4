// What each control of pressure and of bricks changes.
#include "support/scenes.hpp"

using namespace test;

namespace {

Scene large_dam() { return tank({48, 24, 32}, {box<Emitter>({0, 0, 0}, {24, 24, 24})}); }

/// A ball that flies along x at six cells a frame.
Scene flight() {
    Scene scene = tank({96, 32, 32}, {ball<Emitter>({12, 12, 12}, 2.5)});
    scene.forces.gravity = {};
    scene.emitter[0].velocity = {1.44, 0, 0};
    return scene;
}

} // namespace

TEST_CASE("presets set the solve's effort, and fields override them", "[controls]") {
    Scene scene = dam();
    PressureSettings& pressure = scene.numerics.pressure;
    const FrameStats balanced = first_frame<double>(scene);
    CHECK(balanced.residual <= 1e-4);
    CHECK(balanced.route == "multigrid/double/cpu");
    CHECK(balanced.route_reason.empty());
    pressure.preset = PressurePreset::fast;
    CHECK(first_frame<double>(scene).residual > 1e-4);
    CHECK(first_frame<double>(scene).pressure_iterations < balanced.pressure_iterations);
    pressure.preset = PressurePreset::precise;
    CHECK(first_frame<double>(scene).residual <= 1e-7);

    pressure.tolerance = 1e-10;
    const FrameStats tight = first_frame<double>(scene);
    CHECK(tight.divergence < 1e-5 * balanced.divergence);
    pressure.refresh_interval = 1;
    CHECK(first_frame<double>(scene).residual != tight.residual);
}

TEST_CASE("the preconditioner's settings change its iterations", "[controls]") {
    const auto solved = [](const auto& change) {
        Scene scene = large_dam();
        scene.time.fps = 100;
        scene.numerics.pressure.tolerance = 1e-8;
        scene.numerics.pressure.max_iterations = 1000;
        change(scene.numerics.pressure);
        FrameStats stats = first_frame<double>(scene);
        CHECK(stats.retries == 0);
        return stats;
    };
    const auto iterations = [&](const auto& change) { return solved(change).pressure_iterations; };
    const FrameStats red_black = solved([](auto&) {});
    const double usual = red_black.pressure_iterations;
    CHECK(iterations([](auto& p) { p.cpu_preconditioner = Preconditioner::jacobi; }) > 5 * usual);
    CHECK(iterations([](auto& p) { p.cuda_preconditioner = Preconditioner::jacobi; }) == usual);
    CHECK(iterations([](auto& p) { p.multigrid.max_levels = 2; }) > usual);
    CHECK(iterations([](auto& p) { p.multigrid.sweeps = 3; }) < usual);
    CHECK(iterations([](auto& p) { p.multigrid.cycles = 2; }) < usual);
    // Two passes of Jacobi smooth about as well as a red and a black, so only the path differs.
    const FrameStats jacobi = solved([](auto& p) { p.multigrid.smoother = Smoother::jacobi; });
    CHECK(jacobi.residual != red_black.residual);
    CHECK(std::abs(jacobi.pressure_iterations - usual) <= 2);
}

TEST_CASE("float has a floor under its tolerance, and says when it binds", "[controls]") {
    Scene scene = dam();
    CHECK_FALSE(has_event(first_frame(scene), "tolerance_floor"));
    scene.numerics.pressure.tolerance = 1e-10;
    CHECK_FALSE(has_event(first_frame<double>(scene), "tolerance_floor"));
    const auto residual_with = [&](double safety, std::string_view event) {
        scene.numerics.pressure.float_safety = safety;
        const FrameStats stats = first_frame(scene);
        CHECK(has_event(stats, event));
        return stats.residual / (std::sqrt(8 * 8 * 14) * 0x1p-23);
    };
    CHECK(residual_with(4, "tolerance_floor") <= 4.1);
    CHECK(residual_with(100, "tolerance_floor") > 10);
    CHECK(residual_with(0, "rounding_floor") > 0.01); // What it reached, not what it was asked for.
}

TEST_CASE("small systems can be solved exactly", "[controls]") {
    Scene scene = dam();
    SECTION("under air") {}
    SECTION("sealed") { scene = tank({8, 8, 8}, {box<Emitter>({0, 0, 0}, {8, 8, 8})}); }
    scene.numerics.pressure.exact_below = 2000;
    const FrameStats exact = first_frame<double>(scene);
    CHECK(exact.route == "exact/double/cpu");
    CHECK_THAT(exact.route_reason, ContainsSubstring("exact_below"));
    CHECK(exact.pressure_iterations <= 1);
    CHECK(exact.residual < 1e-10);
    CHECK(first_frame(scene).route == "exact/double/cpu");
    const Particles particles = bake(scene, 2);

    scene.numerics.pressure.exact_below = 500;
    CHECK(first_frame(scene).route == "multigrid/float/cpu");
    CHECK(largest_difference(mean_of(bake(scene, 2).positions), mean_of(particles.positions)) <
          0.01 * cell);
}

TEST_CASE("a ramp of voxels holds liquid back, where cut cells let it slide", "[controls]") {
    const auto speed = [](SolidBoundary solids) {
        Collider ramp = box<Collider>({-99, -99, -50}, {99, 99, 0});
        Emitter patch = box<Emitter>({-22, -1, 0}, {-8, 9, 3});
        for (Object* object : {static_cast<Object*>(&ramp), static_cast<Object*>(&patch)}) {
            object->rotate = Vector{0, 20, 0};
            object->translate = cell * Vector{32, 0, 18};
        }
        Scene scene = tank({80, 8, 40}, {patch}, {ramp});
        scene.numerics.pressure.solids = solids;
        return mean_of(bake(scene, 6).velocities)[0];
    };
    CHECK(speed(SolidBoundary::voxel) < 0.9 * speed(SolidBoundary::cut_cell));
}

TEST_CASE("voxel air puts zero pressure at a cell's centre, not at the surface", "[controls]") {
    Scene scene = tank({8, 8, 16}, {box<Emitter>({0, 0, 0}, {8, 8, 8})});
    scene.particles.jitter = 0;
    scene.probe = {{"p", ProbeKind::pressure, cell * Vector{4, 4, 2}}};
    const auto head = [&](AirBoundary air) {
        scene.numerics.pressure.air = air;
        Simulation<float> sim{scene};
        sim.advance_frame();
        return sim.read_probes()[0][0] / (1000 * g * cell);
    };
    CHECK(head(AirBoundary::ghost_fluid) == Approx(6).margin(0.02));
    CHECK(head(AirBoundary::voxel) == Approx(6.5).margin(0.02));
}

TEST_CASE("centroids find thinner sheets, and no option moves a flat surface", "[controls]") {
    const auto thickness = [](double low, double high, LevelSetBuilder builder, int passes) {
        Scene scene = tank({8, 8, 16}, {box<Emitter>({0, 0, low}, {8, 8, high})});
        scene.particles = {.per_cell = 64, .jitter = 0};
        scene.probe = {{"h", ProbeKind::height, cell * Vector{4, 4, 0}}};
        scene.numerics.pressure.level_set = builder;
        scene.numerics.pressure.reinitialize = passes;
        return Simulation<float>{scene}.read_probes()[0][0] / cell;
    };
    using enum LevelSetBuilder;
    CHECK(thickness(4.25, 4.75, density, 0) == 0);
    CHECK(thickness(4.25, 4.75, centroid, 0) == Approx(0.6).margin(0.2));
    for (const int passes : {0, 4}) {
        CHECK(thickness(4, 9.25, density, passes) == Approx(5.25).margin(0.1));
        CHECK(thickness(4, 9.25, centroid, passes) == Approx(5.25).margin(0.25));
    }
}

TEST_CASE("reinitialisation does not stir a pool round a rock", "[controls]") {
    Scene scene = tank({24, 12, 12}, {box<Emitter>({0, 0, 0}, {24, 12, 5})},
                       {ball<Collider>({9.6, 6, 3.6}, 3)});
    scene.numerics.pressure.reinitialize = 64;
    CHECK(rms_of(bake(scene, 24).velocities) < 0.004);
}

TEST_CASE("each brick says why it is active", "[bricks]") {
    Scene scene = flight();
    scene.numerics.bricks.check_halo = true;
    const auto reasons_at = [](const Simulation<float>& sim, const Int3& at) {
        const std::vector<ActiveBrick> bricks = sim.bricks();
        const auto found = std::ranges::find(bricks, at, &ActiveBrick::coordinates);
        return found != bricks.end() ? found->reasons : 0U;
    };
    SECTION("halo") {
        const Simulation<float> usual{scene};
        CHECK(reasons_at(usual, {1, 1, 1}) == brick_reason::particles);
        CHECK(reasons_at(usual, {2, 1, 1}) == brick_reason::stencil);
        scene.emitter[0].sphere->radius = 1.5 * cell;
        CHECK(Simulation<float>{scene}.stats().bricks == 1);
        scene.numerics.bricks.extra_halo = 2;
        const Simulation<float> wide{scene};
        CHECK(reasons_at(wide, {2, 1, 1}) == brick_reason::extra_halo);
        CHECK(wide.stats().bricks_by_reason == std::array<std::size_t, 5>{1, 0, 26, 0, 0});
    }
    SECTION("time to live") {
        const double frames = GENERATE(0.0, 2.0, 10.0);
        scene.numerics.bricks.time_to_live = frames;
        Simulation<float> sim{scene};
        after_frames(sim, 6);
        // The halo left brick 1 after 1.4 frames, and brick 4 after 5.4.
        CHECK(reasons_at(sim, {1, 1, 1}) == (frames > 5 ? brick_reason::retained : 0));
        CHECK(reasons_at(sim, {4, 1, 1}) == (frames > 1 ? brick_reason::retained : 0));
    }
}

TEST_CASE("the dense fallback switches at its thresholds, and says why", "[bricks]") {
    // A pool that leaves through the floor.
    Scene scene = tank({22, 22, 30}, {box<Emitter>({0, 0, 0}, {22, 22, 20})});
    scene.domain.sides.z[0].kind = SideKind::open;
    scene.time.fps = 100;
    scene.numerics.bricks = {
        .dense_fallback = true, .dense_above = 0.75, .sparse_below = GENERATE(0.7, 0.5)};
    Simulation<float> sim{scene};
    CHECK_THAT(sim.stats().events.at(0).message,
               ContainsSubstring("80%") && ContainsSubstring("dense_above"));
    CHECK(sim.stats().bricks == 3 * 3 * 5);
    while (!has_event(sim.advance_frame(), "bricks_sparse")) {
        REQUIRE(sim.stats().bricks == 3 * 3 * 5);
        CHECK(std::ranges::count(sim.stats().stage_times, "walls", &StageTime::stage) == 0);
    }
    CHECK(sim.stats().bricks == (scene.numerics.bricks.sparse_below > 0.6 ? 27 : 18));

    scene.numerics.bricks.dense_above = 0.85;
    CHECK(Simulation<float>{scene}.stats().bricks == 3 * 3 * 4);
}

TEST_CASE("more bricks do not change the liquid, and the halo covers a splash", "[bricks]") {
    Scene scene = dam();
    scene.collider = {ball<Collider>({14, 4, 0}, 3)};
    scene.domain.sides.x[1].kind = SideKind::open;
    scene.domain.sides.y = periodic;
    scene.numerics.bricks.check_halo = true;
    const Particles usual = bake<double>(scene, 5);
    scene.numerics.bricks =
        GENERATE(BrickSettings{.extra_halo = 5}, BrickSettings{.time_to_live = 3},
                 BrickSettings{.dense_fallback = true, .dense_above = 0.1, .sparse_below = 0});
    CHECK(largest_difference(mean_of(bake<double>(scene, 5).positions), mean_of(usual.positions)) <
          1e-9);
}
