#include "support/emulated_gpu.hpp"

#include <undine/simulation/erased.hpp>

namespace undine {

template class detail::Solver<Config<float, EmulatedGpu, 8>>;
template class detail::Solver<Config<double, EmulatedGpu, 8>>;
template class Simulation<float, EmulatedGpu>;
template class Simulation<double, EmulatedGpu>;
template std::unique_ptr<detail::AnySimulation>
detail::make_simulation<float, EmulatedGpu>(const Scene&, const detail::Start&);
template std::unique_ptr<detail::AnySimulation>
detail::make_simulation<double, EmulatedGpu>(const Scene&, const detail::Start&);

} // namespace undine
