// Inflows, outflows, the ledger, and what particles carry.
#include "support/meshes.hpp"

#include <undine/simulation/estimate.hpp>

#include <numeric>
#include <set>

using namespace test;

namespace {

constexpr double cell_volume = cell * cell * cell;

template <class Kind> Emitter inflow(Kind emitter, const Vector& velocity) {
    emitter.mode = EmitterMode::inflow;
    emitter.velocity = velocity;
    return emitter;
}

Scene weightless(const Vector& size, std::vector<Emitter> emitters) {
    Scene scene = tank(size, std::move(emitters));
    scene.forces.gravity = {};
    return scene;
}

double volume_after(const Scene& scene, int frames) {
    Simulation<float> sim{scene};
    after_frames(sim, frames);
    return sim.stats().volume;
}

/// The most that a stretch of `width` cells along x differs from the mean, as a share of it.
double unevenness(const Particles& particles, int first, int last, int width) {
    std::vector<double> counts;
    for (int x = first; x < last; x += width) {
        counts.push_back(static_cast<double>(count_where(
            particles, [=](const Vector& p) { return p[0] >= x && p[0] < x + width; })));
    }
    const double mean =
        std::accumulate(counts.begin(), counts.end(), 0.0) / static_cast<double>(counts.size());
    return std::max(std::ranges::max(counts) / mean - 1, 1 - std::ranges::min(counts) / mean);
}

} // namespace

TEST_CASE("an inflow gives its area times its speed at any cell size and step", "[sources]") {
    Scene scene = weightless({120, 12, 12}, {inflow(ball<Emitter>({5, 6.2, 6.1}, 2), {2, 0, 0})});
    scene.domain.voxels_per_meter = GENERATE(50, 100);
    scene.numerics.substeps = GENERATE(1, 20);
    double held = 32 * std::numbers::pi / 3;
    SECTION("in the open") {}
    SECTION("through a wall") {
        scene.emitter[0].translate = Vector{-5 * cell, 0, 0};
        held /= 2;
    }
    SECTION("out of a collider") {
        scene.collider = {box<Collider>({-1, -1, -1}, {5, 13, 13})};
        held /= 2;
    }
    CHECK(volume_after(scene, 12) / cell_volume ==
          Approx(4 * std::numbers::pi * 100 + held).epsilon(0.03));
}

TEST_CASE("an inflow gives its flow through the least opening, and while it spins", "[sources]") {
    Scene scene =
        weightless({60, 24, 24}, {inflow(box<Emitter>({-3, 10, 10}, {0.1, 14, 14}), {1, 0, 0})});
    double held = 0.1;
    SECTION("barely through a wall") {}
    SECTION("inheriting its spin") {
        Emitter& tap = scene.emitter[0];
        tap.box = Box{cell * Vector{2, 4, -2}, cell * Vector{4, 8, 2}};
        tap.translate = cell * Vector{0, 12, 12};
        tap.keyframes = {{.time = 0}, {.time = 1, .rotate = Vector{360, 0, 0}}};
        tap.inherit = 1;
        held = 2;
    }
    CHECK(volume_after(scene, 6) / cell_volume == Approx(16 * (25 + held)).epsilon(0.05));
}

TEST_CASE("a flat drain empties a pool, in the domain's floor or a collider", "[sources]") {
    Scene scene = tank({12, 12, 10}, {box<Emitter>({0, 0, 0}, {12, 12, 6})});
    const double floor = GENERATE(0.0, 2.0);
    scene.collider = {box<Collider>({-1, -1, -9}, {13, 13, floor > 0 ? floor : -5})};
    scene.outflow = {box<Outflow>({3, 3, floor - 1}, {9, 9, floor})};
    CHECK(volume_after(scene, 24) < 0.3 * volume_after(scene, 0));
}

TEST_CASE("an inflow into a full domain gives nothing, and says so", "[sources]") {
    Scene scene = tank(
        {8, 8, 8}, {box<Emitter>({0, 0, 0}, {8, 8, 8}), inflow(ball<Emitter>({4, 4, 4}, 2), {})});
    scene.emitter[1].rate = 1e-3;
    const FrameStats stats = first_frame(scene);
    CHECK(has_event(stats, "inflow_blocked"));
    CHECK(stats.emitted == 0);
}

TEST_CASE("the estimate counts the bricks round an inflow with a rate", "[sources]") {
    Scene scene = weightless({32, 32, 32}, {inflow(ball<Emitter>({16, 16, 16}, 2), {})});
    scene.emitter[0].rate = 1e-4;
    scene.time.frames = 1;
    const double cells = 512.0 * static_cast<double>(first_frame(scene).bricks);
    CHECK(estimate(scene).active_cells > cells / 3);
    CHECK(estimate(scene).active_cells < cells * 3);
}

