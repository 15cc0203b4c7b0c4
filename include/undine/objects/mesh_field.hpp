// Uploads a mesh to a backend, and builds its octree of signed distances there, level by level.
//
// geometry/mesh/distance.hpp describes the octree and its queries. Lengths are in cells, and
// distances are negative inside a closed mesh.
#pragma once

#include <undine/backend/backend.hpp>
#include <undine/objects/animated_object.hpp>

namespace undine::detail {

/// Past this many nodes, a field stays coarser than was asked. That slows queries, but does not
/// make them less accurate.
inline constexpr std::size_t max_field_nodes = 4'000'000;

/// A node is split if the surface is nearer than this to its centre. `radius` is half the node's
/// diagonal, in cells. Nodes grow with distance from the surface, but slowly enough that each
/// node's lower bound stays a fair share of the true distance.
UNDINE_HD inline double split_distance(double radius, double band) {
    return radius + max(band, 0.6 * radius - 1);
}

/// Samples the exact distance at the centre of each node of one level, and flags the nodes to
/// split.
struct SampleNodes {
    static constexpr std::size_t grain = 32;

    MeshView mesh;
    DistanceNode* nodes;
    std::uint32_t* children;
    Cube* cubes;
    const std::uint32_t* parents;
    std::size_t first;
    FieldSpacing spacing;
    bool may_split;
    std::uint32_t* splits;

    UNDINE_HD void operator()(std::size_t i) const {
        const std::size_t index = first + i;
        MeshView::Leaf parent;
        if (index > 0) {
            parent = {nodes + parents[i / 8], cubes[parents[i / 8]]};
        }
        const Cube cube = index > 0 ? parent.cube.octant(static_cast<int>(i % 8)) : mesh.root;
        const MeshPoint point =
            mesh.tree.nearest(cube.centre, index > 0 ? parent.node->triangle : 0);
        const int winding = mesh.winding_at(cube.centre, length(point.offset), parent);
        const Nearby nearby = mesh.signed_nearby(point, winding);
        cubes[index] = cube;
        children[index] = 0;
        nodes[index] = {static_cast<float>(nearby.distance), convert<float>(nearby.normal),
                        point.triangle, winding};

        const double radius = 1.7321 * cube.half;
        const bool wanted = abs(nearby.distance) < split_distance(radius, spacing.band) &&
                            spacing.region.squared_distance(cube.centre) < radius * radius;
        splits[i] = may_split && wanted ? 1 : 0;
    }
};

/// Links each split node with its eight children, from the exclusive scan of the split flags.
struct LinkChildren {
    std::uint32_t* children;
    std::size_t first;
    std::size_t count;
    const std::uint32_t* splits_before;
    std::uint32_t total;
    std::uint32_t* parents;

    UNDINE_HD void operator()(std::size_t i) const {
        if ((i + 1 < count ? splits_before[i + 1] : total) > splits_before[i]) {
            children[first + i] = static_cast<std::uint32_t>(first + count) + 8 * splits_before[i];
            parents[splits_before[i]] = static_cast<std::uint32_t>(first + i);
        }
    }
};

struct FindShortcuts {
    MeshView mesh;
    Shortcut* shortcuts;

    UNDINE_HD void operator()(std::size_t i) const {
        const int skipped = mesh.depth - mesh.shortcut_depth;
        const Int3 at = cube_coordinates(static_cast<int>(i), 1 << mesh.shortcut_depth);
        shortcuts[i] =
            mesh.descend({0, static_cast<std::uint32_t>(mesh.depth)}, (1 << skipped) * at, skipped);
    }
};

/// Compares each leaf's plane with the distances at the centres of its diagonal neighbours, and
/// adds the plane of a second surface if that explains them.
struct EstimateErrors {
    MeshView mesh;
    DistanceNode* nodes;
    const Cube* cubes;

    struct Neighbour {
        Vector offset{}; ///< From the leaf's centre.
        double distance = 0;
        Vector normal{};
    };
    using Neighbours = std::array<Neighbour, 8>;

    UNDINE_HD void operator()(std::size_t i) const {
        DistanceNode& own = nodes[i];
        const Cube& cube = cubes[i];
        if (mesh.children[i] != 0 || cube.half > 0.6) {
            return;
        }
        Neighbours around;
        for (int corner = 0; corner < 8; ++corner) {
            const MeshView::Leaf other =
                mesh.leaf_at(Cube{cube.centre, 4 * cube.half}.octant(corner).centre);
            if (other.node == nullptr) {
                return;
            }
            around[corner] = {other.cube.centre - cube.centre, other.node->distance,
                              convert<double>(other.node->normal)};
        }
        double worst = misfit(own, {}, around);
        if (mesh.closed) {
            const Crease crease = fit_crease(own, around);
            if (const double creased = misfit(own, crease, around); creased < 0.5 * worst) {
                own.crease = crease;
                worst = creased;
            }
        }
        // The error from curvature is a quarter as large at half the distance. A larger mismatch
        // suggests a further surface, and the node then keeps its huge default error.
        if (worst < 1.2 * cube.half) {
            own.error = static_cast<float>((own.crease.sense != 0 ? 0.5 : 0.35) * worst);
        }
    }

