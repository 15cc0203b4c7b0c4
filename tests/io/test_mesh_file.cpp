#include "support/catch.hpp"
#include "support/scratch.hpp"

#include <undine/io/files/atomic_file.hpp>
#include <undine/io/mesh_file.hpp>

#include <numbers>

using namespace undine;
using namespace undine::detail;

namespace {

using Triangles = std::vector<std::array<std::uint32_t, 3>>;

TriangleMesh read(const std::string& name, const std::string& bytes) {
    const test::Scratch scratch;
    write_file_atomically(scratch / name, bytes);
    return read_mesh(scratch / name);
}

std::string complaint(const std::string& name, const std::string& bytes) {
    try {
        read(name, bytes);
    } catch (const FileError& error) {
        return error.what();
    }
    return "no complaint";
}

template <class T> std::string packed(std::initializer_list<T> values, bool big_endian = false) {
    std::string bytes;
    for (const T& value : values) {
        const std::string_view own = bytes_of(&value, 1);
        bytes += big_endian ? std::string(own.rbegin(), own.rend()) : std::string(own);
    }
    return bytes;
}

std::string binary_stl(std::string header, std::uint32_t count, float x = 2) {
    header.resize(80, ' ');
    return header + packed({count}) + packed<float>({0, 0, 1, 0, 0, 0, x, 0, 0, 0, 3, 0}) + "..";
}

const std::string facet = "facet normal nan nan nan\r\n outer loop\r\n\tvertex 0 0 0\r\n"
                          "\tVERTEX +2.0E+00 0 0\r\n\tvertex 0 3 0\r\n endloop\r\nendfacet\r\n";

/// A square in double, whose face comes first and has UVs.
std::string binary_ply(bool big) {
    std::string bytes =
        text("ply\r\nformat binary_", big ? "big" : "little", "_endian 1.0\r\nelement face 1\r\n",
             "property list uint8 int16 vertex_index\r\nproperty list uchar float texcoord\r\n",
             "element vertex 4\r\nproperty double x\r\nproperty double y\r\nproperty float64 z\r\n",
             "end_header\r\n");
    return bytes + '\4' + packed<std::int16_t>({0, 1, 2, 3}, big) + '\10' +
           packed<float>({0, 0, 1, 0, 1, 1, 0, 0.5}, big) +
           packed<double>({0, 0, 0.1, 1, 0, 0.1, 1, 1, 0.1, 0, 1, 0.1}, big);
}

std::string text_ply(const std::string& faces, const std::string& body) {
    return "ply\nformat ascii 1.0\nelement vertex 3\nproperty float x\nproperty float y\n"
           "property float z\nelement face " +
           faces + "\nproperty list uchar int vertex_indices\nend_header\n" + body;
}

using Outline = std::vector<std::array<double, 2>>;

/// A triangle that strays outside a polygon is paid for by one that is wound against it.
void check_covered_once(const Outline& outline) {
    double area = 0;
    std::string source;
    std::string face = "f";
    for (std::size_t at = 0; at < outline.size(); ++at) {
        const auto& [x, y] = outline[at];
        const auto& [next_x, next_y] = outline[(at + 1) % outline.size()];
        area += (x * next_y - y * next_x) / 2;
        source += text(std::setprecision(17), "v 7 ", x, ' ', y, '\n');
        face += text(' ', at + 1);
    }
    const TriangleMesh mesh = read("a.obj", source + face);
    REQUIRE(mesh.triangles.size() == outline.size() - 2);
    double along = 0;
    for (const auto& [a, b, c] : mesh.triangles) {
        const auto& at = mesh.vertices;
        along += std::max(0.0, cross(at[b] - at[a], at[c] - at[a])[0] / 2 / area);
    }
    CHECK(along == Approx(1));
}

} // namespace

TEST_CASE("an OBJ file is read as programs write it", "[io]") {
    const TriangleMesh mesh = read("a.Obj", "\xEF\xBB\xBFv 1000000.001 0 0 1\r\n"
                                            "mtllib absent.mtl\r\nusemtl\r\n# C:\\models\\\r\n"
                                            "v 1000001 +0 0 1 1 1\r"
                                            "v\t1000001 1 0 0.5 0.5 0.5 # grey\n"
                                            "vn nan 0 0\nvt 0.25 0.75 0\nvt 1\n"
                                            "f 1/1/1 2/2/1 \\\r\n 3/-2 4//1\n"
                                            "v 1000000 1 0 0 0 0\n"
                                            "o second\nl 1 2\nf 1 2\nf -1 -2 -3");
    CHECK(mesh.vertices.at(0)[0] == 1000000.001);
    CHECK(mesh.triangles == Triangles{{0, 1, 2}, {0, 2, 3}, {3, 2, 1}});
    CHECK(mesh.values == std::vector<float>{1, 1, 0.5, 0});
    REQUIRE(mesh.uv.size() == 9);
    CHECK((mesh.uv[1] == Uv{1, 0} && mesh.uv[4] == Uv{0.25, 0.75} && mesh.uv[5] == Uv{}));

    const std::string rest = "v 1 0 0\nv 0 1 0\nf 1/1 2/2 3/3\n";
    const TriangleMesh plain = read("a.obj", "v 0 0 0\n" + rest);
    CHECK((plain.values.empty() && plain.uv.empty()));
    CHECK(read("a.obj", "v 0 0 0 0 255 0\n" + rest).values.at(0) == Approx(0.7152));
}

