// Undine's solver. Scene files, caches and reports are in io/ and bake/.
//
// Under nvcc this gives `undine::Cuda`, and under any other compiler `undine::Cpu`. A program
// that links the compiled solvers has both, and does not compile either; for any other
// `Simulation`, such as one of another brick size, it defines UNDINE_SOLVER_DEFINITIONS first.
#pragma once

#include <undine/core/error.hpp>
#include <undine/core/version.hpp>
#include <undine/scene/validate.hpp>
#include <undine/simulation/estimate.hpp>
#include <undine/simulation/for_each_particle.hpp>
#include <undine/simulation/simulation.hpp>

#if !defined(UNDINE_COMPILED_SOLVERS) || defined(UNDINE_SOLVER_DEFINITIONS)
#if defined(__CUDACC__)
#include <undine/backend/cuda.hpp>
#else
#include <undine/backend/cpu.hpp>
#endif
#include <undine/simulation/definition.hpp>
#endif

#if defined(UNDINE_COMPILED_SOLVERS)
extern template class undine::Simulation<float, undine::Cpu>;
extern template class undine::Simulation<double, undine::Cpu>;
#if defined(UNDINE_WITH_CUDA)
extern template class undine::Simulation<float, undine::Cuda>;
extern template class undine::Simulation<double, undine::Cuda>;
#endif
#endif
