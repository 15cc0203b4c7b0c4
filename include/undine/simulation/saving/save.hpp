// Saves a solver's lasting state as records on a stream, and restores it.
#pragma once

#include <undine/simulation/saving/saved_state.hpp>
#include <undine/simulation/solver/solver.hpp>

namespace undine::detail {

/// Writes a buffer without a full copy, so that a bake that is short of memory can still be saved.
template <class T, class Backend>
void put_buffer(RecordWriter& writer, std::string_view name, const Buffer<T, Backend>& buffer) {
    if constexpr (Backend::memory_space == MemorySpace::host) {
        writer.put(name, buffer.data(), buffer.size());
    } else {
        std::vector<T> piece(std::min<std::size_t>(buffer.size(), 1U << 20U));
        writer.begin<T>(name, buffer.size());
        for (std::size_t done = 0; done < buffer.size(); done += piece.size()) {
            const std::size_t bytes = std::min(piece.size(), buffer.size() - done) * sizeof(T);
            Backend::download(piece.data(), buffer.data() + done, bytes);
            writer.write(piece.data(), bytes);
        }
    }
}

/// Fills a buffer from its record and erases the record, so that the state is never in memory
/// twice.
template <class T, class Backend>
void take_buffer(Records& records, std::string_view name, int brick_size,
                 Buffer<T, Backend>& buffer) {
    if (!records.has(name)) {
        return;
    }
    std::vector<T> values = records.values<T>(name);
    records.erase(name);
    if constexpr (std::is_floating_point_v<T>) {
        if (name.starts_with("particles.position.")) {
            // A double may have rounded onto the brick's far face.
            std::ranges::replace(values, static_cast<T>(brick_size),
                                 std::nextafter(static_cast<T>(brick_size), T{}));
        }
    }
    buffer.upload(values);
}

template <class C>
void save_solver(std::ostream& stream, const Scene& scene, Solver<C>& solver,
                 const Progress& progress, const FrameStats& stats) {
    RecordWriter writer(stream);
    write_context(writer, scene, C::brick_size, progress, stats);
    solver.visit_state(
        [&](std::string_view name, const auto& buffer) { put_buffer(writer, name, buffer); });
    writer.finish();
}

/// Adds the channels that a host had added to the simulation that was saved.
template <class C> void add_host_channels(const Records& records, ParticleStore<C>& particles) {
    constexpr std::string_view list = "particles.";
    for (const auto& entry : records.all()) {
        const std::string& record = entry.first;
        if (record.starts_with(text(list, host_channel_prefix)) && record.ends_with(".0")) {
            const std::string name = record.substr(list.size(), record.size() - list.size() - 2);
            int components = 1;
            while (components < most_channel_components &&
                   records.has(text(list, name, ".", components))) {
                ++components;
            }
            particles.add_channel(name, components);
        }
    }
}

/// Records that the solver does not ask for are dropped.
template <class C>
void restore_solver(std::istream& stream, const Scene& scene, Solver<C>& solver, Progress& progress,
                    FrameStats& stats) {
    Records records(stream);
    prepare_state(records, scene, C::brick_size, progress, stats);
    add_host_channels(records, solver.particles());
    solver.restore_state([&](std::string_view name, auto& buffer) {
        take_buffer(records, name, C::brick_size, buffer);
    });
}

} // namespace undine::detail
