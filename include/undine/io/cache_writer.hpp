// Fills a cache folder, one frame behind the simulation.
#pragma once

#include <undine/io/cache_room.hpp>
#include <undine/io/cache_survey.hpp>
#include <undine/io/frame_writer.hpp>
#include <undine/simulation/any_simulation.hpp>

#include <future>

namespace undine::detail {

/// What a bake keeps of the cache that it finds. By default, nothing.
struct Inheritance {
    std::optional<Checkpoint> checkpoint{}; ///< It, and the frames up to it, have been verified.
    /// Then later frames stay until they are baked again, so that falling back destroys none.
    bool same_scene = false;
    SequenceDigests sequences{}; ///< As far as they are known.

    [[nodiscard]] int frame() const { return checkpoint ? checkpoint->frame : -1; }
};

class CacheWriter {
public:
    /// The caller has the folder's lock, and has required room in it.
    CacheWriter(std::filesystem::path folder, Manifest manifest, const Inheritance& kept)
        : folder_(std::move(folder)), manifest_(std::move(manifest)), sequences_(kept.sequences),
          last_frame_(kept.frame()), synced_frame_(last_frame_), saved_(kept.checkpoint) {
        make_folder(folder_ / particles_name);
        if (has_fields()) {
            make_folder(folder_ / fields_name);
        }
        // Old results go before the new manifest comes, so that they never pass for its own.
        if (holds_cache(folder_)) {
            cut_back(kept);
        }
        write_manifest(folder_, manifest_);
        write_file_atomically(folder_ / probes_name, kept_probes(), Survives::a_power_cut);
        append_line(folder_ / stats_name, {});
        restore_geometry();
    }

    CacheWriter(const CacheWriter&) = delete;
    CacheWriter(CacheWriter&&) = delete;
    CacheWriter& operator=(const CacheWriter&) = delete;
    CacheWriter& operator=(CacheWriter&&) = delete;

    ~CacheWriter() {
        for (const Task* task : {&frame_task_, &checkpoint_task_}) {
            if (task->valid()) {
                task->wait();
            }
        }
    }

    /// The last that has been added or inherited; -1 if there is none.
    [[nodiscard]] int last_frame() const { return last_frame_; }

    /// Waits for the frame before, whose memory it reuses, and throws if that one failed. Then it
    /// sets the present frame aside, and returns while another thread fetches and writes it.
    void add_frame(AnySimulation& simulation) {
        const int frame = simulation.stats().frame;
        std::string probes = probe_row(simulation.stats().time, simulation.read_probes());
        await(frame_task_);
        extend_digests(sequences_, manifest_.scene, frame);
        std::vector<GeometryFile> meshes = new_meshes(frame, true);
        simulation.take_snapshot(snapshot_);
        if (has_fields()) {
            fields_ = simulation.snapshot_of_fields();
        }
        frame_task_ =
            std::async(std::launch::async,
                       [this, stats = simulation.stats(), probes = std::move(probes),
                        meshes = std::move(meshes), checkpoint = checkpoint_task_]() mutable {
                           // Were it kept, each task would hold on to all those before it.
                           const Task earlier = std::move(checkpoint);
                           write_frame(stats, probes, meshes, earlier);
                       });
        last_frame_ = frame;
    }

    /// Hands the state to the system from where it lies, without a copy. Another thread then waits
    /// for the disk, and names the file only once all that it relies on is there too.
    void add_checkpoint(const AnySimulation& simulation) {
        const Checkpoint at{last_frame_, simulation.partway()};
        if (at == saved_ && !at.partway) {
            return;
        }
        await(checkpoint_task_);
        make_folder(folder_ / checkpoints_name);
        auto file = std::make_unique<CheckpointWriter>(checkpoint_path(folder_, at));
        simulation.save(file->stream());
        checkpoint_task_ = std::async(
            std::launch::async, [this, at, file = std::move(file), sequences = sequences_used(at),
                                 paths = take_unsynced(), frame = frame_task_]() mutable {
                const auto own = std::move(file);
                await(Task(std::move(frame)));
                std::ranges::for_each(paths, sync_to_disk);
                own->commit({frame_checksum(folder_, at.frame), std::move(sequences)});
                remove_old_checkpoints(at);
            });
        saved_ = at;
    }

    /// Waits until everything is written, and throws if something could not be.
    void finish() const {
        await(frame_task_);
        await(checkpoint_task_);
    }

private:
    using Path = std::filesystem::path;
    using Task = std::shared_future<void>;
    using GeometryFile = std::pair<Path, std::shared_ptr<const TriangleMesh>>;

    static void await(const Task& task) {
        if (task.valid()) {
            task.get();
        }
    }

    [[nodiscard]] bool has_fields() const { return !manifest_.scene.output.fields.empty(); }

    void cut_back(const Inheritance& kept) const {
        remove_files(folder_ / checkpoints_name, checkpoint_named,
                     [&](const std::optional<Checkpoint>& at) { return at > kept.checkpoint; });
        std::string rows = last_frame_ < 0 ? "" : read_file(folder_ / stats_name);
        rows.resize(last_frame_ < 0 ? 0 : stats_row_ends(rows).at(last_frame_));
        write_file_atomically(folder_ / stats_name, rows, Survives::a_power_cut);
        const int last_kept = kept.same_scene ? manifest_.scene.time.frames : last_frame_;
        for (const std::string_view frames : {particles_name, fields_name}) {
            remove_files(folder_ / frames, frame_named,
                         [&](const std::optional<int>& frame) { return frame > last_kept; });
        }
        remove_files(folder_ / geometry_name, is_geometry_file_name,
                     [&](bool /*ours*/) { return !kept.same_scene; });
    }

