// Parts liquids that have been stirred together more finely than the grid can see.
//
// The grid has one velocity, so by itself it would keep such an emulsion for ever. A particle whose
// own phase is a small share α of the liquid around it is therefore moved as a droplet of its own
// diameter d, at the terminal velocity v of a drift-flux model:
//
//   18 μ |v| / d² + ¾ ρ |v|² / d = |f| − 21 τ / d,    f = (ρ_own / ρ − 1) ∇p,
//
// in SI units, where ρ, μ and τ are the mixture's density, viscosity and yield stress. Tension also
// draws the particle up the gradient of α, at about the speed of a capillary wave. Neither move
// acts at a sharp interface, and neither adds kinetic energy.
#pragma once

#include <undine/stages/phases/interfacial_tension.hpp>

namespace undine::detail {

/// Stores a phase's share α, and its droplets' travel in one substep, in cells.
template <class C> struct FindDroplets {
    using Real = RealOf<C>;
    using Cell = CellAt<C::brick_size>;

    MixtureView<Real> mixture;
    int phase;
    double diameter; ///< m
    StepScales step;
    Vec3<const Real*> aperture;
    const Real* pressure; ///< Pa, and zero outside the liquid.
    Real* share;
    Vec3<Real*> travel;

    UNDINE_HD void operator()(const Cell& cell) const {
        const double own = mixture.volume_of(phase, cell.index);
        const double all = mixture.volume_of(-1, cell.index);
        share[cell.index] = static_cast<Real>(all > 0 ? own / all : 0);
        const Vector velocity =
            own > 0 && own < all ? terminal_velocity(cell, own / all) : Vector{};
        for (int axis = 0; axis < 3; ++axis) {
            travel[axis][cell.index] =
                static_cast<Real>(clamp(velocity[axis] * step.dt / step.cell_size, -0.5, 0.5));
        }
    }

    [[nodiscard]] UNDINE_HD UNDINE_NOINLINE Vector terminal_velocity(const Cell& cell,
                                                                     double own_share) const {
        const double density = mixture.mean(cell.index, &MaterialData::density);
        const double own_density = mixture.mean_over(cell.index, cell.index, [&](int k) {
            return mixture.materials[k].phase == phase ? mixture.materials[k].density : 0;
        }) / own_share;
        const Vector force = (own_density / density - 1) * pressure_gradient(cell);
        const double excess =
            length(force) - 21 * mixture.mean(cell.index, &MaterialData::yield_stress) / diameter;
        if (excess <= 0) {
            return {};
        }
        const double linear =
            18 * mixture.mean(cell.index, &MaterialData::viscosity) / (diameter * diameter);
        const double speed =
            2 * excess / (linear + sqrt(linear * linear + 3 * density / diameter * excess));
        return (speed / length(force)) * force;
    }

    /// In Pa/m, and one-sided beside air and walls.
    [[nodiscard]] UNDINE_HD Vector pressure_gradient(const Cell& cell) const {
        Vector gradient{};
        for (int axis = 0; axis < 3 && pressure[cell.index] != 0; ++axis) {
            int count = 0;
            for (int end = 0; end < 2; ++end) {
                const int other = cell.beside(axis, end);
                if (pressure[other] != 0 && aperture[axis][end == 0 ? cell.index : other] > 0) {
                    gradient[axis] += (2 * end - 1) * (pressure[other] - pressure[cell.index]);
                    ++count;
                }
            }
            gradient[axis] /= max(count, 1) * step.cell_size;
        }
        return gradient;
    }
};

/// Stores the move of each particle of one phase. The tile's pairs hold α and the travel.
template <class C> struct MoveDroplets {
    using Real = RealOf<C>;

    WallView<C> walls;
    Real phase;
    const Real* phase_of_source;
    int sources;
    const Real* source;
    Real pull; ///< Cells for each unit by which α falls short.
    Vec3<const Real*> position;
    Vec3<const Real*> other_nudge; ///< May be null.
    Vec3<Real*> nudge;

    template <class Particles, class Tile>
    UNDINE_HD void operator()(const Particles& particles, const Tile& tile) const {
        using Lane = LaneOf<Particles>;
        const Lane zero = lanes<Lane>(0);
        const auto is_own = LaneTraits<Lane>::look_up(
                                phase_of_source, clamp(particles.load(source), zero,
                                                       lanes<Lane>(sources - 1))) == Lane(phase);
        if (!any(is_own)) {
            return;
        }
        const Vec3<Lane> at = load_vector(particles, position);
        const auto first = sample_pair(walls, particles.brick(), tile, 0, cell_centres, at);
        const auto second = sample_pair(walls, particles.brick(), tile, 1, cell_centres, at);
        // At a sharp interface α is a half, less what the particles' unevenness explains.
        const Lane share = first[0].value;
        const Lane dispersed =
            clamp(lanes<Lane>(4) * (lanes<Lane>(0.65) - share), zero, lanes<Lane>(1));
        const Lane drawn = Lane(pull) * max(lanes<Lane>(0.45) - share, zero) /
                           max(length(first[0].gradient), lanes<Lane>(0.25));
        const Vec3<Lane> move =
            dispersed * Vec3<Lane>{first[1].value, second[0].value, second[1].value} +
            drawn * first[0].gradient;
        UNDINE_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            const Lane other = other_nudge[0] != nullptr ? particles.load(other_nudge[axis]) : zero;
            particles.store(nudge[axis],
                            select(is_own, other + move[axis], particles.load(nudge[axis])));
        }
    }
};

