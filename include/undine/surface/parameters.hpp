// Resolves a scene's [surface] settings: keys that the scene omits come from its preset.
#pragma once

#include <undine/core/error.hpp>
#include <undine/scene/scene.hpp>

#include <numbers>

namespace undine::detail::meshing {

/// The radius of a ball that has one particle's volume, in cells.
inline double radius_of_particle(int per_cell) {
    return std::cbrt(0.75 / (std::numbers::pi * per_cell));
}

/// The resolved [surface] settings. Lengths are in cells.
struct MeshingParameters {
    SurfaceField field = SurfaceField::density;
    int upres = 2;
    double kernel_radius = 0;
    double particle_radius = 0;
    double threshold = 0.5;
    double stretch = 0;
    bool thin_features = true;
    double anisotropy = 4;
    double cull = 0;
    std::optional<double> union_offset{};
    double adaptivity = 0;
    int smoothing = 0;
    double wall_overlap = 0;
    int per_cell = 8;

    [[nodiscard]] double voxel() const { return 1.0 / upres; }
    /// The variance along one axis of the kernel (1 - r² / kernel_radius²)³.
    [[nodiscard]] double variance() const { return kernel_radius * kernel_radius / 11; }
    /// The variance of the filter that takes the grain out of calm liquid. Grain is equally wide at
    /// any `upres`, and it is the look of `spheres`.
    [[nodiscard]] double calm_variance() const {
        return field == SurfaceField::spheres ? 0 : 1.6 * min(smoothing, 10);
    }
    /// A smaller ball could fall between the voxels' centres.
    [[nodiscard]] double least_radius() const { return 1.1 * voxel(); }
    /// How far from its centre a sphere's level is needed.
    [[nodiscard]] double sphere_reach() const {
        return max(particle_radius, field == SurfaceField::spheres ? least_radius() : 0) +
               1.5 * voxel();
    }
};

inline MeshingParameters meshing_parameters_of(const Scene& scene) {
    struct Preset {
        int upres;
        double kernel_radius;
        int smoothing;
    };
    constexpr std::array<Preset, 4> presets{
        {{1, 2, 1}, {2, 2.5, 10}, {3, 2.25, 16}, {4, 2.25, 20}}};
    const SurfaceSettings& given = scene.surface;
    const Preset& preset = presets.at(static_cast<std::size_t>(given.preset));
    const SurfaceField field = field_of(given);
    if (!given.thin_features.value_or(true) && (given.particle_radius || given.cull > 0)) {
        throw SceneError(given.particle_radius ? "surface.particle_radius" : "surface.cull",
                         "has no effect when thin_features is false; remove it");
    }
    const double own_radius = radius_of_particle(scene.particles.per_cell);
    // Spheres of the particles' own volume would not touch.
    const double usual_radius = (field == SurfaceField::spheres ? 1.5 : 1) * own_radius;
    return {.field = field,
            .upres = given.upres.value_or(preset.upres),
            .kernel_radius = given.kernel_radius.value_or(preset.kernel_radius),
            .particle_radius = given.particle_radius.value_or(usual_radius),
            .threshold = given.threshold.value_or(0.5),
            .stretch = given.stretch.value_or(0),
            .thin_features = given.thin_features.value_or(true),
            .anisotropy = given.anisotropy.value_or(4),
            .cull = given.cull,
            .union_offset = given.union_offset,
            .adaptivity = given.adaptivity,
            .smoothing = given.smoothing.value_or(preset.smoothing),
            .wall_overlap = given.wall_overlap,
            .per_cell = scene.particles.per_cell};
}

/// The scene's [surface] settings, with a value for every key that has an effect.
inline SurfaceSettings completed_surface(const Scene& scene) {
    const MeshingParameters parameters = meshing_parameters_of(scene);
    SurfaceSettings all = scene.surface;
    all.field = parameters.field;
    all.upres = parameters.upres;
    all.kernel_radius = parameters.kernel_radius;
    if (parameters.thin_features) {
        all.particle_radius = parameters.particle_radius;
    }
    all.smoothing = parameters.smoothing;
    if (parameters.field != SurfaceField::spheres) {
        all.threshold = parameters.threshold;
    }
    if (parameters.field == SurfaceField::density) {
        all.stretch = parameters.stretch;
        all.thin_features = parameters.thin_features;
    } else if (parameters.field == SurfaceField::anisotropic) {
        all.anisotropy = parameters.anisotropy;
    }
    return all;
}

} // namespace undine::detail::meshing
