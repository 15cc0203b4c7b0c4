// The pockets' rows of the pressure equation. In the units of pressure_faces.hpp, pocket k has the
// unknown P_k, and Boyle's law, linearised about its pressure P⁰_k at the substep's start, is
//
//   c_k (P_k − P⁰_k) = f_k + s_k + Σ_i w_ik (φ_i − σ_i − P_k),
//   c_k = V_k ρ Δx² / (p_k dt²).
//
// The right-hand side is the volume flux into the pocket: f_k from walls and from the liquid before
// the solve, s_k from emitters, and the sum from the pressure drop across its faces, where σ is the
// jump by surface tension. V_k is its volume in cells, and p_k its absolute pressure in Pa.
//
// Particles move in straight lines, so s_k also makes up for the term of pocket_turning.hpp. The
// density projection has the same rows. Its s_k holds the part of that term which the velocity
// lacks, and restores most of any volume that is missing. The pressure's s_k restores a tenth, so
// that a pocket which the liquid cannot make room for takes on the pressure that it should.
// Where walls seal pockets in, sealed_air.hpp corrects the sum of these sources.
#pragma once

#include <undine/linalg/pocket_stiffness.hpp>
#include <undine/stages/air/air.hpp>
#include <undine/stages/air/pocket_faces.hpp>
#include <undine/stages/air/sealed_air.hpp>

