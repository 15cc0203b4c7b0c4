// What the transfers conserve, and the state that a resume needs.
#include "support/solvers.hpp"

#include "support/parity.hpp"

#include <map>

using namespace test;

namespace {

struct Momenta {
    Vector linear{};
    Vector angular{};

    void add(const Vector& at, const Vector& momentum) {
        linear = linear + momentum;
        angular = angular + cross(at, momentum);
    }
};

/// A ball of liquid, clear of the walls, in which every particle moves at random.
template <class C> struct Blob {
    using Real = RealOf<C>;

    Solver<C> solver;
    FaceFields<C> weights;

    explicit Blob(Transfer transfer) : solver(scene_for(transfer)) {
        solver.fill_emitters();
        Random random(7);
        for (Channel<C>* channel :
             {&solver.particles().velocity(), solver.particles().find(affine_channel)}) {
            for (std::size_t k = 0; channel != nullptr && k < channel->components.size(); ++k) {
                std::vector<Real> values(solver.particles().count());
                std::ranges::generate(values, [&] { return static_cast<Real>(random(-1, 1.5)); });
                channel->components[k].upload(values);
            }
        }
        std::vector<Event> events;
        solver.follow_particles(0, false, events);
        particles_to_grid(solver.backend(), solver.scratch(), solver.walls().view(),
                          solver.particles(), 1.0 / 8, solver.liquid().transferred,
                          solver.liquid().volume, &weights);
    }

    static Scene scene_for(Transfer transfer) {
        Scene scene = tank({24, 24, 24}, {ball<Emitter>({9, 8, 15}, 4.5)});
        scene.numerics.transfer = transfer;
        scene.numerics.density_projection.strength = 0;
        scene.particles.jitter = 1;
        return scene;
    }

    /// The affine field carries angular momentum too, through the stencil's second moment.
    Momenta of_particles() {
        ParticleStore<C>& store = solver.particles();
        const auto download = [](const Channel<C>* channel) {
            std::vector<std::vector<Real>> components;
            for (std::size_t k = 0; channel != nullptr && k < channel->components.size(); ++k) {
                components.push_back(channel->components[k].download());
            }
            return components;
        };
        const auto position = download(&store.position());
        const auto velocity = download(&store.velocity());
        const auto affine = download(store.find(affine_channel));
        const auto keys = store.groups().keys.download();
        const auto starts = store.groups().starts.download();
        Momenta sum;
        for (std::size_t bin = 0; bin < keys.size(); ++bin) {
            for (std::size_t i = starts[bin]; i < starts[bin + 1]; ++i) {
                const Vector at = convert<double>(C::brick_size * coordinates_of(keys[bin])) +
                                  Vector{position[0][i], position[1][i], position[2][i]};
                sum.add(at, {velocity[0][i], velocity[1][i], velocity[2][i]});
                for (int k = 0; k < static_cast<int>(affine.size()); ++k) {
                    const double fraction = at[k % 3] - 0.5 - std::floor(at[k % 3] - 0.5);
                    sum.angular = sum.angular + cross(along(k % 3, fraction * (1 - fraction)),
                                                      along<double>(k / 3, affine[k][i]));
                }
            }
        }
        return sum;
    }

    /// Of `velocity`, with the masses that the last transfer gave the faces.
    Momenta of_grid(const FaceFields<C>& velocity) {
        std::vector<BrickKey> keys(solver.topology().count() + 1);
        BackendOf<C>::download(keys.data(), solver.topology().index().keys,
                               keys.size() * sizeof(BrickKey));
        Momenta sum;
        for (int axis = 0; axis < 3; ++axis) {
            const auto mass = weights[axis].download();
            const auto speed = velocity[axis].download();
            for (int i = C::brick_cells; i < static_cast<int>(mass.size()); ++i) {
                const Int3 at = C::brick_size * coordinates_of(keys[i / C::brick_cells]) +
                                cube_coordinates(i % C::brick_cells, C::brick_size);
                sum.add(centre_of(at) - along(axis, 0.5),
                        along(axis, static_cast<double>(mass[i]) * speed[i]));
            }
        }
        return sum;
    }
};

double relative_difference(const Vector& a, const Vector& b) { return length(a - b) / length(b); }

template <class C> SubstepResult step_by(Solver<C>& solver, double dt) {
    return solver.substep({solver.clock().playback, solver.clock().playback + dt, dt});
}

template <class C> std::map<std::string, std::vector<std::byte>> save(Solver<C>& solver) {
    std::map<std::string, std::vector<std::byte>> archive;
    solver.visit_state([&](std::string_view name, const auto& buffer) {
        const auto values = buffer.download();
        const auto bytes = std::as_bytes(std::span(values));
        archive[std::string(name)].assign(bytes.begin(), bytes.end());
    });
    return archive;
}

} // namespace

