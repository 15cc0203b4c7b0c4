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
#pragma once

#include <undine/geometry/shapes/contacts.hpp>
#include <undine/linalg/pocket_stiffness.hpp>
#include <undine/stages/advection/turning.hpp>
#include <undine/stages/air/air.hpp>
#include <undine/stages/air/pocket_turning.hpp>
#include <undine/stages/pressure/pressure_system.hpp>

namespace undine::detail {

/// Lists the weights between cells of liquid and the pockets beside them.
template <class C> struct ListPocketLinks {
    using Real = RealOf<C>;

    BricksOf<C> bricks;
    PressureFaces<Real> faces;
    const Real* dirichlet;

    template <class Take> UNDINE_HD void operator()(std::size_t row, const Take& take) const {
        const int first = AirCells<C>::first_of(row);
        for (int cell = first; cell < first + C::brick_size; ++cell) {
            if (dirichlet[cell] == 0) {
                continue;
            }
            const GpuSite<Real, C::brick_size> site(bricks, cell / C::brick_cells,
                                                    cell % C::brick_cells);
            PocketLink link{cell};
            for (int side = 0; side < 6; ++side) {
                const auto pocket =
                    static_cast<int>(site.load(faces.medium.air.label, side / 2, side % 2));
                if (pocket < air_label::vapour || faces.liquid_on(site, side)) {
                    continue;
                }
                if (pocket != link.pocket && link.weight > 0) {
                    take(link);
                    link = {cell};
                }
                const PressureFace<Real> face = faces.face(site, side);
                link = {cell, pocket, link.weight + face.open * face.response,
                        link.sides | 1U << side};
            }
            if (link.weight > 0) {
                take(link);
            }
        }
    }
};

/// Adds up f_k on the active bricks.
template <class C> struct SumPocketFlux {
    using Real = RealOf<C>;

    BricksOf<C> bricks;
    PressureFaces<Real> faces;
    Vec3<const Real*> velocity;
    ExactSum* flux;

    UNDINE_HD void operator()(std::size_t row) const {
        const Real* label = faces.medium.air.label;
        const int first = AirCells<C>::first_of(row);
        double sum = 0;
        for (int cell = first; cell < first + C::brick_size; ++cell) {
            if (label[cell] < air_label::first_pocket) {
                continue;
            }
            for (int side = 0; side < 6; ++side) {
                sum += inflow_through({bricks, cell}, side);
            }
            if (cell + 1 == first + C::brick_size || label[cell + 1] != label[cell]) {
                flux[static_cast<int>(label[cell])].add(sum);
                sum = 0;
            }
        }
    }

    [[nodiscard]] UNDINE_HD double inflow_through(const CellAt<C::brick_size>& cell,
                                                  int side) const {
        const PressureMedium<Real>& medium = faces.medium;
        const int axis = side / 2;
        const int other = cell.beside(axis, side % 2);
        const int face = side % 2 == 0 ? cell.index : other;
        if (other < C::brick_cells || medium.air.label[other] == medium.air.label[cell.index]) {
            return 0;
        }
        const double inwards = 1 - 2 * (side % 2);
        const double open = max<double>(faces.aperture[axis][face], 0);
        double liquid = faces.level_set[other] < 0 ? inwards * open * velocity[axis][face] : 0;
        // What flows into the back of an inflow is new liquid, and leaves no room behind it.
        if (liquid < 0 && medium.inflow_mobility[0] != nullptr) {
            liquid *= medium.inflow_mobility[axis][face];
        }
        return medium.wall_velocity[0] != nullptr
                   ? liquid + inwards * (1 - open) * medium.wall_velocity[axis][face]
                   : liquid;
    }
};

/// Adds up f_k off the active bricks.
struct SumDryWallFlux {
    Contacts contacts;
    const DryWall* walls;
    ExactSum* flux;

