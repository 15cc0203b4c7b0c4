// A frame's whitewater in a cache. It is all of the state, so the next frame can be made from it.
#pragma once

#include <undine/io/cache/layout.hpp>
#include <undine/io/cache/surface_file.hpp>

namespace undine::detail {

/// This header is followed by the settings, the particles and a checksum.
struct WhitewaterHeader {
    std::array<char, 8> magic = whitewater_magic;
    std::uint32_t format_version = 1;
    std::int32_t frame = 0;
    Vector origin{};      ///< m
    double cell_size = 1; ///< m
    double speed = 1;     ///< m/s of playback in a stored velocity of 1.
    std::uint64_t particles = 0;
    std::uint64_t born = 0;
    std::uint64_t stamp = 0;
    std::uint64_t liquid = 0;
    std::uint64_t settings_bytes = 0;
};

static_assert(sizeof(WhitewaterHeader) == 96, "records have no padding");

inline void write_whitewater_file(const std::filesystem::path& path, const foaming::State& state,
                                  const Provenance& from, const Vector& origin, double cell_size,
                                  double speed) {
    const WhitewaterHeader header{.frame = state.frame,
                                  .origin = origin,
                                  .cell_size = cell_size,
                                  .speed = speed,
                                  .particles = state.particles.size(),
                                  .born = state.born,
                                  .stamp = from.stamp,
                                  .liquid = from.liquid,
                                  .settings_bytes = from.settings.size()};
    AtomicFile file(path, Writers::many);
    Checksum checksum;
    for (const std::string_view part : {bytes_of(&header, 1), std::string_view(from.settings),
                                        bytes_of(state.particles.data(), state.particles.size())}) {
        checksum.add(part);
        file.write(part);
    }
    const std::uint64_t sum = checksum.value();
    file.write(bytes_of(&sum, 1));
    file.commit();
}

class WhitewaterReader {
public:
    /// `bytes` is the whole file, and must outlive the reader.
    WhitewaterReader(std::string_view bytes, std::filesystem::path path, int frame)
        : path_(std::move(path)) {
        require(bytes.size() >= sizeof header_ + 8, "it is cut short");
        header_ = load_unaligned<WhitewaterHeader>(bytes);
        require(header_.magic == whitewater_magic, "it does not start like a file of whitewater");
        if (header_.format_version != 1) {
            throw file_error(path_, text("has format version ", header_.format_version,
                                         ", and Undine ", version, " reads version 1"));
        }
        require(XXH3_64bits(bytes.data(), bytes.size() - 8) ==
                    load_unaligned<std::uint64_t>(bytes.substr(bytes.size() - 8)),
                "its checksum does not match");
        require(header_.frame == frame, "it holds another frame");
        require(header_.cell_size > 0 && header_.cell_size + length(header_.origin) < 1e30 &&
                    abs(header_.speed) < 1e30,
                "its grid is not valid");
        const std::string_view rest =
            bytes.substr(sizeof header_, bytes.size() - sizeof header_ - 8);
        require(header_.settings_bytes <= rest.size() && header_.particles <= rest.size() &&
                    header_.settings_bytes + header_.particles * sizeof(foaming::DiffuseParticle) ==
                        rest.size(),
                "its size is not what its header claims");
        provenance_ = {header_.stamp, header_.liquid,
                       std::string(rest.substr(0, header_.settings_bytes))};
        records_ = rest.substr(header_.settings_bytes);
    }

    [[nodiscard]] const Provenance& provenance() const { return provenance_; }

    [[nodiscard]] foaming::State state() const {
        foaming::State state{header_.frame, header_.born, {}};
        state.particles.reserve(header_.particles);
        for (std::size_t i = 0; i < header_.particles; ++i) {
            const auto& particle =
                state.particles.emplace_back(load_unaligned<foaming::DiffuseParticle>(records_, i));
            require(length(particle.position) < 2e7F && std::isfinite(length(particle.velocity)) &&
                        particle.life != 0 && abs(particle.life) <= 1 &&
                        particle.kind() <= WhitewaterKind::bubble,
                    "a particle is out of range");
        }
        return state;
    }

    [[nodiscard]] WhitewaterParticles particles() const {
        return foaming::particles_of(state(), header_.origin, header_.cell_size, header_.speed);
    }

private:
    void require(bool holds, std::string_view otherwise) const {
        if (!holds) {
            throw damaged(path_, otherwise);
        }
    }

    std::filesystem::path path_;
    WhitewaterHeader header_;
    Provenance provenance_;
    std::string_view records_;
};

} // namespace undine::detail
