#include <undine/backend/cpu.hpp>
#include <undine/simulation/erased.hpp>

namespace undine {

template SolveResult detail::solve_in_double<Cpu, 8>(const detail::DoubleSystem&,
                                                     const SolveLimits&);
template class detail::Solver<Config<double, Cpu, 8>>;
template class Simulation<double, Cpu>;
template std::unique_ptr<detail::AnySimulation>
detail::make_simulation<double, Cpu>(const Scene&, const detail::Start&);

} // namespace undine
