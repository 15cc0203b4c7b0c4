// The passes that make one frame's surface and whitewater. Both read only the cache, so they give
// the same bytes during a bake and after it.
#pragma once

#include <undine/bake/passes/frame_loop.hpp>
#include <undine/objects/object_mesh.hpp>
#include <undine/scene/scale.hpp>
#include <undine/surface/mesher.hpp>
#include <undine/surface/parameters.hpp>
#include <undine/whitewater/parameters.hpp>
#include <undine/whitewater/whitewater.hpp>

namespace undine::detail {

/// The settings, as one line of JSON. A mesh's file is named without its folder, which depends on
/// where the job was started.
inline std::string settings_text(Scene scene, std::string_view table) {
    for_each_whitewater_file(scene, [](auto& asset) {
        asset.file = asset.file.empty() ? "(given in memory)"
                                        : asset.file.substr(asset.file.find_last_of("/\\") + 1);
    });
    OrderedJson settings = encode_scene(scene)[std::string(table)];
    settings.erase("with_bake");
    return settings.dump(-1, ' ', false, OrderedJson::error_handler_t::replace);
}

/// A hash of the settings, the colliders' meshes and some more of a scene's keys.
inline Provenance provenance_of(const Scene& scene, std::string_view table,
                                std::initializer_list<const char*> keys) {
    OrderedJson all = encode_scene(scene);
    Provenance provenance{.settings = settings_text(scene, table)};
    std::string others = text(scene.time.fps, ' ', scene.particles.per_cell);
    for (const char* key : keys) {
        others += json_text(all[OrderedJson::json_pointer(key)], -1);
    }
    for (const auto& [key, digest] : digests_of(scene)) {
        others += key.starts_with("collider") ? digest : "";
    }
    provenance.stamp = stamp_of(provenance.settings, others);
    return provenance;
}

/// Which files a pass writes anew. `own` spares those that were made with other settings.
enum class Replace : std::uint8_t { own, out_of_date, all };

/// Returns the provenance that `read(bytes)` finds in a file, or nothing if the file is missing or
/// damaged.
std::optional<Provenance> provenance_in(const std::filesystem::path& path, const auto& read) {
    try {
        return read(read_file(path));
    } catch (const FileError&) {
        return std::nullopt;
    }
}

/// Whether a file was made from the wanted frame of liquid, but with other settings.
inline bool has_other_settings(const std::optional<Provenance>& found, const Provenance& wanted) {
    return found && found->liquid == wanted.liquid && found->settings != wanted.settings;
}

/// Reads a frame at most once for all the passes that need it, and reuses the previous frame's
/// memory.
class LiquidFrame {
public:
    explicit LiquidFrame(std::filesystem::path cache) : cache_(std::move(cache)) {}

    LiquidFrame& go_to(int frame) {
        frame_ = frame;
        checksum_ = frame_checksum(cache_, frame);
        is_read_ = false;
        return *this;
    }

    [[nodiscard]] int frame() const { return frame_; }
    [[nodiscard]] std::uint64_t checksum() const { return checksum_; }

    [[nodiscard]] const Particles& particles() {
        read();
        return particles_;
    }

    [[nodiscard]] const std::vector<SmallBubble>& small_bubbles() {
        read();
        return small_bubbles_;
    }

private:
    void read() {
        if (!is_read_) {
            const std::string bytes = read_file(frame_path(cache_, frame_));
            const FrameReader reader(bytes, frame_path(cache_, frame_));
            reader.require_frame(frame_);
            reader.read_into(particles_);
            small_bubbles_ = reader.small_bubbles();
            is_read_ = true;
        }
    }

    std::filesystem::path cache_;
    int frame_ = 0;
    std::uint64_t checksum_ = 0;
    bool is_read_ = false;
    Particles particles_;
    std::vector<SmallBubble> small_bubbles_;
};

class SurfacePass {
public:
    /// `reader` must outlive the pass.
    SurfacePass(const CacheReader& reader, const SurfaceSettings& settings, Replace replace)
        : reader_(&reader), settings_(settings), replace_(replace),
          folder_(reader.folder() / surface_files.name) {
        take_scene(reader.scene());
        make_folder(folder_);
    }

