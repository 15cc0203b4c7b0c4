// The acceleration that a scene's force fields give at any point. Each field adds
//
//   a = (1 − r² / R²)² (strength × d − pull × n)    for r < R,
//
// where r is the distance from the field's point, axis or curve, R is its radius, and n is the unit
// vector away from it. By the field's kind, d is a fixed direction, n itself, the direction round
// the axis, the curve's tangent, or divergence-free noise. Lengths are in cells, and a is in m/s².
#pragma once

#include <undine/backend/backend.hpp>
#include <undine/core/random.hpp>
#include <undine/objects/colliders.hpp>

namespace undine::detail {

/// One plane wave of turbulence. It is transverse, and so free of divergence.
struct TurbulenceMode {
    Vector wave{}; ///< The wave vector, in cycles per cell.
    Vector push{};
    double phase = 0;
};

/// One field during one substep. Lengths are in cells.
struct FieldSpec {
    FieldKind kind = FieldKind::point;
    double strength = 0; ///< m/s²
    double pull = 0;
    Vector at{};
    Vector direction{};
    double radius = far_away;
    const Vector* points = nullptr;
    int point_count = 0;
    std::array<TurbulenceMode, 12> modes{};

    [[nodiscard]] UNDINE_HD Vector acceleration(const Vector& p) const {
        Vector offset = p - at;
        Vector way = direction;
        if (kind == FieldKind::vortex) {
            offset = offset - dot(offset, direction) * direction;
        } else if (kind == FieldKind::curve) {
            find_on_curve(offset, way);
        }
        const double distance = length(offset);
        if (distance >= radius) {
            return {};
        }
        // Within a cell of the centre the outward direction is ill-defined, so it fades to zero.
        const Vector outwards = (1 / max(distance, 1.0)) * offset;
        if (kind == FieldKind::point) {
            way = outwards;
        } else if (kind == FieldKind::vortex) {
            way = cross(direction, outwards);
        } else if (kind == FieldKind::turbulence) {
            way = noise(offset);
        }
        const double share = distance / radius;
        return (1 - share * share) * (1 - share * share) * (strength * way - pull * outwards);
    }

private:
    /// Turns an offset from `at` into one from the curve, and gives the tangent there.
    UNDINE_HD void find_on_curve(Vector& offset, Vector& tangent) const {
        const Vector p = offset;
        offset = {far_away, 0, 0};
        for (int i = 1; i < point_count; ++i) {
            const Vector step = points[i] - points[i - 1];
            const double size = length(step);
            const Vector off =
                p - points[i - 1] -
                clamp(dot(p - points[i - 1], step) / max(size * size, 1e-300), 0.0, 1.0) * step;
            // Round the outside of a corner two segments are equally near, and the later is taken.
            if (size > 0 && length(off) < length(offset) + 1e-9) {
                offset = off;
                tangent = (1 / size) * step;
            }
        }
    }

    [[nodiscard]] UNDINE_HD Vector noise(const Vector& offset) const {
        Vector sum{};
        for (const TurbulenceMode& mode : modes) {
            const double cycles = dot(mode.wave, offset) + mode.phase;
            const double t = cycles - floor(cycles);
            // A cubic that is close to a sine, with a mean square of 1.
            sum = sum + (28.9828 * t * (t - 0.5) * (t - 1)) * mode.push;
        }
        return sum;
    }
};

/// A kernel's view of all the force fields of a substep.
struct FieldList {
    const FieldSpec* fields = nullptr;
    int count = 0;

