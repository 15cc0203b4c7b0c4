// Conduction of the heat that particles carry:
//
//   ρ Dh/Dt = ∇·(k ∇T),
//
// with the enthalpy h of material/thermal.hpp. The particles give each cell i a heat capacity C_i
// and a mean temperature T_i. Explicit passes over the links between cells, which are implicit in
// the exchange with the surroundings, then give each cell a change δ_i. A particle p takes up
//
//   c Σ w_ip (δ_i + β_i (T_i − T_p))
//
// of heat for each kilogram, where w is the trilinear weight. The term in β evens out the particles
// of one cell, and adds up to nothing, so heat is conserved. β_i is at least the share of its
// temperature that the cell has exchanged. So each new temperature is a mean of old ones and of the
// surroundings', and none overshoots, whatever the step.
//
// With the diffusion number D = k dt / (ρ c Δx²), β is min(3 D, 1) in the bulk. Passing to the grid
// and back diffuses too, as much as a diffusion number of β / 6 does, so the links are given only
// the rest. Latent heat enters when a particle turns its new enthalpy into a temperature.
#pragma once

#include <undine/stages/heat/surroundings.hpp>

namespace undine::detail {

/// Stores each particle's ρ c, ρ c T and k.
template <class Real> struct FindHeatContent {
    ThermalParticles<Real> particles;
    Vec3<Real*> values;

    UNDINE_HD void operator()(std::size_t i) const {
        const ThermalLaw& law = particles.law(i);
        const auto capacity = static_cast<Real>(law.heat_capacity());
        values[0][i] = capacity;
        values[1][i] = capacity * particles.temperature[i];
        values[2][i] = static_cast<Real>(law.conductivity);
    }
};

/// Turns each cell's heat into its temperature, and limits its diffusivity. It also finds `cover`,
/// which falls from 1 in the liquid to 0 in the air over two cells, so that the length of its
/// gradient is the free surface's area.
template <class Real> struct PrepareHeatCells {
    Vec3<const Real*> aperture;
    const Real* level_set;
    const Real* capacity;
    Real highest_diffusivity;
    Real* temperature;
    Real* conductivity;
    Real* cover;
    Real* change;

    [[nodiscard]] auto halo() const { return std::tie(aperture, level_set); }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        const Lane zero = lanes<Lane>(0);
        const Lane one = lanes<Lane>(1);
        const Lane own = site.load(capacity);
        site.store(temperature,
                   select(own > zero, site.load(temperature) / max(own, lanes<Lane>(1e-20)), zero));
        site.store(conductivity, min(site.load(conductivity), Lane(highest_diffusivity) * own));
        site.store(change, zero);
        const Lane level = site.load(level_set);
        Lane highest = level;
        UNDINE_UNROLL
        for (int side = 0; side < 6; ++side) {
            highest = select(on_side(site, aperture, side) > zero,
                             max(highest, site.load(level_set, side / 2, side % 2)), highest);
        }
        // Inside the liquid, the level set holds only the particles' unevenness.
        site.store(cover,
                   select(highest < zero, one, clamp(lanes<Lane>(0.5) * (one - level), zero, one)));
    }
};

/// What each cell exchanges in a whole substep, in the unit of the cells' summed ρ c.
template <class Pointer> struct HeatExchange {
    Vec3<Pointer> link; ///< The conductance of each low face, times dt.
    Pointer loss;       ///< The conductance to the surroundings, times dt.
    Pointer inflow;     ///< The heat that they would give at the cell's first temperature.
    Pointer relaxation; ///< β
};

