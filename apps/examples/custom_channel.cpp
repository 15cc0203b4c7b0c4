// Particles carry a temperature of our own, which a portable kernel raises near the floor.
#include <undine/backend/default.hpp>
#include <undine/undine.hpp>

#include <iostream>

struct WarmNearFloor {
    float* temperature; // K above the room's.
    float share;        // Of the way to the floor's 60 K that a substep covers.

    UNDINE_HD void operator()(std::size_t i, const undine::Vector& position) const {
        if (position[2] < 0.05) {
            temperature[i] += share * (60 - temperature[i]);
        }
    }
};

int main() {
    undine::Scene scene;
    scene.domain.max = {1, 0.5, 0.5};
    scene.domain.resolution = 24;
    scene.emitter.emplace_back().box = undine::Box{{0, 0, 0}, {0.4, 0.5, 0.3}};

    undine::Simulation<float, undine::DefaultBackend> sim{scene};
    sim.add_channel("temperature");
    sim.insert_stage_after(undine::Stage::advection, [&](const undine::StageContext<float>& stage) {
        const auto share = static_cast<float>(1 - std::exp(-stage.dt / 0.2));
        undine::for_each_particle(sim.backend(), stage.particles,
                                  WarmNearFloor{stage.channels.at("temperature")[0].data(), share});
    });
    for (int frame = 0; frame < 24; ++frame) {
        sim.advance_frame();
    }

    const auto [coolest, warmest] = std::ranges::minmax(sim.copy_channel("temperature"));
    std::cout << "After a second, the water is " << coolest << " to " << warmest << " K warmer\n";
    return coolest < 10 && warmest > 50 && warmest <= 60 ? 0 : 1;
}
