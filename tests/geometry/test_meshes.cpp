// What a mesh is taken to mean, and distances to it.
#include "support/meshes.hpp"

#include <undine/backend/cpu.hpp>
#include <undine/geometry/shapes/solids.hpp>
#include <undine/objects/mesh_frames.hpp>
#include <undine/objects/posed_objects.hpp>
#include <undine/objects/scene_objects.hpp>

using namespace test;

namespace {

FrameStats filled(const Emitter& emitter) {
    return Simulation<float>{tank({24, 24, 24}, {emitter})}.stats();
}

double cells_in(const TriangleMesh& mesh) {
    return filled(of_mesh<Emitter>(mesh)).volume / std::pow(cell, 3);
}

TriangleMesh careless(const TriangleMesh& mesh) {
    Random random(1);
    TriangleMesh soup;
    for (auto corners : mesh.triangles) {
        if (random() > 0) {
            std::swap(corners[0], corners[1]);
        }
        const auto first = static_cast<std::uint32_t>(soup.vertices.size());
        for (const std::uint32_t corner : corners) {
            soup.vertices.push_back(mesh.vertices[corner] + 1e-8 * random.vector());
        }
        soup.triangles.push_back({first, first + 1, first + 2});
    }
    return soup;
}

/// A collider's shapes with their fields, and without.
struct Posed {
    Cpu backend;
    PosedObjects<Cpu> cast;
    std::vector<Shape> exact;

    explicit Posed(const Collider& collider, double time = 0)
        : cast(animated_objects_of(tank({24, 24, 24}, {}), std::vector{collider}, "collider"),
               "test") {
        cast.place(backend, time);
        exact = host_shapes(cast.objects(), time);
    }
};

} // namespace

TEST_CASE("a mesh fills to what its modeller meant, however it is wound or welded", "[mesh]") {
    const TriangleMesh cube = box_mesh({2, 2, 2}, {12, 12, 12});
    const auto meant = [](const TriangleMesh& mesh, double cells) {
        CHECK(cells_in(mesh) == Approx(cells));
        CHECK(cells_in(careless(mesh)) == Approx(cells));
    };
    meant(cube, 1000);
    meant(joined(cube, cube), 1000);
    meant(joined(cube, box_mesh({4, 4, 4}, {10, 10, 10})), 1000 - 216);
    meant(joined(joined(cube, box_mesh({4, 4, 4}, {10, 10, 10})), box_mesh({6, 6, 6}, {8, 8, 8})),
          1000 - 216 + 8);
    meant(joined(cube, box_mesh({7, 7, 7}, {17, 17, 17})), 2000 - 125);
    meant(joined(cube, box_mesh({5, 5, 5}, {7, 7, 15})), 1000 + 12);
    meant(joined(cube, box_mesh({12, 12, 2}, {22, 22, 12})), 2000);
    meant(joined(cube, box_mesh({12, 2, 2}, {22, 12, 12})), 2000);
    meant(box_mesh({2, 2, 2}, {12, 12, 12}, true), 1000);

    Emitter mirrored = of_mesh<Emitter>(cube);
    mirrored.scale = Vector{-1, 1, 2};
    mirrored.translate = cell * Vector{20, 0, -2};
    CHECK(filled(mirrored).volume == Approx(2000 * std::pow(cell, 3)));
}