template <class C> struct FindHeatExchange {
    using Real = RealOf<C>;

    Surroundings<C> surroundings;
    Vec3<const Real*> aperture;
    const Real* weight; ///< The sum of the particles' weights, as the next two are of ρ c and of k.
    const Real* capacity;
    const Real* conductivity;
    const Real* temperature;
    const Real* cover;
    double per_cell;
    double cell_size;
    double dt;
    HeatExchange<Real*> to;

    UNDINE_HD void operator()(const CellAt<C::brick_size>& cell) const {
        const int i = cell.index;
        std::array<double, 6> links{};
        HeatLoss loss;
        double relaxation = 0;
        if (const double own = link_strength(i); own > 0 && weight[i] > 0) {
            Vector fall{};
            double exchanged = 0;
            for (int side = 0; side < 6; ++side) {
                const int other = cell.beside(side / 2, side % 2);
                const double open = aperture[side / 2][side % 2 == 0 ? i : other];
                const double theirs = open != blocked_face ? link_strength(other) : 0;
                links[side] = 2 * own * theirs / (own + theirs);
                exchanged += links[side];
                // The fuller of two cells takes the surface between them.
                fall[side / 2] += max(open, 0.0) * max<double>(cover[i] - cover[other], 0);
            }
            loss = loss_of(cell, length(fall));
            relaxation =
                min(max(exchanged + loss.conductance, 3 * diffusion(i)) / capacity[i], 1.0);
        }
        for (int side = 0; side < 6; side += 2) {
            to.link[side / 2][i] = static_cast<Real>(links[side]);
        }
        to.loss[i] = static_cast<Real>(loss.conductance);
        to.inflow[i] = static_cast<Real>(loss.inflow);
        to.relaxation[i] = static_cast<Real>(relaxation);
    }

    /// C D
    [[nodiscard]] UNDINE_HD double diffusion(int cell) const {
        return dt / (cell_size * cell_size) * conductivity[cell];
    }

    /// C (D − β / 6)
    [[nodiscard]] UNDINE_HD double link_strength(int cell) const {
        return max(diffusion(cell) / 2, diffusion(cell) - capacity[cell] / 6.0);
    }

    [[nodiscard]] UNDINE_HD HeatLoss loss_of(const CellAt<C::brick_size>& cell,
                                             double surface) const {
        const int i = cell.index;
        const CellLiquid liquid{weight[i] / per_cell, temperature[i],
                                conductivity[i] / (cell_size * weight[i])};
        HeatLoss loss;
        surroundings.add_sides(cell, liquid, loss);
        surroundings.add_collider(cell, liquid, loss);
        if (surface > 0) {
            surroundings.add_air(cell, surface, liquid, loss);
        }
        const double factor = per_cell * dt / cell_size;
        return {factor * loss.conductance, factor * loss.inflow};
    }
};

/// One pass. It works on the changes δ, which rounding would swamp if it were on the temperatures.
template <class Real> struct ConductHeat {
    Vec3<const Real*> link;
    const Real* loss;
    const Real* inflow;
    const Real* capacity;
    const Real* temperature;
    const Real* relaxation; ///< Null but in the last pass, which stores δ + β T.
    Real share;             ///< The pass's share of the substep.
    const Real* from;
    Real* to;

    [[nodiscard]] auto halo() const { return std::tie(link, temperature, from); }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        const Lane first = site.load(temperature);
        const Lane change = site.load(from);
        const Lane lost = site.load(loss);
        Lane gain = site.load(inflow) - lost * change;
        UNDINE_UNROLL
        for (int side = 0; side < 6; ++side) {
            gain +=
                on_side(site, link, side) * ((site.load(temperature, side / 2, side % 2) - first) +
                                             (site.load(from, side / 2, side % 2) - change));
        }
        const Lane inertia = max(site.load(capacity) + Lane(share) * lost, lanes<Lane>(1e-20));
        const Lane next = change + Lane(share) * gain / inertia;
        site.store(to, relaxation != nullptr ? next + site.load(relaxation) * first : next);
    }
};

/// Finds the heat that each particle takes up, over its specific heat. The tile's pair of fields is
/// δ + β T, and β.
template <class C> struct GatherHeat {
    using Real = RealOf<C>;

    WallView<C> walls;
    Vec3<const Real*> position;
    const Real* temperature;
    Real* rise;

    template <class Particles, class Tile>
    UNDINE_HD void operator()(const Particles& particles, const Tile& tile) const {
        using Lane = LaneOf<Particles>;
        const int brick = particles.brick();
        const Vec3<Lane> at = load_vector(particles, position);
        const Stencil<Lane> stencil = stencil_at(at, cell_centres, walls.limits(brick));
        const auto place = tile.locate(stencil.base);
        const Lane own = particles.load(temperature);
        Corners<Lane> rises;
        UNDINE_UNROLL
        for (int low = 0; low < 8; low += 2) {
            const PairEdge<Lane> edge = tile.edge(0, place, low / 2 % 2, low / 4);
            rises[low] = edge[0] - edge[1] * own;
            rises[low + 1] = edge[2] - edge[3] * own;
        }
        // The scatter drops the cells behind a thin wall. To conserve heat, so must this gather,
        // and not give their weights to the others as `sample_pair` does.
        if (walls.hides_nodes(brick)) {
            const auto usable = walls.mask_corners(brick, at, stencil.base, cell_centres);
            for (int corner = 0; corner < 8; ++corner) {
                rises[corner] *= lanes_from<Lane>(
                    [&](int lane) { return static_cast<Real>(usable.keep[lane] >> corner & 1); });
            }
        }
        particles.store(rise, interpolate(rises, stencil.fraction).value);
    }
};

