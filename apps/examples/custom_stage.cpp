// A host that adds a force of its own, follows the progress, and saves the state. The force pushes
// sideways, so the pool comes to rest with a slope.
#include <undine/undine.hpp>

#include <cmath>
#include <iostream>
#include <sstream>

int main() {
    undine::Scene scene;
    scene.domain.max = {0.32, 0.08, 0.16};
    scene.domain.voxels_per_meter = 100;
    scene.liquid.viscosity = 0.04; // So that it soon stops sloshing.
    scene.emitter.emplace_back().box = undine::Box{{0, 0, 0}, {0.32, 0.08, 0.08}};
    scene.probe = {{"left", undine::ProbeKind::height, {0.06, 0.04, 0}},
                   {"right", undine::ProbeKind::height, {0.26, 0.04, 0}}};

    // [callbacks]
    int substeps = 0;
    undine::Callbacks callbacks;
    callbacks.on_substep = [&](const undine::FrameStats& /*so_far*/) { ++substeps; };
    callbacks.on_event = [](const undine::Event& event) { std::cerr << event.message << '\n'; };
    callbacks.stop = [&] { return substeps >= 10'000; };
    undine::Simulation<float, undine::Cpu> sim{scene, callbacks};
    // [callbacks]

    // [stage]
    sim.insert_stage_after(undine::Stage::forces, [](const undine::StageContext<float>& stage) {
        for (float& velocity : stage.faces[0]) {
            velocity += static_cast<float>(2.0 * stage.dt); // 2 m/s² along x
        }
    });
    // [stage]
    sim.advance(2);

    // [saving]
    std::stringstream state;
    sim.save(state);
    undine::Simulation<float, undine::Cpu> later{sim.scene(), state};
    // [saving]

    const auto heights = later.read_probes();
    const double slope = (heights[1][0] - heights[0][0]) / 0.2;
    std::cout << "slope " << slope << " after " << substeps << " substeps, exactly " << 2 / 9.81
              << '\n';
    return std::abs(slope * 9.81 / 2 - 1) < 0.05 ? 0 : 1;
}
