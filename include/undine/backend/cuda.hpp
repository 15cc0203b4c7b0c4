// The CUDA backend. It needs nvcc, with --expt-relaxed-constexpr.
#pragma once

#include <undine/backend/cuda/gpu_backend.hpp>
#include <undine/backend/cuda/runtime.hpp>

namespace undine {

/// The GPU backend. The comment on `BackendType` describes its launches.
struct Cuda : detail::GpuBackend<detail::CudaRuntime> {};

static_assert(BackendType<Cuda>);

} // namespace undine
