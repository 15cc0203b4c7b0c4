// One export: it finds each frame's contents, and writes those that are not up to date.
#pragma once

#include <undine/bake/export/kinds.hpp>
#include <undine/bake/passes/frame_loop.hpp>
#include <undine/io/export/csv.hpp>
#include <undine/io/export/obj.hpp>
#include <undine/io/export/usd.hpp>
#include <undine/io/export/vdb.hpp>
#include <undine/io/export/vtk.hpp>

namespace undine::detail {

class Exporter {
public:
    Exporter(const std::filesystem::path& cache, std::filesystem::path folder,
             ExportContent content, ExportFormat format)
        : reader_(cache), folder_(std::move(folder)), content_(content), format_(format),
          series_{word_of(content), extensions.at(static_cast<std::size_t>(format))},
          grid_(grid_of(reader_.scene().domain)),
          far_(float_would_lose_detail(reader_.scene().domain)) {
        std::error_code absent;
        if (content == ExportContent::surface && format == ExportFormat::ply &&
            std::filesystem::equivalent(folder_, cache / surface_files.name, absent)) {
            throw UsageError(folder_.string() +
                             ": holds the cache's own surfaces, which are PLY "
                             "files already; use them, or choose another folder");
        }
    }

    PassResult run(const PassOptions& options) {
        const ChosenFrames chosen = chosen_frames(reader_, options, "exported");
        const std::vector<int>& frames = chosen.frames;
        require_outside_caches(reader_.folder(), folder_ / series_.file_name(frames[0]));
        require_inputs_not_overwritten(reader_.folder(), folder_, file_names_of(series_, frames));
        for (const int frame : frames) {
            if (std::error_code absent; content_ != ExportContent::particles &&
                                        !std::filesystem::exists(source_of(frame), absent)) {
                throw UsageError(text(source_of(frame).string(), ": is not there; ", remedy()));
            }
        }
        first_settings_ = content_ == ExportContent::whitewater ? settings_of_last_run() : "";
        make_folder(folder_);
        PassResult result =
            run_pass(chosen, options, [&](int frame) { return make(frame, options.force); });
        remove_partials(series_, folder_, frames);
        if (format_ == ExportFormat::vtk || format_ == ExportFormat::usd) {
            write_index();
        }
        std::ranges::copy(warnings(frames[0]), std::back_inserter(result.warnings));
        return result;
    }

private:
    /// Raise it when a writer's output changes, so that files from before count as out of date.
    static constexpr int writers_revision = 2;
    static constexpr std::size_t header_bytes = 256;
    static constexpr std::array<std::string_view, 6> extensions{"ply", "obj",  "vdb",
                                                                "vtp", "usda", "csv"};

    [[nodiscard]] std::filesystem::path source_of(int frame) const {
        return (content_ == ExportContent::surface ? surface_path
                                                   : whitewater_path)(reader_.folder(), frame);
    }

    [[nodiscard]] std::string remedy() const {
        return text("make it with `undine ",
                    content_ == ExportContent::surface ? "mesh" : "whitewater", '`');
    }

    /// The settings of frame 0, where every run of whitewater starts. They are empty if that
    /// frame's file is missing or damaged.
    [[nodiscard]] std::string settings_of_last_run() const {
        try {
            return WhitewaterReader(read_file(source_of(0)), source_of(0), 0).provenance().settings;
        } catch (const FileError&) {
            return {};
        }
    }

    /// A surface stands alone, but whitewater's particles follow from those of the frame before.
    void compare_settings(int frame, const Provenance& from) {
        if (first_settings_.empty()) {
            first_settings_ = from.settings;
        } else if (from.settings != first_settings_) {
            if (content_ == ExportContent::whitewater) {
                throw file_error(source_of(frame),
                                 "was made with other settings than the frames before it; " +
                                     remedy());
            }
            unlike_first_.push_back(frame);
        }
    }

    /// `start` holds the first bytes of the surface or whitewater file, whose header has its own
    /// stamp.
    [[nodiscard]] std::uint64_t stamp_for(std::uint64_t liquid, std::string_view start) const {
        return stamp_of(writers_revision, liquid, start.substr(0, header_bytes), series_.name,
                        series_.extension, number_text(reader_.scene().time.fps));
    }

    /// Whether the folder's file of a frame is what this export would write.
    [[nodiscard]] bool is_current(int frame) const {
        try {
            const std::string start = content_ == ExportContent::particles
                                          ? ""
                                          : start_of_file(source_of(frame), header_bytes);
            return has_stamp(frame, stamp_for(frame_checksum(reader_.folder(), frame), start));
        } catch (const FileError&) {
            return false;
        }
    }

    [[nodiscard]] std::vector<Event> warnings(int first_frame) const {
        std::vector<Event> events;
        if (!unlike_first_.empty()) {
            events.push_back(
                {"export_mixed",
                 text("the surface of ", frames_text(unlike_first_),
                      " was meshed with other settings than that of frame ", first_frame)});
        }
        std::vector<int> stale = series_.frames_in(folder_);
        std::erase_if(stale,
                      [&](int frame) { return format_ == ExportFormat::csv || is_current(frame); });
        if (!stale.empty()) {
            events.push_back(
                {"export_stale", text(folder_.string(), ": also holds ", frames_text(stale),
                                      ", out of date or from another cache")});
        }
        return events;
    }

