// Keeps saved particles with their emitters, and so with their materials, when a scene's emitters
// have changed. A particle's `source` is only an index.
#pragma once

#include <undine/simulation/saving/records.hpp>
#include <undine/stages/sources/sources.hpp>

namespace undine::detail {

inline constexpr std::string_view source_record = "particles.source.0";

struct EmitterIdentity {
    std::string name;     ///< "emitter.tap" or "emitter[1]".
    std::string material; ///< "materials.honey" or "liquid".

    bool operator==(const EmitterIdentity&) const = default;
};

using Identities = std::vector<EmitterIdentity>;

/// A scene without emitters gets one unnamed identity, for any liquid that a saved state gave it.
inline Identities identities_of(const Scene& scene) {
    Identities identities;
    for (const Emitter& emitter : scene.emitter) {
        const auto& material = giver_of(scene, emitter).material;
        identities.push_back({state_name("emitter", emitter, identities.size()),
                              material ? "materials." + *material : "liquid"});
    }
    return identities.empty() ? Identities{{"", "liquid"}} : identities;
}

inline void write_identities(RecordWriter& writer, const Scene& scene) {
    std::size_t index = 0;
    for (const auto& [name, material] : identities_of(scene)) {
        const std::string path = element_path("scene.emitter", index++);
        writer.put(path + ".name", name.data(), name.size());
        writer.put(path + ".material", material.data(), material.size());
    }
}

inline Identities read_identities(const Records& records) {
    const auto words = [&](const std::string& name) {
        const std::vector<char> letters = records.values<char>(name);
        return std::string(letters.begin(), letters.end());
    };
    Identities identities;
    for (std::string path = "scene.emitter[0]"; records.has(path + ".name");
         path = element_path("scene.emitter", identities.size())) {
        identities.push_back({words(path + ".name"), words(path + ".material")});
    }
    return identities;
}

inline bool has_several_materials(const Identities& identities) {
    return std::ranges::any_of(identities, [&](const EmitterIdentity& one) {
        return one.material != identities[0].material;
    });
}

/// The index in `now` for liquid whose emitter is not known, in a state with one material.
inline std::size_t successor_by_material(const Identities& saved, const Identities& now) {
    const std::string& material = saved[0].material;
    if (const auto successor = std::ranges::find(now, material, &EmitterIdentity::material);
        successor != now.end()) {
        return static_cast<std::size_t>(successor - now.begin());
    }
    const auto remains = [&](const EmitterIdentity& one) {
        return std::ranges::count(now, one.name, &EmitterIdentity::name) > 0;
    };
    // In this case every emitter has deliberately been given the same new material.
    if (!has_several_materials(now) && std::ranges::all_of(saved, remains)) {
        return 0;
    }
    throw SceneError("emitter", text("the saved particles are of [", material,
                                     "], which no emitter now gives; keep one that does"));
}

/// The index in `now` for the liquid of `saved[index]`.
inline std::size_t successor_of(std::size_t index, const Identities& saved, const Identities& now) {
    const EmitterIdentity& old = saved[index];
    const bool mixed = has_several_materials(saved) || has_several_materials(now);
    const auto successor = std::ranges::find(now, old.name, &EmitterIdentity::name);
    // An unnamed emitter with another material at the same index could well be another emitter.
    if (successor != now.end() &&
        (!mixed || *successor == old || old.name.starts_with("emitter."))) {
        return static_cast<std::size_t>(successor - now.begin());
    }
    if (!mixed || old.name.empty()) {
        return successor_by_material(saved, now);
    }
    throw SceneError(
        "emitter",
        text("the saved state has particles of [", old.material, "] from ", old.name, ", which ",
             successor == now.end() ? "is gone or renamed"
                                    : "has no name and now gives [" + successor->material + "]",
             "; where liquids mix, an emitter must stay, under its name or else with its index "
             "and material"));
}

/// Renumbers the `source` of the `count` saved particles for the scene's emitters. Throws a
/// SceneError if some of them would change their material by accident.
inline void match_emitters(Records& records, const Scene& scene, std::size_t count) {
    const Identities saved = read_identities(records);
    const Identities now = identities_of(scene);
    if (saved.empty() || count == 0) {
        return;
    }
    if (!records.has(source_record)) {
        require_sound(!has_several_materials(saved), source_record, "is missing");
        // The first emitter's index needs no record.
        if (const std::size_t successor = successor_by_material(saved, now); successor > 0) {
            records.set(std::string(source_record),
                        std::vector<float>(count, static_cast<float>(successor)));
        }
        return;
    }
    std::vector<float> sources = records.values<float>(source_record);
    std::vector<std::optional<std::size_t>> successors(saved.size());
    for (float& source : sources) {
        require_sound(source >= 0 && source < static_cast<float>(saved.size()), source_record,
                      "is out of range");
        const auto index = static_cast<std::size_t>(source);
        std::optional<std::size_t>& successor = successors[index];
        if (!successor) {
            successor = successor_of(index, saved, now);
        }
        source = static_cast<float>(*successor);
    }
    records.set(std::string(source_record), sources);
}

} // namespace undine::detail
