// The [surface] table: how particles become a mesh. What it leaves out comes from its preset.
#pragma once

#include <undine/core/key.hpp>

#include <array>
#include <cstdint>

namespace undine {

/// Particles carry all but the last two, which only a surface has.
enum class Attribute : std::uint8_t { id, age, source, color, temperature, rest, speed, vorticity };

enum class SurfacePreset : std::uint8_t { live, standard, fine, hero };

enum class SurfaceField : std::uint8_t { density, spheres, anisotropic };

struct SurfaceSettings {
    bool with_bake = false;
    SurfacePreset preset = SurfacePreset::standard;
    std::optional<SurfaceField> field{};
    std::optional<int> upres{};
    std::optional<double> kernel_radius{};
    std::optional<double> particle_radius{};
    std::optional<double> threshold{};
    std::optional<double> stretch{};
    std::optional<bool> thin_features{};
    std::optional<double> anisotropy{};
    double cull = 0;
    std::optional<double> union_offset{};
    double adaptivity = 0;
    std::optional<int> smoothing{};
    double wall_overlap = 0.05;
    std::vector<Attribute> attributes{};
    bool separate_liquids = false;
    std::optional<std::string> material{};
};

namespace detail {

constexpr std::array<std::string_view, 8> choices(ChoiceOf<Attribute> /*tag*/) {
    return {"id", "age", "source", "color", "temperature", "rest", "speed", "vorticity"};
}

/// Whether the mesher finds it from the velocities, so that it needs no channel.
constexpr bool is_derived(Attribute attribute) {
    return attribute == Attribute::speed || attribute == Attribute::vorticity;
}

constexpr std::array<std::string_view, 4> choices(ChoiceOf<SurfacePreset> /*tag*/) {
    return {"live", "standard", "fine", "hero"};
}

constexpr std::array<std::string_view, 3> choices(ChoiceOf<SurfaceField> /*tag*/) {
    return {"density", "spheres", "anisotropic"};
}

inline SurfaceField field_of(const SurfaceSettings& surface) {
    return surface.field.value_or(surface.preset == SurfacePreset::hero ? SurfaceField::anisotropic
                                                                        : SurfaceField::density);
}

void declare(Is<SurfaceSettings> auto& surface, auto&& visit) {
    visit(Key{.name = "with_bake", .meaning = "Mesh each frame while the next is baked."},
          surface.with_bake);
    visit(Key{.name = "preset", .meaning = "From fastest to finest. Other keys override it."},
          surface.preset);
    visit(Key{.name = "field",
              .meaning = "A smooth density, a union of spheres, or kernels that follow the "
                         "liquid's shape."},
          surface.field);
    visit(Key{.name = "upres", .range = between(1, 4), .meaning = "Voxels along a cell's edge."},
          surface.upres);
    visit(Key{.name = "kernel_radius",
              .unit = "cells",
              .range = between(1, 4),
              .meaning = "How far a particle is felt. Larger is smoother."},
          surface.kernel_radius);
    visit(Key{.name = "particle_radius",
              .unit = "cells",
              .range = between(0.1, 2),
              .meaning = "Of a sphere or a lone drop. Raising it thickens thin sheets too."},
          surface.particle_radius);
    visit(Key{.name = "threshold",
              .range = between(0.1, 0.75),
              .meaning = "The density at the surface, where bulk liquid has 1. Lower is fatter."},
          surface.threshold);
    visit(Key{.name = "stretch",
              .unit = "frames",
              .range = between(0, 4),
              .meaning = "Draws the density's kernels out along this much of their travel."},
          surface.stretch);
    visit(Key{.name = "thin_features",
              .meaning = "Keeps sheets and drops whose density is under the threshold."},
          surface.thin_features);
    visit(Key{.name = "anisotropy",
              .range = between(1, 8),
              .meaning = "The most that a kernel's longest axis is of its shortest."},
          surface.anisotropy);
    visit(Key{.name = "cull",
              .range = between(0, 0.5),
              .meaning = "A particle makes no drop of its own where the density is lower."},
          surface.cull);
    visit(Key{.name = "union_offset",
              .unit = "cells",
              .range = between(-0.9, 0.9),
              .meaning = "If given, the simulation's own surface is added, this far outward."},
          surface.union_offset);
    visit(Key{.name = "adaptivity",
              .range = between(0, 1),
              .meaning = "Above 0, flat parts get larger triangles."},
          surface.adaptivity);
    visit(Key{.name = "smoothing",
              .range = between(0, 200),
              .meaning = "Passes over the mesh, which do not shrink it."},
          surface.smoothing);
    visit(Key{.name = "wall_overlap",
              .unit = "cells",
              .range = between(0, 0.5),
              .meaning = "How far the mesh enters a collider, and never past its middle."},
          surface.wall_overlap);
    visit(Key{.name = "attributes",
              .meaning = "What the vertices carry besides velocity: speed, vorticity, and any of "
                         "output.channels."},
          surface.attributes);
    visit(Key{.name = "separate_liquids",
              .meaning = "Gives each liquid a closed surface of its own, in the same mesh."},
          surface.separate_liquids);
    visit(Key{.name = "material",
              .meaning = "Meshes only this one of materials, or \"liquid\" for the scene's own."},
          surface.material);
}

} // namespace detail
} // namespace undine
