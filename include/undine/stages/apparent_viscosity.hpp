// Each cell's viscosity, from its liquids' laws and its shear rate.
//
// Liquids in one cell mix by the mean of their logarithms, which is Arrhenius's rule.
#pragma once

#include <undine/stages/memory.hpp>
#include <undine/stages/strain.hpp>

namespace undine::detail {

struct ViscosityCensus {
    AtomicSum largest_bits = 0;
    int rate_clamped = 0;
    int viscosity_clamped = 0;
};

/// m²/s that the viscous solve takes in a cell whose laws give `own`.
template <class Real>
UNDINE_HD double solved_viscosity(const MixtureView<Real>& mixture, const Elasticity<Real>& elastic,
                                  int cell, double own) {
    if (elastic.viscosity == nullptr) {
        return own;
    }
    return max((1 - mixture.mean(cell, &MaterialData::polymer_ratio)) * own +
                   elastic.viscosity[cell],
               thinnest);
}

/// What the solves need of a cell's kinematic viscosity.
template <class Real> struct ViscosityFields {
    double whole_weight;    ///< dt over the cell size squared.
    double thick_viscosity; ///< See `ApparentViscosity::thickness`.
    Real* viscosity;
    Real* fluidity;
    Real* thickness;

    /// `solved` is times the density over the first liquid's.
    template <class Lane>
    [[nodiscard]] UNDINE_HD Vec3<Lane> values(const Lane& own, const Lane& solved) const {
        return {own, lanes<Lane>(1 / whole_weight) / solved,
                clamp(lanes<Lane>(2 / thick_viscosity) * own - lanes<Lane>(1), lanes<Lane>(0),
                      lanes<Lane>(1))};
    }
};

template <class Real> struct FillViscosity {
    Real viscosity;
    ViscosityFields<Real> to;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        const auto values = to.values(LaneOf<Site>(viscosity), LaneOf<Site>(viscosity));
        site.store(to.viscosity, values[0]);
        site.store(to.fluidity, values[1]);
        site.store(to.thickness, values[2]);
    }
};

template <class C> struct ApplyLaws {
    using Real = RealOf<C>;

    MixtureView<Real> mixture;
    Laws laws;
    Elasticity<Real> elastic;
    const Real* depth;
    const Real* measured; ///< Null if every liquid is Newtonian.
    double relaxation;    ///< 1 takes the measured rate whatever `rate` holds.
    Real* rate;
    ViscosityFields<Real> to;
    ViscosityCensus* census;

    UNDINE_HD void operator()(std::size_t i) const {
        const int cell = static_cast<int>(i) + C::brick_cells;
        Vector values{};
        if (depth[cell] > 0) {
            const bool counts = depth[cell] > 1;
            const double log_rate = measured != nullptr ? relaxed_rate(cell) : 0;
            const double own = std::exp(mixture.mean_over(cell, cell, [&](int material) {
                return log_viscosity(laws.tables[material], log_rate, counts);
            }));
            const double solved = solved_viscosity(mixture, elastic, cell, own);
            values = to.values(own, solved * mixture.mean(cell, &MaterialData::density) /
                                        mixture.first.density);
            if (depth[cell] > static_cast<Real>(0.5)) {
                atomic_max(&census->largest_bits, bits_of(solved));
            }
        }
        to.viscosity[cell] = static_cast<Real>(values[0]);
        to.fluidity[cell] = static_cast<Real>(values[1]);
        to.thickness[cell] = static_cast<Real>(values[2]);
    }

    [[nodiscard]] UNDINE_HD double relaxed_rate(int cell) const {
        double result = std::log(measured[cell]);
        if (relaxation != 1) {
            result = max(mix<double>(std::log(rate[cell]), result, relaxation),
                         min(result, laws.lowest_rate));
        }
        rate[cell] = relaxation != 1 ? static_cast<Real>(std::exp(result)) : measured[cell];
        return result;
    }

    [[nodiscard]] UNDINE_HD double log_viscosity(const LawTable& table, double log_rate,
                                                 bool counts) const {
        if (table.newtonian) {
            return table.values[0];
        }
        const double place = laws.place_of(log_rate);
        // Negated, so that a rate that is not a number cannot become an index.
        const double within = !(place > 0) ? 0 : min(place, LawTable::size - 1.0);
        const double value = table.at(within);
        if (counts && abs(place - within) > 1e-2) {
            atomic_store(&census->rate_clamped, 1);
        }
        if (counts && (value < laws.least || value > laws.most)) {
            atomic_store(&census->viscosity_clamped, 1);
        }
        return clamp(value, laws.least, laws.most);
    }
};

