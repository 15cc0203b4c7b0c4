// The insides of the compiled solvers and of the emulated ones.
#pragma once

#include "support/scenes.hpp"
#include "support/test_grid.hpp"

#include <undine/backend/cpu.hpp>
#include <undine/simulation/definition.hpp>
#include <undine/undine.hpp>

extern template class undine::detail::Solver<undine::Config<float, undine::Cpu, 8>>;
extern template class undine::detail::Solver<undine::Config<double, undine::Cpu, 8>>;
extern template class undine::detail::Solver<undine::Config<float, EmulatedGpu, 8>>;
extern template class undine::detail::Solver<undine::Config<double, EmulatedGpu, 8>>;
extern template class undine::Simulation<float, EmulatedGpu>;
extern template class undine::Simulation<double, EmulatedGpu>;
