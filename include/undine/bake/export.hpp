// A cache's frames as files that other programs read. Link undine::passes.
#pragma once

#include <undine/bake/export/kinds.hpp>
#include <undine/bake/passes/options.hpp>
#include <undine/surface/shared.hpp>

#include <filesystem>

#if defined(UNDINE_DEFINE_PASS_JOBS)
#include <undine/bake/export/exporter.hpp>
#endif

namespace undine {

/// Writes folder/particles_0000.ply or the like for each frame, replacing files of those names
/// unless they are up to date. Any number of processes may do so at once.
UNDINE_SHARED_PASS PassResult export_cache(const std::filesystem::path& cache,
                                           const std::filesystem::path& folder,
                                           ExportContent content, ExportFormat format,
                                           const PassOptions& options = {});

#if defined(UNDINE_DEFINE_PASS_JOBS)
// NOLINTNEXTLINE(misc-definitions-in-headers)
UNDINE_SHARED_PASS PassResult export_cache(const std::filesystem::path& cache,
                                           const std::filesystem::path& folder,
                                           ExportContent content, ExportFormat format,
                                           const PassOptions& options) {
    return detail::Exporter(cache, folder, content, format).run(options);
}
#endif

} // namespace undine
