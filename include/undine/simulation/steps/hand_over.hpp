// Converts a linear system to double precision, solves it on this backend or on the host, and
// copies the solution back. Retries and exact solves go this way.
#pragma once

#include <undine/core/error.hpp>
#include <undine/linalg/double_solve.hpp>
#include <undine/simulation/any_simulation.hpp>

namespace undine::detail {

#if defined(UNDINE_COMPILED_SOLVERS)
extern template SolveResult solve_in_double<Cpu, 8>(const DoubleSystem&, const SolveLimits&);
#if defined(UNDINE_WITH_CUDA)
extern template SolveResult solve_in_double<Cuda, 8>(const DoubleSystem&, const SolveLimits&);
#endif
#endif

/// Whether a solve can fall back to the CPU. nvcc cannot compile the CPU backend, so its source
/// files can only call one compiled elsewhere.
template <class C>
inline constexpr bool has_cpu_route =
#if !defined(__CUDACC__)
    true;
#elif defined(UNDINE_COMPILED_SOLVERS)
    C::brick_size == 8;
#else
    false;
#endif

/// Points to the solver's own fields, from which a `DoubleSystem` is copied.
template <class C> struct SystemFields {
    StageName stage;
    SystemKind kind;
    StokesSetUp options;
    const Topology<C>* topology;
    std::vector<const RealOf<C>*> fields{};
    std::vector<Field<C>*> x{};
    const PocketCoupling<C>* pockets = nullptr;

    void add(const std::vector<const Field<C>*>& more) {
        for (const Field<C>* field : more) {
            fields.push_back(field->data());
        }
    }
};

/// A policy for `solve_copies` that keeps the copies, and solves, on the solver's own backend.
template <class C> struct BackendCopies {
    template <class T> using Store = Array<C, T>;

    template <class From, class To>
    static void fetch(BackendOf<C>& backend, StageName stage, const From* from, std::size_t count,
                      Store<To>& to) {
        copy_items(backend, stage, from, count, to);
    }
    static void give_back(BackendOf<C>& backend, StageName stage, const Store<double>& from,
                          Field<C>& to) {
        copy_items(backend, stage, from.data(), from.size(), to);
    }
    static SolveResult solve(const DoubleSystem& system, const SolveLimits& limits) {
        return solve_in_double<BackendOf<C>, C::brick_size>(system, limits);
    }
};

/// A policy for `solve_copies` that keeps the copies, and solves, on the host. It takes none of the
/// device's memory.
template <class C> struct HostCopies {
    template <class T> using Store = std::vector<T>;

    template <class From, class To>
    static void fetch(BackendOf<C>& /*backend*/, StageName /*stage*/, const From* from,
                      std::size_t count, Store<To>& to) {
        std::vector<From> values(count);
        BackendOf<C>::download(values.data(), from, count * sizeof(From));
        to.assign(values.begin(), values.end());
    }
    static void give_back(BackendOf<C>& /*backend*/, StageName /*stage*/, const Store<double>& from,
                          Field<C>& to) {
        to.upload(std::vector<RealOf<C>>(from.begin(), from.end()));
    }
    static SolveResult solve([[maybe_unused]] const DoubleSystem& system,
                             [[maybe_unused]] const SolveLimits& limits) {
        SolveResult result;
        if constexpr (has_cpu_route<C>) {
            result = solve_in_double<Cpu, C::brick_size>(system, limits);
        }
        return result;
    }
};

template <class Copies, class C>
SolveResult solve_copies(BackendOf<C>& backend, const SystemFields<C>& own,
                         const SolveLimits& limits) {
    const Topology<C>& topology = *own.topology;
    typename Copies::template Store<BrickKey> keys;
    std::vector<typename Copies::template Store<double>> fields(own.fields.size());
    std::vector<typename Copies::template Store<double>> x(own.x.size());
    Copies::fetch(backend, own.stage, topology.index().keys + 1, topology.count(), keys);
    DoubleSystem system{own.kind, own.options, keys.data(), topology.count(),
                        topology.period_cells()};
    for (std::size_t k = 0; k < fields.size(); ++k) {
        Copies::fetch(backend, own.stage, own.fields[k], topology.field_size(), fields[k]);
        system.fields.push_back(fields[k].data());
    }
    for (auto& part : x) {
        part.resize(topology.field_size());
        system.x.push_back(part.data());
    }
    typename Copies::template Store<PocketLink> links;
    typename Copies::template Store<double> compliance;
    if (const PocketCoupling<C>* pockets = own.pockets) {
        Copies::fetch(backend, own.stage, pockets->links.data(), pockets->links.size(), links);
        Copies::fetch(backend, own.stage, pockets->compliance.data(), pockets->compliance.size(),
                      compliance);
        system.links = {links.data(), links.size()};
        system.compliance = {compliance.data(), compliance.size()};
    }
    const SolveResult result = Copies::solve(system, limits);
    for (std::size_t k = 0; k < x.size(); ++k) {
        Copies::give_back(backend, own.stage, x[k], *own.x[k]);
    }
    return result;
}

/// Solves `system` in double: on the host if `leaves_device`, and otherwise on the backend.
template <class C>
SolveResult hand_over(BackendOf<C>& backend, const SystemFields<C>& system,
                      const SolveLimits& limits, bool leaves_device) {
    if constexpr (BackendOf<C>::memory_space == MemorySpace::device) {
        if (leaves_device) {
            return solve_copies<HostCopies<C>>(backend, system, limits);
        }
    }
    try {
        return solve_copies<BackendCopies<C>>(backend, system, limits);
    } catch (const BackendError&) {
        // If the device is lost and not just full, the next step of the retry chain finds that out.
        return {SolveStatus::no_memory, 0, 0, 1};
    }
}

} // namespace undine::detail
