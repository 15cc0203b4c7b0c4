// Chooses the active bricks, and records why each is active.
//
// Keys are proposed for the 3³ bricks around each bin, then for the bricks that were active before,
// then under the dense fallback for all of the domain's. Grouping the proposals by key gives the
// active bricks.
#pragma once

#include <undine/core/error.hpp>
#include <undine/core/event.hpp>
#include <undine/core/text.hpp>
#include <undine/grid/brick_range.hpp>
#include <undine/particles/bounds.hpp>
#include <undine/particles/brick_settings.hpp>

#include <limits>

namespace undine::detail {

struct BrickState {
    unsigned reasons = 0; ///< A mask of `brick_reason` bits.
    float life = 0;       ///< Seconds for which the brick stays active without being needed.
};

/// Writes proposal `i`: a key and its reason, or `no_key` if no reason applies.
template <class C> struct ProposeBricks {
    BrickRange range;
    std::size_t bins;
    const BrickKey* bin_keys;
    const BinBounds<RealOf<C>>* bin_bounds;
    int extra_halo;
    float time_to_live; ///< s
    std::size_t former_count;
    const BrickKey* former_keys;
    const BrickState* former_states;
    float elapsed; ///< s
    BrickKey* keys;
    BrickState* states;

    UNDINE_HD void operator()(std::size_t i) const {
        const std::size_t former = i - 27 * bins;
        BrickKey key = no_key;
        BrickState state{};
        if (i < 27 * bins) {
            const Int3 offset = around_offset(static_cast<int>(i % 27));
            key = range.key(coordinates_of(bin_keys[i / 27]) + offset);
            state = {reason_for(bin_bounds[i / 27], offset), time_to_live};
        } else if (former < former_count) {
            const float life = former_states[former].life - elapsed;
            key = former_keys[former];
            state = {life > 0 ? brick_reason::retained : 0, life};
        } else {
            key = range.nth_key(static_cast<int>(former - former_count));
            state.reasons = brick_reason::dense;
        }
        keys[i] = state.reasons != 0 ? key : no_key;
        states[i] = state;
    }

    [[nodiscard]] UNDINE_HD unsigned reason_for(const BinBounds<RealOf<C>>& bin,
                                                const Int3& offset) const {
        const auto within = [&](int halo) {
            bool reached = true;
            for (int axis = 0; axis < 3; ++axis) {
                reached = reached && (offset[axis] >= 0 || -bin[axis] < halo) &&
                          (offset[axis] <= 0 || bin[3 + axis] >= C::brick_size - halo);
            }
            return reached;
        };
        if (dot(offset, offset) == 0) {
            return brick_reason::particles;
        }
        if (within(brick_halo)) {
            return brick_reason::stencil;
        }
        return within(brick_halo + extra_halo) ? brick_reason::extra_halo : 0;
    }
};

/// The number of active bricks for each reason.
struct BrickCensus {
    std::array<int, brick_reason_names.size()> by_reason{};
    int in_use = 0; ///< Bricks that would be active without the dense fallback.
};

/// Combines all proposals for one brick: the union of their reasons, and the longest life.
struct MergeProposals {
    const std::uint32_t* starts;
    const std::uint32_t* order;
    const BrickState* proposed;
    BrickState* states;

    UNDINE_HD void operator()(std::size_t brick) const {
        BrickState state{};
        for (std::uint32_t i = starts[brick]; i < starts[brick + 1]; ++i) {
            state = {state.reasons | proposed[order[i]].reasons,
                     max(state.life, proposed[order[i]].life)};
        }
        // A brick that is needed now is not merely retained.
        const bool needed = (state.reasons & (brick_reason::retained - 1)) != 0;
        states[brick] = {needed ? state.reasons & ~brick_reason::retained : state.reasons,
                         state.life};
    }
};

struct CountReasons {
    const BrickState* states;
    BrickCensus* census;

