// What a simulation reports of its colliders: the liquid's loads and the states of floating bodies.
// It also has helpers that pose a scene's colliders from those states.
#pragma once

#include <undine/core/error.hpp>
#include <undine/scene/grid_spec.hpp>
#include <undine/scene/scene.hpp>

namespace undine {

/// What the liquid does to one collider, in scene coordinates.
struct Load {
    std::string name{};
    Vector force{};  ///< N
    Vector torque{}; ///< N·m, about `center`.
    /// A floating body's centre of mass; for any other collider, where its placement takes the
    /// origin.
    Vector center{};
};

/// A collider that has a mass, in scene coordinates.
struct BodyState {
    std::string name{};
    std::size_t collider = 0;  ///< Its index in the scene.
    double mass = 0;           ///< kg
    Matrix matrix{};           ///< Places the shape as written, as the scene's `matrix` does.
    Vector center{};           ///< The centre of mass.
    Vector velocity{};         ///< m/s of physics, of `center`.
    Vector angular_velocity{}; ///< rad/s of physics.
};

namespace detail {

/// Makes a floating body a collider that keyframes can place.
inline void stop_floating(Collider& collider) {
    collider.stands_for_body = collider.stands_for_body || floats(collider);
    collider.mass = collider.density = std::nullopt;
    collider.center_of_mass = collider.velocity = collider.angular_velocity = std::nullopt;
    collider.contact_friction = Collider{}.contact_friction;
}

/// A body that has wrapped round a periodic side since the last keyframe is moved back by one
/// period, or it would seem to sweep through the whole domain.
inline void add_body_keyframe(const Domain& domain, double time, Matrix matrix,
                              std::vector<PoseKeyframe>& keyframes) {
    const GridSpec grid = grid_of(domain);
    for (int axis = 0; axis < 3 && !keyframes.empty(); ++axis) {
        if (grid.periodic(axis)) {
            const double period = grid.extent[axis] * grid.cell_size;
            const double jump = matrix[axis][3] - keyframes.back().matrix.value_or(matrix)[axis][3];
            matrix[axis][3] -= period * std::round(jump / period);
        }
    }
    keyframes.push_back({.time = time, .matrix = matrix});
}

/// Throws if the scene has a floating body. A pass that sees only the scene would take such a body
/// to be where it began.
inline void require_bodies_placed(const Scene& scene) {
    if (has_floating_body(scene)) {
        throw SceneError("collider", "the scene does not say where its floating bodies now are; "
                                     "take it through with_bodies_placed first");
    }
}

} // namespace detail

/// The scene with those bodies standing still where they are, as a `Mesher` needs it.
inline Scene with_bodies_placed(Scene scene, const std::vector<BodyState>& bodies) {
    for (const BodyState& body : bodies) {
        Collider& collider = scene.collider.at(body.collider);
        detail::stop_floating(collider);
        collider.keyframes = {{.matrix = body.matrix}};
    }
    return scene;
}

} // namespace undine
