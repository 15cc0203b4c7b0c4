// What a scene has changed from the presets of its liquids.
#pragma once

#include <undine/io/scene/encoder.hpp>

namespace undine::detail {

/// Adds a `{key, preset, scene}` for each difference. Null stands for a key that is not set.
inline void add_changes(const OrderedJson& preset, const OrderedJson& own, const std::string& path,
                        OrderedJson& changes) {
    if (preset.is_object() && own.is_object()) {
        OrderedJson both = preset;
        both.update(own);
        for (const auto& entry : both.items()) {
            add_changes(preset.value(entry.key(), OrderedJson()),
                        own.value(entry.key(), OrderedJson()), member_path(path, entry.key()),
                        changes);
        }
    } else if (preset != own) {
        changes.push_back({{"key", path}, {"preset", preset}, {"scene", own}});
    }
}

/// A `{liquid, preset, changes}` for each liquid that has a preset.
UNDINE_SHARED_IO OrderedJson preset_changes(const Scene& scene);

#if defined(UNDINE_DEFINE_SHARED_IO)
// NOLINTNEXTLINE(misc-definitions-in-headers)
UNDINE_SHARED_IO OrderedJson preset_changes(const Scene& scene) {
    OrderedJson list = OrderedJson::array();
    const auto add = [&](const std::string& table, const Liquid& liquid) {
        if (liquid.preset) {
            OrderedJson changes = OrderedJson::array();
            add_changes(encode_json(Liquid{.preset = liquid.preset}), encode_json(liquid), {},
                        changes);
            list.push_back(
                {{"liquid", table}, {"preset", encode_json(liquid.preset)}, {"changes", changes}});
        }
    };
    add("liquid", scene.liquid);
    for (const auto& [name, liquid] : scene.materials) {
        add(member_path("materials", name), liquid);
    }
    return list;
}
#endif

} // namespace undine::detail
