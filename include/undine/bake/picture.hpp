// One frame of a bake as a PNG file. Link undine::report.
#pragma once

#include <undine/core/error.hpp>

#include <filesystem>
#include <optional>

namespace undine {

/// Draws a frame as water in a glass tank; by default, the frame with the greatest splash. Throws
/// a FileError if the cache lacks the frame or the picture cannot be written, and a UsageError if
/// it would replace a file of another kind or one that the cache was baked from.
void write_picture(const std::filesystem::path& cache, const std::filesystem::path& png,
                   std::optional<int> frame = {});

} // namespace undine