    UNDINE_HD void operator()(std::size_t i) const {
        const DryWall& wall = walls[i];
        flux[wall.label].add(-wall.outwards() *
                             contacts.velocity_of(wall.shape, wall.at)[wall.axis()]);
    }
};

struct PocketRow {
    double start = 0;  ///< P⁰
    double source = 0; ///< s, without the turning term.
    double volume = 0; ///< V
};

/// Adds the turning term to each pocket's flux. The density projection's is what the pressure's has
/// left undone.
struct AddPocketTurning {
    const PocketRow* rows;
    const PocketTurning* turning;
    double cells_per_speed;
    bool is_pressure;
    double* done; ///< In cells.
    ExactSum* flux;

    UNDINE_HD void operator()(std::size_t k) const {
        const double most =
            rows[k].volume * (is_pressure ? most_turning_of_velocity : most_turning_of_positions);
        const double growth =
            clamp(cells_per_speed * cells_per_speed * turning[k].value(), -most, most);
        flux[k].add(is_pressure ? -growth / cells_per_speed : done[k] - growth);
        done[k] = growth;
    }
};

/// Stores the value that each pocket's unknown would have if the cells' were zero. In a correction,
/// the unknown is what is added to `total`.
template <class Real> struct FindPocketOffsets {
    const PocketRow* rows;
    const double* compliance;
    const double* inverse_diagonal;
    const ExactSum* flux;
    const double* tension; ///< The mean of σ. May be null.
    const Real* total;     ///< Null, except in a correction.
    double* offset;

    UNDINE_HD void operator()(std::size_t k) const {
        const double start = rows[k].start - (total != nullptr ? total[k] : 0);
        offset[k] =
            inverse_diagonal[k] * (compliance[k] * start + flux[k].value() + rows[k].source) -
            (tension != nullptr ? tension[k] : 0);
    }
};

/// Stores each pocket's unknown from the cells', and adds it to `total`.
template <class Real> struct SubstitutePockets {
    const double* offset;
    const double* mean;
    bool corrects;
    Real* unknown;
    Real* total; ///< May be null.

    UNDINE_HD void operator()(std::size_t k) const {
        unknown[k] = static_cast<Real>(offset[k] + mean[k]);
        if (total != nullptr) {
            total[k] = corrects ? total[k] + unknown[k] : unknown[k];
        }
    }
};

/// Stores P* of pocket_stiffness.hpp, from the flux of a velocity and the relief that it gives.
template <class Real> struct FindUnrelievedPockets {
    const PocketRow* rows;
    const double* compliance;
    const ExactSum* flux;
    const double* relief;
    Real* unknown;

    UNDINE_HD void operator()(std::size_t k) const {
        unknown[k] = static_cast<Real>(
            rows[k].start + (flux[k].value() + rows[k].source) / compliance[k] + relief[k]);
    }
};

template <class Real> struct RelievePockets {
    const Real* unrelieved;
    const double* relief;
    Real* total;

    UNDINE_HD void operator()(std::size_t k) const {
        total[k] = static_cast<Real>(unrelieved[k] - relief[k]);
    }
};

/// Unless the air has a pressure somewhere, each call does nothing.
template <class C> class PocketSystem {
public:
    using Real = RealOf<C>;

    /// Prepares the rows, and returns the view for `PressureMedium::air`. Until a solve, it gives
    /// the pressures of the substep's start. `atmosphere` is in Pa, and `last_step` in seconds.
    AirPressure<Real> begin(const Air<C>& air, const StepScales& step, double atmosphere,
                            double last_step) {
        air_ = air.has_pressure() ? &air : nullptr;
        if (air_ == nullptr) {
            return {};
        }
        // The first labels have fixed pressures, which is to say no limit to their compliance.
        std::vector<double> compliance(air_label::first_pocket, 1e30);
        std::vector<PocketRow> rows(air_label::first_pocket);
        rows[air_label::vapour].start = -atmosphere / step.pascals();
        std::vector<PocketRow> shift_rows(air_label::first_pocket);
        std::vector<double> floating(air_label::first_pocket);
        const double restoring = 0.1 * step.cell_size / std::max(step.dt, last_step);
        for (const Pocket& pocket : air.pockets()) {
            const double absolute = std::max(atmosphere + pocket.pressure, 1e-9 * atmosphere);
            const double soft =
                pocket.volume / absolute * step.pascals() * step.cell_size / step.dt;
            // The floor keeps the system well conditioned where the pocket is the liquid's only
            // air.
            compliance.push_back(
                std::max((pocket.finds_pressure ? 0.01 : 1) * soft, 2e-4 * pocket.contacts));
            floating.push_back(floating_share(pocket, compliance.back()));
            const double most_shifted = 0.3 * pocket.contacts;
            shift_rows.push_back(
                {0, clamp(0.8 * pocket.missing_volume(), -most_shifted, most_shifted)});
            // A source may move the surface by half a cell in a substep. The rest then goes
            // missing, and is restored later.
            const double most = 5 * restoring * pocket.contacts;
            rows.push_back(
                {pocket.pressure / step.pascals(),
                 clamp(restoring * pocket.missing_volume() + pocket.feed * step.cell_size, -most,
                       most),
                 pocket.volume});
        }
        std::vector<Real> starts;
        largest_ = 0;
        for (const PocketRow& row : rows) {
            starts.push_back(static_cast<Real>(row.start));
            largest_ =
                starts.size() > air_label::first_pocket ? std::max(largest_, abs(row.start)) : 0;
        }
        has_shift_ = false;
        cells_per_speed_ = step.dt / step.cell_size;
        turned_.resize_zeroed(rows.size());
        floating_.upload(floating);
        rows_.upload(rows);
        shift_rows_.upload(shift_rows);
        coupling_.compliance.upload(compliance);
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
                backend, stage, row_count(pressure),
                ListPocketLinks<C>{pressure.bricks(), pressure.faces(), matrix.dirichlet.data()},
                starts_, coupling_.links);
            coupling_.finish(backend, stage, &matrix);
            coupling_.add(backend, stage, floating_.data(), 1, matrix.floating);
        }
    }

    /// Adds the pockets' terms to the problem that `pressure` has posed for the velocity `forced`.
    /// `transferred` is the velocity at the substep's start.
    void pose(BackendOf<C>& backend, const PressureSystem<C>& pressure, const Contacts& contacts,
              const FaceFields<C>& transferred, const FaceFields<C>& forced,
              PoissonProblem<C>& problem) {
        if (air_ == nullptr) {
            return;
        }
        flux_.resize_zeroed(rows_.size());
        backend.accumulate(flux_, [&](ExactSum* flux) {
            backend.map(stage, row_count(pressure),
                        SumPocketFlux<C>{pressure.bricks(), pressure.faces(), forced.in(), flux});
            backend.map(stage, contacts.movers != nullptr ? air_->dry_walls().size() : 0,
                        SumDryWallFlux{contacts, air_->dry_walls().data(), flux});
        });
        add_turning(backend, pressure, transferred, true);
        const Real* tension = pressure.faces().medium.surface_pressure;
        corrects_ = pressure.solution()[1] != nullptr;
        offset_.resize(rows_.size());
        backend.map(stage, rows_.size(),
                    FindPocketOffsets<Real>{
                        rows_.data(), coupling_.compliance.data(), coupling_.inverse_diagonal(),
                        flux_.data(),
                        tension != nullptr ? coupling_.means(backend, stage, tension) : nullptr,
                        corrects_ ? total_.data() : nullptr, offset_.data()});
        // A pocket's pressure can dwarf the divergence, to which the tolerance should refer.
        SolveLimits& limits = problem.limits;
        limits.scale = norm_of(backend, pressure, *problem.b);
        coupling_.add(backend, stage, offset_.data(), 1, (*problem.b)[0]);
        const double offsets = corrects_ ? 0 : largest_ * std::sqrt(pressure.solver().unknowns());
        limits.negligible =
            std::max(limits.negligible, 8 * std::numeric_limits<Real>::epsilon() *
                                            (norm_of(backend, pressure, *problem.b) + offsets));
    }

    /// Makes the view of `begin` give P* for the Stokes solve. Call it after `pose` for `forced`.
    void begin_stokes(BackendOf<C>& backend, const PressureSystem<C>& pressure,
                      const FaceFields<C>& forced) {
        if (air_ != nullptr) {
            backend.map(stage, rows_.size(),
                        FindUnrelievedPockets<Real>{rows_.data(), coupling_.compliance.data(),
                                                    flux_.data(), relief(backend, pressure, forced),
                                                    unknown_.data()});
        }
    }

    /// Finds the pockets' unknowns from the Stokes solve's `velocity`.
    void end_stokes(BackendOf<C>& backend, const PressureSystem<C>& pressure,
                    const FaceFields<C>& velocity) {
        if (air_ != nullptr) {
            backend.map(stage, rows_.size(),
                        RelievePockets<Real>{unknown_.data(), relief(backend, pressure, velocity),
                                             total_.data()});
        }
    }

    /// Adds the pockets' terms to the density projection, whose shift has the part `known_shift`.
    void pose_shift(BackendOf<C>& backend, const PressureSystem<C>& pressure,
                    const FaceFields<C>& velocity, const FaceFields<C>& known_shift, Field<C>& b) {
        if (air_ == nullptr) {
            return;
        }
        has_shift_ = true;
        PressureFaces<Real> faces = pressure.faces();
        faces.medium.wall_velocity = {};
        flux_.resize_zeroed(rows_.size());
        backend.accumulate(flux_, [&](ExactSum* flux) {
            backend.map(stage, row_count(pressure),
                        SumPocketFlux<C>{pressure.bricks(), faces, known_shift.in(), flux});
        });
        add_turning(backend, pressure, velocity, false);
        offset_.resize(rows_.size());
        backend.map(stage, rows_.size(),
                    FindPocketOffsets<Real>{shift_rows_.data(), coupling_.compliance.data(),
                                            coupling_.inverse_diagonal(), flux_.data(), nullptr,
                                            nullptr, offset_.data()});
        coupling_.add(backend, stage, offset_.data(), 1, b);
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

    /// Replaces `state` with that after the substep. `most` is the highest pressure that pockets
    /// keep, in Pa.
    void commit(const StepScales& step, double atmosphere, double most, AirState& state) const {
        const std::vector<double> fixed(air_label::first_pocket);
        const bool is_settling = state.substeps < settling_substeps;
        state = {fixed, fixed, fixed, std::min(state.substeps + 1, settling_substeps)};
        if (air_ == nullptr) {
            return;
        }
        const std::vector<Real> total = total_.download();
        for (const Pocket& pocket : air_->pockets()) {
            update_air(pocket, total[state.volume.size()] * step.pascals(), atmosphere, most,
                       step.dt, state);
        }
        if (is_settling && has_shift_) {
            give_way(state);
        }
    }

private:
    static constexpr StageName stage = "air";

    static constexpr std::uint64_t settling_substeps = 12;

    /// A fill starts a few per cent too dense or too loose, and the density projection then evens
    /// it out. A pocket that is sealed in with it gives up that room at no change of pressure.
    void give_way(AirState& state) const {
        const std::vector<Real> unknown = unknown_.download();
        const std::vector<double> compliance = coupling_.compliance.download();
        const std::vector<PocketRow> rows = shift_rows_.download();
        for (std::size_t k = air_label::first_pocket; k < rows.size(); ++k) {
            const double absorbed = compliance[k] * unknown[k];
            state.volume[k] -=
                clamp(absorbed - rows[k].source, min(absorbed, 0.0), max(absorbed, 0.0));
        }
    }

    /// The share of a pocket's weights that the coarse grids leave out. To them a small bubble is a
    /// part of the liquid, and a large pocket a free surface. A face's weight is about 2.
    static double floating_share(const Pocket& pocket, double compliance) {
        constexpr int most_contacts = 1500;
        const double weights = 2.0 * pocket.contacts;
        return pocket.contacts < most_contacts ? 0.99 * weights / (weights + compliance) : 0;
    }

    const double* relief(BackendOf<C>& backend, const PressureSystem<C>& pressure,
                         const FaceFields<C>& velocity) {
        return relief_of(backend, stage, coupling_,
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

    static std::size_t row_count(const PressureSystem<C>& pressure) {
        return std::size_t{C::brick_size} * C::brick_size * pressure.bricks().count;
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
    bool has_shift_ = false; ///< `unknown_` is that of the density projection.
};

} // namespace undine::detail
