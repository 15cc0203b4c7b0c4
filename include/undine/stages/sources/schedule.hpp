// When emitters and outflows are on, by their `start`, their `stop` and their switch.
#pragma once

#include <undine/geometry/bounds.hpp>
#include <undine/objects/substep_span.hpp>
#include <undine/scene/switches.hpp>

namespace undine::detail {

/// The share of a span in which an object is on. Its switch must not change within the span.
template <class Timed> double share_on(const Timed& object, const Span& span) {
    if (!is_enabled(object, (span.from + span.to) / 2)) {
        return 0;
    }
    const double start = object.start.value_or(-far_away);
    const double stop = object.stop.value_or(far_away);
    if (span.to == span.from) {
        return start <= span.from && span.from < stop ? 1 : 0;
    }
    const double share =
        (std::min(span.to, stop) - std::max(span.from, start)) / (span.to - span.from);
    return share > 1e-9 ? share : 0;
}

inline bool fills_at_start(const Emitter& emitter) {
    return is_on(emitter, 0) && !emitter.rate && !emitter.normal_speed;
}

/// Whether an object is on in the substep that starts at a time.
template <class Timed> bool is_on_from(const Timed& object, double time, double fps) {
    return is_on(object, time + (has_keyed_switch(object) ? switch_rounding / fps : 0));
}

/// The mean rate in m³/s over the whole span, of which the emitter may be on for only a part.
inline double mean_rate(const Emitter& emitter, const Animated<double>& rate, const Span& span) {
    return share_on(emitter, span) *
           rate.mean(std::max(span.from, emitter.start.value_or(span.from)),
                     std::min(span.to, emitter.stop.value_or(span.to)));
}

} // namespace undine::detail
