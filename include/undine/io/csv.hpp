// Particles and grid fields as CSV.
#pragma once

#include <undine/io/atomic_file.hpp>
#include <undine/io/field_file.hpp>

#include <fmt/core.h>

namespace undine::detail {

/// Numbers have the fewest digits that read back exactly, and a decimal point in any locale.
class CsvFile {
public:
    CsvFile(const std::filesystem::path& path, std::string header, bool as_double)
        : file_(path), as_double_(as_double), bytes_(std::move(header) + '\n') {}

    void put(double value) {
        as_double_ ? put_exactly(value) : put_exactly(static_cast<float>(value));
    }

    void put(const Vector& vector) {
        for (const double part : vector) {
            put(part);
        }
    }

    void put_exactly(auto value) { fmt::format_to(std::back_inserter(bytes_), "{},", value); }

    /// The row must have a value.
    void end_row() {
        bytes_.back() = '\n';
        if (bytes_.size() >= 1U << 18U) {
            file_.write(bytes_);
            bytes_.clear();
        }
    }

    void commit() {
        file_.write(bytes_);
        file_.commit();
    }

private:
    AtomicFile file_;
    bool as_double_;
    std::string bytes_;
};

/// The columns are the properties of `write_ply`.
inline void write_particles_csv(const std::filesystem::path& path, const Particles& particles,
                                const Output& output, bool as_double) {
    const bool has_id = has_channel(output, Attribute::id);
    const bool has_age = has_channel(output, Attribute::age);
    const bool has_source = has_channel(output, Attribute::source);
    const bool has_color = has_channel(output, Attribute::color);
    CsvFile file(path,
                 text("x,y,z,vx,vy,vz", has_id ? ",id" : "", has_age ? ",age" : "",
                      has_source ? ",source" : "", has_color ? ",red,green,blue" : ""),
                 as_double);
    for (std::size_t index = 0; index < particles.positions.size(); ++index) {
        file.put(particles.positions[index]);
        file.put(particles.velocities[index]);
        if (has_id) {
            file.put_exactly(particles.ids[index]);
        }
        if (has_age) {
            file.put(particles.ages[index]);
        }
        if (has_source) {
            file.put_exactly(particles.sources[index]);
        }
        if (has_color) {
            file.put(particles.colors[index]);
        }
        file.end_row();
    }
    file.commit();
}

inline std::string_view column_names(GridField field) {
    if (field == GridField::stress) {
        return "stress.xx,stress.yy,stress.zz,stress.yz,stress.zx,stress.xy";
    }
    return field == GridField::velocity ? "velocity.x,velocity.y,velocity.z" : field_name(field);
}

inline void write_fields_csv(const std::filesystem::path& path, const FieldFile& stored,
                             bool as_double) {
    const std::vector<Vector> centres = stored.centres();
    std::string header = "x,y,z";
    std::vector<std::pair<int, std::vector<double>>> fields;
    for (const GridField field : stored.fields()) {
        header += text(',', column_names(field));
        fields.emplace_back(component_count(field), stored.values(field));
    }
    CsvFile file(path, std::move(header), as_double);
    for (std::size_t cell = 0; cell < centres.size(); ++cell) {
        file.put(centres[cell]);
        for (const auto& [components, values] : fields) {
            for (int k = 0; k < components; ++k) {
                file.put(values[components * cell + k]);
            }
        }
        file.end_row();
    }
    file.commit();
}

} // namespace undine::detail