TEST_CASE("a guess about a mesh names the object, and a broken one is refused", "[mesh]") {
    Emitter emitter = of_mesh<Emitter>(careless(box_mesh({2, 2, 2}, {12, 12, 12})));
    CHECK(filled(emitter).events.empty());
    emitter = of_mesh<Emitter>(box_mesh({2, 2, 2}, {12, 12, 12}, true));
    emitter.name = "jug";
    CHECK_THAT(filled(emitter).events.at(0).message, ContainsSubstring("\"jug\" is an open mesh"));
    CHECK(has_event(filled(of_mesh<Emitter>(
                        joined(box_mesh({2, 2, 2}, {6, 6, 6}), box_mesh({6, 2, 2}, {9, 6, 6})))),
                    "mesh_non_manifold"));

    TriangleMesh broken = box_mesh({2, 2, 2}, {12, 12, 12});
    broken.triangles[3][1] = 8;
    CHECK_THROWS_WITH(filled(of_mesh<Emitter>(broken)),
                      ContainsSubstring("emitter[0].mesh: has a triangle"));
    CHECK_THROWS_WITH(filled(of_mesh<Emitter>({})), ContainsSubstring("no triangles"));
    Collider rough = of_mesh<Collider>(box_mesh({2, 2, 2}, {6, 6, 6}));
    rough.friction_from_vertices = true;
    CHECK_THROWS_WITH(Posed(rough), ContainsSubstring("no vertex colours"));
}

TEST_CASE("a mesh's field agrees with its triangles, down to a wall far thinner than a cell",
          "[mesh]") {
    Collider collider = of_mesh<Collider>(
        joined(joined(ball_mesh({0, 0, 0}, 6, 24), box_mesh({3, -9, -2}, {9, 9, -1.9})),
               box_mesh({-9, -9, 7}, {0, 0, 9}, true)));
    collider.rotate = Vector{10, 20, 30};
    collider.translate = cell * Vector{12, 12, 12};
    collider.distance_field = GENERATE(DistanceFieldSettings{}, DistanceFieldSettings{0.5, 0});
    const Posed posed(collider);
    REQUIRE(posed.cast.count() == 2);
    Random random(2);
    std::array<int, 4> wrong{};
    int hits = 0;
    for (int trial = 0; trial < 20000; ++trial) {
        const Shape& shape = posed.cast.now()[trial % 2];
        const Vector p = random.vector(0, 24);
        const double truth = posed.exact[trial % 2].distance(p);
        wrong[0] += (shape.distance(p) < 0) != (truth < 0) ? 1 : 0;
        wrong[1] += truth < 4 && std::abs(shape.clearance(p)) > std::abs(truth) + 0.02 ? 1 : 0;
        const Vector to = p + random.vector(-3, 3);
        if (const Hit hit = shape.first_hit(p, to); hit.found()) {
            ++hits;
            wrong[2] += std::abs(shape.distance(p + hit.along * (to - p))) > 1e-6 ? 1 : 0;
        } else {
            wrong[3] += (posed.exact[trial % 2].distance(to) < 0) != (truth < 0) ? 1 : 0;
        }
    }
    CHECK(hits > 500);
    CHECK(wrong == std::array<int, 4>{});
}

TEST_CASE("short paths by thin walls, gaps and spikes meet just the triangles that they cross",
          "[mesh]") {
    const double thickness = GENERATE(0.03, 0.2, 0.5, 0.9);
    TriangleMesh mesh =
        joined(ball_mesh({0, 0, 0}, 7, 40), ball_mesh({0, 0, 0}, 7 - thickness, 40));
    mesh = joined(mesh, joined(box_mesh({-3, -3, -2}, {3, 3, -0.3}),
                               box_mesh({-3, -3, 0}, {3, 3, thickness})));
    Collider collider = of_mesh<Collider>(joined(mesh, box_mesh({1, 1, 1.1}, {1.1, 1.1, 4})));
    collider.rotate = Vector{10, 20, 30};
    collider.translate = cell * Vector{12, 12, 12};
    const Posed posed(collider);
    const Shape& shape = posed.cast.now()[0];
    Random random(4);
    std::array<int, 3> wrong{};
    int hits = 0;
    for (int trial = 0; trial < 40000; ++trial) {
        const Vector from = random.vector(4.5, 19.5);
        const Vector to = from + random.vector(-0.9, 0.9);
        const bool truth = posed.exact[0].first_hit(from, to).found();
        hits += truth ? 1 : 0;
        wrong[0] += shape.first_hit(from, to).found() != truth ? 1 : 0;
        wrong[1] += shape.is_hit(from, to) != truth ? 1 : 0;
        const double distance = trial % 4 == 0 ? posed.exact[0].distance(from) : far_away;
        wrong[2] += distance < 1 && ((shape.distance(from) < 0) != (distance < 0) ||
                                     std::abs(shape.clearance(from)) > std::abs(distance) + 0.02)
                        ? 1
                        : 0;
    }
    CHECK(hits > 2000);
    CHECK(wrong == std::array<int, 3>{});
}

