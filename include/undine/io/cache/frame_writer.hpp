// Writes a snapshot as a frame file, through a buffer that stays in the processor's cache.
#pragma once

#include <undine/io/cache/frame_format.hpp>
#include <undine/io/files/atomic_file.hpp>
#include <undine/simulation/output/snapshot.hpp>

#include <xxhash.h>

#include <algorithm>
#include <limits>
#include <memory>
#include <new>

namespace undine::detail {

/// The largest magnitude among `count` values; not finite if one of them is not. Magnitudes order
/// like their bits, and compilers vectorise an integer maximum but not a floating-point one.
template <class Real> float largest_magnitude(const Real* values, std::size_t count) {
    std::uint32_t largest = 0;
    for (std::size_t index = 0; index < count; ++index) {
        const auto bits = std::bit_cast<std::uint32_t>(static_cast<float>(values[index]));
        largest = std::max(largest, bits & 0x7fffffffU);
    }
    return std::bit_cast<float>(largest);
}

/// Codes are value * factor + offset, rounded down and clamped. The values must be finite.
template <class Real>
void quantise(const Real* values, std::size_t count, Real factor, Real offset,
              std::uint16_t* codes) {
    for (std::size_t index = 0; index < count; ++index) {
        const auto code = static_cast<int>(values[index] * factor + offset);
        codes[index] = static_cast<std::uint16_t>(std::clamp(code, 0, code_count - 1));
    }
}

class FrameWriter {
public:
    FrameWriter(const std::filesystem::path& path, const Snapshot& snapshot)
        : path_(path), snapshot_(&snapshot), file_(path), codes_(chunk_codes) {
        if (!checksum_) {
            throw std::bad_alloc();
        }
        XXH3_64bits_reset(checksum_.get());
        for (std::size_t brick = 0; brick < snapshot.bricks.size(); ++brick) {
            if (const std::uint32_t count = snapshot.starts[brick + 1] - snapshot.starts[brick]) {
                bricks_.push_back({snapshot.bricks[brick], count});
            }
        }
    }

    void write(int frame, bool lossless) && {
        const FrameHeader header{
            .frame = frame,
            .origin = snapshot_->origin,
            .cell_size = snapshot_->cell_size,
            .particles = snapshot_->count(),
            .bricks = bricks_.size(),
            .brick_size = static_cast<std::uint32_t>(snapshot_->brick_size),
            .channels = static_cast<std::uint32_t>(snapshot_->channels.size() +
                                                   (snapshot_->bodies.empty() ? 0 : 1) +
                                                   (snapshot_->small_bubbles.empty() ? 0 : 1))};
        put(bytes_of(&header, 1));
        put(bytes_of(bricks_.data(), bricks_.size()));
        for (const SnapshotChannel& channel : snapshot_->channels) {
            std::visit([&](const auto& values) { put_channel(channel, values.data(), lossless); },
                       channel.values);
        }
        put_bodies();
        put_records(bubbles_channel, snapshot_->small_bubbles);
        const std::uint64_t checksum = XXH3_64bits_digest(checksum_.get());
        file_.write(bytes_of(&checksum, 1));
        file_.commit();
    }

private:
    static constexpr std::size_t chunk_codes = std::size_t{1} << 17U;

    void put(std::string_view bytes) {
        XXH3_64bits_update(checksum_.get(), bytes.data(), bytes.size());
        file_.write(bytes);
    }

    void put_header(const SnapshotChannel& channel, Encoding encoding, std::size_t value_bytes) {
        const ChannelHeader header{.value_bytes = value_bytes,
                                   .name_bytes = static_cast<std::uint32_t>(channel.name.size()),
                                   .components = static_cast<std::uint32_t>(channel.components),
                                   .encoding = encoding};
        put(bytes_of(&header, 1));
        put(channel.name);
    }

    void put_bodies() {
        std::vector<BodyRecord> records;
        for (const BodyState& body : snapshot_->bodies) {
            records.push_back({body.collider, {body.matrix[0], body.matrix[1], body.matrix[2]}});
        }
        put_records(bodies_channel, records);
    }