    UNDINE_HD void operator()(std::size_t brick) const {
        for (std::size_t bit = 0; bit < census->by_reason.size(); ++bit) {
            if ((states[brick].reasons >> bit & 1U) != 0) {
                atomic_add(&census->by_reason[bit], 1);
            }
        }
        if (states[brick].reasons != brick_reason::dense) {
            atomic_add(&census->in_use, 1);
        }
    }
};

template <class C> class Activation {
public:
    /// `frame_time` is the length of a frame in seconds.
    Activation(const GridSpec& grid, const BrickSettings& settings, double frame_time)
        : range_(grid, C::brick_size), settings_(settings),
          time_to_live_(static_cast<float>(settings.time_to_live * frame_time)) {}

    /// Chooses the bricks for sorted particles, `elapsed` seconds after the previous choice.
    /// Returns whether the set of bricks may have changed.
    bool choose(BackendOf<C>& backend, const ParticleStore<C>& particles,
                const BoundsMeter<C>& bounds, double elapsed, std::vector<Event>& events) {
        swap(chosen_.keys, former_keys_);
        swap(states_, former_states_);
        const bool was_dense = dense();
        const auto gather_proposals = [&](bool with_all) {
            const std::size_t bins = particles.groups().count();
            const std::size_t count = 27 * bins + former_keys_.size() +
                                      (with_all ? static_cast<std::size_t>(range_.count()) : 0);
            proposed_keys_.resize(count);
            proposed_states_.resize(count);
            backend.map(stage, count,
                        ProposeBricks<C>{range_, bins, particles.groups().keys.data(),
                                         bounds.of_bins(), settings_.extra_halo, time_to_live_,
                                         former_keys_.size(), former_keys_.data(),
                                         former_states_.data(), static_cast<float>(elapsed),
                                         proposed_keys_.data(), proposed_states_.data()});
            backend.group(stage, proposed_keys_.data(), count, chosen_);
            states_.resize(chosen_.count());
            backend.map(stage, states_.size(),
                        MergeProposals{chosen_.starts.data(), chosen_.order.data(),
                                       proposed_states_.data(), states_.data()});
            take_census(backend);
        };

        gather_proposals(was_dense && settings_.dense_fallback);
        const double share = census_.in_use / range_.count();
        if (settings_.dense_fallback &&
            (was_dense ? share < settings_.sparse_below : share >= settings_.dense_above)) {
            gather_proposals(!was_dense);
            events.push_back(
                {was_dense ? "bricks_sparse" : "bricks_dense",
                 text(std::round(100 * share), "% of the domain's bricks are in use, ",
                      was_dense ? "below numerics.bricks.sparse_below, so only those are active"
                                : "which reaches numerics.bricks.dense_above, so all are active"),
                 Severity::note});
        }
        if (chosen_.count() >= std::numeric_limits<int>::max() / C::brick_cells) {
            throw Error("the liquid covers more than 2^31 cells, the most that Undine can index");
        }
        return !(was_dense && dense());
    }

    template <class Visit> void visit_state(BackendOf<C>& backend, Visit& visit) {
        visit("bricks.keys", chosen_.keys);
        states_.resize_keeping(chosen_.keys.size());
        std::vector<BrickState> states = states_.download();
        const auto visit_member = [&](std::string_view name, auto member) {
            std::vector<std::remove_reference_t<decltype(states[0].*member)>> values(states.size());
            std::ranges::transform(states, values.begin(), member);
            visit_on_host<C>(visit, name, std::span(values));
            for (std::size_t brick = 0; brick < states.size(); ++brick) {
                states[brick].*member = values[brick];
            }
        };
        visit_member("bricks.reasons", &BrickState::reasons);
        visit_member("bricks.life", &BrickState::life);
        states_.upload(states);
        take_census(backend);
    }

    [[nodiscard]] const Array<C, BrickKey>& keys() const { return chosen_.keys; }
    [[nodiscard]] const Array<C, BrickState>& states() const { return states_; }
    [[nodiscard]] const BrickCensus& census() const { return census_; }

private:
    static constexpr StageName stage = "bricks";

    [[nodiscard]] bool dense() const { return census_.by_reason.back() > 0; }

    void take_census(BackendOf<C>& backend) {
        census_ = backend.template total_of<BrickCensus>([&](BrickCensus* census) {
            backend.map(stage, states_.size(), CountReasons{states_.data(), census});
        });
    }

    BrickRange range_;
    BrickSettings settings_;
    float time_to_live_;

    Groups<BackendOf<C>> chosen_;
    Array<C, BrickState> states_;
    BrickCensus census_;

    Array<C, BrickKey> former_keys_;
    Array<C, BrickState> former_states_;
    Array<C, BrickKey> proposed_keys_;
    Array<C, BrickState> proposed_states_;
};

} // namespace undine::detail
