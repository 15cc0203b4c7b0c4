// A cache's particles and whitewater as PLY points inside it, for viewers that read nothing else.
#pragma once

#include <undine/bake/passes/frame_loop.hpp>
#include <undine/io/cache/ownership.hpp>

#include <numbers>

namespace undine::detail {

/// At most `limit` points: one from each of that many equal runs. Its place in the run follows the
/// golden ratio, since a fixed stride would show the lattice that liquid starts on.
inline ExportTable sample_of(const Particles& particles, std::size_t limit) {
    const std::size_t count = particles.positions.size();
    const std::size_t kept = std::min(count, limit);
    ExportTable table;
    for (std::size_t run = 0; run < kept; ++run) {
        const std::size_t first = run * count / kept;
        const std::size_t length = (run + 1) * count / kept - first;
        const double place = std::fmod(static_cast<double>(run) * std::numbers::phi, 1.0);
        const std::size_t index =
            first + static_cast<std::size_t>(place * static_cast<double>(length));
        table.positions.push_back(particles.positions[index]);
        table.velocities.push_back(particles.velocities[index]);
    }
    return table;
}

/// Writes a frame's file from `table()`, unless it has that stamp already.
void write_points(const std::filesystem::path& cache, const Series& series, int frame,
                  std::uint64_t stamp, const auto& table) {
    const std::filesystem::path path = cache / series.name / series.file_name(frame);
    if (start_of_file(path, 256).find(stamp_text(stamp)) == std::string::npos) {
        make_folder(path.parent_path());
        write_ply(path, table(), stamp);
    }
}

inline void write_particle_points(const std::filesystem::path& cache, int frame,
                                  std::size_t limit) {
    write_points(cache, point_files, frame, stamp_of(frame_checksum(cache, frame), limit), [&] {
        return sample_of(read_frame_file(frame_path(cache, frame), frame), limit);
    });
}

/// All of the frame's whitewater, if it has any.
inline void write_whitewater_points(const std::filesystem::path& cache, int frame) {
    const std::filesystem::path source = whitewater_path(cache, frame);
    if (std::error_code absent; std::filesystem::exists(source, absent)) {
        // Its header has a stamp of its own.
        write_points(
            cache, whitewater_point_files, frame, stamp_of(start_of_file(source, 96)), [&] {
                return table_of(WhitewaterReader(read_file(source), source, frame).particles());
            });
    }
}

} // namespace undine::detail
