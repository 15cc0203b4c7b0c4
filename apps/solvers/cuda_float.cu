#include <undine/backend/cuda.hpp>
#include <undine/simulation/erased.hpp>

namespace undine {

template class detail::Solver<Config<float, Cuda, 8>>;
template class Simulation<float, Cuda>;
template std::unique_ptr<detail::AnySimulation>
detail::make_simulation<float, Cuda>(const Scene&, const detail::Start&);

} // namespace undine