TEST_CASE("a polygon's triangles cover it once, from any corner and either way round", "[io]") {
    std::vector<Outline> outlines{
        {{0, 0}, {2, 1}, {4, 0}, {2, 4}},
        {{0, 0}, {1, 0}, {2, 0}, {2, 1}, {1, 1}, {1, 1}, {1, 2}, {0, 2}, {0, 2}, {0, 1}},
        // A frame, slit to reach its hole.
        {{0, 0}, {3, 0}, {3, 3}, {0, 3}, {0, 0}, {1, 1}, {1, 2}, {2, 2}, {2, 1}, {1, 1}},
        {}};
    std::mt19937 random(1);
    for (int corner = 0; corner < 30; ++corner) {
        const double radius = 1.0 + static_cast<double>(random() % 9);
        const double angle = corner * std::numbers::pi / 15;
        outlines.back().push_back({radius * std::cos(angle), radius * std::sin(angle)});
    }
    for (Outline& outline : outlines) {
        for (std::size_t start = 0; start < outline.size(); ++start) {
            std::ranges::rotate(outline, outline.begin() + 1);
            check_covered_once(outline);
            check_covered_once({outline.rbegin(), outline.rend()});
        }
    }
    CHECK(read("a.obj", "v 0 0 0\nv 1 1 0\nv 1 0 0\nv 0 1 0\nf 1 2 3 4").triangles.size() == 2);
}

TEST_CASE("splitting concave polygons is given only so much work", "[io]") {
    Polygons comb;
    for (std::uint32_t corner = 0; corner < 200; ++corner) {
        comb.vertices.push_back({1.0 * corner, corner % 199 == 0 ? 0.0 : 1.0 + corner % 2, 0});
        comb.corners.push_back(corner);
    }
    comb.end_polygon();
    CHECK(triangulated(comb, "a.obj").triangles.size() == 198);
    CHECK_THROWS_WITH(triangulated(comb, "a.obj", Triangulator(1000)),
                      ContainsSubstring("a.obj: has a concave face of 200 corners") &&
                          ContainsSubstring("the limit is 1000 tests"));
}

TEST_CASE("an STL file is told to be text or binary by more than its first word", "[io]") {
    const std::vector<Vector> corners{{0, 0, 0}, {2, 0, 0}, {0, 3, 0}};
    for (const std::string& bytes :
         {binary_stl("", 1), binary_stl("solid part\n", 1), binary_stl("solid", 1) + "padding",
          binary_stl("", 0), " SOLID vertex 1\r\n" + facet + "endsolid vertex 1"}) {
        const TriangleMesh mesh = read("a.STL", bytes);
        CHECK(mesh.vertices == corners);
        CHECK(mesh.triangles == Triangles{{0, 1, 2}});
    }
    const std::string solid = "solid\n" + facet + "endsolid\n";
    CHECK(read("a.stl", solid + solid).triangles == Triangles{{0, 1, 2}, {3, 4, 5}});
}

TEST_CASE("a PLY file is read in each of its formats", "[io]") {
    for (const bool big_endian : {false, true}) {
        const TriangleMesh mesh = read("a.PLY", binary_ply(big_endian));
        CHECK(mesh.vertices.at(2) == Vector{1, 1, 0.1});
        CHECK(mesh.triangles == Triangles{{0, 1, 2}, {0, 2, 3}});
        CHECK(mesh.uv.at(5) == Uv{0, 0.5});
    }
    const TriangleMesh mesh =
        read("a.ply", "ply\nformat ascii 1.0\ncomment end_header\nMade by a scanner\n"
                      "element camera 1\nproperty list uchar float view\nelement vertex 4\n"
                      "property float z\nproperty float x\nproperty float y\nproperty float s\n"
                      "property float t\nproperty uchar red\nproperty uchar green\n"
                      "property uchar blue\nelement tristrips 1\n"
                      "property list int int vertex_indices\nend_header\n2 9 9\n"
                      "5 0 0 0 0 255 255 255\n5 1 0 1 0 0 0 0\n5 0 1 0 1 1 1 1\n5 1 1 1 1 0 0 0\n"
                      "8 0 1 2 3 -1 3 2 1\n");
    CHECK(mesh.vertices.at(1) == Vector{1, 0, 5});
    CHECK(mesh.triangles == Triangles{{0, 1, 2}, {2, 1, 3}, {3, 2, 1}});
    CHECK(mesh.values == std::vector<float>{1, 0, 1 / 255.0F, 0});
    CHECK(mesh.uv.at(3) == Uv{0, 1});
}