template <class C> class Parting {
public:
    using Real = RealOf<C>;

    /// The scene must be physical.
    explicit Parting(const Scene& scene) : per_cell_(scene.particles.per_cell) {
        for (const PhasePair& pair : phase_pairs_of(scene)) {
            for (const int phase : {pair.first, pair.second}) {
                tension_of_phase_[phase] = std::max(tension_of_phase_[phase], pair.tension);
            }
        }
        const std::vector<const Liquid*> liquids = liquids_in_use(scene);
        std::vector<Real> phases;
        phases.reserve(scene.emitter.size());
        for (const Emitter& emitter : scene.emitter) {
            phases.push_back(static_cast<Real>(phase_index(liquids, liquid_of(scene, emitter))));
        }
        phase_of_source_.upload(phases);
    }

    /// Returns `nudge`, which may be null, plus each particle's move in cells. `pressure` is in Pa.
    Vec3<const Real*> find(BackendOf<C>& backend, ScratchPool<C>& pool, const Walls<C>& walls,
                           const MixtureView<Real>& mixture, const StepScales& step,
                           const Field<C>& pressure, const Vec3<const Real*>& nudge,
                           const ParticleStore<C>& particles) {
        if (tension_of_phase_.empty()) {
            return nudge;
        }
        nudge_.resize(particles.count());
        Lease<C, 1> share = pool.template lease<1>();
        Lease<C, 3> travel = pool.template lease<3>();
        const double diameter = step.cell_size * std::cbrt(6 / (std::numbers::pi * per_cell_));
        for (const auto& [phase, tension] : tension_of_phase_) {
            for_each_cell(backend, stage, walls.view().bricks,
                          FindDroplets<C>{mixture, phase, diameter, step, walls.aperture(),
                                          pressure.data(), share[0].data(), travel.out()});
            const double capillary_steps =
                step.dt * std::sqrt(2 * std::numbers::pi * tension /
                                    (step.density * std::pow(step.cell_size, 3)));
            const std::array<FieldPair<Real>, 2> pairs{
                {{share[0].data(), travel[0].data()}, {travel[1].data(), travel[2].data()}}};
            backend.gather(
                stage, walls.view().bricks, particles.bins(), pairs,
                MoveDroplets<C>{
                    walls.view(), static_cast<Real>(phase), phase_of_source_.data(),
                    static_cast<int>(phase_of_source_.size()),
                    particles.find(channel_name(Attribute::source))->components[0].data(),
                    static_cast<Real>(0.6 * std::min(capillary_steps, 1.0)),
                    particles.position().in(), nudge, nudge_.out()});
        }
        return nudge_.in();
    }

private:
    static constexpr StageName stage = "phases";

    int per_cell_;
    /// Each phase's highest tension against another, in N/m. Empty if there is only one phase.
    std::map<int, double> tension_of_phase_;
    Array<C, Real> phase_of_source_;
    Fields<C, 3> nudge_;
};

} // namespace undine::detail