    /// Writes a channel of no components, unless it would be empty.
    template <class Record>
    void put_records(std::string_view name, const std::vector<Record>& records) {
        if (!records.empty()) {
            put_header({std::string(name)}, Encoding::float64, records.size() * sizeof(Record));
            put(bytes_of(records.data(), records.size()));
        }
    }

    void flush_codes() {
        put(bytes_of(codes_.data(), buffered_));
        buffered_ = 0;
    }

    template <class Real>
    void put_codes(const Real* values, std::size_t count, Real factor, Real offset) {
        while (count > 0) {
            const std::size_t part = std::min(count, chunk_codes - buffered_);
            quantise(values, part, factor, offset, codes_.data() + buffered_);
            values += part;
            count -= part;
            buffered_ += part;
            if (buffered_ == chunk_codes) {
                flush_codes();
            }
        }
    }

    /// Infinities and NaNs have no code, and any code in their place would hide a failed solve.
    template <class Real>
    float finite_magnitude(const SnapshotChannel& channel, const Real* values,
                           std::size_t count) const {
        const float largest = largest_magnitude(values, count);
        if (!std::isfinite(largest)) {
            throw file_error(path_, text("cannot be written: a ", channel.name, " is not finite"));
        }
        return largest;
    }

    template <class Real>
    void put_channel(const SnapshotChannel& channel, const Real* values, bool lossless) {
        const std::size_t count = channel.components * snapshot_->count();
        const bool is_exact =
            channel.name == "id" || channel.name == "source" || channel.name == "age";
        if (lossless || is_exact) {
            put_header(channel, std::same_as<Real, float> ? Encoding::float32 : Encoding::float64,
                       count * sizeof(Real));
            put(bytes_of(values, count));
        } else if (channel.name == "position") {
            put_header(channel, Encoding::position16, count * sizeof(std::uint16_t));
            for (std::size_t first = 0; first < count; first += chunk_codes) {
                const std::size_t part = std::min(chunk_codes, count - first);
                finite_magnitude(channel, values + first, part);
                put_codes(values + first, part,
                          Real(code_count) / static_cast<Real>(snapshot_->brick_size), Real(0));
            }
        } else {
            put_header(channel, Encoding::scaled16,
                       bricks_.size() * sizeof(float) + count * sizeof(std::uint16_t));
            put_scaled(channel, values);
        }
        flush_codes();
    }

    template <class Real> void put_scaled(const SnapshotChannel& channel, const Real* values) {
        // A normal number, so that a brick at rest has a finite reciprocal.
        std::vector<float> steps(bricks_.size(), std::numeric_limits<float>::min());
        const auto for_each_run = [&](auto&& visit) {
            const Real* run = values;
            for (int component = 0; component < channel.components; ++component) {
                for (std::size_t brick = 0; brick < bricks_.size(); ++brick) {
                    visit(run, bricks_[brick].particles, steps[brick]);
                    run += bricks_[brick].particles;
                }
            }
        };
        for_each_run([&](const Real* run, std::size_t count, float& step) {
            step = std::max(step, finite_magnitude(channel, run, count) / (zero_code - 1));
        });
        put(bytes_of(steps.data(), steps.size()));
        for_each_run([&](const Real* run, std::size_t count, float step) {
            put_codes(run, count, 1 / Real(step), Real(zero_code + 0.5));
        });
    }

    std::filesystem::path path_;
    const Snapshot* snapshot_;
    AtomicFile file_;
    std::unique_ptr<XXH3_state_t, XXH_errorcode (*)(XXH3_state_t*)> checksum_{XXH3_createState(),
                                                                              XXH3_freeState};
    std::vector<BrickRecord> bricks_;
    std::vector<std::uint16_t> codes_;
    std::size_t buffered_ = 0;
};

inline void write_frame_file(const std::filesystem::path& path, int frame, const Snapshot& snapshot,
                             bool lossless) {
    FrameWriter(path, snapshot).write(frame, lossless);
}

} // namespace undine::detail
