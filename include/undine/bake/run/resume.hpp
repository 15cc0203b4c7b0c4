// Whether a bake may go on with the cache that it finds, and from where.
#pragma once

#include <undine/bake/run/options.hpp>
#include <undine/io/cache/writer.hpp>

namespace undine::detail {

struct ResumePlan {
    KeptData kept{};
    std::vector<Restart> restarts{}; ///< The restarts to list in the new manifest.
    bool complete = false;           ///< Nothing is left to bake.
    int listed_frames = 0;           ///< How many frames of a resumed cache have a row of stats.
    std::vector<Event> events{};
    std::set<std::string> reported_faults{}; ///< The faults for which checkpoints were skipped.
};

/// With `last_frame`, the animation after that frame is not compared.
inline std::vector<std::string> changes_between(const Manifest& before, const Manifest& now,
                                                std::optional<int> last_frame = {}) {
    std::vector<std::string> changes =
        last_frame
            ? changes_up_to(*last_frame, before.scene, before.digests, before.at_default, now.scene)
            : changes_between(before.scene, before.digests, before.at_default, now.scene);
    if (before.precision != now.precision) {
        changes.push_back(
            text("the precision was ", before.precision, ", and is now ", now.precision));
    }
    if (before.backend != now.backend) {
        changes.push_back(text("the backend was ", before.backend, ", and is now ", now.backend));
    }
    return changes;
}

/// Hashes the sequence frames that `used` lists into `found`, and returns a line for each sequence
/// that differs.
inline std::vector<std::string> changes_in_sequences(const SequenceDigests& used,
                                                     const Scene& scene, SequenceDigests& found) {
    std::size_t frames = 0;
    for (const auto& [key, digests] : used) {
        frames = std::max(frames, digests.size());
    }
    extend_digests(found, scene, static_cast<int>(frames) - 1);
    std::vector<std::string> changes;
    for (const auto& [key, digests] : used) {
        if (const auto now = found.find(key); now != found.end()) {
            if (const auto first = std::ranges::mismatch(digests, now->second).in1;
                first != digests.end()) {
                changes.push_back(
                    text(key, " has other contents at frame ", first - digests.begin()));
            }
        }
    }
    return changes;
}

inline void refuse_changes(const std::filesystem::path& cache,
                           const std::vector<std::string>& changes) {
    constexpr std::size_t most_shown = 20;
    std::string lines;
    for (std::size_t i = 0; i < std::min(changes.size(), most_shown); ++i) {
        lines += "  " + changes[i] + '\n';
    }
    if (changes.size() > most_shown) {
        lines += text("  and ", changes.size() - most_shown, " more\n");
    }
    if (!lines.empty()) {
        throw UsageError(text(cache.string(), ": cannot be resumed, because since it was baked\n",
                              lines,
                              "Undo that, go on with it on purpose with --restart-from FRAME, or "
                              "start again with --overwrite."));
    }
}

/// Chooses the first usable checkpoint, reports those that it skipped, and returns the chosen one's
/// notes.
inline CheckpointNotes choose_checkpoint(const std::vector<Checkpoint>& candidates,
                                         const CacheSurvey& survey, ResumePlan& resumption) {
    CheckpointNotes notes;
    std::string faults;
    for (const Checkpoint& at : candidates) {
        try {
            notes = survey.verify(at);
            resumption.kept.checkpoint = at;
            break;
        } catch (const FileError& error) {
            if (resumption.reported_faults.insert(error.what()).second) {
                faults += text(error.what(), "; ");
            }
        }
    }
    if (const auto& chosen = resumption.kept.checkpoint; !faults.empty()) {
        resumption.events.push_back(
            {"checkpoint_skipped",
             faults + (chosen ? "so the bake falls back to " + checkpoint_name(*chosen)
                              : "so no checkpoint can be used")});
    }
    return notes;
}

inline std::vector<Checkpoint> checkpoints_up_to(const std::filesystem::path& cache, int frame) {
    std::vector<Checkpoint> checkpoints = list_checkpoints(cache);
    std::erase_if(checkpoints, [&](const Checkpoint& at) { return at.frame > frame; });
    return checkpoints;
}

/// Baking fewer frames than the cache holds would cut the others off.
inline void refuse_shortening(const std::filesystem::path& cache, const CacheSurvey& survey,
                              int frames) {
    if (const int held = survey.last_frame_held(); held > frames) {
        throw UsageError(text(survey.first_fault(), "; ", cache.string(), " goes on to frame ",
                              held, ", past time.frames (", frames,
                              "), so mend it with --resume "
                              "--frames ",
                              held, ", or start again with --overwrite"));
    }
}

/// The last frame of a killed bake may lack its rows, which is no damage.
inline void report_damage(const CacheSurvey& survey, ResumePlan& resumption) {
    if (!survey.first_fault().empty() &&
        !resumption.reported_faults.contains(survey.first_fault()) &&
        survey.intact_frames() < std::max(survey.listed_frames(), survey.last_frame_held())) {
        resumption.events.push_back(
            {"cache_mended", survey.first_fault() + "; so it is baked again"});
    }
}

/// The last frame on whose animation the cache's frames up to `frames` depend. A checkpoint from
/// partway through a frame depends on that frame's end, and an emitter's first speed on frame 1.
inline int last_frame_used(const std::filesystem::path& cache, int frames) {
    const int held = std::min(CacheSurvey(cache, -1, 0, {}).last_frame_held(), frames);
    const bool partway = std::ranges::count(list_checkpoints(cache), Checkpoint{held, true}) > 0;
    return std::max(held + (partway ? 1 : 0), 1);
}

/// Plans how to continue a bake so that it gives the same bytes as an uninterrupted one. No file is
/// changed.
inline ResumePlan plan_resume(const std::filesystem::path& cache, const ExistingCache& old,
                              const Manifest& now, const RejectedCheckpoints& rejected) {
    const Manifest& before = old.manifest();
    const int frames = now.scene.time.frames;
    refuse_changes(cache, changes_between(before, now, last_frame_used(cache, frames)));
    const CacheSurvey survey(cache, frames, before.first_frame_with_fields(), rejected);
    ResumePlan resumption{.kept = {.same_scene = true}, .restarts = before.restarts};
    const CheckpointNotes notes =
        choose_checkpoint(checkpoints_up_to(cache, frames), survey, resumption);
    const int frame = resumption.kept.frame();
    refuse_changes(
        cache, changes_in_sequences(old.sequences_used(), now.scene, resumption.kept.sequences));
    // The checkpoint's hashes are compared too, in case sequences.txt is lost. The checkpoint that
    // a restart began from describes the earlier scene, so it is not compared.
    if (before.restarts.empty() || frame > before.last_restart()) {
        refuse_changes(cache,
                       changes_in_sequences(notes.sequences, now.scene, resumption.kept.sequences));
    }
    // If only the last checkpoint is missing, the end is baked again to make it.
    resumption.complete =
        survey.intact_frames() > frames && (frame == frames || survey.last_frame_held() > frames ||
                                            now.scene.bake.checkpoint_interval == 0);
    resumption.listed_frames = survey.listed_frames();
    if (resumption.complete) {
        return resumption;
    }
    refuse_shortening(cache, survey, frames);
    report_damage(survey, resumption);
    if (frame < before.last_restart()) {
        throw file_error(cache, text("was restarted with other settings after frame ",
                                     before.last_restart(), ", and cannot go on from there (",
                                     resumption.events.empty() ? "it has no checkpoint since"
                                                               : resumption.events[0].message,
                                     "); use --restart-from an earlier frame, or --overwrite"));
    }
    if (before.program_version != now.program_version) {
        resumption.events.push_back(
            {"resumed_other_version", text("Undine ", before.program_version,
                                           " began this bake, so its later frames may "
                                           "differ slightly from an unbroken one's")});
    }
    return resumption;
}

/// Plans a restart with a changed scene from the last checkpoint up to `frame`. No file is changed.
inline ResumePlan plan_restart(const std::filesystem::path& cache, const Manifest& before,
                               const Manifest& now, int frame,
                               const RejectedCheckpoints& rejected) {
    if (frame > now.scene.time.frames) {
        throw UsageError(text(cache.string(), ": cannot be restarted from frame ", frame,
                              ", which is past time.frames (", now.scene.time.frames,
                              "); give the last frame with --frames"));
    }
    std::vector<Checkpoint> candidates = checkpoints_up_to(cache, frame);
    std::erase_if(candidates, [](const Checkpoint& at) { return at.frame < 0; });
    // A checkpoint at the end of a frame is preferred, so that all of the next frame has the new
    // settings.
    std::ranges::sort(candidates, {},
                      [](const Checkpoint& at) { return std::pair(-at.frame, at.partway); });
    ResumePlan resumption;
    const CheckpointNotes notes =
        choose_checkpoint(candidates,
                          CacheSurvey(cache, candidates.empty() ? -1 : candidates[0].frame,
                                      before.first_frame_with_fields(), rejected),
                          resumption);
    if (!resumption.kept.checkpoint) {
        std::string names;
        for (const Checkpoint& at : list_checkpoints(cache)) {
            names += (names.empty() ? "; it has " : ", ") + checkpoint_name(at);
        }
        throw UsageError(
            text(cache.string(), ": has no checkpoint to restart from up to frame ", frame,
                 resumption.events.empty() ? names : ": " + resumption.events[0].message));
    }

    Restart restart{resumption.kept.frame()};
    const auto add = [&](const std::vector<std::string>& changes) {
        restart.changes.insert(restart.changes.end(), changes.begin(), changes.end());
    };
    for (const Restart& earlier : before.restarts) {
        if (earlier.frame < restart.frame) {
            resumption.restarts.push_back(earlier);
        } else {
            add(earlier.changes);
        }
    }
    add(changes_between(before, now));
    add(changes_in_sequences(notes.sequences, now.scene, resumption.kept.sequences));
    resumption.restarts.push_back(std::move(restart));
    return resumption;
}

} // namespace undine::detail
