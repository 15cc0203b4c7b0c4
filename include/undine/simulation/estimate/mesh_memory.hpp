// The memory that a scene's meshes take in a simulation, counted from the structures that hold
// them.
#pragma once

#include <undine/objects/mesh_field.hpp>
#include <undine/simulation/estimate/spread.hpp>

#include <set>

namespace undine::detail {

/// How many nodes `MeshField` would give a mesh. A point lies in a split node of each size whose
/// `split_distance` reaches it, so sampling the distance gives the volume that each size covers.
inline double field_nodes_of(const PlacedMesh& mesh) {
    const FieldSpacing& spacing = mesh.spacing;
    const Bounds box = mesh.nodes[0].bounds.grown(spacing.band + 4.5).within(spacing.region);
    if (box.empty()) {
        return 0;
    }
    const Vector size = box.high - box.low;
    const double volume = size[0] * size[1] * size[2];
    const int side = static_cast<int>(std::clamp(std::cbrt(volume) / 3, 4.0, 24.0));
    const int samples = side * side * side;
    const TriangleTree tree{mesh.vertices.data(), mesh.part->sorted.triangles.data(),
                            mesh.nodes.data()};
    double nodes_per_cell = 0;
    int hint = 0;
    for (int i = 0; i < samples; ++i) {
        const MeshPoint nearest = tree.nearest(jittered_point(box, i, side), hint);
        hint = nearest.triangle;
        // Each larger size has a quarter as many nodes, so four sizes have nearly all of them.
        for (const int steps : {2, 4, 8, 16}) {
            const double edge = steps * spacing.step;
            if (length(nearest.offset) < split_distance(0.866 * edge, spacing.band)) {
                nodes_per_cell += 8 / (edge * edge * edge);
            }
        }
    }
    return std::min<double>(nodes_per_cell * volume / samples, max_field_nodes);
}

/// Adds up the memory that the meshes of a scene's objects need.
class MeshMemory {
public:
    /// `animations` has one entry for each of `objects`.
    void add(const auto& objects, const AnimatedObjects& animations) {
        for (std::size_t i = 0; i < animations.size(); ++i) {
            if (animations[i]->is_mesh()) {
                add_object(objects[i], *animations[i]);
            }
        }
    }

    /// The peak total. Distance fields are built first, so `later_bytes` of other memory can reuse
    /// the space of their temporaries.
    [[nodiscard]] double bytes(double later_bytes = 0) const {
        return host_bytes() + backend_ + std::max(building_field_ - later_bytes, 0.0);
    }

    /// The bytes on the host, without the backend's copies, which may be on a device.
    [[nodiscard]] double host_bytes() const { return host_ + repairing_; }

private:
    /// The frames of a mesh sequence that `MeshFrames` keeps or is still loading.
    static constexpr int frames_in_memory = 5;
    /// The bytes that the allocator retains after reading, welding and sorting, as measured with
    /// glibc.
    static constexpr double scratch_per_triangle = 70;
    static constexpr double scratch_per_vertex = 50;

    template <class T> static double bytes_in(const std::vector<T>& values) {
        return static_cast<double>(values.size() * sizeof(T));
    }

    void add_object(const Object& object, AnimatedObject& animation) {
        const auto& sequence = object.mesh_sequence;
        const auto mesh = sequence ? sequence->load(std::clamp(0, sequence->first, sequence->last))
                                   : object.mesh.value_or(Mesh{}).data;
        const double frames =
            sequence ? std::min<double>(sequence->last - sequence->first + 1, frames_in_memory) : 1;
        if (counted_.insert(mesh).second) {
            host_ += frames * (bytes_in(mesh->vertices) + bytes_in(mesh->triangles) +
                               bytes_in(mesh->values) + bytes_in(mesh->uv));
        }
        repairing_ = std::max(repairing_,
                              scratch_per_triangle * static_cast<double>(mesh->triangles.size()) +
                                  scratch_per_vertex * static_cast<double>(mesh->vertices.size()));
        for (const PosedShape& posed : animation.shapes_at(0)) {
            if (!posed.mesh->nodes.empty()) {
                // A mesh that deforms is held as it is at both ends of a substep.
                add_part(*posed.mesh, frames, animation.deforms() ? 2 : 1);
            }
        }
    }

    void add_part(const PlacedMesh& placed, double frames, double poses) {
        const SortedTriangles& sorted = placed.part->sorted;
        const double triangles = bytes_in(sorted.triangles) + bytes_in(placed.part->uvs);
        const double pose = bytes_in(placed.vertices) + bytes_in(placed.nodes);
        const double field_nodes = field_nodes_of(placed);
        host_ +=
            frames * (triangles + bytes_in(sorted.origins) + bytes_in(sorted.nodes)) + poses * pose;
        backend_ += poses * (triangles + pose +
                             field_nodes * (sizeof(DistanceNode) + sizeof(std::uint32_t) +
                                            sizeof(EmptyBalls) / 8.0));
        building_field_ = std::max(building_field_, field_nodes * sizeof(Cube));
    }

    std::set<std::shared_ptr<const TriangleMesh>> counted_; ///< Objects may share a mesh.
    double host_ = 0;
    double backend_ = 0;
    // Meshes are prepared in turn, so only the largest one's scratch memory counts.
    double repairing_ = 0;
    double building_field_ = 0;
};

} // namespace undine::detail