    [[nodiscard]] UNDINE_HD double misfit(const DistanceNode& own, const Crease& crease,
                                          const Neighbours& around) const {
        double worst = 0;
        for (const Neighbour& other : around) {
            const double plane = own.estimate(other.offset, crease).distance;
            worst = max(worst, abs((mesh.closed ? plane : abs(plane)) - other.distance));
            // A ridge between two neighbours shows only in their normals. So does a second sheet,
            // because its distance is mirrored behind it.
            const Vector normal = convert<double>(own.normal);
            const Vector second = mesh.closed ? convert<double>(crease.normal) : -1.0 * normal;
            const double turn = min(length(other.normal - normal), length(other.normal - second));
            if (crease.sense != 0 || !mesh.closed) {
                worst = max(worst, 0.5 * turn * length(other.offset));
            }
        }
        return worst;
    }

    /// The mean plane of the neighbours that face as the worst fitting one does.
    [[nodiscard]] UNDINE_HD static Crease fit_crease(const DistanceNode& own,
                                                     const Neighbours& around) {
        double worst = 0;
        Vector facing{};
        for (const Neighbour& other : around) {
            const double excess = other.distance - own.estimate(other.offset, {}).distance;
            facing = abs(excess) > abs(worst) ? other.normal : facing;
            worst = abs(excess) > abs(worst) ? excess : worst;
        }
        const auto belongs = [&](const Neighbour& other) {
            return dot(other.normal, facing) > dot(other.normal, convert<double>(own.normal));
        };
        Vector normal{};
        for (const Neighbour& other : around) {
            normal = belongs(other) ? normal + other.normal : normal;
        }
        normal = (1 / max(length(normal), 1e-9)) * normal;
        double distance = 0;
        int count = 0;
        for (const Neighbour& other : around) {
            if (belongs(other)) {
                // The trapezoidal rule along the way to the centre cancels the curvature.
                distance += other.distance - dot(normal + other.normal, other.offset) / 2;
                ++count;
            }
        }
        return count == 0 ? Crease{}
                          : Crease{worst > 0 ? 1.0F : -1.0F, static_cast<float>(distance / count),
                                   convert<float>(normal)};
    }
};

/// Finds the empty balls of each group of smallest leaves.
struct FindEmptyBalls {
    static constexpr std::size_t grain = 256;

    MeshView mesh;
    const Cube* cubes;
    double open_side; ///< The sign of the distance where liquid can be.
    EmptyBalls* balls;

    UNDINE_HD void operator()(std::size_t group) const {
        const std::size_t first = 8 * group + 1;
        balls[group] = {};
        if (2 * cubes[first].half > mesh.step) {
            return;
        }
        const std::size_t most_open = most_open_of(first, {});
        if (most_open > 0) {
            balls[group][0] = ball_over(most_open, first);
            const std::size_t opposite = most_open_of(first, mesh.field[most_open].normal);
            balls[group][1] = opposite > 0 ? ball_over(opposite, first) : EmptyBall{};
        }
    }

    /// Of the eight leaves from `first` on that are open, and do not face as `unlike` does, the one
    /// that is furthest from the surface. Zero if there is none.
    [[nodiscard]] UNDINE_HD std::size_t most_open_of(std::size_t first,
                                                     const Vec3<float>& unlike) const {
        std::size_t best = 0;
        double most = -0.5 * mesh.step;
        for (std::size_t i = first; i < first + 8; ++i) {
            const double room = open_side * mesh.field[i].distance;
            if (room > most && dot(mesh.field[i].normal, unlike) <= 0) {
                best = i;
                most = room;
            }
        }
        return best;
    }

