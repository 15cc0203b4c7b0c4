// A bake as one HTML page. Link undine::report.
#pragma once

#include <undine/core/error.hpp>

#include <filesystem>

namespace undine {

/// Writes a page that needs no network, on which one can scrub and orbit the bake and read its
/// figures as plots. The bake may still be running. Throws a FileError if the cache cannot be read
/// or the page cannot be written, and a UsageError if it would replace a file of another kind.
void write_report(const std::filesystem::path& cache, const std::filesystem::path& html);

} // namespace undine
