// The arithmetic behind the report and the picture. tests/apps/test_report.py looks at the results.
#include "report/blobs.hpp"
#include "report/decimate.hpp"
#include "report/renderer/png.hpp"
#include "support/catch.hpp"

#include <numbers>
#include <numeric>

namespace undine::detail {
namespace {

/// Eight to a cell, filling a cube of `cells` to an edge from `corner`, and moving faster with x.
Particles lattice_cube(const Vector& corner, int cells, double cell_size) {
    Particles particles;
    for (int index = 0; index < 8 * cells * cells * cells; ++index) {
        const Vector at = convert<double>(cube_coordinates(index, 2 * cells));
        particles.positions.push_back(corner + cell_size / 2 * (at + Vector{0.5, 0.5, 0.5}));
        particles.velocities.push_back({0, 0, at[0]});
    }
    return particles;
}

/// The unit square at height `z`, as 2 n² triangles that share no vertex.
TriangleMesh unwelded_square(int n, double z) {
    TriangleMesh mesh;
    for (int cell = 0; cell < n * n; ++cell) {
        const Vector at = convert<double>(cube_coordinates(cell, n));
        for (const double far : {0.0, 1.0}) {
            const auto first = static_cast<std::uint32_t>(mesh.vertices.size());
            for (const Vector& corner : {Vector{far, far, 0}, Vector{1, 0, 0}, Vector{0, 1, 0}}) {
                mesh.vertices.push_back(1.0 / n * (at + corner) + Vector{0, 0, z});
            }
            mesh.triangles.push_back({first, first + 1, first + 2});
        }
    }
    return mesh;
}

TEST_CASE("a thinned mesh keeps to its budget, and has no holes") {
    const TriangleMesh mesh = reporting::decimated_mesh(unwelded_square(100, 0), 1000);
    CHECK(mesh.triangles.size() <= 1000);
    CHECK(mesh.triangles.size() > 500);
    const detail::SortedTriangles sorted(mesh.triangles, mesh.vertices);
    const auto crossings = [&](double x, double y, double reach) {
        int count = 0;
        sorted.view(mesh.vertices).for_crossings({x, y, 1}, {x, y, 1 - reach}, 0, [&](auto...) {
            ++count;
        });
        return count;
    };
    for (int step = 0; step < 90; ++step) {
        CHECK(crossings(0.0503 + 0.01 * step, 0.5 + 0.45 * std::sin(step + 1), 2) == 1);
    }
    CHECK(crossings(0.4, 0.7, 0.9) + crossings(1.1, 0.7, 2) == 0);
}

TEST_CASE("a picture shows each collider where it is in that frame") {
    Scene moving{.time = {.fps = 2}, .domain = {.resolution = 8}};
    const auto draw = [](const Scene& scene, int frame) {
        return rendering::render(scene, {}, 24, 16, frame).bytes;
    };
    const auto nothing = draw(moving, 0);
    const auto square_at = [](double z) {
        return std::make_shared<TriangleMesh>(unwelded_square(1, z));
    };
    Collider& collider = moving.collider.emplace_back();
    collider.keyframes = {{.time = 0}, {.time = 1, .translate = Vector{0, 0, 0.5}}};
    SECTION("a shape") { collider.sphere = Sphere{{0.5, 0.5, 0.25}, 0.25}; }
    SECTION("a mesh") { collider.mesh = Mesh{.data = square_at(0.25)}; }
    Scene still = moving;
    SECTION("a sequence") {
        collider.mesh_sequence =
            MeshSequence{{}, 0, 1, [&](int frame) { return square_at(0.25 * frame); }};
        still.collider[0].mesh = Mesh{.data = square_at(0.25)};
    }
    still.collider[0].keyframes.clear();
    still.collider[0].translate = Vector{0, 0, 0.25};
    CHECK(draw(moving, 1) == draw(still, 0));
    CHECK(draw(moving, 1) != draw(moving, 0));
    CHECK(draw(moving, 1) != nothing);
}

TEST_CASE("blobs keep the liquid's volume and centre within any budget") {
    const Vector corner{1e7, -1e7, 0};
    const Scene scene{.domain = {.min = corner, .max = corner + Vector{1, 1, 1}, .resolution = 12}};
    const Particles particles = lattice_cube(corner, 12, 1.0 / 12);
    const std::size_t budget = GENERATE(20'000, 2'000, 100);
    const reporting::Cloud cloud = reporting::cloud_of(particles, scene, 1, budget);
    REQUIRE(cloud.bytes.size() <= 8 * budget);
    CHECK(cloud.bytes.size() > 4 * budget);

    double volume = 0;
    Vector moment{};
    for (std::size_t blob = 0; blob < cloud.bytes.size(); blob += 8) {
        const auto byte = [&](int at) {
            return static_cast<unsigned char>(cloud.bytes[blob + at]);
        };
        const double part = 4 * std::numbers::pi / 3 * std::pow(cloud.radius * byte(7) / 128, 3);
        volume += part;
        for (int axis = 0; axis < 3; ++axis) {
            const int steps = byte(2 * axis) + 256 * byte(2 * axis + 1);
            moment[axis] += part * (cloud.min[axis] - corner[axis] + steps * cloud.step[axis]);
        }
    }
    CHECK(volume == Approx(1).epsilon(0.01));
    CHECK(length((1 / volume) * moment - Vector{0.5, 0.5, 0.5}) < 1e-3);
}

TEST_CASE("base64 pads as RFC 4648 says") {
    CHECK(reporting::base64("").empty());
    CHECK(reporting::base64("foob") == "Zm9vYg==");
    CHECK(reporting::base64("fooba") == "Zm9vYmE=");
    CHECK(reporting::base64("\xfb\xff\xfe") == "+//+");
}

TEST_CASE("thinning frames keeps both ends and the limit") {
    for (int count = 1; count < 50; ++count) {
        std::vector<int> frames(count);
        std::iota(frames.begin(), frames.end(), 0);
        const std::vector<int> kept = framing::subsampled(frames, 10);
        CHECK(std::ssize(kept) <= 10);
        CHECK(std::ssize(kept) >= std::min(count, 5));
        CHECK((kept.front() == 0 && kept.back() == count - 1));
    }
}

TEST_CASE("a picture's surface lies where the liquid ends, and keeps a lone drop") {
    std::vector<Vector> positions = lattice_cube({0, 0, 0}, 8, 1).positions;
    positions.push_back({14.3, 4.1, 12.6});
    const rendering::LiquidField liquid(positions, 8, {{0, 0, 0}, {16, 8, 16}}, {});

    const rendering::Ray onto_pool{{4, 4, 16}, {0, 0, -1}};
    const double distance = liquid.crossing(onto_pool, 0, 16, false);
    CHECK(distance == Approx(8).margin(0.2));
    CHECK(liquid.normal(onto_pool.at(distance))[2] > 0.999);
    CHECK(liquid.contains({0.01, 0.01, 0.01}));

    const rendering::Ray onto_drop{{14.3, 4.1, 16}, {0, 0, -1}};
    CHECK(liquid.crossing(onto_drop, 0, 16, false) == Approx(3).margin(0.2));
    CHECK(liquid.crossing({{11, 4, 16}, {0, 0, -1}}, 0, 16, false) == far_away);
}

TEST_CASE("water is drawn blue, and only where there is some") {
    Scene scene{.domain = {.resolution = 8}};
    scene.collider.resize(2);
    scene.collider[0].sphere = Sphere{{0.8, 0.5, 0.5}, 0.2};
    scene.collider[1].box = Box{{0.01, 0.01, 0.01}, {0.99, 0.99, 0.99}};
    scene.collider[1].invert = true;
    const auto blue_pixels = [](const rendering::Image& image) {
        int count = 0;
        for (std::size_t at = 0; at < image.bytes.size(); at += 3) {
            count += image.bytes[at + 2] > image.bytes[at] + 50 ? 1 : 0;
        }
        return count;
    };
    const auto wet = rendering::render(scene, lattice_cube({}, 5, 0.125).positions, 48, 32);
    CHECK(blue_pixels(wet) > 100);
    CHECK(blue_pixels(rendering::render(scene, {}, 48, 32)) == 0);
    CHECK(rendering::encode_png(wet).starts_with("\x89PNG"));
}

} // namespace
} // namespace undine::detail