TEST_CASE("a half has its value over the whole of its range", "[io]") {
    CHECK(value_of_half(0x0001) == 0x1p-24);
    CHECK(value_of_half(0x0400) == 0x1p-14);
    CHECK(value_of_half(0xC100) == -2.5);
    CHECK(value_of_half(0x7BFF) == 65504);
    CHECK(!std::isfinite(value_of_half(0x7C00)));
}

TEST_CASE("a broken mesh file is named, with the cause", "[io]") {
    const std::string corners = "v 0 0 0\nv 1 0 0\nv 0 1 0\n";
    const std::string rows = "0 0 0\n1 0 0\n0 1 0\n";
    const std::vector<std::array<std::string, 3>> broken{
        {"a.obj", "", "has no faces"},
        {"a.obj", corners, "has no faces"},
        {"a.obj", corners + "f 1 2", "line 4: it is cut short"},
        {"a.obj", corners + "v 1 2\n", "line 4: a number is missing"},
        {"a.obj", "v 0,5 0 0\n", "line 1: \"0,5\" is not a number"},
        {"a.obj", corners + "f 1 2 3\nf 1 2 4\n", "face 2 has an index that is not among the 3"},
        {"a.obj", corners + "f 0 1 2\n", "face 1 has an index"},
        {"a.obj", corners + "f -4 1 2\n", "face 1 has an index"},
        {"a.obj", corners + "f 4294967297 2 3\n", "face 1 has an index"},
        {"a.obj", corners + "f 1 2 x\n", "\"x\" is not an index"},
        {"a.obj", corners + "vt 0 0\nf 1/1 2/2 3/1\n", "the UV index 2"},
        {"a.obj", corners + "v nan 0 0\nf 1 2 4\n", "vertex 4 has a number that is not finite"},
        {"a.obj", "\xFF\xFE\x01\xDC", "line 1 is not UTF-8 or UTF-16 text"},
        {"a.stl", "", "cut short"},
        {"a.stl", binary_stl("solid", 2), "it claims 2 triangles, and holds 1"},
        {"a.stl", binary_stl("", 4'000'000'000), "it claims 4000000000 triangles"},
        {"a.stl", binary_stl("", 1, std::nanf("")), "vertex 2 has a number that is not finite"},
        {"a.stl", "solid\n" + facet, "there is no endsolid"},
        {"a.stl", "solid\nvertex 0 0 0\nendloop\n", "line 3: a facet has fewer than three"},
        {"a.stl", "solid\n" + facet + "end", "there is no endsolid"},
        {"a.stl", "solid\nendsolid\n", "has no faces"},
        {"a.ply", corners, "does not start with \"ply\""},
        {"a.ply", "ply\nformat ebcdic\nend_header\n", "its format is not"},
        {"a.ply", "ply\nelement vertex 1\nproperty real x\n", "line 3: \"real\" is not a type"},
        {"a.ply", text_ply("0", rows), "has no faces"},
        {"a.ply", text_ply("-1", rows), "an element needs a name and a count"},
        {"a.ply", text_ply("1", rows + "3 0 1"), "it is cut short"},
        {"a.ply", text_ply("1", rows + "3 0 1 -1"), "face 1 has an index"},
        {"a.ply", text_ply("1", rows + "1e15 0 1 2"), "it claims 1e+15 of \"vertex_indices\""},
        {"a.ply", text_ply("1000000000000", rows + "3 0 1 2"), "it claims 1e+12 of \"face\""},
        {"a.fbx", corners, "must end in .obj, .stl, .ply or .vdb"},
        {"a.vdb", "", "built without OpenVDB"},
    };
    for (const auto& [name, bytes, cause] : broken) {
        CHECK_THAT(complaint(name, bytes),
                   ContainsSubstring(name + ": ") && ContainsSubstring(cause));
    }
    const std::string whole = binary_ply(false);
    for (std::size_t size = 0; size < whole.size(); ++size) {
        CHECK_THAT(complaint("a.ply", whole.substr(0, size)),
                   ContainsSubstring("a.ply: is damaged"));
    }
}
