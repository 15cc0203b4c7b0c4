// A whole bake: a scene in, a cache folder out. It prints nothing. Link undine::passes.
#pragma once

#include <undine/bake/run/options.hpp>
#include <undine/surface/shared.hpp>

#include <filesystem>

#if defined(UNDINE_DEFINE_PASS_JOBS)
#include <undine/bake/run/job.hpp>
#endif

namespace undine {

/// Bakes the frames of `scene` into the folder `cache`, and returns once all are written. If it
/// throws, the frames before the failure are whole, and it can be resumed.
UNDINE_SHARED_PASS RunResult run(const Scene& scene, const std::filesystem::path& cache,
                                 const RunOptions& options = {});

#if defined(UNDINE_DEFINE_PASS_JOBS)
// NOLINTNEXTLINE(misc-definitions-in-headers)
UNDINE_SHARED_PASS RunResult run(const Scene& scene, const std::filesystem::path& cache,
                                 const RunOptions& options) {
    return detail::run_with(detail::factory_for<Cpu>(options.precision),
                            detail::cuda_device(options.precision), scene, cache, options);
}
#endif

} // namespace undine
