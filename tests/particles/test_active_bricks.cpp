// A grid that follows particles, with channels of the user's own.
#include "support/test_grid.hpp"

#include <undine/particles/active_bricks.hpp>

using namespace test;

TEMPLATE_LIST_TEST_CASE("bricks follow particles, and channels and fields go along", "[particles]",
                        Configs) {
    using Real = RealOf<TestType>;
    GridSpec spec = walled_box({8000, 32, 32}, 0.5);
    spec.sides[1] = {SideKind::periodic, SideKind::periodic};
    BackendOf<TestType> backend;
    BrickGrid<TestType> grid(spec);
    ActiveBricks<TestType> active(spec);
    ParticleStore<TestType> particles;
    Channel<TestType>& label = particles.add_channel("label", 1);

    // Each is in the middle of a brick.
    append_particles(spec, std::vector<Vector>{{3002, 14, 2}, {2, 2, 2}, {42, 2, 14}}, particles);
    label.components[0].upload(std::vector<Real>{1, 2, 3});
    active.follow(backend, particles, grid);
    CHECK(grid.bricks().count == 3);
    CHECK(label.components[0].download() == std::vector<Real>{2, 1, 3});
    Field<TestType> field;
    std::vector<Real> values(grid.field_size());
    values[512] = 7;
    field.upload(values);

    // The second crosses the periodic side, and the third leaves through the top.
    particles.position().components[1].upload(std::vector<Real>{4, 12, 4});
    particles.position().components[2].upload(std::vector<Real>{4, 4, 12});
    append_particles(spec, std::vector<Vector>{{2.25, 2, 2}}, particles);
    active.follow(backend, particles, grid);
    grid.carry(backend, field);
    CHECK(download_positions(spec, particles) ==
          std::vector<Vector>{{2, 2, 2}, {2.25, 2, 2}, {3002, 2, 2}});
    CHECK(label.components[0].download() == std::vector<Real>{2, 0, 1});
    CHECK(field.size() == 3 * 512);
    CHECK(field.read(512) == 7);

    CHECK_THROWS_AS(append_particles(spec, std::vector<Vector>{{2, 2, 16}}, particles), UsageError);
    CHECK(particles.count() == 3);
}