TEST_CASE("the empty balls pass most paths that skim a wall, and none that touches it", "[mesh]") {
    constexpr double radius = 9;
    constexpr double gap = 0.01;
    const double thickness = GENERATE(0.05, 0.6);
    const bool is_inverted = GENERATE(false, true);
    TriangleMesh mesh = ball_mesh({0, 0, 0}, radius, 60);
    if (!is_inverted) {
        mesh = joined(mesh, ball_mesh({0, 0, 0}, radius + thickness, 60));
    }
    Collider collider = of_mesh<Collider>(joined(mesh, box_mesh({1, 1, 7}, {1.1, 1.1, 8.8})));
    collider.translate = cell * Vector{12, 12, 12};
    collider.invert = is_inverted;
    const Posed posed(collider);
    Random random(6);
    int skims = 0;
    int passed = 0;
    int wrong = 0;
    for (int trial = 0; trial < 20000; ++trial) {
        // A path of about one cell, inside the shell and nearly parallel to it.
        const auto at_depth = [&](const Vector& way, double depth) {
            return Vector{12, 12, 12} + ((radius - depth) / length(way)) * way;
        };
        const Vector way = random.vector(-1, 1);
        const Vector depths = random.vector(-0.05, 0.5);
        const Vector from = at_depth(way, std::max(depths[0], 0.05));
        const Vector to =
            at_depth((radius / length(way)) * way + random.vector(-0.7, 0.7), depths[1]);
        if (posed.exact[0].distance(from) <= 0) {
            continue;
        }
        const bool is_clear = posed.cast.now()[0].is_clear(from, to, gap);
        const bool touches =
            posed.exact[0].first_hit(from, to).found() || posed.exact[0].distance(to) < gap;
        wrong += is_clear && touches ? 1 : 0;
        skims += std::min(depths[0], depths[1]) > 0.15 ? 1 : 0;
        passed += std::min(depths[0], depths[1]) > 0.15 && is_clear ? 1 : 0;
    }
    CHECK(wrong == 0);
    CHECK(skims > 5000);
    CHECK(passed > 0.8 * skims);
}

TEST_CASE("no path crosses a triangle that has no area", "[mesh]") {
    Random random(6);
    int crossings = 0;
    for (int trial = 0; trial < 2000; ++trial) {
        const Vector pole = random.vector(0, 1);
        const std::vector<Vector> vertices{pole, pole + 1e-16 * random.vector(),
                                           random.vector(0, 1)};
        const SortedTriangles sorted({{0, 1, 2}}, vertices);
        sorted.view(vertices).for_crossings(random.vector(0, 1), random.vector(0, 1), 1e-7,
                                            [&](int, double, int) { ++crossings; });
    }
    CHECK(crossings == 0);
}

TEST_CASE("the nearest point of a sliver lies within it", "[mesh]") {
    Random random(7);
    double furthest = 0;
    for (int trial = 0; trial < 20000; ++trial) {
        const Vector pole = random.vector(0, 1);
        const Vector weights = nearest_weights(pole, pole + 1e-16 * random.vector(),
                                               random.vector(0, 1), random.vector(-3, 3));
        furthest = std::max({furthest, -std::ranges::min(weights), std::ranges::max(weights) - 1});
    }
    CHECK(furthest < 1e-12);
}

