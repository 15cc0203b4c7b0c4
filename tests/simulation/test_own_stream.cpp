// Each simulation keeps to its own device and its own stream.
#include "support/emulated_gpu.hpp"
#include "support/parity.hpp"
#include "support/scenes.hpp"

#include <future>
#include <sstream>

namespace own_stream_test {

using namespace test;
using emulation::device;
using emulation::Runtime;
using OnGpu = Simulation<float, EmulatedGpu>;

namespace {

Scene pool() {
    Scene scene = tank({8, 8, 8}, {box<Emitter>({0, 0, 0}, {4, 4, 4})});
    scene.time.fps = 200;
    scene.probe = {{"p", ProbeKind::pressure, {0.02, 0.02, 0.01}}};
    // So that each solve goes through the retry chain, which makes backends of its own.
    scene.numerics.pressure.cuda_preconditioner = Preconditioner::jacobi;
    scene.numerics.pressure.max_iterations = 4;
    return scene;
}

/// Calls each member that reaches the device, in a state in which it has to allocate.
Particles use_in_every_way(OnGpu& sim) {
    static_cast<void>(sim.read_probes());
    sim.remove_particles(std::array<std::size_t, 1>{0});
    sim.add_particles(std::vector<Vector>(1, {0.06, 0.06, 0.06}));
    CHECK(has_event(sim.advance_frame(), "retry_double"));
    std::stringstream saved;
    sim.save(saved);
    sim.add(ball<Collider>({6, 6, 1}, 1));
    sim.advance(1e-3);
    static_cast<void>(sim.grid_view());
    static_cast<void>(sim.bricks());
    return sim.copy_particles();
}

} // namespace

TEST_CASE("a simulation made on one device runs on it from a thread that has another", "[queues]") {
    const emulation::FreshDevice fresh;
    OnGpu here{pool()};
    auto [there, erased] =
        std::async(std::launch::async, [] {
            Runtime::set_device(1);
            return std::pair{OnGpu{pool()}, make_simulation<float, EmulatedGpu>(pool())};
        }).get();
    const auto expected_states = particle_states(*make_simulation<float, EmulatedGpu>(pool()));
    const Particles expected = use_in_every_way(here);

    const std::size_t streams = device().streams_made;
    CHECK((use_in_every_way(there).positions == expected.positions));
    CHECK(device().streams_made == streams);
    CHECK((particle_states(*erased) == expected_states));
    CHECK(device().streams_made == streams + 1); // That of the frames.
    int current = -1;
    Runtime::get_device(&current);
    CHECK(current == 0);
}

TEST_CASE("each simulation has one stream, even one made in another's callback", "[queues]") {
    const emulation::FreshDevice fresh;
    OnGpu first{pool()};
    OnGpu second{pool()};
    CHECK(device().streams_made == 2);

    std::optional<OnGpu> inner;
    first.set_callbacks(
        {.on_substep = [&](const FrameStats&) { inner.emplace(pool()).advance(1e-3); }});
    first.advance(1e-3);
    second.advance(1e-3);
    CHECK(device().streams_made == 3);
    CHECK((first.copy_particles().positions == second.copy_particles().positions));
    CHECK((inner.value().copy_particles().positions == second.copy_particles().positions));
}

} // namespace own_stream_test
