// A law of the host's own: an Eyring liquid runs down a slope, and its surface speed is held
// against the exact one.
#include <undine/undine.hpp>

#include <cmath>
#include <iostream>

int main() {
    constexpr double density = 1000; // kg/m³
    constexpr double stress = 20;    // Pa
    constexpr double time = 0.1;     // s
    constexpr double depth = 0.016;  // m
    constexpr double pull = 3;       // m/s², along the slope

    undine::Scene scene;
    scene.domain.max = {0.008, 0.008, 0.024};
    scene.domain.voxels_per_meter = 1000;
    const undine::Side periodic{undine::SideKind::periodic};
    scene.domain.sides.x = scene.domain.sides.y = {periodic, periodic};
    scene.forces.gravity = undine::Vector{pull, 0, -9.3};
    scene.emitter.emplace_back().box = undine::Box{{0, 0, 0}, {0.008, 0.008, depth}};
    scene.liquid.friction = 1;
    // [law]
    scene.liquid.rheology.model = undine::RheologyModel::custom;
    scene.liquid.rheology.law = [](double shear_rate) {
        return stress * std::asinh(time * shear_rate) / shear_rate; // Pa·s
    };
    // [law]

    undine::Simulation<float, undine::Cpu> sim{scene};
    sim.advance(0.5);

    const undine::GridView<float> grid = sim.grid_view();
    const auto top = grid.find({0.004, 0.004, depth - 0.0005});
    const double found = top ? grid.velocity[0][*top] : 0;
    const double scale = density * pull / stress;
    const double exact = (std::cosh(scale * depth) - 1) / (scale * time);
    std::cout << "surface speed " << found << " m/s, exactly " << exact << '\n';
    return std::abs(found / exact - 1) < 0.05 ? 0 : 1;
}