    [[nodiscard]] std::string kept_probes() const {
        return probes_for(manifest_.scene, last_frame_ < 0 ? "" : read_file(folder_ / probes_name),
                          last_frame_ + 1);
    }

    /// The meshes that do not deform, and any that the inherited frames have lost.
    void restore_geometry() {
        for (const StoredGeometry& stored : manifest_.geometry) {
            make_folder(folder_ / geometry_name);
            const auto& mesh = manifest_.scene.collider[stored.collider].mesh;
            if (mesh && stored.stored_as == stored.collider) {
                unsynced_.push_back(geometry_path(folder_, stored.collider));
                write_geometry_file(unsynced_.back(), *mesh->data);
            }
        }
        for (int frame = 0; frame <= last_frame_; ++frame) {
            for (const auto& [path, mesh] : new_meshes(frame, false)) {
                write_geometry_file(path, *mesh);
            }
        }
    }

    /// The sequences' meshes that `frame` is the first to use. A program's `load` need not be safe
    /// on another thread, so it is called on this one.
    [[nodiscard]] std::vector<GeometryFile> new_meshes(int frame, bool even_if_stored) {
        std::vector<GeometryFile> meshes;
        for (const StoredGeometry& stored : manifest_.geometry) {
            const auto& sequence = manifest_.scene.collider[stored.collider].mesh_sequence;
            if (!sequence || (frame > 0 && (frame <= stored.first || frame > stored.last))) {
                continue;
            }
            const int used = std::clamp(frame, stored.first, stored.last);
            const Path path = geometry_path(folder_, stored.collider, used);
            if (even_if_stored || !is_whole_geometry_file(path)) {
                unsynced_.push_back(path);
                if (!meshes.emplace_back(path, sequence->load(used)).second) {
                    throw Error(text(element_path("collider", stored.collider),
                                     ".mesh_sequence: gave no mesh for frame ", used));
                }
            }
        }
        return meshes;
    }

    void write_frame(const FrameStats& stats, const std::string& probes,
                     const std::vector<GeometryFile>& meshes, const Task& checkpoint) {
        snapshot_.await();
        // First, so that whoever finds a frame finds its colliders and its fields.
        for (const auto& [path, mesh] : meshes) {
            write_geometry_file(path, *mesh);
        }
        if (has_fields()) {
            // A viscosity can span more within one brick than 16 bits hold.
            write_frame_file(fields_path(folder_, stats.frame), stats.frame, fields_, true);
        }
        write_frame_file(frame_path(folder_, stats.frame), stats.frame, snapshot_,
                         manifest_.scene.output.lossless);
        // However slow the disk, a kill then loses no more than one interval of finished frames.
        await(checkpoint);
        append_line(folder_ / probes_name, probes);
        // Last, so that a row of stats vouches for everything else of its frame.
        append_line(folder_ / stats_name, stats_row(stats));
    }

    /// Part of a frame depends on the next one's meshes, and an emitter's first speed on frame 1's.
    [[nodiscard]] SequenceDigests sequences_used(const Checkpoint& at) {
        try {
            extend_digests(sequences_, manifest_.scene,
                           std::max(at.frame + (at.partway ? 1 : 0), 1));
        } catch (const Error&) { // NOLINT(bugprone-empty-catch): what is unreadable was not used.
        }
        return sequences_;
    }

    /// What has been written since the last call, and then the folders that name it.
    [[nodiscard]] std::vector<Path> take_unsynced() {
        std::vector<Path> paths = std::exchange(unsynced_, {});
        while (synced_frame_ < last_frame_) {
            paths.push_back(frame_path(folder_, ++synced_frame_));
            if (has_fields()) {
                paths.push_back(fields_path(folder_, synced_frame_));
            }
        }
        if (has_fields()) {
            paths.push_back(folder_ / fields_name);
        }
        paths.insert(paths.end(),
                     {folder_ / probes_name, folder_ / stats_name, folder_ / particles_name,
                      manifest_.geometry.empty() ? folder_ : folder_ / geometry_name, folder_});
        return paths;
    }

    /// One from partway through a frame has served once there is a newer one. One that a restart
    /// began from stays, for the next attempt.
    void remove_old_checkpoints(const Checkpoint& newest) const {
        int whole = 0;
        for (const Checkpoint& at : list_checkpoints(folder_)) {
            const bool old = at.partway || ++whole > manifest_.scene.bake.checkpoints_kept;
            if (old && at < newest &&
                std::ranges::count(manifest_.restarts, at.frame, &Restart::frame) == 0) {
                remove_file(checkpoint_path(folder_, at));
            }
        }
    }

    Path folder_;
    Manifest manifest_;
    SequenceDigests sequences_;
    int last_frame_;
    int synced_frame_;
    std::vector<Path> unsynced_; ///< Of geometry.
    std::optional<Checkpoint> saved_;
    Snapshot snapshot_;
    Snapshot fields_;
    Task frame_task_;
    Task checkpoint_task_;
};

} // namespace undine::detail
