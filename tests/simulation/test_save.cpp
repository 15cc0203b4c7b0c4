// Saving and restoring: the same bytes after any substep, and no trust in what is read.
#include "support/catch.hpp"
#include "support/emulated_gpu.hpp"
#include "support/parity.hpp"
#include "support/scenes.hpp"

#include <undine/simulation/saving/records.hpp>

#include <set>
#include <sstream>

using namespace test;

namespace {

using Sim = Simulation<float, Cpu>;

std::string saved(const auto& simulation) {
    std::ostringstream stream;
    simulation.save(stream);
    return stream.str();
}

Records records_of(const std::string& state) {
    std::istringstream stream(state);
    return Records(stream);
}

template <class Real = float> auto restored(const Scene& scene, const std::string& state) {
    std::istringstream stream(state);
    return Simulation<Real, Cpu>(scene, stream);
}

std::vector<std::string> records_that_differ(const std::string& a, const std::string& b) {
    const Records ours = records_of(a);
    const Records theirs = records_of(b);
    std::vector<std::string> names;
    for (const auto& [name, record] : ours.all()) {
        if (!theirs.has(name) || theirs.all().at(name).bytes != record.bytes) {
            names.push_back(name);
        }
    }
    return names;
}

/// The state with one record replaced or added.
template <class T>
std::string with_record(const std::string& state, const std::string& name,
                        const std::vector<T>& values) {
    std::ostringstream stream;
    RecordWriter writer(stream);
    writer.put(name, values.data(), values.size());
    const Records records = records_of(state);
    for (const auto& [other, record] : records.all()) {
        if (other != name) {
            const RecordHeader header{record.bytes.size(), static_cast<std::uint32_t>(other.size()),
                                      record.type};
            writer.write(&header, sizeof header);
            stream << other << record.bytes;
        }
    }
    writer.finish();
    return stream.str();
}

/// Bakes twice, once with a new simulation for every substep. Returns how many that took.
template <class Real, class Backend> int check_breaks_change_nothing(const Scene& scene) {
    const auto whole = make_simulation<Real, Backend>(scene);
    const StopRequest always = [] { return true; };
    auto broken = make_simulation<Real, Backend>(scene, {nullptr, always});
    int breaks = 0;
    const auto replace = [&] {
        std::istringstream stream(saved(*broken));
        broken = make_simulation<Real, Backend>(scene, {&stream, always});
        ++breaks;
    };
    while (broken->partway()) {
        replace();
    }
    for (int frame = 0; frame <= scene.time.frames; ++frame) {
        CAPTURE(frame);
        if (frame > 0) {
            whole->advance_frame();
            do {
                replace();
            } while (!broken->advance_frame_unless(always));
        }
        REQUIRE(records_that_differ(saved(*whole), saved(*broken)) == std::vector<std::string>{});
        CHECK(broken->read_probes() == whole->read_probes());
        CHECK(broken->stats().bricks_by_reason == whole->stats().bricks_by_reason);
    }
    return breaks;
}

/// A paddle that starts and stops, and crosses bricks that come and go.
Scene paddle_scene() {
    Scene scene = tank({48, 8, 24}, {box<Emitter>({0, 0, 0}, {20, 8, 7})},
                       {box<Collider>({3, -1, 1}, {5, 9, 20}), ball<Collider>({30, 4, 0}, 4)});
    for (const auto& [time, x] : {std::pair{0.07, 0.0}, {0.3, 0.2}, {0.4, 0.2}, {0.6, 0.05}}) {
        scene.collider[0].keyframes.push_back({time, {}, {}, Vector{x, 0, 0}, {}});
    }
    scene.emitter.push_back(ball<Emitter>({40, 4, 18}, 3));
    scene.emitter[1].start = 0.2;
    scene.numerics.bricks.time_to_live = 1.5;
    scene.time.frames = 16;
    return scene;
}

} // namespace

TEMPLATE_TEST_CASE("a break after any substep changes no byte", "[state][repeatable]", float,
                   double) {
    Scene scene = parity_shot();
    scene.time.frames = 5;
    scene.numerics.substeps = 2;
    SECTION("with a pre-roll, and time that slows to a stop") {
        scene.time.pre_roll = 0.03;
        scene.time.scale.keyframes = {{0, 1}, {0.03, 0}, {0.05, 0}, {0.06, 2}};
    }
    SECTION("with the stages that are off by default") {
        scene.numerics = parity_scene_with_options().numerics;
        scene.numerics.substeps = 2;
    }
    SECTION("with thick liquids whose shear rate lags") {
        scene = parity_thick(GENERATE(ViscosityMode::stokes, ViscosityMode::smoothing));
        scene.time.frames = 5;
        scene.numerics.substeps = 2;
    }
    SECTION("with memory, wetting and paste forces") {
        scene = parity_elastic();
        scene.time.frames = 5;
    }
    SECTION("with floating bodies") {
        scene = GENERATE(parity_floating(false), parity_floating(true), parity_piston());
        scene.time.frames = 5;
        scene.time.pre_roll = 0.01;
        scene.numerics.substeps = 2;
    }
    SECTION("with air") {
        scene = GENERATE(parity_air(false), parity_air(true), parity_sealed_air());
        scene.time.frames = 5;
        scene.numerics.substeps = 2;
    }
    SECTION("with retries, and a cap on substeps") {
        scene.numerics = {};
        scene.numerics.cfl = 0.1;
        scene.numerics.max_substeps = 3;
        scene.numerics.pressure.max_iterations = 6;
        scene.numerics.pressure.tolerance = 1e-7;
        scene.numerics.pressure.safe_retry.cycles = 4;
    }
    CHECK(check_breaks_change_nothing<TestType, Cpu>(scene) >= 10);
}

