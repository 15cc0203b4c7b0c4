// The device under test. The program's is CUDA's, and the tests have an emulated one.
#pragma once

#include <undine/backend/cuda/launch_trace.hpp>
#include <undine/bake/run/backend_choice.hpp>
#include <undine/bake/run/options.hpp>

#include <filesystem>

namespace undine::app {

struct Gpu {
    detail::Device in_float;
    detail::Device in_double;
    /// As `trace_launches`.
    std::function<void(detail::LaunchListener*)> trace;
    /// As `undine::run`.
    std::function<RunResult(const Scene&, const std::filesystem::path&, const RunOptions&)> bake;
};

} // namespace undine::app