TEST_CASE("frames correspond if they split the same polygons in other ways", "[mesh]") {
    const std::vector<Triangle> quads{{0, 1, 2}, {0, 2, 3}, {3, 2, 4}, {3, 4, 5}};
    CHECK(have_same_polygons(quads, quads));
    CHECK(have_same_polygons(quads, {{1, 2, 3}, {3, 0, 1}, {3, 2, 4}, {3, 4, 5}}));
    CHECK(have_same_polygons(quads, {{0, 1, 2}, {0, 2, 3}, {5, 3, 2}, {2, 4, 5}}));
    CHECK_FALSE(have_same_polygons(quads, {{0, 1, 2}, {0, 2, 3}, {1, 0, 4}, {1, 4, 5}}));
    CHECK_FALSE(have_same_polygons(quads, {{0, 1, 2}, {0, 2, 3}}));
    const std::vector<Triangle> closed{{0, 2, 1}, {0, 1, 3}, {1, 2, 3}, {2, 0, 3}};
    CHECK_FALSE(have_same_polygons(closed, {{1, 2, 0}, {1, 0, 3}, {0, 2, 3}, {2, 1, 3}}));
}

TEST_CASE("a hierarchy over triangles finds what trying each of them finds", "[mesh]") {
    Random random(8);
    const int count = GENERATE(1, 8, 9, 65, 600);
    const auto placement = GENERATE(std::pair(1.0, 0.0), std::pair(1e-6, 0.0), std::pair(1e9, 0.0),
                                    std::pair(1.0, 1e6));
    const double scale = placement.first;
    const double offset = placement.second;
    const auto place = [&](const Vector& p) { return scale * p + Vector{offset, 0, -offset}; };
    std::vector<Vector> vertices;
    std::vector<Triangle> triangles;
    for (std::uint32_t i = 0; std::ssize(triangles) < count; i += 3) {
        const Vector corner = random.vector(0, 10);
        for (int k = 0; k < 3; ++k) {
            Vector edge = random.vector();
            edge[0] *= i % 2; // Half of the triangles have boxes with no thickness.
            vertices.push_back(place(corner + edge));
        }
        triangles.push_back({i, i + 1, i + 2});
    }
    const SortedTriangles sorted(triangles, vertices);
    const TriangleTree tree = sorted.view(vertices);
    int all_crossings = 0;
    for (int trial = 0; trial < 200; ++trial) {
        const Vector from = place(random.vector(-2, 12));
        const Vector on_mesh = tree.blend(tree.vertices, {trial % count, {0.2, 0.3, 0.5}, {}});
        const Vector to = from + random(0.5, 3) * (on_mesh - from);
        double least = far_away;
        int crossings = 0;
        for (int i = 0; i < count; ++i) {
            const MeshPoint point = tree.nearest_on(i, from);
            least = std::min(least, length(point.offset));
            const Vector normal = tree.normal_of(i);
            const double share = dot(normal, point.offset) / dot(normal, from - to);
            const Vector at = from + share * (to - from);
            crossings +=
                share >= 0 && share <= 1 && length(tree.nearest_on(i, at).offset) < 1e-7 * scale
                    ? 1
                    : 0;
        }
        all_crossings += crossings;
        tree.for_crossings(from, to, 0, [&](int, double, int) { --crossings; });
        REQUIRE(crossings == 0);
        REQUIRE(length(tree.nearest(from).offset) < least + 1e-9 * scale);
    }
    CHECK(all_crossings > 100);
}