namespace undine::detail {

/// Unless the air has a pressure somewhere, each call does nothing.
template <class C> class PocketSystem {
public:
    using Real = RealOf<C>;

    /// Prepares the rows, and returns the view for `PressureMedium::air`. Until a solve, it gives
    /// the pressures of the substep's start. `atmosphere` is in Pa, and `last_step` in seconds.
    AirPressure<Real> begin(const Air<C>& air, const StepScales& step, double atmosphere,
                            double last_step) {
        air_ = air.has_pressure() ? &air : nullptr;
        sealed_.clear();
        if (air_ == nullptr) {
            return {};
        }
        const PocketRows rows(air.pockets(), step, atmosphere, last_step);
        std::vector<Real> starts;
        largest_ = 0;
        for (const PocketRow& row : rows.pressure) {
            starts.push_back(static_cast<Real>(row.start));
            largest_ =
                starts.size() > air_label::first_pocket ? std::max(largest_, abs(row.start)) : 0;
        }
        has_shift_ = false;
        cells_per_speed_ = step.dt / step.cell_size;
        turned_.resize_zeroed(starts.size());
        floating_.upload(rows.floating);
        rows_.upload(rows.pressure);
        shift_rows_.upload(rows.shift);
        coupling_.compliance.upload(rows.compliance);
        unknown_.upload(starts);
        total_.upload(starts);
        return {air.label().data(), unknown_.data()};
    }

    /// Call it between the matrix's assembly and the solver's set-up.
    void assemble(BackendOf<C>& backend, PressureSystem<C>& pressure) {
        Poisson<C>& matrix = pressure.solver().matrix();
        matrix.floating.resize_zeroed(air_ != nullptr ? matrix.dirichlet.size() : 0);
        if (air_ != nullptr) {
            list_items(
                backend, stage, AirCells<C>::row_count(pressure.bricks().count),
                ListPocketLinks<C>{pressure.bricks(), pressure.faces(), matrix.dirichlet.data()},
                starts_, coupling_.links);
            coupling_.finish(backend, stage, &matrix);
            coupling_.add(backend, stage, floating_.data(), 1, matrix.floating);
        }
    }

    /// Call it after the solver's set-up. Without `has_partitions`, all the liquid and air of the
    /// domain are one system.
    void find_sealed(BackendOf<C>& backend, ScratchPool<C>& pool, const PressureSystem<C>& pressure,
                     bool has_partitions) {
        if (air_ != nullptr && (has_partitions || !air_->meets_atmosphere())) {
            sealed_.find(backend, pool, pressure, coupling_);
        }
    }

    /// Finds the pockets' sources for the velocity `forced`. `transferred` is the velocity at the
    /// substep's start.
    void find_sources(BackendOf<C>& backend, const PressureSystem<C>& pressure,
                      const Contacts& contacts, const FaceFields<C>& transferred,
                      const FaceFields<C>& forced) {
        if (air_ == nullptr) {
            return;
        }
        sum_flux(backend, pressure.bricks(), pressure.faces(), contacts, forced);
        add_turning(backend, pressure, transferred, true);
        sealed_.balance_pressure(backend, pressure.faces(),
                                 {nullptr, rows_.data(), turned_.data(), cells_per_speed_,
                                  coupling_.compliance.data(), nullptr},
                                 flux_);
    }

    /// Adds the pockets' terms to the problem that `pressure` has posed. Call it after
    /// `find_sources`.
    void pose(BackendOf<C>& backend, const PressureSystem<C>& pressure,
              PoissonProblem<C>& problem) {
        if (air_ == nullptr) {
            return;
        }
        const Real* tension = pressure.faces().medium.surface_pressure;
        corrects_ = pressure.solution()[1] != nullptr;
        // A pocket's pressure can dwarf the divergence, to which the tolerance should refer.
        SolveLimits& limits = problem.limits;
        limits.scale = norm_of(backend, pressure, *problem.b);
        eliminate(backend, rows_,
                  tension != nullptr ? coupling_.means(backend, stage, tension) : nullptr,
                  corrects_ ? total_.data() : nullptr, (*problem.b)[0]);
        const double offsets = corrects_ ? 0 : largest_ * std::sqrt(pressure.solver().unknowns());
        limits.negligible =
            std::max(limits.negligible, 8 * std::numeric_limits<Real>::epsilon() *
                                            (norm_of(backend, pressure, *problem.b) + offsets));
    }

    /// Makes the view of `begin` give P* for the Stokes solve. Call it after `find_sources`.
    void begin_stokes(BackendOf<C>& backend, const PressureSystem<C>& pressure,
                      const FaceFields<C>& forced) {
        if (air_ != nullptr) {
            backend.map(
                stage, rows_.size(),
                FindPocketsAtRest<Real>{rows_.data(), coupling_.compliance.data(), flux_.data(),
                                        pressure_drop(backend, pressure, forced), unknown_.data()});
        }
    }

    /// Finds the pockets' unknowns from the Stokes solve's `velocity`.
    void end_stokes(BackendOf<C>& backend, const PressureSystem<C>& pressure,
                    const FaceFields<C>& velocity) {
        if (air_ != nullptr) {
            backend.map(stage, rows_.size(),
                        ExpandPockets<Real>{unknown_.data(),
                                            pressure_drop(backend, pressure, velocity),
                                            total_.data()});
        }
    }

    /// Adds the pockets' terms to the density projection, whose shift has the part `known_shift`.
    void pose_shift(BackendOf<C>& backend, const PressureSystem<C>& pressure,
                    const FaceFields<C>& velocity, const FaceFields<C>& known_shift,
                    const Real* capacity, Field<C>& b) {
        if (air_ == nullptr) {
            return;
        }
        has_shift_ = true;
        PressureFaces<Real> faces = pressure.faces();
        faces.medium.wall_velocity = {};
        sum_flux(backend, pressure.bricks(), faces, {}, known_shift);
        add_turning(backend, pressure, velocity, false);
        sealed_.balance_density(backend, shift_rows_.data(), flux_.data(), capacity, b);
        eliminate(backend, shift_rows_, nullptr, nullptr, b);
    }

    /// Finds the pockets' unknowns from the solution `x` of the problem that was last posed.
    void substitute(BackendOf<C>& backend, const Field<C>& x, bool is_pressure) {
        if (air_ != nullptr) {
            backend.map(stage, rows_.size(),
                        SubstitutePockets<Real>{
                            offset_.data(), coupling_.means(backend, stage, x.data()), corrects_,
                            unknown_.data(), is_pressure ? total_.data() : nullptr});
        }
    }

    /// The operator for the solves, or null if it is the plain matrix.
    [[nodiscard]] PocketCoupling<C>* coupling() { return air_ != nullptr ? &coupling_ : nullptr; }

    /// The air's pressure after the substep's solves, in the unknown's units.
    [[nodiscard]] AirPressure<Real> total() const {
        return air_ != nullptr ? AirPressure<Real>{air_->label().data(), total_.data()}
                               : AirPressure<Real>{};
    }

    /// Replaces `state` with that after the substep.
    void commit(const StepScales& step, const AirPressureLimits& limits, AirState& state) const {
        const std::vector<double> fixed(air_label::first_pocket);
        const double unplaced = state.unplaced_liquid;
        state = {fixed, fixed, fixed};
        if (air_ == nullptr) {
            return;
        }
        const std::vector<Real> total = total_.download();
        std::vector<double> swept = fixed;
        for (const Pocket& pocket : air_->pockets()) {
            const std::size_t label = state.volume.size();
            update_air(pocket, total[label] * step.pascals(), sealed_.is_sealed(label), limits,
                       step.dt, state);
            swept.push_back(state.volume.back() - pocket.volume);
            if (unplaced > 0 && sealed_.is_sealed(label)) {
                compress_air(label, clamp(pocket.missing_volume(), 0.0, unplaced), limits, state);
            }
        }
        if (has_shift_) {
            sealed_.take_up_error(swept, limits, state);
        }
    }

    [[nodiscard]] SealedAir<C>& sealed() { return sealed_; }

private:
    static constexpr StageName stage = "air";

    void sum_flux(BackendOf<C>& backend, const BricksOf<C>& bricks,
                  const PressureFaces<Real>& faces, const Contacts& contacts,
                  const FaceFields<C>& velocity) {
        flux_.resize_zeroed(rows_.size());
        backend.accumulate(flux_, [&](ExactSum* flux) {
            backend.map(stage, AirCells<C>::row_count(bricks.count),
                        SumPocketFlux<C>{bricks, faces, velocity.in(), sealed_.of_pocket(), flux});
            backend.map(stage, contacts.movers != nullptr ? air_->dry_walls().size() : 0,
                        SumDryWallFlux{contacts, air_->dry_walls().data(), flux});
        });
    }

    /// Moves the pockets' rows into the cells' right-hand side `b`. For `tension` and `total`, see
    /// `FindPocketOffsets`.
    void eliminate(BackendOf<C>& backend, const Array<C, PocketRow>& rows, const double* tension,
                   const Real* total, Field<C>& b) {
        offset_.resize(rows.size());
        backend.map(stage, rows.size(),
                    FindPocketOffsets<Real>{rows.data(), coupling_.compliance.data(),
                                            coupling_.inverse_diagonal(), flux_.data(), tension,
                                            total, offset_.data()});
        coupling_.add(backend, stage, offset_.data(), 1, b);
    }

    const double* pressure_drop(BackendOf<C>& backend, const PressureSystem<C>& pressure,
                                const FaceFields<C>& velocity) {
        return pressure_drop_of(backend, stage, coupling_,
                                PocketFaces<C>{pressure.bricks(), pressure.faces().aperture},
                                velocity.in());
    }

    void add_turning(BackendOf<C>& backend, const PressureSystem<C>& pressure,
                     const FaceFields<C>& velocity, bool is_pressure) {
        constexpr std::size_t each = SumPocketTurning<C>::links_each;
        const Array<C, PocketLink>& links = coupling_.links;
        turning_.resize_zeroed(rows_.size());
        backend.accumulate(turning_, [&](PocketTurning* totals) {
            backend.map(stage, (links.size() + each - 1) / each,
                        SumPocketTurning<C>{pressure.bricks(), pressure.faces(), velocity.in(),
                                            links.data(), links.size(), totals});
        });
        backend.map(stage, rows_.size(),
                    AddPocketTurning{rows_.data(), turning_.data(), cells_per_speed_, is_pressure,
                                     turned_.data(), flux_.data()});
    }

    static double norm_of(BackendOf<C>& backend, const PressureSystem<C>& pressure,
                          const Fields<C, 1>& b) {
        return std::sqrt(backend.template total_of<double>([&](double* sum) {
            backend.template sum_cells<Real>(stage, pressure.solver().bricks(), sum,
                                             DotProduct<Real, 1>{b.in(), b.in()});
        }));
    }

    const Air<C>* air_ = nullptr;
    PocketCoupling<C> coupling_;
    SealedAir<C> sealed_;
    Array<C, std::uint32_t> starts_;
    Array<C, PocketRow> rows_;
    Array<C, PocketRow> shift_rows_;
    Array<C, ExactSum> flux_;
    Array<C, PocketTurning> turning_;
    Array<C, double> turned_;
    Array<C, double> floating_;
    Array<C, double> offset_;
    Array<C, Real> unknown_;
    Array<C, Real> total_;
    double largest_ = 0; ///< The largest magnitude of a pocket's P⁰.
    double cells_per_speed_ = 0;
    bool corrects_ = false;
    bool has_shift_ = false; ///< The density projection has been posed.
};

} // namespace undine::detail
