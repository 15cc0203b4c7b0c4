// The bodies of a scene's objects.
#pragma once

#include <undine/geometry/floating_bodies.hpp>
#include <undine/scene/grid_spec.hpp>
#include <undine/scene/validate_objects.hpp>

#if defined(UNDINE_DEFINE_SHARED)
#include <undine/geometry/object_body.hpp>
#include <undine/geometry/rigid_coupling.hpp>
#endif

namespace undine::detail {

UNDINE_SHARED std::unique_ptr<Body> body_of(const Object& object, const Role& role,
                                            const GridSpec& grid, double fps);

/// The colliders' bodies must outlive it.
UNDINE_SHARED std::unique_ptr<FloatingBodies> floating_bodies_of(const Scene& scene,
                                                                 const Bodies& colliders);

/// Keyframes that take an object from where it is `now` to `matrix`, in some playback seconds.
UNDINE_SHARED std::vector<PoseKeyframe> keyframes_toward(const Object& object, double now,
                                                         const Matrix& matrix, double seconds);

#if defined(UNDINE_DEFINE_SHARED)
// NOLINTNEXTLINE(misc-definitions-in-headers)
UNDINE_SHARED std::unique_ptr<Body> body_of(const Object& object, const Role& role,
                                            const GridSpec& grid, double fps) {
    return std::make_unique<ObjectBody>(object, role, grid, fps);
}

// NOLINTNEXTLINE(misc-definitions-in-headers)
UNDINE_SHARED std::unique_ptr<FloatingBodies> floating_bodies_of(const Scene& scene,
                                                                 const Bodies& colliders) {
    return std::make_unique<RigidCoupling>(scene, colliders);
}

// NOLINTNEXTLINE(misc-definitions-in-headers)
UNDINE_SHARED std::vector<PoseKeyframe> keyframes_toward(const Object& object, double now,
                                                         const Matrix& matrix, double seconds) {
    const Placement from = placement_at(object, now);
    Placement to = placement_of(matrix);
    // A host's rounding would otherwise make a rigid mesh one that deforms.
    to.stretch = is_same_stretch(from.stretch, to.stretch) ? from.stretch : to.stretch;
    const PoseKeyframe last{.time = now + seconds, .matrix = matrix_of(to.map())};
    return last.time > now ? std::vector{{.time = now, .matrix = matrix_of(from.map())}, last}
                           : std::vector{last};
}
#endif

/// One for each object of a list such as "emitter". The scene must be valid.
template <class Kind>
Bodies bodies_of(const Scene& scene, const std::vector<Kind>& objects, const std::string& list) {
    const GridSpec grid = grid_of(scene.domain);
    Bodies bodies;
    for (const Kind& object : objects) {
        Role role{element_path(list, bodies.size()), label_of(list, bodies.size(), object.name)};
        if constexpr (std::same_as<Kind, Collider>) {
            role.needs_volume = role.inverted = object.invert;
            role.margin = object.margin / grid.cell_size;
            role.reads_values = object.friction_from_vertices;
            role.reads_uvs = object.friction_texture.has_value();
            role.carried = floats(object);
            role.floats = role.carried || object.stands_for_body;
        }
        bodies.push_back(body_of(object, role, grid, scene.time.fps));
    }
    return bodies;
}

} // namespace undine::detail
