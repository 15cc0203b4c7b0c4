// A checkpoint, up to where a solver would take its buffers. Its last 16 bytes are repaired.
#pragma once

#include "fuzz/target.hpp"
#include "support/scratch.hpp"

#include <undine/io/cache/checkpoint_file.hpp>
#include <undine/simulation/saving/saved_state.hpp>

#include <sstream>

namespace undine::fuzz {

/// Small, so that a seed is mostly structure and not a grid's values.
inline constexpr int tiny_brick = 2;

inline Scene checkpoint_scene() {
    Scene scene;
    scene.domain.resolution = 4;
    scene.time.pre_roll = 1;
    scene.output.channels = {Attribute::id, Attribute::color};
    scene.emitter.emplace_back().box = Box{{0, 0, 0}, {1, 1, 0.5}};
    return scene;
}

template <class Real> std::string checkpoint_bytes(const detail::Progress& progress) {
    using namespace detail;
    FrameStats stats;
    stats.events.push_back({"retry_double", "a"});
    stats.events[0].solve.emplace();
    const test::Scratch scratch;
    CheckpointWriter file(scratch / "checkpoint");
    RecordWriter writer(file.stream());
    const auto put = [&](const std::string& name, const auto& values) {
        writer.put(name, values.data(), values.size());
    };
    write_context(writer, checkpoint_scene(), tiny_brick, progress, stats);
    put("clock.playback", std::array{0.0});
    for (const char* name : {"bricks.keys", "bins.keys"}) {
        put(name, std::array{key_of({0, 0, 0}), key_of({1, 0, 0})});
    }
    put("bins.starts", std::array<std::uint32_t, 3>{0, 2, 3});
    for (int axis = 0; axis < 3; ++axis) {
        put(text("particles.position.", axis), std::vector<Real>(3, 1));
        put(text("particles.velocity.", axis), std::vector<Real>(3, -2));
    }
    put("grid.pressure", std::vector<Real>(24, 5));
    writer.finish();
    file.commit({7, {{"collider[0].mesh_sequence", {1, 2}}}});
    return read_file(scratch / "checkpoint");
}

inline void read_checkpoint_input(std::string_view input) {
    using namespace detail;
    std::string bytes(input);
    if (const std::size_t size = bytes.size(); size >= 16) {
        if (const std::uint64_t notes = bytes.rfind("UNDINECP"); notes != std::string::npos) {
            bytes.replace(size - 16, 8, bytes_of(&notes, 1));
        }
        const std::uint64_t checksum = XXH3_64bits(bytes.data(), size - 8);
        bytes.replace(size - 8, 8, bytes_of(&checksum, 1));
    }
    std::istringstream stream(bytes);
    read_checkpoint_notes(stream, "checkpoint");
    Records records(stream);
    Progress progress;
    FrameStats stats;
    prepare_state(records, checkpoint_scene(), tiny_brick, progress, stats);

    const auto starts = records.values<std::uint32_t>("bins.starts");
    insist(starts.size() == records.values<BrickKey>("bins.keys").size() + 1 &&
               std::ranges::is_sorted(starts),
           "each bin has a range of particles");
    for (int axis = 0; axis < 3; ++axis) {
        const auto positions = records.values<double>(text("particles.position.", axis));
        insist(positions.size() == starts.back(), "each particle has a position");
        for (const double position : positions) {
            insist(position >= 0 && position <= tiny_brick, "particles lie in their bricks");
        }
    }
}

inline Target checkpoint_target() {
    const auto seeds = [] {
        using detail::Progress;
        return std::vector{
            checkpoint_bytes<float>({}),
            checkpoint_bytes<double>({.phase = Progress::in_frame, .end = 0.04, .steps_left = 3}),
            checkpoint_bytes<float>({.phase = Progress::in_pre_roll, .pre_roll_seconds = 0.01})};
    };
    return {"checkpoint", seeds, read_checkpoint_input};
}

} // namespace undine::fuzz