TEST_CASE("a stress that is not finite is rolled back and reported", "[state]") {
    const Scene scene = parity_elastic();
    const std::string state = saved(Sim{scene});
    std::vector<float> stress = records_of(state).values<float>("particles.elastic_stress.3");
    stress.at(100) = 3e38F;
    auto sim = restored(scene, with_record(state, "particles.elastic_stress.3", stress));
    const FrameStats stats = sim.advance_frame();
    CHECK(stats.memory.rollbacks == 1);
    CHECK(has_event(stats, "memory_rollback"));
    CHECK(stats.max_speed < 2);
    CHECK(sim.advance_frame().memory.rollbacks == 0);
}

TEST_CASE("a break changes no byte beside a collider that starts and stops", "[state][walls]") {
    CHECK(check_breaks_change_nothing<float, Cpu>(paddle_scene()) > 16);
}

TEST_CASE("a break changes no byte on a GPU", "[state]") {
    Scene scene = parity_scene();
    scene.time.frames = 1;
    scene.numerics.substeps = 2;
    CHECK(check_breaks_change_nothing<float, EmulatedGpu>(scene) >= 2);
}

TEST_CASE("a simulation with no liquid yet is saved and restored", "[state]") {
    Scene scene = dam();
    scene.emitter[0].start = 0.06;
    scene.time.frames = 3;
    CHECK(check_breaks_change_nothing<float, Cpu>(scene) >= 3);
}

TEST_CASE("a restored state gains and loses channels, and changes precision", "[state]") {
    Scene scene = dam();
    Sim first(scene);
    const Particles before = after_frames(first, 2);
    const std::string state =
        with_record(saved(first), "from.a.later.release", std::vector<std::uint64_t>{7});

    scene.output.channels = {Attribute::id, Attribute::age, Attribute::color};
    scene.numerics.transfer = Transfer::flip;
    scene.emitter[0].name = "renamed";
    scene.emitter[0].color = {0, 0.5, 1};
    scene.emitter.push_back(ball<Emitter>({18, 4, 15}, 3));
    scene.emitter[1].start = 0.13;
    auto second = restored<double>(scene, state);
    CHECK(second.stats().frame == 2);
    CHECK((second.copy_particles().positions == before.positions));
    CHECK(second.copy_particles().colors.at(9) == Vector{0, 0.5, 1});
    CHECK(second.advance_frame().particles == before.positions.size());
    const Particles after = after_frames(second, 1);
    CHECK(after.positions.size() > before.positions.size());
    CHECK(std::set(after.ids.begin(), after.ids.end()).size() == after.positions.size());
    CHECK(std::ranges::max(after.ages) == Approx(2.0 / 24));
    CHECK(restored(dam(), saved(second)).advance_frame().particles == after.positions.size());
}

TEST_CASE("a state is refused by a scene in which it would mean something else", "[state]") {
    const std::string state = saved(Sim(dam()));
    const auto refusal = [&](const auto& change) {
        Scene scene = dam();
        change(scene);
        try {
            restored(scene, state);
        } catch (const SceneError& error) {
            return error.key();
        }
        return std::string("none");
    };
    CHECK(refusal([](Scene& s) { s.domain.voxels_per_meter = 50; }) == "domain.voxels_per_meter");
    CHECK(refusal([](Scene& s) { s.domain.max[0] = 0.32; }) == "domain.max");
    CHECK(refusal([](Scene& s) { s.domain.sides.y = periodic; }) == "domain.sides");
    CHECK(refusal([](Scene& s) { s.particles.per_cell = 4; }) == "particles.per_cell");
    CHECK(refusal([](Scene& s) { s.time.fps = 30; }) == "time.fps");
    CHECK(refusal([](Scene& s) { s.liquid.viscosity = 0.1; }) == "none");
}

TEST_CASE("a malformed state is refused before it is used", "[state]") {
    const Scene scene = dam();
    const Sim sim(scene);
    const std::string state = saved(sim);
    const auto refused = [&](const std::string& bytes, const std::string& words) {
        CHECK_THROWS_WITH(restored(scene, bytes), ContainsSubstring(words));
    };
    refused("", "shorter");
    refused(state.substr(0, state.size() - 1), "shorter");
    refused(std::string(state).replace(0, 1, "X"), "does not start");
    refused(std::string(state).replace(8, 1, "\2"), "format version 2");
    refused(std::string(state).replace(sizeof(RecordsHeader) + 7, 1, "\x7f"), "shorter");

    const std::size_t count = sim.stats().particles;
    refused(with_record(state, "particles.position.1", std::vector<float>(count, 9)), "range");
    refused(with_record(state, "particles.velocity.0", std::vector<float>(count, NAN)), "range");
    refused(with_record(state, "particles.velocity.0", std::vector<float>(count - 1)), "size");
    refused(with_record(state, "particles.velocity.0", std::vector<int>(count)), "type");
    refused(with_record(state, "grid.pressure", std::vector<float>(512)), "size");
    refused(with_record(state, "bins.starts", std::vector<std::uint32_t>{0, 1U << 31U}), "bins");
    refused(with_record(state, "bricks.keys", std::vector<std::uint64_t>{}), "inactive");
    refused(with_record(state, "bricks.keys", std::vector<std::uint64_t>{5}), "outside");
    refused(with_record(state, "clock.playback", std::vector{-1.0}), "range");

    std::ostringstream full;
    full.setstate(std::ios::badbit);
    CHECK_THROWS_AS(sim.save(full), FileError);
}