/// Regularises and blends the measured rates, and sums the squares of their change and size.
template <class Real> struct SettleRates {
    const Real* share;
    const Real* used;
    const Real* lagging; ///< Null without blending.
    Real lag;
    Real regularization;
    Real* measured;

    template <class Site> UNDINE_HD std::array<LaneOf<Site>, 2> operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        Lane rate = site.load(measured);
        rate = sqrt(rate * rate + Lane(regularization * regularization));
        if (lagging != nullptr) {
            const Lane last = site.load(lagging);
            rate = select(last > lanes<Lane>(0), mix(rate, last, Lane(lag)), rate);
        }
        site.store(measured, rate);
        const Lane weight = site.load(share);
        const Lane change = select(weight > lanes<Lane>(0), rate - site.load(used), lanes<Lane>(0));
        return {weight * change * change, weight * rate * rate};
    }
};

template <class Real> struct StrainToStress {
    MixtureView<Real> mixture;
    Elasticity<Real> elastic;
    const Real* viscosity;
    std::array<Real*, 6> values;

    UNDINE_HD void operator()(std::size_t cell) const {
        const int index = static_cast<int>(cell);
        const double factor = mixture.mean(index, &MaterialData::density) *
                              solved_viscosity(mixture, elastic, index, viscosity[cell]);
        for (int k = 0; k < 6; ++k) {
            values[k][cell] *= static_cast<Real>(factor);
            values[k][cell] += elastic.viscosity != nullptr ? elastic.stress[k][cell] : 0;
        }
    }
};

inline constexpr std::uint64_t all_materials = ~std::uint64_t{0};