TEMPLATE_LIST_TEST_CASE("transfers conserve momentum, and APIC angular momentum", "[transfer]",
                        Configs) {
    const Transfer transfer = GENERATE(Transfer::apic, Transfer::flip, Transfer::pic);
    const double tolerance = by_precision<TestType>(2e-6, 1e-11);
    Blob<TestType> blob(transfer);
    auto& solver = blob.solver;
    auto& grid = solver.liquid();

    const Momenta before = blob.of_particles();
    const Momenta on_grid = blob.of_grid(grid.transferred);
    CHECK(relative_difference(on_grid.linear, before.linear) < tolerance);
    CHECK(relative_difference(on_grid.angular, before.angular) < tolerance);

    // Back again with no time passing, from a grid whose velocity has changed at random.
    Random random(8);
    FaceFields<TestType> velocity;
    FaceFields<TestType> no_shift;
    no_shift.resize(grid.volume.size());
    for (int axis = 0; axis < 3; ++axis) {
        auto values = grid.transferred[axis].download();
        for (auto& value : values) {
            value += value != 0 ? static_cast<RealOf<TestType>>(random(0, 1)) : 0;
        }
        velocity[axis].upload(values);
    }
    grid.level_set.upload(
        std::vector<RealOf<TestType>>(grid.level_set.size(), -1)); // None flies free.
    const Momenta changed = blob.of_grid(velocity);
    advect_particles(solver.backend(), solver.walls().view(), solver.scene().numerics, {}, 0, grid,
                     velocity, no_shift, solver.particles());
    const Momenta after = blob.of_particles();
    CHECK(relative_difference(after.linear, changed.linear) < tolerance);
    CHECK((relative_difference(after.angular, changed.angular) < tolerance) ==
          (transfer == Transfer::apic));
}

TEMPLATE_TEST_CASE("advection is second order", "[transfer]", float, double) {
    // In one step of Euler's rule, the paths in a vortex's core would gain radius as half the
    // square of the angle.
    const auto gain_over_eulers = [](double angle) {
        Scene scene = tank({32, 32, 8}, {box<Emitter>({0, 0, 0}, {32, 32, 8})});
        scene.forces.gravity = {};
        scene.particles.jitter = 0;
        scene.numerics.density_projection.strength = 0;
        Solver<Config<TestType, Cpu, 8>> solver(scene);
        solver.fill_emitters();
        auto& particles = solver.particles();
        const auto for_particles = [&](const auto& visit) {
            const Bins bins = particles.bins();
            const auto position = particles.position().in();
            for (int bin = 0; bin < bins.count; ++bin) {
                const Int3 first = solver.topology().bricks().first_cell(bins.brick[bin]);
                for (std::size_t i = bins.starts[bin]; i < bins.starts[bin + 1]; ++i) {
                    visit(i, first[0] - 16.0 + position[0][i], first[1] - 16.0 + position[1][i]);
                }
            }
        };

        TestType* start_radius = particles.add_channel("radius", 1).components[0].data();
        for_particles([&](std::size_t i, double x, double y) {
            const double spin = std::exp(-std::pow(std::hypot(x, y) / 9, 4));
            particles.velocity().out()[0][i] = static_cast<TestType>(-y * cell * spin);
            particles.velocity().out()[1][i] = static_cast<TestType>(x * cell * spin);
            start_radius[i] = static_cast<TestType>(std::hypot(x, y));
        });
        std::vector<Event> events;
        solver.follow_particles(0, false, events);
        REQUIRE(step_by(solver, angle).succeeded());
        start_radius = particles.find("radius")->components[0].data();
        std::array<double, 2> core{};
        for_particles([&](std::size_t i, double x, double y) {
            if (start_radius[i] < 4) {
                core = {core[0] + start_radius[i], core[1] + std::hypot(x, y)};
            }
        });
        return (core[1] / core[0] - 1) / (angle * angle / 2);
    };
    CHECK(std::abs(gain_over_eulers(0.3)) < 0.06);
    CHECK(std::abs(gain_over_eulers(0.1)) < 0.06);
}

