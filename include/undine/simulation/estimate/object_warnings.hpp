// Warnings about a scene's objects, which both a simulation and its estimate give.
#pragma once

#include <undine/objects/animated_object.hpp>
#include <undine/scene/validate_objects.hpp>

namespace undine::detail {

/// One warning for all the emitters that are not `used`.
inline std::vector<Event> empty_emitter_warnings(const Scene& scene, const std::vector<int>& used) {
    std::string names;
    for (std::size_t i = 0; i < used.size(); ++i) {
        if (used[i] == 0) {
            names += (names.empty() ? "" : ", ") + label_of("emitter", i, scene.emitter[i].name);
        }
    }
    if (used.empty()) {
        return {{"no_liquid", "the scene has no emitter, so there is no liquid"}};
    }
    if (std::ranges::all_of(scene.emitter, gives_air)) {
        return {{"no_liquid", "every emitter gives air, so there is no liquid"}};
    }
    if (names.empty()) {
        return {};
    }
    return {{"empty_emitter", "no liquid comes from " + names +
                                  ": an emitter must lie in the domain, outside colliders and "
                                  "earlier emitters, and be about half a cell thick"}};
}

/// Joins the messages of each code, so that every object is named though a code is reported once.
inline void add_warnings(std::vector<Event>& warnings, const std::vector<Event>& more) {
    for (const Event& event : more) {
        if (const auto same = std::ranges::find(warnings, event.code, &Event::code);
            same != warnings.end()) {
            same->message += "; " + event.message;
        } else {
            warnings.push_back(event);
        }
    }
}

inline void add_warnings(std::vector<Event>& warnings, const AnimatedObjects& objects) {
    for (const auto& object : objects) {
        add_warnings(warnings, object->warnings());
    }
}

} // namespace undine::detail