template <class Real> struct WarmParticles {
    ThermalParticles<Real> particles;
    const Real* rise;
    Real* temperature;

    UNDINE_HD void operator()(std::size_t i) const {
        temperature[i] = static_cast<Real>(particles.law(i).warmed(temperature[i], rise[i]));
    }
};

/// Conducts heat for `dt` seconds, in one round from the particles to the grid and back. No cell's
/// diffusion number exceeds `diffusion`.
template <class C>
void conduct_heat(BackendOf<C>& backend, ScratchPool<C>& pool, const Walls<C>& walls,
                  const ThermalLaws<C>& laws, const Surroundings<C>& surroundings,
                  const Field<C>& level_set, int per_cell, double dt, double diffusion,
                  ParticleStore<C>& particles) {
    using Real = RealOf<C>;
    constexpr StageName stage = "heat";
    const WallView<C> view = walls.view();
    const double cell_size = walls.solids().grid.cell_size;
    const ThermalParticles<Real> state = laws.of(particles);

    Lease<C, 3> values = particles.template lease<3>();
    Lease<C, 3> sums = pool.template lease<3>();
    Lease<C, 3> weights = pool.template lease<3>();
    backend.map(stage, particles.count(), FindHeatContent<Real>{state, values.out()});
    scatter_to_centres(backend, stage, view, particles, values.in(), sums.out(), weights.out());
    const Real* capacity = sums[0].data();
    Real* temperature = sums[1].data();
    Real* conductivity = sums[2].data();

    Lease<C, 1> cover = pool.template lease<1>();
    Lease<C, 2> change = pool.template lease<2>();
    backend.template for_cells<Real>(
        stage, view.bricks,
        PrepareHeatCells<Real>{walls.aperture(), level_set.data(), capacity,
                               static_cast<Real>(min(diffusion * cell_size * cell_size / dt, 1e15)),
                               temperature, conductivity, cover[0].data(), change[0].data()});
    Lease<C, 3> links = pool.template lease<3>();
    Lease<C, 3> terms = pool.template lease<3>();
    const HeatExchange<Real*> exchange{links.out(), terms[0].data(), terms[1].data(),
                                       terms[2].data()};
    for_each_cell(backend, stage, view.bricks,
                  FindHeatExchange<C>{surroundings, walls.aperture(), weights[0].data(), capacity,
                                      conductivity, temperature, cover[0].data(),
                                      static_cast<double>(per_cell), cell_size, dt, exchange});

    // A link is at most twice as strong as the weaker of its cells, and a cell has six.
    const int passes =
        max(static_cast<int>(std::ceil(12 * max(diffusion / 2, diffusion - 1.0 / 6))), 1);
    for (int pass = 1; pass <= passes; ++pass) {
        backend.template for_cells<Real>(
            stage, view.bricks,
            ConductHeat<Real>{links.in(), exchange.loss, exchange.inflow, capacity, temperature,
                              pass == passes ? exchange.relaxation : nullptr,
                              static_cast<Real>(1.0 / passes), change[0].data(), change[1].data()});
        swap(change[0], change[1]);
    }

    const std::array<FieldPair<Real>, 1> pair{{{change[0].data(), exchange.relaxation}}};
    backend.gather(
        stage, view.bricks, particles.bins(), pair,
        GatherHeat<C>{view, particles.position().in(), state.temperature, values[0].data()});
    backend.map(stage, particles.count(),
                WarmParticles<Real>{
                    state, values[0].data(),
                    particles.find(channel_name(Attribute::temperature))->components[0].data()});
}

} // namespace undine::detail