TEST_CASE("the seed chooses the points of an inflow with a rate", "[sources]") {
    Scene scene = weightless({8, 8, 8}, {inflow(ball<Emitter>({4, 4, 4}, 2), {})});
    scene.emitter[0].rate = 1e-4;
    const Particles first = bake(scene, 1);
    scene.particles.seed += GENERATE(1, 1 << 30);
    const Particles second = bake(scene, 1);
    CHECK(first.positions.size() == second.positions.size());
    CHECK((first.positions != second.positions));
}

TEST_CASE("an inflow starts, stops, and follows a keyframed velocity", "[sources]") {
    Scene scene =
        weightless({60, 12, 12}, {inflow(of_mesh<Emitter>(box_mesh({2, 4, 4}, {4, 8, 8})), {})});
    Emitter& tap = scene.emitter[0];
    tap.velocity.keyframes = {{0.1, {0.2, 0, 0}}, {0.3, {1, 0, 0}}};
    tap.start = 0.1;
    tap.stop = 0.4;
    CHECK(volume_after(scene, 2) == 0);
    Simulation<float> sim{scene};
    const Particles end = after_frames(sim, 13);
    CHECK(sim.stats().volume / cell_volume == Approx(16 * (2 + 12 + 10)).epsilon(0.03));
    CHECK(count_where(end, [](const Vector& p) { return p[0] < 4; }) == 0);
}

TEST_CASE("a rate is exact, in air and under water", "[sources]") {
    Emitter spring = inflow(ball<Emitter>({6, 6, GENERATE(3.0, 16.0)}, 1.5), {0.1, 0, 0});
    spring.rate.emplace().keyframes = {{0, 0}, {1, 1152 * cell_volume}};
    spring.stop = 1;
    Scene scene = tank({12, 12, 20}, {box<Emitter>({0, 0, 0}, {12, 12, 6}), spring});
    Simulation<float> sim{scene};
    CHECK(2 * mean_of(after_frames(sim, 48).positions)[2] / cell == Approx(10).epsilon(0.02));
    CHECK(sim.stats().volume / cell_volume == Approx(1440).margin(0.13));

    scene.collider = {ball<Collider>((1 / cell) * spring.sphere.value_or(Sphere{}).center, 2)};
    CHECK(has_event(first_frame(scene), "inflow_blocked"));
}

TEST_CASE("a nozzle under water adds what it would in air", "[sources]") {
    Emitter nozzle = inflow(box<Emitter>({2, 4, 2}, {4, 7, 4}), {0.48, 0, 0});
    nozzle.stop = 1;
    const Particles particles =
        bake(tank({12, 12, 20}, {box<Emitter>({0, 0, 0}, {12, 12, 6}), nozzle}), 48);
    CHECK(2 * mean_of(particles.positions)[2] / cell == Approx(8).epsilon(0.02));
}

TEST_CASE("a fast emitter leaves an even trail, and hands on its motion if asked", "[sources]") {
    Scene scene = weightless(
        {100, 12, 12}, {moving(inflow(ball<Emitter>({4, 6, 6}, 2.5), {}), {90, 0, 0}, 0.125)});
    SECTION("by shape") {}
    SECTION("by a rate that leaves room in its cells") { scene.emitter[0].rate = 4e-3; }
    const Particles trail = bake(scene, 3);
    CHECK(unevenness(trail, 10, 90, 4) < 0.12);
    CHECK(rms_of(trail.velocities) < 1e-6);
    scene.emitter[0].inherit = 0.25;
    CHECK(mean_of(bake(scene, 2).velocities)[0] == Approx(0.25 * 7.2).epsilon(0.02));
}

TEST_CASE("a late fill adds liquid only where there is none", "[sources]") {
    Scene scene = weightless(
        {16, 8, 8}, {box<Emitter>({0, 0, 0}, {6, 8, 8}), box<Emitter>({3, 0, 0}, {10, 8, 8})});
    scene.emitter[1].start = 0.1;
    CHECK(volume_after(scene, 2) / cell_volume == Approx(6 * 64));
    CHECK(volume_after(scene, 6) / cell_volume == Approx(10 * 64).epsilon(0.01));
}