TEMPLATE_LIST_TEST_CASE("the registered state is all that a resume needs", "[state]", Configs) {
    const bool emulated = BackendOf<TestType>::memory_space == MemorySpace::device;
    // A slab on the lid, so that some cells are released; a sheet and a ball in the way.
    Scene scene = tank(
        {24, 8, 16}, {box<Emitter>({0, 0, 0}, {6, 8, 8}), box<Emitter>({10, 0, 13}, {15, 8, 16})},
        {ball<Collider>({10, 4, 1}, 2.5), sheet({17.3, -1, -1}, {0, 10, 0}, {1, 0, 6})});
    scene.domain.sides.y = periodic;
    scene = GENERATE(false, true) ? parity_shot() : scene;
    scene.numerics.bricks.time_to_live = 0.5;
    const int steps = emulated ? 2 : GENERATE(3, 25);
    Solver<TestType> unbroken(scene);
    unbroken.fill_emitters();
    const auto run = [&](Solver<TestType>& solver) {
        for (int step = 0; step < steps; ++step) {
            REQUIRE(step_by(solver, 1.0 / 120).succeeded());
        }
    };
    run(unbroken);

    const auto archive = save(unbroken);
    Solver<TestType> resumed(scene);
    resumed.restore_state([&]<class T, class B>(std::string_view name, Buffer<T, B>& buffer) {
        const std::vector<std::byte>& bytes = archive.at(std::string(name));
        buffer.resize(bytes.size() / sizeof(T));
        B::upload(buffer.data(), bytes.data(), bytes.size());
    });
    run(unbroken);
    run(resumed);
    CHECK((save(resumed) == save(unbroken)));
}

TEST_CASE("a failed solve changes nothing that lasts", "[state]") {
    Scene scene = tank({16, 16, 16}, {box<Emitter>({0, 0, 0}, {8, 16, 12})});
    scene.numerics.pressure.max_iterations = 1;
    scene.numerics.fallback = GENERATE(Fallback::abort, Fallback::warn);
    Solver<Config<float, Cpu, 8>> solver(scene);
    solver.fill_emitters();
    const auto before = save(solver);
    CHECK_FALSE(step_by(solver, 0.01).succeeded());
    CHECK((save(solver) == before));
}

TEST_CASE("a value that is not finite ends in a clean stop", "[state][routes]") {
    Solver<Config<float, Cpu, 8>> solver(dam());
    solver.fill_emitters();
    const auto before = save(solver);
    solver.liquid().transferred[0].data()[512 + 73] = std::numeric_limits<float>::quiet_NaN();
    const SubstepResult result = step_by(solver, 0.01);
    CHECK(result.pressure.result.status == SolveStatus::not_finite);
    CHECK(result.pressure.retries == 2);
    CHECK((save(solver) == before));
    // Deriving the grid from the particles again is the end of the fault.
    std::vector<Event> events;
    solver.follow_particles(0, false, events);
    Solver<Config<float, Cpu, 8>> unharmed(dam());
    unharmed.fill_emitters();
    CHECK(step_by(solver, 0.01).pressure.retries == 0);
    REQUIRE(step_by(unharmed, 0.01).succeeded());
    CHECK((save(solver) == save(unharmed)));
}

TEST_CASE("the halo check notices a missing brick", "[bricks]") {
    using C = Config<float, Cpu, 8>;
    const Scene scene = tank({16, 8, 8}, {box<Emitter>({0, 0, 0}, {GENERATE(5.0, 7.0), 5, 5})});
    Solver<C> solver(scene);
    solver.fill_emitters();
    Grid<C> one_brick({1, 1, 1});
    Walls<C> walls({}, SolidBoundary::cut_cell, 0);
    walls.update(one_brick.backend, one_brick.topology, std::array{0, 0}.data(), solver.contacts());
    if (solver.topology().count() == 1) {
        CHECK_NOTHROW(require_covered(one_brick.backend, walls.view(), solver.particles()));
    } else {
        CHECK_THROWS_WITH(require_covered(one_brick.backend, walls.view(), solver.particles()),
                          ContainsSubstring("check_halo"));
    }
}

TEST_CASE("reinitialisation turns the level set into a distance", "[controls]") {
    const auto level_at = [](int height, int passes) {
        Scene scene = tank({8, 8, 16}, {box<Emitter>({0, 0, 0}, {8, 8, 6})});
        scene.particles.jitter = 0;
        scene.numerics.pressure.reinitialize = passes;
        Solver<Config<float, Cpu, 8>> solver(scene);
        solver.fill_emitters();
        return solver.liquid().level_set.read(512 + cube_index({4, 4, height}, 8));
    };
    CHECK(level_at(2, 0) == Approx(-1).margin(0.01));
    CHECK(level_at(2, 16) == Approx(-3.5).margin(0.02));
    CHECK(level_at(7, 16) == Approx(1.5).margin(0.02));
}
