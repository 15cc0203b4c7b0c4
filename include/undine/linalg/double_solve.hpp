// A solve in double from plain arrays: the form in which a solver of one precision or backend
// hands a system to another, which can be compiled in a different source file.
#pragma once

#include <undine/backend/copy.hpp>
#include <undine/linalg/stokes_solver.hpp>

#if !defined(__CUDACC__)
#include <undine/linalg/direct.hpp>
#endif

namespace undine::detail {

/// Only the CPU can be `exact`, which factorises the system.
enum class SystemKind : std::uint8_t { poisson, exact_poisson, stress, stokes };

/// All pointers are into the memory of the backend that is to solve it.
struct DoubleSystem {
    SystemKind kind = SystemKind::poisson;
    StokesSetUp options{};          ///< A Poisson system needs only their `pressure`.
    const BrickKey* keys = nullptr; ///< Without the empty brick's.
    int brick_count = 0;
    Int3 period_cells{};
    /// Those of `fields_of` its operator, then the right-hand side's. Those of a `Constraint` last.
    std::vector<const double*> fields{};
    std::vector<double*> x{};
};

auto fields_of_poisson(auto& matrix) {
    return std::vector{&matrix.coupling[0], &matrix.coupling[1], &matrix.coupling[2], &matrix.leak};
}

auto fields_of_stress(auto& matrix) {
    std::vector fields{&matrix.cell};
    for (auto* faces : {&matrix.edge, &matrix.mass, &matrix.leak}) {
        fields.insert(fields.end(), {&(*faces)[0], &(*faces)[1], &(*faces)[2]});
    }
    return fields;
}

template <class C> class DoubleSolve {
public:
    explicit DoubleSolve(const DoubleSystem& system) : system_(&system) {
        Array<C, BrickKey> keys;
        copy_items(backend_, stage, system.keys, system.brick_count, keys);
        topology_.assign(backend_, stage, keys, system.period_cells);
    }

    SolveResult poisson(const SolveLimits& limits) {
        PoissonSolver<C> solver;
        Fields<C, 1> b;
        Fields<C, 1> x;
        solver.matrix().resize(topology_.field_size());
        x.resize(topology_.field_size());
        take(fields_of_poisson(solver.matrix()));
        take({&b[0]});
        solver.set_up(backend_, stage, topology_, system_->options.pressure);
        const auto solve = [&] {
#if !defined(__CUDACC__)
            if constexpr (BackendOf<C>::memory_space == MemorySpace::host) {
                if (system_->kind == SystemKind::exact_poisson) {
                    DirectSolve<C> direct(solver.bricks(), solver.matrix());
                    return solver.solve_with(direct, backend_, {stage, &b, &x, limits});
                }
            }
#endif
            return solver.solve(backend_, {stage, &b, &x, limits});
        };
        const SolveResult result = solve();
        give(x[0], 0);
        return result;
    }

    SolveResult stokes(const SolveLimits& limits) {
        StokesSolver<C> solver;
        Stress<C>& matrix = solver.matrix();
        Flow<C> b;
        Flow<C> x;
        FaceFields<C> aperture;
        Field<C> level_set;
        Constraint<double> constraint;
        matrix.resize(topology_.field_size());
        take(fields_of_stress(matrix));
        take({&b[0], &b[1], &b[2]});
        if (system_->kind == SystemKind::stokes) {
            take({&b[3], &aperture[0], &aperture[1], &aperture[2], &level_set});
            constraint = {aperture.in(), level_set.data()};
        }
        matrix.finish(backend_, stage, topology_.bricks(), matrix.mass.in(),
                      system_->options.coupled);
        solver.set_up(backend_, topology_, constraint, system_->options);
        const SolveResult result = solver.solve(backend_, b, x, limits);
        for (int k = 0; k < b.count(); ++k) {
            give(x[k], k);
        }
        return result;
    }

private:
    static constexpr StageName stage = "retry";

    void take(const std::vector<Field<C>*>& fields) {
        for (Field<C>* field : fields) {
            copy_items(backend_, stage, system_->fields[taken_++], topology_.field_size(), *field);
        }
    }

    void give(const Field<C>& x, int k) {
        backend_.map(stage, x.size(), ConvertItems<double, double>{x.data(), system_->x[k]});
    }

    const DoubleSystem* system_;
    BackendOf<C> backend_;
    Topology<C> topology_;
    std::size_t taken_ = 0;
};

/// Starts from zero.
template <class Backend, int N>
SolveResult solve_in_double(const DoubleSystem& system, const SolveLimits& limits) {
    DoubleSolve<Config<double, Backend, N>> solve(system);
    return system.kind <= SystemKind::exact_poisson ? solve.poisson(limits) : solve.stokes(limits);
}

} // namespace undine::detail
