// Which backend a bake trusts, with the emulated GPU as the device.
#include "support/catch.hpp"
#include "support/emulated_gpu.hpp"
#include "support/scratch.hpp"

#include <undine/bake/run.hpp>
#include <undine/bake/run/job.hpp>
#include <undine/io/cache_reader.hpp>

using namespace undine;
using namespace undine::detail;

namespace {

Device emulated(double free_bytes) {
    return {[=] { return DeviceInfo{"emulated", free_bytes}; },
            make_simulation<float, EmulatedGpu>};
}

/// Runs `work` on a device that skips the block programs whose names hold `part`.
void without(std::string_view part, const auto& work) {
    emulation::device().allows = [=](std::string_view program) {
        return program.find(part) == std::string_view::npos;
    };
    work();
    emulation::device().allows = {};
}

ChosenBackend choose(BackendChoice choice, const Device& device) {
    return choose_backend(self_test_scene(), choice, Precision::float32,
                          make_simulation<float, Cpu>, device);
}

std::string why_the_cpu(const Device& device) {
    const ChosenBackend chosen = choose(BackendChoice::automatic, device);
    CHECK_FALSE(chosen.on_device);
    CHECK(chosen.events.at(0).code == "backend_cpu");
    return chosen.events.at(0).message;
}

} // namespace

TEST_CASE("auto bakes on a GPU that agrees with the CPU", "[bake]") {
    const test::Scratch scratch;
    Scene scene = self_test_scene();
    scene.time.frames = 1;
    std::vector<std::string> heard;
    run_with(make_simulation<float, Cpu>, emulated(1e9), scene, scratch.path(),
             {.on_event = [&](const Event& event) { heard.push_back(event.code); }});
    CHECK(heard == std::vector<std::string>{"backend_cuda", "low_axis_resolution"});
    CHECK(read_manifest(scratch.path()).backend == "cuda");
    CHECK(CacheReader(scratch.path()).stats().at(1).at("route").get<std::string>() ==
          "multigrid/float/cuda");
}

TEST_CASE("auto takes the CPU over a GPU that is wrong or too small, and says why", "[bake]") {
    without("ConstrainAtWalls", [] {
#if defined(NDEBUG)
        CHECK_THAT(why_the_cpu(emulated(1e9)), ContainsSubstring("differs"));
#else
        // In a debug build, the leased field that the kernel should have written holds NaN.
        CHECK_THAT(why_the_cpu(emulated(1e9)), ContainsSubstring("not finite"));
#endif
    });
    without("TakeStep", [] {
        CHECK_THAT(why_the_cpu(emulated(1e9)), ContainsSubstring("failed a test scene"));
    });
    CHECK_THAT(why_the_cpu(emulated(1e3)), ContainsSubstring("1 kB are free"));
    CHECK_THROWS_AS(choose(BackendChoice::cuda, emulated(1e3)), SceneError);
    Scene on_host = self_test_scene();
    on_host.numerics.pressure.exact_below = 10;
    CHECK_FALSE(
        choose_backend(on_host, BackendChoice::automatic, Precision::float32, {}, emulated(1e9))
            .on_device);
    CHECK_THROWS_AS(check(on_host, Precision::float32, BackendChoice::cuda), SceneError);
    CHECK(choose(BackendChoice::cpu, {}).events.empty());
}

TEST_CASE("the estimate of device memory is near what a device allocates", "[bake][slow]") {
    Scene scene;
    scene.domain.resolution = 64;
    scene.time.fps = 500;
    scene.emitter.emplace_back().box = Box{{0, 0, 0}, {0.5, 0.6, 0.5}};
    const auto simulation = make_simulation<float, EmulatedGpu>(scene);
    simulation->advance_frame();
    particle_states(*simulation);
    const auto taken = static_cast<double>(emulation::device().bytes_allocated);
    CHECK(check(scene).on_gpu.device_bytes == Approx(taken).epsilon(0.15));
}
