// Warnings about colliders and outflows whose surface never comes into the domain. The usual cause
// is a mesh that was modelled in millimetres or centimetres.
#pragma once

#include <undine/objects/animated_object.hpp>
#include <undine/scene/grid_spec.hpp>
#include <undine/scene/validate_objects.hpp>
#include <undine/simulation/estimate/spread.hpp>

#include <iomanip>

namespace undine::detail {

/// The object's bounding box at `time`, in cells.
inline Bounds bounds_at(AnimatedObject& animation, double time) {
    Bounds bounds;
    for (const PosedShape& posed : animation.shapes_at(time)) {
        bounds.include(Bounds{posed.shape.low, posed.shape.high});
    }
    return bounds;
}

/// Whether an object that follows its keyframes may ever overlap `domain`.
inline bool may_reach(const Object& object, AnimatedObject& animation, const Bounds& domain) {
    // Posing a deforming mesh moves all its vertices, so it is sampled only at its keyframes.
    const int samples = animation.deforms() ? 1 : 64;
    Bounds last = bounds_at(animation, 0);
    double from = 0;
    bool reaches = !last.within(domain).empty();
    for (const PoseKeyframe& key : object.keyframes) {
        for (int sample = 1; sample <= samples && !reaches; ++sample) {
            // Times are jittered, since even spacing could catch a spinning object in the same pose
            // every time.
            const double share =
                sample == samples ? 1 : (sample - RandomKey(sample).uniform(0)) / samples;
            Bounds swept = std::exchange(last, bounds_at(animation, mix(from, key.time, share)));
            swept.include(last);
            reaches = !swept.within(domain).empty();
        }
        from = key.time;
    }
    return reaches;
}

/// Whether all of `domain` lies on one side of an object's surface, at the start.
inline bool surrounds(AnimatedObject& animation, const Bounds& domain) {
    const Vector centre = 0.5 * (domain.low + domain.high);
    const std::vector<PosedShape> shapes = animation.shapes_at(0);
    const auto is_clear = [&](const PosedShape& posed) {
        return abs(posed.shape.distance(centre)) > length(domain.high - centre);
    };
    const auto buries = [&](const PosedShape& posed) {
        return posed.shape.distance(centre) < 0 &&
               share_of_box(
                   domain, [&](const Vector& at) { return posed.shape.distance(at) < 0; }) == 1;
    };
    return std::ranges::all_of(shapes, is_clear) || std::ranges::any_of(shapes, buries);
}

/// Why an object seems misplaced; empty if it does not.
template <class Kind>
std::string_view misplacement_of(const Kind& object, AnimatedObject& animation,
                                 const Bounds& domain) {
    const Bounds start = bounds_at(animation, 0);
    const bool vast = length(start.high - start.low) > 10 * length(domain.high - domain.low);
    // Where a sequence or a floating body will go is not known yet, so only its size can tell.
    bool path_is_known = !object.mesh_sequence;
    if constexpr (std::same_as<Kind, Collider>) {
        path_is_known = path_is_known && !floats(object);
    }
    if (path_is_known ? !may_reach(object, animation, domain.grown(1))
                      : vast && start.within(domain).empty()) {
        return "lies wholly outside the domain";
    }
    if (vast && !animation.animated() && !start.within(domain).empty() &&
        surrounds(animation, domain)) {
        return "is so large that its surface misses the domain";
    }
    // A model in millimetres that stands at the origin has its base in the domain. Unlike a ground
    // or a room, it dwarfs the domain along every axis.
    const Vector size = (1 / length(domain.high - domain.low)) * (start.high - start.low);
    return animation.is_mesh() && std::ranges::max(size) > 100 && std::ranges::min(size) > 30
               ? "is over a hundred times as large as the domain"
               : "";
}

/// `objects` is the scene's list named `list`, such as "collider", and `animations` has one entry
/// for each of them.
inline std::vector<Event> misplaced_objects(const Scene& scene, const auto& objects,
                                            const std::string& list,
                                            const AnimatedObjects& animations) {
    const GridSpec grid = grid_of(scene.domain);
    const auto point = [&](const Vector& cells) {
        const Vector at = grid.origin + grid.cell_size * cells;
        return text(std::setprecision(4), '(', at[0], ", ", at[1], ", ", at[2], ')');
    };
    std::vector<Event> warnings;
    for (std::size_t i = 0; i < animations.size(); ++i) {
        if (const auto why = misplacement_of(objects[i], *animations[i], {{}, grid.extent});
            !why.empty()) {
            const Bounds start = bounds_at(*animations[i], 0);
            warnings.push_back(
                {"outside_domain", text(label_of(list, i, objects[i].name), ' ', why, ": it spans ",
                                        point(start.low), " to ", point(start.high), " m")});
        }
    }
    if (!warnings.empty()) {
        warnings.back().message += ". Lengths are in metres, so a shape in millimetres needs "
                                   "scale = 0.001, and one in centimetres 0.01";
    }
    return warnings;
}

} // namespace undine::detail
