// The backend of the compiler in use, so that one source file serves both.
#pragma once

#if defined(__CUDACC__)
#include <undine/backend/cuda.hpp>
#else
#include <undine/backend/cpu.hpp>
#endif

namespace undine {

#if defined(__CUDACC__)
using DefaultBackend = Cuda;
#else
using DefaultBackend = Cpu;
#endif

} // namespace undine
