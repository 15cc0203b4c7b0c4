// The plain data that one substep hands to the next, apart from each object's own.
#pragma once

#include <undine/stages/advection/attributes.hpp>
#include <undine/stages/air/pockets.hpp>
#include <undine/stages/liquid_fields.hpp>
#include <undine/stages/viscosity/elastic_stress.hpp>

namespace undine::detail {

struct Clock {
    double playback = 0; ///< s
    double physical = 0; ///< s, including any pre-roll.
    /// The last substep's length in seconds, but at least a tenth of this member's previous value.
    double step = 0;

    /// Whether a substep is suddenly far shorter than the last. The pressure of such a substep
    /// mostly removes the divergence that the transfers left, and says nothing about the liquid.
    [[nodiscard]] bool is_sliver(double dt) const { return dt < 0.1 * step; }
};

template <class C> struct LastingState {
    Clock clock;
    ParticleStore<C> particles;
    LastingFields<C> fields;
    AirState air;
};

/// Returns a state with no particles, but with the channels and fields that a physical scene needs.
template <class C> LastingState<C> empty_state_for(const Scene& scene) {
    LastingState<C> state;
    state.fields.keeps = fields_kept_by(scene);
    if (scene.numerics.transfer == Transfer::apic) {
        state.particles.add_channel(std::string(affine_channel), 9);
    }
    add_attributes(scene, state.particles);
    if (has_memory(scene)) {
        state.particles.add_channel(std::string(memory_channel), 6);
    }
    return state;
}

} // namespace undine::detail