TEST_CASE("a hierarchy over many shapes finds what trying each of them finds", "[mesh]") {
    Random random(5);
    std::vector<Collider> colliders;
    for (int i = 0; i < 40; ++i) {
        const Vector at = random.vector(0, 24);
        colliders.push_back(i % 2 == 0 ? ball<Collider>(at, 1.5)
                                       : box<Collider>(at, at + random.vector(0.1, 4)));
    }
    const Scene scene = tank({24, 24, 24}, {});
    const std::vector<Shape> shapes =
        host_shapes(animated_objects_of(scene, colliders, "collider"), 0);
    const std::vector<ShapeNode> tree = build_shape_tree(shapes);
    REQUIRE(tree.size() == 79);
    const int first = GENERATE(0, 15);
    const Solids solids =
        Solids{.shapes = shapes.data(), .count = 40, .tree = tree.data()}.part(first, 40 - first);
    int wrong = 0;
    for (int trial = 0; trial < 3000; ++trial) {
        const Vector from = random.vector(0, 24);
        const Vector to = from + random.vector(-4, 4);
        double distance = far_away;
        double along = far_away;
        for (int i = first; i < 40; ++i) {
            distance = std::min(distance, shapes[i].distance(from));
            along = std::min(along, shapes[i].first_hit(from, to).along);
        }
        const bool agrees = std::abs(solids.distance(from) - distance) < 1e-9 &&
                            std::abs(solids.first_hit(from, to).along - along) < 1e-9 &&
                            solids.separates(from, to) == (along <= 1);
        wrong += agrees ? 0 : 1;
        FewShapes nodes;
        const double among_few = solids.around(from, 4, nodes).distance(from);
        wrong += distance < 1 && std::abs(among_few - distance) > 1e-9 ? 1 : 0;
    }
    CHECK(wrong == 0);
}

TEST_CASE("a field's resolution and band set how close its quick answers are", "[mesh]") {
    const auto error = [](const DistanceFieldSettings& settings, double distance) {
        Collider collider = of_mesh<Collider>(ball_mesh({12, 12, 12}, 5, 64));
        collider.distance_field = settings;
        const Posed posed(collider);
        Random random(3);
        double sum = 0;
        for (int trial = 0; trial < 500; ++trial) {
            const Vector way = random.vector();
            const Vector p = Vector{12, 12, 12} + ((5 + distance) / length(way)) * way;
            sum += std::abs(posed.cast.now()->distance(p) - posed.exact[0].distance(p));
        }
        return sum / 500;
    };
    CHECK(error({4, 1}, 0.8) < 0.3 * error({1, 1}, 0.8));
    CHECK(error({2, 4}, 3) < 0.3 * error({2, 1}, 3));
}

TEST_CASE("keyframes are joined along the arc, through whole turns, and held", "[motion]") {
    Collider ball_on_arm = ball<Collider>({4, 0, 0}, 1);
    ball_on_arm.translate = cell * Vector{10, 10, 10};
    const auto centre_at = [&](double time) {
        return Posed(ball_on_arm, time).exact[0].centre - Vector{10, 10, 10};
    };
    ball_on_arm.keyframes = {{.time = 1}, {.time = 2, .rotate = Vector{0, 0, 720}}};
    CHECK(largest_difference(centre_at(0), Vector{4, 0, 0}) < 1e-9);
    CHECK(largest_difference(centre_at(1.125), Vector{0, 4, 0}) < 1e-9);

    Scene flattened = tank({8, 8, 8}, {}, {ball_on_arm});
    flattened.collider[0].keyframes[1].scale = Vector{-1, 1, 1};
    CHECK_THROWS_WITH(Simulation<float>{flattened}, ContainsSubstring("keyframes[1].scale"));

    // A third of a turn about the diagonal, as angles and as a matrix.
    const PoseKeyframe as_matrix{
        .time = 2,
        .matrix = Matrix{{{0, 0, 1, 0.1}, {1, 0, 0, 0.1}, {0, 1, 0, 0.1}, {0, 0, 0, 1}}}};
    for (const PoseKeyframe& end :
         {PoseKeyframe{.time = 2, .rotate = Vector{90, 0, 90}}, as_matrix}) {
        ball_on_arm.keyframes[1] = end;
        CHECK(largest_difference(centre_at(1.5), (4.0 / 3) * Vector{2, 2, -1}) < 1e-9);
        CHECK(largest_difference(centre_at(9), Vector{0, 4, 0}) < 1e-9);
    }
}
