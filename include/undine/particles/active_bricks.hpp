// Keeps a sparse grid's bricks active around a set of particles, and copies particles to and from
// the host.
#pragma once

#include <undine/grid/brick_grid.hpp>
#include <undine/particles/activation.hpp>
#include <undine/particles/rebin.hpp>

namespace undine {

/// Makes a `BrickGrid` follow particles. A brick is active if it holds a particle or is within two
/// cells of one, and `BrickSettings` can keep more bricks active.
template <SolverConfig C> class ActiveBricks {
public:
    /// `settings.time_to_live` is in units of `frame_time`, which is in seconds.
    explicit ActiveBricks(const GridSpec& spec, const BrickSettings& settings = {},
                          double frame_time = 1)
        : activation_(spec, settings, frame_time), frame_time_(frame_time) {}

    /// Sorts the particles by brick, and makes the grid cover them. Call it after particles have
    /// moved or been added, and then pass fields that must last to `BrickGrid::carry`. Particles
    /// wrap round periodic sides, and are removed if they have passed any other side. Each call
    /// counts as one frame towards `time_to_live`.
    void follow(BackendOf<C>& backend, ParticleStore<C>& particles, BrickGrid<C>& grid) {
        detail::find_particle_bricks(backend, grid.spec(), grid.topology(), particles);
        particles.sort(backend, "sort");
        measure(backend, particles, grid);
        std::vector<Event> notes;
        choose(backend, particles, frame_time_, notes);
        activate(backend, particles, grid);
    }

    // The next three functions are the steps of `follow` after the sort, in order.

    /// Measures the extent of each bin's particles, and the top speed.
    void measure(BackendOf<C>& backend, ParticleStore<C>& particles, const BrickGrid<C>& grid) {
        // Measuring needs each bin's particles but not its brick, so an old topology will do.
        particles.locate_bins(backend, stage, grid.topology().index());
        bounds_.measure(backend, stage, particles);
    }

    /// Chooses the bricks, `elapsed` seconds after the previous choice, and returns whether they
    /// may have changed. It appends a note to `events` when the dense fallback begins or ends.
    bool choose(BackendOf<C>& backend, const ParticleStore<C>& particles, double elapsed,
                std::vector<Event>& events) {
        return activation_.choose(backend, particles, bounds_, elapsed, events);
    }

    /// Makes the chosen bricks the grid's active ones, and finds each bin's brick among them.
    void activate(BackendOf<C>& backend, ParticleStore<C>& particles, BrickGrid<C>& grid) const {
        grid.activate(backend, activation_.keys());
        particles.locate_bins(backend, stage, grid.topology().index());
    }

    /// The largest particle speed at the last `measure`, in the unit of the velocity channel.
    [[nodiscard]] double top_speed() const { return bounds().top_speed(); }
    /// The bounding box of the occupied bricks at the last `measure`.
    [[nodiscard]] const detail::ParticleBounds& bounds() const { return bounds_.of_all(); }
    /// The chosen bricks, and the reasons for which each is active.
    [[nodiscard]] const detail::Activation<C>& activation() const { return activation_; }

    /// Calls `visit(name, buffer)` for each array that a checkpoint must hold. The visitor may
    /// replace the contents.
    template <class Visit> void visit_state(BackendOf<C>& backend, Visit& visit) {
        activation_.visit_state(backend, visit);
    }

private:
    static constexpr StageName stage = "bricks";

    detail::Activation<C> activation_;
    double frame_time_;
    detail::BoundsMeter<C> bounds_;
};

/// Adds particles at rest, at `positions` in metres. Their other channels are zero. They take part
/// from the next `ActiveBricks::follow`. Throws a `UsageError` if one lies outside the domain.
template <class C>
void append_particles(const GridSpec& spec, std::span<const Vector> positions,
                      ParticleStore<C>& particles) {
    using Real = RealOf<C>;
    constexpr auto last =
        static_cast<Real>(C::brick_size * (1 - std::numeric_limits<Real>::epsilon()));
    std::vector<detail::BrickKey> keys;
    Vec3<std::vector<Real>> offsets;
    for (const Vector& position : positions) {
        Int3 brick{};
        for (int axis = 0; axis < 3; ++axis) {
            const double cells = (position[axis] - spec.origin[axis]) / spec.cell_size;
            if (!(cells >= 0 && cells < spec.extent[axis])) {
                throw UsageError("a particle must lie inside the grid's domain");
            }
            brick[axis] = static_cast<int>(cells / C::brick_size);
            offsets[axis].push_back(
                std::min(static_cast<Real>(cells - C::brick_size * brick[axis]), last));
        }
        keys.push_back(detail::key_of(brick));
    }
    const std::size_t first = particles.count();
    particles.extend(keys.size());
    BackendOf<C>::upload(particles.keys() + first, keys.data(), keys.size() * sizeof(keys[0]));
    for (int axis = 0; axis < 3; ++axis) {
        BackendOf<C>::upload(particles.position().out()[axis] + first, offsets[axis].data(),
                             keys.size() * sizeof(Real));
    }
}

/// Copies the positions of the particles that were last sorted to the host, in metres, and in the
/// order in which the channels store them.
template <class C>
[[nodiscard]] std::vector<Vector> download_positions(const GridSpec& spec,
                                                     const ParticleStore<C>& particles) {
    const auto keys = particles.groups().keys.download();
    const auto starts = particles.groups().starts.download();
    std::vector<Vector> positions(starts.empty() ? 0 : starts.back());
    for (int axis = 0; axis < 3; ++axis) {
        const auto offsets = particles.position().components[axis].download();
        for (std::size_t bin = 0; bin < keys.size(); ++bin) {
            const double first = C::brick_size * detail::coordinates_of(keys[bin])[axis];
            for (std::size_t i = starts[bin]; i < starts[bin + 1]; ++i) {
                positions[i][axis] = spec.origin[axis] + spec.cell_size * (first + offsets[i]);
            }
        }
    }
    return positions;
}

} // namespace undine
