// The particles' bounding boxes, for each bin and overall, and their top speed.
#pragma once

#include <undine/backend/atomics.hpp>
#include <undine/particles/store.hpp>

#include <bit>

namespace undine::detail {

/// Bounds of all particles. Each member is a maximum, so that `atomic_max` can merge bins.
struct ParticleBounds {
    /// The bits of a double. Non-negative doubles order as their bits do.
    AtomicSum top_speed_bits = 0;
    Int3 negated_low{-(1 << key_bits), -(1 << key_bits), -(1 << key_bits)};
    Int3 high{};

    [[nodiscard]] double top_speed() const { return std::bit_cast<double>(top_speed_bits); }
    /// The box round the occupied bricks, both ends included.
    [[nodiscard]] Int3 lowest_brick() const { return -1 * negated_low; }
    [[nodiscard]] Int3 highest_brick() const { return high; }
};

/// For one bin: minus the lowest position and the highest, by axis, then the top squared speed.
template <class Real> using BinBounds = std::array<Real, 7>;

template <class Real> struct MeasureBin {
    Vec3<const Real*> position;
    Vec3<const Real*> velocity;

    template <class Particles>
    UNDINE_HD BinBounds<LaneOf<Particles>> operator()(const Particles& particles) const {
        const auto at = load_vector(particles, position);
        const auto v = load_vector(particles, velocity);
        return {-at[0], -at[1], -at[2], at[0], at[1], at[2], dot(v, v)};
    }
};

template <class Real> struct MergeBounds {
    const BrickKey* bin_keys;
    const BinBounds<Real>* bin_bounds;
    ParticleBounds* bounds;

    UNDINE_HD void operator()(std::size_t bin) const {
        const Int3 brick = coordinates_of(bin_keys[bin]);
        atomic_max(&bounds->top_speed_bits, bits_of(sqrt(static_cast<double>(bin_bounds[bin][6]))));
        for (int axis = 0; axis < 3; ++axis) {
            atomic_max(&bounds->negated_low[axis], -brick[axis]);
            atomic_max(&bounds->high[axis], brick[axis]);
        }
    }
};

template <class C> class BoundsMeter {
public:
    void measure(BackendOf<C>& backend, StageName stage, const ParticleStore<C>& particles) {
        using Real = RealOf<C>;
        const Bins bins = particles.bins();
        of_bins_.resize(bins.count);
        backend.max_per_bin(stage, bins, of_bins_.data(),
                            MeasureBin<Real>{particles.position().in(), particles.velocity().in()});
        of_all_ = backend.template total_of<ParticleBounds>([&](ParticleBounds* merged) {
            backend.map(stage, bins.count,
                        MergeBounds<Real>{particles.groups().keys.data(), of_bins_.data(), merged});
        });
    }

    [[nodiscard]] const BinBounds<RealOf<C>>* of_bins() const { return of_bins_.data(); }
    [[nodiscard]] const ParticleBounds& of_all() const { return of_all_; }

private:
    Array<C, BinBounds<RealOf<C>>> of_bins_;
    ParticleBounds of_all_;
};

} // namespace undine::detail
