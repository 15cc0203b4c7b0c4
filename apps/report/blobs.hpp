// A frame's particles, made few and small enough for a web page.
//
// Particles that share a cube of a lattice merge into one blob with their centre, mean speed and
// volume. Unlike a random sample, that leaves no holes in a surface and drops no spray.
#pragma once

#include "framing.hpp"

#include <undine/particles/particles.hpp>

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>

namespace undine::detail::reporting {

struct Blob {
    Vector centre{};
    double speed = 0;
    double particles = 0;
};

/// Cubes have the edge `edge`, and one has its corner at `origin`.
inline std::vector<Blob> merge_particles(const Particles& particles, const Vector& origin,
                                         double edge) {
    const auto hash = [](const Int3& cube) {
        const auto bits = convert<std::size_t>(cube);
        return bits[0] + 1'000'003 * (bits[1] + 998'244'353 * bits[2]);
    };
    std::unordered_map<Int3, std::size_t, decltype(hash)> blob_of;
    std::vector<Blob> blobs;
    for (std::size_t index = 0; index < particles.positions.size(); ++index) {
        const Vector offset = particles.positions[index] - origin;
        const auto [entry, is_new] =
            blob_of.try_emplace(convert<int>((1 / edge) * offset), blobs.size());
        Blob& blob = is_new ? blobs.emplace_back() : blobs[entry->second];
        blob.centre = blob.centre + offset;
        blob.speed += length(particles.velocities[index]);
        blob.particles += 1;
    }
    for (Blob& blob : blobs) {
        blob.centre = origin + (1 / blob.particles) * blob.centre;
        blob.speed /= blob.particles;
    }
    return blobs;
}

/// A blob is three little-endian 16-bit counts of `step` from `min`, then its speed in 255ths of
/// `top_speed`, then its radius in 128ths of `radius`.
struct Cloud {
    Vector min{};
    Vector step{};
    double top_speed = 0;           ///< m/s
    double percentile_98_speed = 0; ///< m/s, which one blob in fifty exceeds.
    double radius = 0;              ///< m, of a ball with the volume of a full cube.
    std::string bytes{};
};

/// `per_cube` particles fill a cube of edge `edge`.
inline Cloud quantise(const std::vector<Blob>& blobs, double edge, double per_cube) {
    constexpr double radius_of_unit_volume = 0.62035;
    Cloud cloud{.radius = radius_of_unit_volume * edge};
    Bounds bounds;
    std::vector<double> speeds;
    for (const Blob& blob : blobs) {
        bounds.include(blob.centre);
        speeds.push_back(blob.speed);
    }
    if (blobs.empty()) {
        return cloud;
    }
    const auto percentile_98 = speeds.end() - 1 - std::ssize(speeds) / 50;
    std::ranges::nth_element(speeds, percentile_98);
    cloud.percentile_98_speed = *percentile_98;
    cloud.top_speed = *std::max_element(percentile_98, speeds.end());
    cloud.min = bounds.low;
    cloud.step = (1.0 / 65535) * (bounds.high - bounds.low);
    const auto count = [](double value, double unit) {
        return unit > 0 ? std::lround(value / unit) : 0;
    };
    const auto put = [&](long byte) { cloud.bytes.push_back(static_cast<char>(byte)); };
    for (const Blob& blob : blobs) {
        for (int axis = 0; axis < 3; ++axis) {
            const long steps = count(blob.centre[axis] - cloud.min[axis], cloud.step[axis]);
            put(steps % 256);
            put(steps / 256);
        }
        put(count(blob.speed, cloud.top_speed / 255));
        put(std::min(255L, std::lround(128 * std::cbrt(blob.particles / per_cube))));
    }
    return cloud;
}

/// At most `most_blobs` blobs, from cubes at least `least_merge` particle spacings wide.
inline Cloud cloud_of(const Particles& particles, const Scene& scene, int least_merge,
                      std::size_t most_blobs) {
    const double spacing = cell_size_of(scene.domain) / std::cbrt(scene.particles.per_cell);
    if (least_merge == 1 && particles.positions.size() <= most_blobs) {
        std::vector<Blob> blobs;
        blobs.reserve(particles.positions.size());
        for (std::size_t index = 0; index < particles.positions.size(); ++index) {
            blobs.push_back({particles.positions[index], length(particles.velocities[index]), 1});
        }
        return quantise(blobs, spacing, 1);
    }
    // Whole numbers of spacings, or liquid at rest on its first lattice would show moiré.
    for (double merge = std::max(2, least_merge);; merge = std::ceil(1.2 * merge)) {
        const auto blobs = merge_particles(particles, scene.domain.min, merge * spacing);
        if (blobs.size() <= most_blobs) {
            return quantise(blobs, merge * spacing, merge * merge * merge);
        }
    }
}

inline std::string base64(std::string_view bytes) {
    constexpr std::string_view digits =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    std::string encoded;
    for (std::size_t start = 0; start < bytes.size(); start += 3) {
        const std::string_view group = bytes.substr(start, 3);
        std::uint32_t bits = 0;
        for (std::size_t byte = 0; byte < group.size(); ++byte) {
            bits |= std::uint32_t{static_cast<unsigned char>(group[byte])} << (16 - 8 * byte);
        }
        for (std::size_t digit = 0; digit < 4; ++digit) {
            encoded += digit <= group.size() ? digits[(bits >> (18 - 6 * digit)) % 64] : '=';
        }
    }
    return encoded;
}

} // namespace undine::detail::reporting