TEST_CASE("the ledger adds up, and says where liquid went", "[sources]") {
    // Of two jets, one meets an outflow far thinner than its step, and one leaves the domain.
    Scene scene =
        weightless({24, 16, 8}, {inflow(box<Emitter>({1, 2, 2}, {3, 6, 6}), {1.2, 0, 0}),
                                 inflow(box<Emitter>({1, 11, 2}, {3, 13, 6}), {1.2, 0, 0})});
    scene.domain.sides.x[1].kind = SideKind::open;
    scene.outflow = {box<Outflow>({12, -1, -1}, {12.1, 8, 9})};
    scene.outflow[0].stop = 0.5;
    Simulation<float> sim{scene};
    CHECK(sim.stats().emitted == sim.stats().volume);
    for (int frame = 1; frame <= 18; ++frame) {
        const double before = sim.stats().volume;
        const FrameStats& stats = sim.advance_frame();
        CHECK(before + stats.emitted - stats.drained - stats.lost ==
              Approx(stats.volume).epsilon(1e-12));
        if (frame == 12 || frame == 18) {
            CHECK(stats.emitted / cell_volume == Approx(24 * 5).epsilon(0.08));
            CHECK(stats.drained / cell_volume == Approx(frame == 12 ? 16 * 5 : 0).epsilon(0.08));
            CHECK(stats.lost / cell_volume == Approx(frame == 12 ? 8 * 5 : 24 * 5).epsilon(0.08));
        }
    }
}

TEST_CASE("attributes ride on particles, and change nothing else", "[attributes]") {
    Scene scene = tank({12, 8, 16}, {box<Emitter>({0, 0, 0}, {12, 8, 3}),
                                     inflow(ball<Emitter>({6, 4, 12}, 1.5), {0, 0, -0.5})});
    scene.emitter[0].color = {1, 0, 0};
    scene.emitter[1].color = {0, 0, 1};
    const Particles plain = bake(scene, 6);
    CHECK(plain.ids.size() + plain.ages.size() + plain.sources.size() + plain.colors.size() == 0);

    scene.output.channels = {Attribute::id, Attribute::age, Attribute::source, Attribute::color};
    const Particles tagged = bake(scene, 6);
    CHECK((tagged.positions == plain.positions));
    CHECK(std::set(tagged.ids.begin(), tagged.ids.end()).size() == tagged.positions.size());
    int wrong = 0;
    for (std::size_t i = 0; i < tagged.ids.size(); ++i) {
        wrong += tagged.colors[i] == scene.emitter[tagged.sources[i]].color ? 0 : 1;
        wrong += tagged.sources[i] == 0 && std::abs(tagged.ages[i] - 0.25) > 1e-5 ? 1 : 0;
        wrong +=
            tagged.positions[i][2] > 11 * cell && tagged.sources[i] == 1 && tagged.ages[i] > 0.06
                ? 1
                : 0;
    }
    CHECK(wrong == 0);

    scene.particles.color_mixing = 20;
    const Particles mixed = bake(scene, 6);
    CHECK(largest_difference(mean_of(mixed.colors), mean_of(tagged.colors)) < 1e-4);
    CHECK(rms_of(mixed.colors) < 0.97);
}

TEST_CASE("separation parts clumps, by its iterations, radius and rate", "[redistribute]") {
    const auto close_pairs = [](const Separation& separation) {
        Scene scene = weightless({8, 8, 8}, {box<Emitter>({0, 0, 0}, {8, 8, 3})});
        scene.domain.sides.x = periodic;
        scene.numerics.density_projection.enabled = false;
        scene.particles.jitter = 1;
        scene.particles.separation = separation;
        const Particles particles = bake(scene, 2);
        CHECK(rms_of(particles.velocities) < 1e-6);
        std::size_t pairs = 0;
        for (const Vector& p : particles.positions) {
            pairs +=
                count_where(particles,
                            [&](const Vector& q) { return length(q - (1 / cell) * p) < 0.3; }) -
                1;
        }
        return pairs;
    };
    const std::size_t once = close_pairs({.iterations = 1});
    CHECK(once < close_pairs({}) / 2);
    CHECK(close_pairs({.iterations = 6}) < once / 2);
    CHECK(close_pairs({.iterations = 1, .radius = 0.5}) > 2 * once);
    CHECK(close_pairs({.iterations = 1, .rate = 2}) > 2 * once);
}

TEST_CASE("reseeding fills a hole in a sheet, and makes no particle", "[redistribute]") {
    Scene scene = weightless(
        {9, 9, 9}, {box<Emitter>({0, 0, 4}, {4, 9, 5}), box<Emitter>({5, 0, 4}, {9, 9, 5}),
                    box<Emitter>({4, 0, 4}, {5, 4, 5}), box<Emitter>({4, 5, 4}, {5, 9, 5})});
    scene.numerics.density_projection.enabled = false;
    const auto in_hole = [](const Vector& p) { return convert<int>(p) == Int3{4, 4, 4}; };
    CHECK(count_where(bake(scene, 3), in_hole) == 0);
    scene.particles.reseed = true;
    const Particles particles = bake(scene, 3);
    CHECK(count_where(particles, in_hole) >= 4);
    CHECK(count_where(particles, [](const Vector& p) { return p[2] > 4 && p[2] < 5; }) == 80 * 8);
}