    /// Returns false if the frame's file was left as it is.
    bool make(LiquidFrame& liquid) {
        if (const int first = reader_->first_frame_like(liquid.frame()); first != scene_start_) {
            take_scene(reader_->scene_at(first));
            scene_start_ = first;
        }
        const std::filesystem::path path = surface_path(reader_->folder(), liquid.frame());
        const Provenance from{stamp_of(common_.stamp, liquid.checksum()), liquid.checksum(),
                              common_.settings};
        if (replace_ != Replace::all) {
            const auto found = provenance_in(path, [&](std::string_view bytes) {
                return SurfaceReader(bytes, path).provenance();
            });
            const bool other = has_other_settings(found, from);
            if (other) {
                others_.push_back(liquid.frame());
            }
            if ((found && found->stamp == from.stamp) || (other && replace_ == Replace::own)) {
                return false;
            }
        }
        if (has_floating_body(scene_)) {
            mesher_.emplace(reader_->with_bodies_placed(scene_, {liquid.frame()}));
        }
        const Particles& particles = liquid.particles();
        ExportTable table =
            table_of(mesher_->mesh(spans_of(particles), liquid.frame() / scene_.time.fps),
                     attributes_in(*reader_, liquid.frame(), particles, scene_.surface.attributes));
        table.as_double = float_would_lose_detail(scene_.domain);
        write_surface_file(path, table, from, scene_.surface.upres.value_or(1));
        return true;
    }

    void remove_partial_files(const std::vector<int>& frames) const {
        remove_partials(surface_files, folder_, frames);
    }

    /// Adds an event if the pass found files that were made with other settings.
    void report(std::vector<Event>& events) const {
        if (others_.empty()) {
            return;
        }
        const std::string which = text(folder_.string(), ": ", frames_text(others_));
        events.push_back(
            replace_ == Replace::own
                ? Event{"surface_kept", which + " had other settings than the scene's, and kept "
                                                "them; `undine mesh` gives them the scene's"}
                : Event{"surface_replaced", which + " got the new [surface]", Severity::note});
    }

private:
    void take_scene(Scene scene) {
        scene.surface = settings_;
        // All frames get the latest channels, so that their settings agree. A frame from before a
        // restart is meshed without the channels that it lacks.
        scene.output.channels = reader_->scene().output.channels;
        validate(scene);
        scene.surface = meshing::completed_surface(scene);
        mesher_.emplace(without_floating(scene));
        common_ = provenance_of(scene, "surface", {"/domain", "/collider"});
        scene_ = std::move(scene);
    }

    const CacheReader* reader_;
    SurfaceSettings settings_;
    Replace replace_;
    std::filesystem::path folder_;
    Scene scene_;
    int scene_start_ = reader_->first_frame_like(std::numeric_limits<int>::max());
    std::optional<Mesher> mesher_;
    Provenance common_;
    std::vector<int> others_;
};

class WhitewaterPass {
public:
    /// `reader` must outlive the pass.
    WhitewaterPass(const CacheReader& reader, const WhitewaterSettings& settings, Replace replace)
        : reader_(&reader), settings_(completed_settings(reader, settings)), scene_(scene_from(0)),
          whitewater_(foaming::whitewater_of_physical(without_floating(scene_))),
          last_(provenance_of(with_settings(scene_), "whitewater",
                              {"/domain", "/collider", "/outflow", "/forces/gravity", "/time/scale",
                               "/time/speed", "/field"})),
          replace_(replace), folder_(reader.folder() / whitewater_files.name) {
        make_folder(folder_);
    }

    /// Frames must come in order from 0. False if the frame's file was left as it is.
    bool make(LiquidFrame& liquid) {
        const int frame = liquid.frame();
        const std::filesystem::path path = whitewater_path(reader_->folder(), frame);
        // Each stamp hashes the previous stamp, because each frame depends on the previous frame.
        const std::uint64_t before =
            std::exchange(last_.stamp, stamp_of(last_.stamp, liquid.checksum()));
        stamp_meshes(frame);
        last_.liquid = liquid.checksum();
        if (replace_ != Replace::all) {
            const auto found = provenance_in(path, [&](std::string_view bytes) {
                return WhitewaterReader(bytes, path, frame).provenance();
            });
            // Every run starts at frame 0, so that frame has the settings of the latest run.
            found_other_ = found_other_ || (frame == 0 && has_other_settings(found, last_));
            if ((found && found->stamp == last_.stamp) ||
                (found_other_ && replace_ == Replace::own)) {
                return false;
            }
        }
        follow_restarts(frame);
        if (has_floating_body(scene_)) {
            whitewater_ = foaming::whitewater_of_physical(reader_->with_bodies_placed(
                scene_, frame > 0 ? std::vector{frame - 1, frame} : std::vector{0}));
        }
        if (whitewater_.frame() != frame - 1) {
            load(frame - 1, before);
        }
        whitewater_.advance_frame(spans_of(liquid.particles()), liquid.small_bubbles());
        const double cell = cell_size_of(scene_.domain);
        write_whitewater_file(path, foaming::state_of(whitewater_), last_, scene_.domain.min, cell,
                              cell * scene_.time.scale.at(frame / scene_.time.fps));
        return true;
    }