    /// A ball of radius R that touches a flat wall holds the points that are over r² / 2R above it,
    /// at a distance r from where it touches. So the largest that fits is the best.
    [[nodiscard]] UNDINE_HD EmptyBall ball_over(std::size_t leaf, std::size_t first) const {
        const DistanceNode& node = mesh.field[leaf];
        const Vector middle = 0.5 * (cubes[first].centre + cubes[first + 7].centre);
        const Vector normal = convert<double>(node.normal);
        const Vector foot =
            middle - (node.distance + dot(normal, middle - cubes[leaf].centre)) * normal;
        EmptyBall ball;
        for (const double height : {7.0, 2.5}) {
            const Vec3<float> offset = convert<float>(foot + open_side * height * normal - middle);
            const double radius =
                length(mesh.tree.nearest(middle + convert<double>(offset), node.triangle).offset);
            ball = {offset, static_cast<float>(radius - 1e-4)};
            if (radius > height - 0.1) {
                break;
            }
        }
        return ball;
    }
};

template <class Backend> class MeshField {
public:
    void build(Backend& backend, StageName stage, const std::shared_ptr<const PlacedMesh>& placed) {
        if (!source_ || source_->part != placed->part) {
            triangles_.upload(placed->part->sorted.triangles);
            uvs_.upload(placed->part->uvs);
        }
        source_ = placed;
        vertices_.upload(placed->vertices);
        tree_.upload(placed->nodes);
        view_ = {};
        if (!placed->nodes.empty()) {
            view_ = {{vertices_.data(), triangles_.data(), tree_.data()},
                     nullptr,
                     uvs_.size() > 0 ? uvs_.data() : nullptr,
                     {},
                     0,
                     placed->part->closed,
                     placed->handedness};
            build_field(backend, stage, placed->nodes[0].bounds, placed->spacing);
        }
    }

    [[nodiscard]] const MeshView& view() const { return view_; }
    [[nodiscard]] const PlacedMesh* source() const { return source_.get(); }

private:
    void build_field(Backend& backend, StageName stage, const Bounds& bounds,
                     const FieldSpacing& spacing) {
        const Bounds covered = bounds.grown(spacing.band + 4.5);
        int levels = 1;
        // The offset keeps node centres off the round coordinates at which surfaces tend to lie.
        view_.root = {0.5 * (covered.low + covered.high) + Vector{0.0314159, 0.0271828, 0.0141421},
                      spacing.step / 2};
        for (; std::ranges::max(covered.high - covered.low) > 2 * view_.root.half; ++levels) {
            view_.root.half *= 2;
        }

        view_.depth = levels - 1;
        if (view_.depth > 30) {
            return; // The mesh is too large for an octree, so queries search the triangles.
        }

        Buffer<Cube, Backend> cubes;
        std::size_t first = 0;
        for (std::size_t count = 1;;) {
            field_.resize_keeping(first + count);
            cubes.resize_keeping(first + count);
            children_.resize_keeping(first + count);
            splits_.resize(count);
            backend.map(stage, count,
                        SampleNodes{view_, field_.data(), children_.data(), cubes.data(),
                                    parents_.data(), first, spacing, --levels > 0, splits_.data()});
            const std::size_t total = backend.exclusive_scan(stage, splits_.data(), count);
            if (total == 0 || first + count + 8 * total > max_field_nodes) {
                break;
            }
            parents_.resize(total);
            backend.map(stage, count,
                        LinkChildren{children_.data(), first, count, splits_.data(),
                                     static_cast<std::uint32_t>(total), parents_.data()});
            first += std::exchange(count, 8 * total);
        }
        view_.field = field_.data();
        view_.children = children_.data();
        view_.step = spacing.step;
        view_.nodes_per_cell = 1 / spacing.step;
        while (view_.shortcut_depth < view_.depth &&
               std::size_t{16} << 3 * view_.shortcut_depth < field_.size()) {
            ++view_.shortcut_depth;
        }
        shortcuts_.resize(std::size_t{1} << 3 * view_.shortcut_depth);
        backend.map(stage, shortcuts_.size(), FindShortcuts{view_, shortcuts_.data()});
        view_.shortcuts = shortcuts_.data();
        backend.map(stage, field_.size(), EstimateErrors{view_, field_.data(), cubes.data()});
        if (spacing.open_side != 0) {
            balls_.resize(field_.size() / 8);
            backend.map(stage, balls_.size(),
                        FindEmptyBalls{view_, cubes.data(), spacing.open_side, balls_.data()});
            view_.balls = balls_.data();
        }
    }

    std::shared_ptr<const PlacedMesh> source_;
    MeshView view_;
    Buffer<Vector, Backend> vertices_;
    Buffer<Triangle, Backend> triangles_;
    Buffer<CornerUvs, Backend> uvs_;
    Buffer<TreeNode, Backend> tree_;
    Buffer<DistanceNode, Backend> field_;
    Buffer<std::uint32_t, Backend> children_;
    Buffer<Shortcut, Backend> shortcuts_;
    Buffer<EmptyBalls, Backend> balls_;
    Buffer<std::uint32_t, Backend> splits_;
    Buffer<std::uint32_t, Backend> parents_;
};

} // namespace undine::detail
