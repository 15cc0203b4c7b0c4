// Which liquids a scene uses, and what follows for its walls and for what the solver keeps.
#pragma once

#include <undine/scene/presets.hpp>
#include <undine/scene/scene.hpp>

namespace undine::detail {

inline void complete_liquids(Scene& scene) {
    scene.liquid = with_preset_applied(scene.liquid);
    for (auto& entry : scene.materials) {
        entry.second = with_preset_applied(entry.second);
    }
}

/// The emitter's material must exist.
inline const Liquid& liquid_of(const Scene& scene, const Emitter& emitter) {
    return emitter.material ? scene.materials.at(*emitter.material) : scene.liquid;
}

/// The liquids that some emitter gives, in the order of the emitters; the scene's `liquid` if there
/// is no emitter.
inline std::vector<const Liquid*> liquids_in_use(const Scene& scene) {
    std::vector<const Liquid*> liquids;
    for (const Emitter& emitter : scene.emitter) {
        if (std::ranges::count(liquids, &liquid_of(scene, emitter)) == 0) {
            liquids.push_back(&liquid_of(scene, emitter));
        }
    }
    return liquids.empty() ? std::vector{&scene.liquid} : liquids;
}

/// The scene's output settings, plus the `source` channel if particles need it to find their
/// material.
inline Output carried_by(const Scene& scene) {
    Output output = scene.output;
    if (liquids_in_use(scene).size() > 1) {
        output.channels.push_back(Attribute::source);
    }
    return output;
}

/// Which of the grid's optional fields a scene has a use for.
struct KeptFields {
    bool shear_rate = false;
    bool viscosity = false;
    bool stress = false;

    [[nodiscard]] bool any() const { return shear_rate || viscosity || stress; }
};

inline KeptFields fields_kept_by(const Scene& scene) {
    return {
        has_field(scene.output, GridField::shear_rate) || scene.numerics.rheology.blend_time > 0,
        has_field(scene.output, GridField::viscosity), has_field(scene.output, GridField::stress)};
}

inline double highest_among_liquids(const Scene& scene, const auto& value) {
    double highest = 0;
    for (const Liquid* liquid : liquids_in_use(scene)) {
        highest = std::max<double>(highest, std::invoke(value, *liquid));
    }
    return highest;
}

/// Whether any liquid's viscosity depends on its shear rate.
inline bool has_rheology(const Scene& scene) {
    return !std::ranges::all_of(liquids_in_use(scene),
                                [](const Liquid* liquid) { return is_newtonian(*liquid); });
}

/// The highest kinematic viscosity that any liquid can have at any time, in m²/s. The scene must be
/// physical.
inline double highest_viscosity(const Scene& scene) {
    return highest_among_liquids(scene, [&](const Liquid& liquid) {
        return is_newtonian(liquid) ? peak_viscosity(liquid)
                                    : scene.numerics.rheology.max_viscosity;
    });
}

/// The scene must be physical.
inline bool has_memory(const Scene& scene) {
    return scene.numerics.viscosity_mode != ViscosityMode::off &&
           highest_among_liquids(scene, polymer_ratio_of) > 0;
}

inline bool has_adhesion(const Scene& scene) {
    return highest_among_liquids(scene, &Liquid::adhesion) > 0 ||
           std::ranges::any_of(scene.collider,
                               [](const Collider& collider) { return collider.adhesion > 0.0; });
}

/// The friction that the scene gives a side; empty if each liquid's own friction applies.
inline std::optional<double> given_friction(const Scene& scene, const Side& side) {
    if (side.kind != SideKind::wall) {
        return 0;
    }
    return side.friction ? side.friction : scene.domain.friction;
}

/// The highest friction that any liquid meets at a side.
inline double friction_of(const Scene& scene, const Side& side) {
    return given_friction(scene, side).value_or(highest_among_liquids(scene, own_friction));
}

inline double friction_of(const Scene& scene, const Collider& collider) {
    return collider.friction.value_or(highest_among_liquids(scene, own_friction));
}

inline bool has_friction(const Scene& scene, const Collider& collider) {
    return friction_of(scene, collider) > 0 || collider.capture_speed > 0 ||
           (collider.grain && collider.grain->friction > 0);
}

} // namespace undine::detail