    void remove_partial_files(const std::vector<int>& frames) const {
        remove_partials(whitewater_files, folder_, frames);
    }

    /// Adds an event if the pass found files that were made with other settings.
    void report(std::vector<Event>& events) const {
        if (found_other_) {
            events.push_back(
                replace_ == Replace::own
                    ? Event{"whitewater_kept",
                            folder_.string() + ": has other settings than the scene's, so none was "
                                               "replaced or added; use `undine whitewater`"}
                    : Event{"whitewater_replaced", folder_.string() + ": got the new [whitewater]",
                            Severity::note});
        }
    }

private:
    /// The settings only name the files of masks and fields, so the stamps also hash the meshes
    /// that each frame is the first to use.
    void stamp_meshes(int frame) {
        const auto stamp = [&](const Object& object) {
            const auto used_by = [&](int baked) -> std::int64_t {
                return sequence_frame_at(object,
                                         sequence_frame_reached(reader_->scene().time, baked));
            };
            for (std::int64_t used = frame > 0 ? used_by(frame - 1) + 1 : used_by(0);
                 is_mesh_object(object) && used <= used_by(frame); ++used) {
                const auto mesh = object_mesh_at(object, static_cast<int>(used));
                Checksum contents;
                contents.add(bytes_of(mesh->vertices.data(), mesh->vertices.size()));
                contents.add(bytes_of(mesh->triangles.data(), mesh->triangles.size()));
                last_.stamp = stamp_of(last_.stamp, contents.value());
            }
        };
        std::ranges::for_each(settings_.mask, stamp);
        for (const ForceField& field : settings_.field) {
            if (field.shape) {
                stamp(*field.shape);
            }
        }
    }

    void follow_restarts(int frame) {
        if (const int first = reader_->first_frame_like(frame); first != scene_start_) {
            scene_ = scene_from(first);
            whitewater_ = foaming::whitewater_of_physical(without_floating(scene_));
            scene_start_ = first;
        }
    }

    /// Frame 0's scene completes the settings for all frames, so that no default jumps at a
    /// restart. The latest scene says which colliders they may name.
    static WhitewaterSettings completed_settings(const CacheReader& reader,
                                                 const WhitewaterSettings& settings) {
        Scene scene = reader.scene();
        scene.whitewater = settings;
        validate(scene);
        scene = reader.scene_at(0);
        scene.whitewater = settings;
        scene.time.speed = 1; // A restart may change it, so `scene_from` applies it.
        return foaming::completed_whitewater(physical_scene(scene));
    }

    [[nodiscard]] Scene with_settings(Scene scene) const {
        scene.whitewater = settings_;
        return scene;
    }

    /// The physical scene of a frame. Before a restart, it may lack a collider that is named.
    [[nodiscard]] Scene scene_from(int frame) const {
        Scene scene = with_settings(physical_scene(reader_->scene_at(frame)));
        if (scene.time.is_keyed_in_playback) {
            PlaybackKeying(scene.time).apply(scene.whitewater);
        }
        std::erase_if(scene.whitewater.collider,
                      [&](const auto& entry) { return !has_collider_named(scene, entry.first); });
        return scene;
    }

    void load(int frame, std::uint64_t stamp) {
        const std::filesystem::path path = whitewater_path(reader_->folder(), frame);
        const std::string bytes = read_file(path);
        const WhitewaterReader stored(bytes, path, frame);
        if (stored.provenance().stamp != stamp) {
            throw file_error(path, "has just been replaced by a job with other settings");
        }
        foaming::state_of(whitewater_) = stored.state();
    }

    const CacheReader* reader_;
    WhitewaterSettings settings_; ///< At physical scale and in animation time, with all keys set.
    Scene scene_;
    Whitewater whitewater_;
    Provenance last_;
    Replace replace_;
    std::filesystem::path folder_;
    int scene_start_ = 0;
    bool found_other_ = false;
};

} // namespace undine::detail
