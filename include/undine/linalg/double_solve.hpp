// A solve in double from plain arrays: the form in which a solver of one precision or backend
// hands a system to another, which can be compiled in a different source file.
#pragma once

#include <undine/backend/copy.hpp>
#include <undine/linalg/pocket_coupling.hpp>
#include <undine/linalg/stokes_solver.hpp>

#if !defined(__CUDACC__)
#include <undine/linalg/direct.hpp>
#endif

namespace undine::detail {

/// `exact_poisson` factorises the system, and only the CPU supports it.
enum class SystemKind : std::uint8_t { poisson, exact_poisson, stress, stokes };

/// A linear system as plain arrays. All pointers are into the memory of the backend that is to
/// solve it.
struct DoubleSystem {
    SystemKind kind = SystemKind::poisson;
    StokesSetUp options{};          ///< A Poisson system uses only `options.pressure`.
    const BrickKey* keys = nullptr; ///< Without the empty brick's.
    int brick_count = 0;
    Int3 period_cells{};
    /// The operator's fields, in the order of `fields_of_poisson` or `fields_of_stress`, then the
    /// right-hand side's, and last those of a `Constraint`.
    std::vector<const double*> fields{};
    std::vector<double*> x{}; ///< Receives each component of the solution.
    /// The members of the system's `PocketCoupling`. They are empty if it has none.
    std::span<const PocketLink> links{};
    std::span<const double> compliance{};
};

auto fields_of_poisson(auto& matrix) {
    return std::vector{&matrix.coupling[0], &matrix.coupling[1], &matrix.coupling[2],
                       &matrix.dirichlet};
}

auto fields_of_stress(auto& matrix) {
    std::vector fields{&matrix.cell};
    for (auto* faces : {&matrix.edge, &matrix.mass, &matrix.dirichlet}) {
        fields.insert(fields.end(), {&(*faces)[0], &(*faces)[1], &(*faces)[2]});
    }
    return fields;
}

/// Copies a `DoubleSystem` into a solver of its own, and solves it.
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
        read_inputs(fields_of_poisson(solver.matrix()));
        read_inputs({&b[0]});
        solver.set_up(backend_, stage, topology_, system_->options.pressure);
        PocketCoupling<C> pockets;
        read_pockets(&solver.matrix(), pockets);
        const auto solve = [&] {
#if !defined(__CUDACC__)
            if constexpr (BackendOf<C>::memory_space == MemorySpace::host) {
                if (system_->kind == SystemKind::exact_poisson) {
                    DirectSolve<C> direct(solver.bricks(), solver.matrix());
                    return solver.solve_with(pockets, direct, backend_, {stage, &b, &x, limits});
                }
            }
#endif
            return system_->links.empty()
                       ? solver.solve(backend_, {stage, &b, &x, limits})
                       : pockets.solve(backend_, solver, {stage, &b, &x, limits});
        };
        const SolveResult result = solve();
        write_solution(x[0], 0);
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
        read_inputs(fields_of_stress(matrix));
        read_inputs({&b[0], &b[1], &b[2]});
        if (system_->kind == SystemKind::stokes) {
            read_inputs({&b[3], &aperture[0], &aperture[1], &aperture[2], &level_set});
            constraint = {aperture.in(), level_set.data()};
        }
        matrix.finish(backend_, stage, topology_.bricks(), matrix.mass.in(),
                      system_->options.coupled);
        PocketCoupling<C> pockets;
        read_pockets(nullptr, pockets);
        solver.pockets = system_->links.empty() ? nullptr : &pockets;
        solver.set_up(backend_, topology_, constraint, system_->options);
        const SolveResult result = solver.solve(backend_, b, x, limits);
        for (int k = 0; k < b.count(); ++k) {
            write_solution(x[k], k);
        }
        return result;
    }

private:
    static constexpr StageName stage = "retry";

    /// Copies the next of the system's input fields into `fields`.
    void read_inputs(const std::vector<Field<C>*>& fields) {
        for (Field<C>* field : fields) {
            copy_items(backend_, stage, system_->fields[next_input_++], topology_.field_size(),
                       *field);
        }
    }

    void read_pockets(const Poisson<C>* matrix, PocketCoupling<C>& pockets) {
        copy_items(backend_, stage, system_->links.data(), system_->links.size(), pockets.links);
        copy_items(backend_, stage, system_->compliance.data(), system_->compliance.size(),
                   pockets.compliance);
        pockets.finish(backend_, stage, matrix);
    }

    /// Copies component `k` of the solution to the system's output.
    void write_solution(const Field<C>& x, int k) {
        backend_.map(stage, x.size(), ConvertItems<double, double>{x.data(), system_->x[k]});
    }

    const DoubleSystem* system_;
    BackendOf<C> backend_;
    Topology<C> topology_;
    std::size_t next_input_ = 0;
};

/// Solves the system from a zero initial guess.
template <class Backend, int N>
SolveResult solve_in_double(const DoubleSystem& system, const SolveLimits& limits) {
    DoubleSolve<Config<double, Backend, N>> solve(system);
    return system.kind <= SystemKind::exact_poisson ? solve.poisson(limits) : solve.stokes(limits);
}

} // namespace undine::detail
