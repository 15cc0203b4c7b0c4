// Scenes at other sizes: Cinematic Scale Lock, and preview quality.
//
// Under the lock, a domain that is s times its reference size moves as it did at that size. Times
// and densities are kept, and each other value is multiplied by sⁿ, where n is its key's
// `scale_power`: 1 for speeds and accelerations, 2 for viscosities and stresses, 3 for surface
// tension, masses and flow rates.
#pragma once

#include <undine/scene/validate.hpp>

namespace undine {

enum class Quality : std::uint8_t { final, preview };

namespace detail {

constexpr std::array<std::string_view, 2> choices(ChoiceOf<Quality> /*tag*/) {
    return {"final", "preview"};
}

/// Scales viscosity by `factor` where it is given as a percentage or as a custom law, neither of
/// which a plain multiplication can scale.
inline void scale_undeclared(Liquid& liquid, double factor) {
    if (auto& percent = liquid.viscosity_percent) {
        const double more = percent_of_viscosity(factor * viscosity_of_percent(0));
        percent->value += more;
        for (Keyframe<double>& keyframe : percent->keyframes) {
            keyframe.value += more;
        }
    }
    if (RheologyLaw& law = liquid.rheology.law; law && factor != 1) {
        law = [given = law, factor](double rate) { return factor * given(rate); };
    }
}

/// Multiplies each number by the power of `factor` that its key declares.
template <class T> void rescale(T& value, double factor, int power) {
    if constexpr (is_optional<T>) {
        if (value) {
            rescale(*value, factor, power);
        }
    } else if constexpr (is_list<T> || is_fixed_array<T>) {
        for (auto& element : value) {
            rescale(element, factor, power);
        }
    } else if constexpr (is_map<T>) {
        for (auto& entry : value) {
            rescale(entry.second, factor, power);
        }
    } else if constexpr (is_animated<T>) {
        rescale(value.value, factor, power);
        for (auto& keyframe : value.keyframes) {
            rescale(keyframe.value, factor, power);
        }
    } else if constexpr (Declared<T>) {
        declare(value,
                [&](const Key& key, auto& member) { rescale(member, factor, key.scale_power); });
        if constexpr (std::same_as<T, Liquid>) {
            scale_undeclared(value, factor * factor);
        }
    } else if constexpr (std::same_as<T, double>) {
        value *= std::pow(factor, power);
    }
}

/// Returns the same shot at physical scale, with presets applied to its liquids and its values
/// keyed in playback time. Such a scene is called physical. The scene must be valid. The result
/// must never be validated, since a key's range bounds what a user gives and not what it scales to.
UNDINE_SHARED Scene physical_scene(Scene scene);

#if defined(UNDINE_DEFINE_SHARED)
// NOLINTNEXTLINE(misc-definitions-in-headers)
UNDINE_SHARED Scene physical_scene(Scene scene) {
    complete_liquids(scene);
    rescale(scene, scale_factor(scene), 0);
    scene.scale = {};
    key_in_playback(scene);
    return scene;
}
#endif

} // namespace detail

/// At preview quality the domain has `preview_resolution` cells along its longest side, or the
/// fewest more that its sides allow, and never more than it had. Throws for a wrong scene.
inline Scene at_quality(Scene scene, Quality quality) {
    validate(scene);
    const double own = detail::longest_side(scene.domain) / detail::cell_size_of(scene.domain);
    Domain preview = scene.domain;
    preview.voxels_per_meter.reset();
    for (int cells = preview.preview_resolution; quality == Quality::preview && cells < own - 1e-6;
         ++cells) {
        preview.resolution = cells;
        const auto suits = [&](int axis) {
            const double extent = detail::extent_of(preview, axis);
            return extent >= 1 && (detail::sides_of(preview)[axis][0].kind != SideKind::periodic ||
                                   std::fmod(extent, detail::periodic_multiple) == 0);
        };
        if (suits(0) && suits(1) && suits(2)) {
            scene.domain = preview;
            break;
        }
    }
    return scene;
}

} // namespace undine
