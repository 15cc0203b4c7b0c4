// One frame of a bake as a PNG file.
#include <undine/bake/picture.hpp>

#include "blobs.hpp"
#include "output_file.hpp"
#include "renderer/png.hpp"

#include <undine/io/cache_reader.hpp>
#include <undine/io/files/atomic_file.hpp>

#include <filesystem>
#include <optional>

namespace undine {
namespace detail::rendering {
namespace {

/// The score is large when much fast spray is high above the rest. Thinly filled cells count the
/// most.
double splash_score(const Particles& particles, const Scene& scene) {
    const Vector up = framing::basis_of(scene).up;
    const auto cells =
        reporting::merge_particles(particles, scene.domain.min, cell_size_of(scene.domain));
    double lowest = far_away;
    for (const reporting::Blob& cell : cells) {
        lowest = std::min(lowest, dot(cell.centre, up));
    }
    double score = 0;
    for (const reporting::Blob& cell : cells) {
        score += (dot(cell.centre, up) - lowest) * cell.speed / (cell.particles * cell.particles);
    }
    return score;
}

/// `frames` must not be empty.
int frame_with_largest_splash(const CacheReader& cache, const std::vector<int>& frames) {
    constexpr std::size_t most_frames_read = 64;
    int best = frames.front();
    double best_score = 0;
    for (const int frame : framing::subsampled(frames, most_frames_read)) {
        if (const double score = splash_score(cache.read_particles(frame), cache.scene());
            score > best_score) {
            best_score = score;
            best = frame;
        }
    }
    return best;
}

} // namespace
} // namespace detail::rendering

void write_picture(const std::filesystem::path& cache, const std::filesystem::path& png,
                   std::optional<int> frame) {
    using namespace detail::rendering;
    const CacheReader reader(cache);
    detail::require_safe_output_path(cache, png, detail::png_output);
    const std::vector<int> frames = reader.frames();
    if (frames.empty()) {
        throw detail::file_error(cache, "holds no frame yet");
    }
    if (frame && !std::ranges::binary_search(frames, *frame)) {
        throw detail::file_error(
            cache, detail::text("has no frame ", *frame, "; its last is ", frames.back()));
    }
    const int chosen = frame ? *frame : frame_with_largest_splash(reader, frames);
    const Image image = render(reader.with_bodies_placed(reader.scene(), {chosen}),
                               reader.read_particles(chosen).positions, 1200, 700, chosen);
    detail::write_file_atomically(png, encode_png(image));
}

} // namespace undine