    bool make(int frame, bool force) {
        const std::uint64_t liquid = frame_checksum(reader_.folder(), frame);
        std::uint64_t stamp = 0;
        const auto is_done = [&](std::string_view source) {
            stamp = stamp_for(liquid, source);
            return !force && has_stamp(frame, stamp);
        };
        if (content_ == ExportContent::particles) {
            if (is_done({})) {
                return false;
            }
            write_particles(frame, stamp);
            return true;
        }
        const std::filesystem::path path = source_of(frame);
        const std::string bytes = read_file(path);
        const auto is_done_from = [&](const Provenance& from) {
            if (from.liquid != liquid) {
                throw file_error(path, "was made before its frame was baked again; " + remedy());
            }
            compare_settings(frame, from);
            return is_done(bytes);
        };
        if (content_ == ExportContent::surface) {
            const SurfaceReader surface(bytes, path);
            if (is_done_from(surface.provenance())) {
                return false;
            }
            write(frame, table_of(surface.mesh(), surface.attributes()), far_, stamp,
                  surface.upres());
        } else {
            const WhitewaterReader whitewater(bytes, path, frame);
            if (is_done_from(whitewater.provenance())) {
                return false;
            }
            write(frame, table_of(whitewater.particles()), far_, stamp);
        }
        return true;
    }

    /// CSV has no place for a stamp.
    [[nodiscard]] bool has_stamp(int frame, std::uint64_t stamp) const {
        const std::string start = start_of_file(folder_ / series_.file_name(frame), 256);
        return start.find(format_ == ExportFormat::vdb ? vdb_identifier(stamp)
                                                       : stamp_text(stamp)) != std::string::npos;
    }

    void write_particles(int frame, std::uint64_t stamp) const {
        const Output& output = reader_.scene().output;
        const bool baked_double = reader_.precision() == "double";
        Particles particles = reader_.read_particles(frame);
        const std::vector<Attribute> attributes =
            attributes_in(reader_, frame, particles, output.channels);
        write(frame, table_of(std::move(particles), attributes),
              far_ || (output.lossless && baked_double), stamp);
        if (format_ == ExportFormat::csv && reader_.has_fields(frame)) {
            write_fields_csv(folder_ / Series{"fields", "csv"}.file_name(frame),
                             FieldFile(fields_path(reader_.folder(), frame), frame),
                             far_ || baked_double);
        }
    }

    void write(int frame, ExportTable table, bool as_double, std::uint64_t stamp,
               int upres = 1) const {
        const std::filesystem::path path = folder_ / series_.file_name(frame);
        table.as_double = as_double;
        switch (format_) {
        case ExportFormat::ply:
            return write_ply(path, table, stamp);
        case ExportFormat::obj:
            return write_obj(path, table, stamp);
        case ExportFormat::vdb:
            return write_vdb(path, grids_of(table, upres), stamp);
        case ExportFormat::vtk:
            return VtpWriter(path, table).write(stamp);
        case ExportFormat::usd:
            return UsdFrameWriter(path, table, usd_setting(), frame).write(stamp);
        case ExportFormat::csv:
            return write_csv(path, table);
        }
    }

    [[nodiscard]] VdbGrids grids_of(const ExportTable& table, int upres) const {
        const double voxel = grid_.cell_size / upres;
        VdbGrids grids{grid_.origin + meshing::all_axes(voxel / 2), voxel};
        table.is_mesh ? add_level_set(grids, table) : add_points(grids, table);
        if (content_ == ExportContent::particles) {
            add_cell_velocities(grids, table, grid_);
        }
        return grids;
    }

    [[nodiscard]] UsdSetting usd_setting() const {
        const double share = content_ == ExportContent::whitewater
                                 ? 0.2
                                 : 1 / std::cbrt(reader_.scene().particles.per_cell);
        return {series_.name, reader_.scene().time.fps, far_ ? grid_.origin : Vector{},
                share * grid_.cell_size};
    }

    /// The index lists the frames that are up to date in the folder. Another process may add some,
    /// and write its own list just before this one's; so whoever writes last looks again.
    void write_index() const {
        for (std::vector<int> listed;;) {
            std::vector<int> frames = series_.frames_in(folder_);
            std::erase_if(frames, [&](int frame) { return !is_current(frame); });
            if (frames == listed || frames.empty()) {
                return;
            }
            const bool usd = format_ == ExportFormat::usd;
            const std::filesystem::path last = folder_ / series_.file_name(frames.back());
            ExportFile file(folder_ / text(series_.name, usd ? ".usda" : ".pvd"));
            file.write(usd ? usd_series_text(usd_setting(), frames, start_of_file(last, 4096), last)
                           : pvd_text(series_.name, frames, reader_.scene().time.fps));
            file.commit();
            listed = std::move(frames);
        }
    }

    CacheReader reader_;
    std::filesystem::path folder_;
    ExportContent content_;
    ExportFormat format_;
    Series series_;
    GridSpec grid_;
    bool far_; ///< Whether the domain is too far from the origin for floats.
    std::string first_settings_;
    std::vector<int> unlike_first_;
};

} // namespace undine::detail
