// A cache's frames as files that other programs read.
#pragma once

#include <undine/io/cache_reader.hpp>
#include <undine/io/csv.hpp>
#include <undine/io/ply.hpp>

#include <fmt/core.h>

#include <functional>
#include <limits>

namespace undine {

struct ExportOptions {
    /// Both ends are included. Without them, the cache's own first and last frames.
    std::optional<int> first_frame{};
    std::optional<int> last_frame{};
    /// Called after each frame, with how many are written and how many there will be.
    std::function<void(int written, int total)> on_progress{};
};

namespace detail {

/// Decided by the domain, not the particles, so that all of a cache's files have one type.
inline bool float_would_lose_detail(const Domain& domain) {
    double reach = 0;
    for (int axis = 0; axis < 3; ++axis) {
        reach = std::max({reach, std::abs(domain.min[axis]), std::abs(domain.max[axis])});
    }
    return reach * std::numeric_limits<float>::epsilon() > 0.01 * cell_size_of(domain);
}

/// Leaves out the channels that a frame lacks, if it `may_lack` some.
inline Output channels_of(const Particles& particles, Output output, bool may_lack,
                          const std::filesystem::path& file) {
    const std::array counts{particles.ids.size(), particles.ages.size(), particles.sources.size(),
                            particles.colors.size()};
    std::erase_if(output.channels, [&](Attribute attribute) {
        const auto index = static_cast<std::size_t>(attribute);
        const bool lacks = counts.at(index) != particles.positions.size();
        if (lacks && !may_lack) {
            throw damaged(file, text("it has no ", choices(attribute).at(index), " channel"));
        }
        return lacks;
    });
    return output;
}

inline bool exports_double(const CacheReader& reader, bool lossless) {
    return float_would_lose_detail(reader.scene().domain) ||
           (lossless && reader.precision() == "double");
}

using WriteFrame = std::function<void(int frame, const Particles&, const Output& channels)>;

inline void export_frames(const CacheReader& reader, const std::filesystem::path& cache,
                          const std::filesystem::path& folder, const ExportOptions& options,
                          const WriteFrame& write) {
    const std::vector<int> frames = reader.frames();
    if (frames.empty()) {
        throw file_error(cache, "holds no frames");
    }
    const int first = options.first_frame.value_or(frames.front());
    const int last = options.last_frame.value_or(frames.back());
    if (first > last || first < frames.front() || last > frames.back()) {
        throw UsageError(fmt::format("{}: holds frames {}:{}, so {}:{} cannot be exported",
                                     cache.string(), frames.front(), frames.back(), first, last));
    }
    make_folder(folder);
    for (int done = 0; done <= last - first; ++done) {
        const int frame = first + done;
        const Particles particles = reader.read_frame(frame);
        const bool before_restart =
            !reader.restarts().empty() && frame <= reader.restarts().back().frame;
        write(frame, particles,
              channels_of(particles, reader.scene().output, before_restart,
                          frame_path(cache, frame)));
        if (options.on_progress) {
            options.on_progress(done + 1, last - first + 1);
        }
    }
}

} // namespace detail

/// Writes folder/particles_0000.ply and so on, replacing files of those names.
inline void export_ply(const std::filesystem::path& cache, const std::filesystem::path& folder,
                       const ExportOptions& options = {}) {
    const CacheReader reader(cache);
    const auto write = detail::exports_double(reader, reader.scene().output.lossless)
                           ? detail::write_ply<double>
                           : detail::write_ply<float>;
    detail::export_frames(reader, cache, folder, options,
                          [&](int frame, const Particles& particles, const Output& channels) {
                              write(folder / fmt::format("particles_{:04}.ply", frame), particles,
                                    channels);
                          });
}

/// Writes folder/particles_0000.csv and so on, and folder/fields_0000.csv for each frame that has
/// grid fields, replacing files of those names.
inline void export_csv(const std::filesystem::path& cache, const std::filesystem::path& folder,
                       const ExportOptions& options = {}) {
    using namespace detail;
    const CacheReader reader(cache);
    export_frames(reader, cache, folder, options,
                  [&](int frame, const Particles& particles, const Output& channels) {
                      write_particles_csv(folder / fmt::format("particles_{:04}.csv", frame),
                                          particles, channels,
                                          exports_double(reader, channels.lossless));
                      if (reader.has_fields(frame)) {
                          write_fields_csv(folder / fmt::format("fields_{:04}.csv", frame),
                                           FieldFile(fields_path(cache, frame), frame),
                                           exports_double(reader, true));
                      }
                  });
}

} // namespace undine
