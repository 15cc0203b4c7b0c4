// How temperature and age change the viscosity of each cell, by the law of material/thermal.hpp.
//
// Each particle has a logarithm of Reynolds's factor, and a solid share. A cell takes the mean of
// the first over all its particles, and of the second over those whose liquid can set.
#pragma once

#include <undine/stages/heat/thermal_laws.hpp>
#include <undine/stages/viscosity/law_tables.hpp>

namespace undine::detail {

/// Stores each particle's logarithm of Reynolds's factor, its solid share, and whether it can set.
template <class Real> struct FindThickening {
    ThermalParticles<Real> particles;
    Vec3<Real*> values;

    UNDINE_HD void operator()(std::size_t i) const {
        const ThermalLaw& law = particles.law(i);
        const double temperature =
            particles.temperature != nullptr ? particles.temperature[i] : law.temperature;
        const double age = particles.age != nullptr ? particles.age[i] : 0;
        values[0][i] = static_cast<Real>(law.log_thickening(temperature));
        values[1][i] = static_cast<Real>(law.solid_share(temperature, age));
        values[2][i] = law.strength > 0 ? 1 : 0;
    }
};

/// Turns the sums of those values into means. The viscous solve reaches one cell further into walls
/// than the particles do, so a little of the neighbours' sums is added to each cell's own.
template <class Real> struct AverageThickening {
    Vec3<const Real*> aperture;
    Vec3<const Real*> sums;
    const Real* weight;
    Real* log_factor;
    Real* solid_share;

    [[nodiscard]] auto halo() const { return std::tie(aperture, sums, weight); }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        const auto widened = [&](const Real* field) {
            Lane about = lanes<Lane>(0);
            UNDINE_UNROLL
            for (int side = 0; side < 6; ++side) {
                about += beside_or_own(site, aperture, field, side);
            }
            return site.load(field) + lanes<Lane>(1e-3) * about;
        };
        const Lane least = lanes<Lane>(1e-12);
        site.store(log_factor, widened(sums[0]) / max(widened(weight), least));
        site.store(solid_share, clamp(widened(sums[1]) / max(widened(sums[2]), least),
                                      lanes<Lane>(0), lanes<Lane>(1)));
    }
};

/// Leaves viscosities as the laws give them, in scenes where nothing thickens.
struct NoThickening {
    [[nodiscard]] UNDINE_HD static double apply(double log_viscosity, int /*material*/,
                                                int /*cell*/, double /*log_rate*/) {
        return log_viscosity;
    }
    [[nodiscard]] UNDINE_HD static double solid_share_in(int /*cell*/) { return 0; }
};

/// A kernel's view of the cells' thickening.
template <class Real> struct ThickeningView {
    const ThermalLaw* materials = nullptr;
    const Real* log_factor = nullptr;
    const Real* solid_share = nullptr;
    double solid_viscosity = 0; ///< m²/s

    /// The logarithm of a material's kinematic viscosity in a cell, given that of its own law.
    [[nodiscard]] UNDINE_HD double apply(double log_viscosity, int material, int cell,
                                         double log_rate) const {
        const ThermalLaw& law = materials[material];
        double viscosity = std::exp(log_viscosity + log_factor[cell]);
        if (law.strength > 0 && solid_share[cell] > 0) {
            viscosity = viscosity_of_slurry(viscosity, solid_share[cell],
                                            law.strength / law.density * std::exp(-log_rate));
        }
        return std::log(clamp(viscosity, double{viscosity_floor}, solid_viscosity));
    }

    [[nodiscard]] UNDINE_HD double solid_share_in(int cell) const { return solid_share[cell]; }
};

template <class C> class Thickening {
public:
    using Real = RealOf<C>;

    /// The scene must be physical.
    explicit Thickening(const Scene& scene)
        : laws_(scene), solid_viscosity_(solid_viscosity(scene)) {}

    void measure(BackendOf<C>& backend, ScratchPool<C>& pool, const Walls<C>& walls,
                 const ParticleStore<C>& particles) {
        const WallView<C> view = walls.view();
        Lease<C, 3> values = particles.template lease<3>();
        Lease<C, 3> sums = pool.template lease<3>();
        Lease<C, 3> weights = pool.template lease<3>();
        backend.map(stage, particles.count(),
                    FindThickening<Real>{laws_.of(particles), values.out()});
        scatter_to_centres(backend, stage, view, particles, values.in(), sums.out(), weights.out());
        cells_.resize(pool.size());
        backend.template for_cells<Real>(
            stage, view.bricks,
            AverageThickening<Real>{walls.aperture(), sums.in(), weights[0].data(),
                                    cells_[0].data(), cells_[1].data()});
    }

    [[nodiscard]] ThickeningView<Real> view() const {
        return {laws_.by_material(), cells_[0].data(), cells_[1].data(), solid_viscosity_};
    }

private:
    static constexpr StageName stage = "rheology";

    ThermalLaws<C> laws_;
    double solid_viscosity_;
    Fields<C, 2> cells_;
};

} // namespace undine::detail
