// One object of a scene through time, in host memory: its shapes at any moment, and their motion.
#pragma once

#include <undine/core/event.hpp>
#include <undine/geometry/mover.hpp>
#include <undine/scene/shapes.hpp>

#include <memory>

namespace undine::detail {

/// What a scene wants of an object.
struct Role {
    std::string key{};   ///< "collider[0]"
    std::string label{}; ///< For messages.
    bool needs_volume = true;
    bool inverted = false;
    double margin = 0; ///< Cells.
    bool reads_values = false;
    bool reads_uvs = false;
    bool carried = false; ///< It moves by `Body::carry`.
    bool floats = false;  ///< It is a floating body, or stands for one.
};

/// A mesh's solid, or its sheets.
struct MeshPart {
    SortedTriangles sorted;
    std::vector<CornerUvs> uvs; ///< Or a vertex's value and 0; empty if neither is read.
    bool closed = false;
};

/// In cells.
struct FieldSpacing {
    double step = 1;
    double band = 0;
    Bounds region{}; ///< Outside this, nothing will be asked.
};

/// In cells, and in the frame of the shape that holds it.
struct PlacedMesh {
    std::shared_ptr<const MeshPart> part;
    std::vector<Vector> vertices;
    std::vector<TreeNode> nodes;
    FieldSpacing spacing;
    int handedness = 1; ///< See `MeshView`.
};

/// The shape points into the mesh, if it has one.
struct PosedShape {
    Shape shape;
    std::shared_ptr<const PlacedMesh> mesh;
};

/// A rigid motion that no keyframe gives.
struct Carriage {
    /// From where the scene places the object to where it will be at the substep's end.
    AffineField map{{}, {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}}, {}};
    Mover mover{};
};

/// Times are playback seconds, and lengths cells.
class Body {
public:
    Body() = default;
    Body(const Body&) = delete;
    Body(Body&&) = delete;
    Body& operator=(const Body&) = delete;
    Body& operator=(Body&&) = delete;
    virtual ~Body() = default;

    [[nodiscard]] virtual bool animated() const = 0;
    [[nodiscard]] virtual bool is_mesh() const = 0;
    /// Whether it is a mesh that changes its shape, and so is placed anew in each substep.
    [[nodiscard]] virtual bool deforms() const = 0;
    /// A mesh has two if it may have both a solid and sheets.
    [[nodiscard]] virtual std::size_t shape_count() const = 0;
    [[nodiscard]] virtual const std::vector<Event>& warnings() const = 0;

    virtual std::vector<PosedShape> shapes_at(double time) = 0;
    /// For a mesh that deforms, `vertices` gets where those at `from` have gone.
    virtual Mover mover(double from, double to, std::vector<Vector>& vertices) = 0;
    /// The furthest that any of it which comes near `region` travels between two times.
    virtual double travel(double from, double to, const Bounds& region) = 0;
    /// The same, if it kept up its highest speed all the while.
    virtual double travel_at_top_speed(double from, double to, const Bounds& region) = 0;
    /// How far its middle moves.
    virtual Vector drift(double from, double to) = 0;
    /// A direction in the object as written, as a unit vector in the scene.
    [[nodiscard]] virtual Vector turned(const Vector& direction, double time) const = 0;
    /// Its placement, in scene coordinates.
    [[nodiscard]] virtual Matrix matrix_at(double time) const = 0;

    /// From now on it stands there at any time, and any substep has that mover.
    virtual void carry(const Carriage& carriage) = 0;
    /// Takes other keyframes; or returns false, if they would make it another kind of body.
    virtual bool rekey(const std::vector<PoseKeyframe>& keyframes) = 0;
};

using Bodies = std::vector<std::unique_ptr<Body>>;

/// They point into the bodies' memory, and last until those are next posed.
inline std::vector<Shape> host_shapes(const Bodies& bodies, double time) {
    std::vector<Shape> shapes;
    for (const auto& body : bodies) {
        for (const PosedShape& posed : body->shapes_at(time)) {
            shapes.push_back(posed.shape);
        }
    }
    return shapes;
}

} // namespace undine::detail
