// The scenes that the GPU check runs.
#pragma once

#include "parity.hpp"

namespace undine::app {

struct NamedScene {
    std::string name;
    Scene scene;
};

/// Between them they run every stage, the retry chain, and each way of fetching a frame.
inline std::vector<NamedScene> parity_scenes() {
    // Four times as many cells to a side: hundreds of bricks, and a deeper multigrid hierarchy.
    Scene large = parity_scene();
    large.domain.voxels_per_meter = 400;
    large.time.frames = 1;
    large.numerics.pressure.preset = PressurePreset::precise;

    Scene retried = parity_scene();
    retried.numerics.strict = false;
    retried.numerics.pressure.cpu_preconditioner = Preconditioner::jacobi;
    retried.numerics.pressure.cuda_preconditioner = Preconditioner::jacobi;
    retried.numerics.pressure.max_iterations = 5;
    retried.output.pinned_budget = 0.004;

    Scene exact = parity_scene();
    exact.numerics.strict = false;
    exact.numerics.pressure.exact_below = 10000;
    exact.output.pinning = Pinning::off;

    std::vector<NamedScene> scenes{{"defaults", parity_scene()},
                                   {"options", parity_scene_with_options()},
                                   {"shot", parity_shot()},
                                   {"elastic", parity_elastic()},
                                   {"creeping", parity_creeping()},
                                   {"floating", parity_floating(false)},
                                   {"floating_in_honey", parity_floating(true)},
                                   {"piston", parity_piston()},
                                   {"air", parity_air(false)},
                                   {"air_in_honey", parity_air(true)},
                                   {"sealed_air", parity_sealed_air()},
                                   {"retries", retried},
                                   {"host_trip", exact},
                                   {"large", large}};
    for (const ViscosityMode mode : thick_parity_modes) {
        scenes.push_back({std::string(detail::word_of(mode)), parity_thick(mode)});
    }
    return scenes;
}

/// Liquid fills a sixteenth of a cube, which at a resolution of 256 is 8.4 million particles.
inline Scene dam_break(int resolution, int frames) {
    Scene scene;
    scene.time.frames = frames;
    scene.domain.resolution = resolution;
    scene.emitter.emplace_back().box = Box{{0, 0, 0}, {0.25, 0.5, 0.5}};
    scene.numerics.strict = true;
    return scene;
}

} // namespace undine::app