    [[nodiscard]] UNDINE_HD UNDINE_NOINLINE Vector acceleration(const Vector& p) const {
        Vector sum{};
        for (int i = 0; i < count; ++i) {
            sum = sum + fields[i].acceleration(p);
        }
        return sum;
    }
};

/// Three octaves of four waves, each octave half as strong as the last. `cycles` is the time in
/// periods.
inline std::array<TurbulenceMode, 12> turbulence_modes(const RandomKey& key, double wavelength,
                                                       double cycles) {
    const auto centred = [](const RandomKey& own) {
        return Vector{own.uniform(0) - 0.5, own.uniform(1) - 0.5, own.uniform(2) - 0.5};
    };
    std::array<TurbulenceMode, 12> modes{};
    for (int i = 0; i < 12; ++i) {
        const RandomKey own = key.with(i);
        const Vector wave = centred(own.with(0));
        const Vector push = cross(wave, centred(own.with(1)));
        const double octave = 1 << i / 4;
        modes[i] = {(octave / (wavelength * length(wave))) * wave,
                    (1 / (octave * length(push) * std::sqrt(4 * (1 + 0.25 + 0.0625)))) * push,
                    own.uniform(0) + cycles * (0.5 + own.uniform(1))};
    }
    return modes;
}

/// A box, in metres, around all the places where a force field acts between two times.
inline Bounds region_of(const ForceField& field, double from, double to) {
    if (field.shape) {
        return Bounds{}.grown(2 * far_away);
    }
    Bounds centres;
    for (const double time : corners_between(field.at.keyframes, from, to)) {
        centres.include(field.at.at(time));
    }
    Bounds region = field.points.empty() ? centres : Bounds{};
    for (const Vector& point : field.points) {
        region.include(Bounds{centres.low + point, centres.high + point});
    }
    if (field.kind == FieldKind::vortex && field.direction) {
        // A vortex's axis is infinitely long.
        for (const double time : corners_between(field.direction->keyframes, from, to)) {
            for (int axis = 0; axis < 3; ++axis) {
                if (field.direction->at(time)[axis] != 0) {
                    region.low[axis] = -far_away;
                    region.high[axis] = far_away;
                }
            }
        }
    }
    return region.grown(field.radius.value_or(far_away));
}

template <class Backend> class ForceFields {
public:
    /// Evaluates `fields` for a substep, and uploads those that reach `liquid`, which is a box in
    /// cells. The list must be the same in every call. Turbulence follows from `seed` and its
    /// place in the list, and evolves with `physical_time`.
    FieldList plan(const std::vector<ForceField>& fields, int seed, const GridSpec& grid,
                   const Span& span, double physical_time, const Bounds& liquid) {
        const Bounds wet{grid.origin + grid.cell_size * liquid.low,
                         grid.origin + grid.cell_size * liquid.high};
        const double per_metre = 1 / grid.cell_size;
        std::vector<FieldSpec> specs;
        host_specs_.clear();
        for (const ForceField& field : fields) {
            if (field.shape) {
                continue; // shaped_fields.hpp applies it.
            }
            if (points_.size() == host_specs_.size()) {
                std::vector<Vector>& points = host_points_.emplace_back(field.points);
                std::ranges::transform(points, points.begin(),
                                       [&](const Vector& p) { return per_metre * p; });
                points_.emplace_back().upload(points);
            }
            const Vector direction =
                field.direction ? field.direction->mean(span.from, span.to) : Vector{};
            FieldSpec spec{field.kind,
                           field.strength.mean(span.from, span.to),
                           field.pull ? field.pull->mean(span.from, span.to) : 0,
                           per_metre * (field.at.mean(span.from, span.to) - grid.origin),
                           (1 / std::max(length(direction), 1e-300)) * direction,
                           field.radius ? per_metre * *field.radius : far_away,
                           points_[host_specs_.size()].data(),
                           static_cast<int>(field.points.size())};
            if (field.wavelength) {
                spec.modes = turbulence_modes(
                    RandomKey(seed).with(std::ssize(host_specs_)), per_metre * *field.wavelength,
                    (physical_time + span.dt / 2) / field.period.value_or(1));
            }
            if (!region_of(field, span.from, span.to).within(wet).empty()) {
                specs.push_back(spec);
            }
            spec.points = host_points_[host_specs_.size()].data();
            host_specs_.push_back(spec);
        }
        specs_.upload(specs);
        return {specs_.data(), static_cast<int>(specs.size())};
    }

    /// All the fields of the last call to `plan`, in host memory.
    [[nodiscard]] FieldList on_host() const {
        return {host_specs_.data(), static_cast<int>(host_specs_.size())};
    }

private:
    std::vector<FieldSpec> host_specs_;
    std::vector<std::vector<Vector>> host_points_;
    Buffer<FieldSpec, Backend> specs_;
    std::vector<Buffer<Vector, Backend>> points_;
};

} // namespace undine::detail