template <class C> class ApparentViscosity {
public:
    using Real = RealOf<C>;

    /// The scene must outlive it.
    explicit ApparentViscosity(const Scene& scene)
        : scene_(&scene), liquids_(liquids_in_use(scene)), newtonian_(!has_rheology(scene)) {}

    [[nodiscard]] bool newtonian() const { return newtonian_; }
    /// Whether there is a single liquid, whose viscosity depends on its shear rate.
    [[nodiscard]] bool is_one_law() const { return !newtonian_ && liquids_.size() == 1; }

    /// A bit for each of the first 63 liquids that auto would let skip the stage, or all bits if
    /// all may. In tiny cells even water may not.
    [[nodiscard]] std::uint64_t thin_materials(const Span& span) const {
        const Numerics& numerics = scene_->numerics;
        std::uint64_t thin = 0;
        bool all = true;
        for (std::size_t index = 0; index < liquids_.size(); ++index) {
            const Liquid& liquid = *liquids_[index];
            const bool is_thin =
                numerics.viscosity_mode == ViscosityMode::automatic && is_newtonian(liquid) &&
                polymer_ratio_of(liquid) == 0 &&
                is_bypassed(viscosity_in(liquid, span), span.dt, cell_size(), numerics.viscosity);
            thin |= is_thin && index < 63 ? std::uint64_t{1} << index : 0;
            all = all && is_thin;
        }
        return all ? all_materials : thin;
    }

    /// Takes the laws as they are during a substep. They are null for one plain liquid.
    Laws begin(const Span& span, const MixtureView<Real>& mixture, std::size_t field_size) {
        span_ = span;
        mixture_ = mixture;
        for (Field<C>* field : {&viscosity_, &fluidity_, &thickness_}) {
            field->resize(field_size);
        }
        found_ = {};
        laws_ = is_uniform() ? Laws{} : tables_.tabulate(*scene_, liquids_, span);
        return laws_;
    }

    /// The solve takes this in place of the polymer's share of the laws.
    void add(const Elasticity<Real>& elastic) { elastic_ = elastic; }

    /// Returns how far the shear rates of `velocity` are from those last applied, as a share.
    /// `lagging` holds the last substep's; null without blending.
    double measure(BackendOf<C>& backend, const ViscousBody<C>& body,
                   const Vec3<const Real*>& velocity, const Real* lagging,
                   const std::array<Real*, 6>& strain = {}) {
        const RheologySettings& settings = scene_->numerics.rheology;
        meter_.measure(backend, body, velocity, cell_size(), settings.boundary_aware, measured_,
                       strain);
        rate_.resize(measured_.size());
        sums_.resize(2);
        const double lag = settings.blend_time > 0 ? std::exp(-span_.dt / settings.blend_time) : 0;
        backend.template sum_cells<Real>(
            stage, body.bricks(), sums_.data(),
            SettleRates<Real>{body.cell_share(), rate_.data(), lagging, static_cast<Real>(lag),
                              static_cast<Real>(newtonian_ ? 0 : settings.regularization),
                              measured_.data()});
        const std::vector<double> sums = sums_.download();
        return sums[1] > 0 ? std::sqrt(sums[0] / sums[1]) : 0;
    }

    /// Moves the rates towards those measured, and finds the viscosities. Returns the highest.
    double apply(BackendOf<C>& backend, const ViscousBody<C>& body, double relaxation) {
        const double size = cell_size();
        // Over the time in which gravity moves it a cell, such liquid shares its motion as far.
        const double quickness = std::sqrt(length(scene_->forces.gravity.at(span_.from)) / size);
        const ViscosityFields<Real> to{span_.dt / (size * size),
                                       size * size * std::max(quickness, 10.0), viscosity_.data(),
                                       fluidity_.data(), thickness_.data()};
        if (is_uniform()) {
            const double viscosity = viscosity_in(*liquids_[0], span_);
            body.launch(backend,
                        FillViscosity<Real>{static_cast<Real>(std::max(viscosity, thinnest)), to});
            return viscosity;
        }
        census_.write({});
        backend.map(stage, viscosity_.size() - C::brick_cells,
                    ApplyLaws<C>{mixture_, laws_, elastic_, body.depth().data(),
                                 newtonian_ ? nullptr : measured_.data(), relaxation, rate_.data(),
                                 to, census_.data()});
        found_ = census_.read();
        return std::bit_cast<double>(found_.largest_bits);
    }

    /// Measures the substep's answer, for `commit` to keep.
    void record(BackendOf<C>& backend, const ViscousBody<C>& body,
                const Vec3<const Real*>& velocity, const Real* lagging, bool with_stress) {
        stress_.resize(with_stress ? viscosity_.size() : 0);
        measure(backend, body, velocity, lagging,
                with_stress ? stress_.out() : std::array<Real*, 6>{});
        if (with_stress) {
            backend.map(stage, viscosity_.size(),
                        StrainToStress<Real>{mixture_, elastic_, viscosity_.data(), stress_.out()});
        }
    }

    void commit(LiquidGrid<C>& grid) {
        if (grid.keeps.shear_rate) {
            swap(grid.shear_rate, measured_);
        }
        if (grid.keeps.viscosity) {
            swap(grid.viscosity, viscosity_);
        }
        if (grid.keeps.stress) {
            swap(grid.stress, stress_);
        }
    }

    /// Of the last `apply`.
    void report_clamps(std::vector<Event>& events) const {
        if (found_.rate_clamped != 0) {
            events.push_back({"shear_rate_clamp",
                              "a shear rate lies beyond numerics.rheology.min_shear_rate or "
                              "max_shear_rate, and is held there",
                              Severity::note});
        }
        if (found_.viscosity_clamped != 0) {
            events.push_back({"viscosity_clamp",
                              "a law gives a viscosity beyond numerics.rheology.min_viscosity or "
                              "max_viscosity, and is held there",
                              Severity::note});
        }
    }

    /// Kinematic, in m²/s.
    [[nodiscard]] const Field<C>& viscosity() const { return viscosity_; }
    [[nodiscard]] const Real* fluidity() const { return fluidity_.data(); }
    /// From 0 to 1: how surely the liquid holds on to its own drops, and to walls.
    [[nodiscard]] const Real* thickness() const { return thickness_.data(); }

private:
    static constexpr StageName stage = "rheology";

    [[nodiscard]] bool is_uniform() const {
        return newtonian_ && liquids_.size() == 1 && mixture_.first.polymer_ratio == 0;
    }
    [[nodiscard]] double cell_size() const { return cell_size_of(scene_->domain); }

    const Scene* scene_;
    std::vector<const Liquid*> liquids_;
    bool newtonian_;
    Span span_;
    MixtureView<Real> mixture_;
    Laws laws_;
    Elasticity<Real> elastic_;
    ViscosityCensus found_;
    StrainMeter<C> meter_;
    LawTables<C> tables_;
    Array<C, ViscosityCensus> census_;
    Array<C, double> sums_;
    Field<C> measured_;
    Field<C> rate_;
    Field<C> viscosity_;
    Field<C> fluidity_;
    Field<C> thickness_;
    Fields<C, 6> stress_;
};

} // namespace undine::detail
