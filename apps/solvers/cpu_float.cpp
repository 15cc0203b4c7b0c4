#include <undine/backend/cpu.hpp>
#include <undine/simulation/erased.hpp>

namespace undine {

template class detail::Solver<Config<float, Cpu, 8>>;
template class Simulation<float, Cpu>;
template std::unique_ptr<detail::AnySimulation>
detail::make_simulation<float, Cpu>(const Scene&, const detail::Start&);

} // namespace undine
