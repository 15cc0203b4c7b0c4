// What moves diffuse particles besides the liquid and gravity: force fields, and the lace of foam.
//
// A field's acceleration a is added to gravity for spray. Foam and bubbles slip through the liquid
// at a / drag. An attraction's lift and damping act on spray alone, since the liquid bears the
// rest.
//
// Real foam is parted by upwellings that are smaller than a cell. Here some of the foam's own
// particles stand for them, so that the pattern drifts and stretches with the flow: seen from
// above, the longest-lived particle in each square of a lattice opens a hole. Other foam moves away
// from the nearest hole until it reaches that hole's rim, or the line halfway to the next, which is
// an edge of the holes' Voronoi diagram. It covers the share 1 − exp(−lace dt) of that way in a
// frame. A finer lattice puts small holes in what is left. Lengths are in cells.
#pragma once

#include <undine/backend/atomics.hpp>
#include <undine/stages/forces/shaped_fields.hpp>
#include <undine/whitewater/state.hpp>

#include <bit>
#include <cstring>
#include <iterator>

namespace undine::detail::foaming {

struct LaceHole {
    Point centre{};
    float radius = 0; ///< As a share of its lattice's side.
};

/// The particles that open holes, in a hash table of the squares of both lattices. Where two
/// squares share a slot, one goes without a hole.
struct LaceHoles {
    static constexpr int lattices = 2;

    AtomicSum* slots = nullptr; ///< A particle's priority, and then its index; 0 if free.
    LaceHole* holes = nullptr;  ///< For each slot. That of a free one is far away.
    std::uint32_t mask = 0;     ///< The number of slots, which is a power of two, less one.
    int up = 2;                 ///< The axis along which the lattices are seen.
    float size = 1;             ///< The side of the coarser lattice's squares.

    [[nodiscard]] UNDINE_HD float side(int lattice) const {
        return lattice == 0 ? size : 0.4F * size;
    }

    /// The slots of the three by three squares round a point, row after row.
    [[nodiscard]] UNDINE_HD std::array<std::uint32_t, 9> slots_around(int lattice,
                                                                      const Point& p) const {
        const float scale = 1 / side(lattice);
        const auto i =
            static_cast<std::uint32_t>(clamp(scale * (up == 0 ? p[1] : p[0]), 0.0F, 1e9F));
        const auto j =
            static_cast<std::uint32_t>(clamp(scale * (up == 2 ? p[1] : p[2]), 0.0F, 1e9F));
        std::array<std::uint32_t, 9> found{};
        UNDINE_UNROLL
        for (std::uint32_t k = 0; k < 9; ++k) {
            // The squares of a row have neighbouring slots, which share a cache line.
            const std::uint32_t row = (2 * (j + k / 3) + lattice) * 0x9e3779b9U >> 12U;
            found[k] = (row + i + k % 3) & mask;
        }
        return found;
    }
};

struct FindLaceHoles {
    LaceHoles holes;
    RandomKey key;
    const DiffuseParticle* particles;

    UNDINE_HD void operator()(std::size_t i) const {
        if (particles[i].kind() == WhitewaterKind::foam) {
            // The first of a particle's random numbers is its longevity.
            const AtomicSum priority = 1 + key.with(particles[i].id()).bits() % (1U << 21U);
            for (int lattice = 0; lattice < LaceHoles::lattices; ++lattice) {
                atomic_max(holes.slots + holes.slots_around(lattice, particles[i].position)[4],
                           priority << 32U | i);
            }
        }
    }
};

struct PlaceLaceHoles {
    LaceHoles table;
    RandomKey key;
    const DiffuseParticle* particles;

    UNDINE_HD void operator()(std::size_t slot) const {
        table.holes[slot] = {{1e15F, 1e15F, 1e15F}, 0};
        if (const AtomicSum entry = table.slots[slot]; entry != 0) {
            const DiffuseParticle& particle = particles[static_cast<std::uint32_t>(entry)];
            table.holes[slot] = {particle.position,
                                 0.35F + 0.5F * uniform_float(key.with(particle.id()), 2)};
        }
    }
};

/// Stores a nudge for each particle: the change of its velocity in a frame for spray, a velocity
/// for a bubble, and a displacement for foam.
struct FindNudges {
    FieldList fields;
    Point response; ///< For each kind, the nudge that 1 m/s² gives.
    LaceHoles holes;
    float gathering; ///< The share of its way that foam covers in a frame.
    RandomKey key;
    const DiffuseParticle* particles;
    Point* nudges;

    UNDINE_HD void operator()(std::size_t i) const {
        const DiffuseParticle& particle = particles[i];
        const float own = response[static_cast<int>(particle.kind())];
        Point nudge{};
        if (fields.count > 0 && own != 0) {
            nudge = own * convert<float>(fields.acceleration(convert<double>(particle.position)));
        }
        if (gathering > 0 && particle.kind() == WhitewaterKind::foam) {
            // Each particle stops short by a length of its own, which gives the strands a width.
            const float draw = uniform_float(key.with(particle.id()), 2);
            const float slack = 0.2F * draw * draw;
            nudge = nudge + gathering * (way_out(0, particle.position, slack) +
                                         0.5F * way_out(1, particle.position, slack));
        }
        nudges[i] = nudge;
    }

private:
    /// The step that would take `p` out of the nearest hole of a lattice, but for `slack`, which is
    /// a share of the lattice's side.
    [[nodiscard]] UNDINE_HD Point way_out(int lattice, const Point& p, float slack) const {
        const float side = holes.side(lattice);
        const std::array<std::uint32_t, 9> slots = holes.slots_around(lattice, p);
        // Squared distances order as their bits do. With each hole's place in the lowest four, a
        // minimum of integers finds the two nearest, with no branches to mispredict.
        std::uint32_t nearest = ~15U;
        std::uint32_t second = ~15U;
        UNDINE_UNROLL
        for (std::uint32_t k = 0; k < 9; ++k) {
            const Point offset = p - holes.holes[slots[k]].centre;
            const float squared = dot(offset, offset);
            std::uint32_t bits = 0;
            std::memcpy(&bits, &squared, sizeof bits);
            bits = (bits & ~15U) | k;
            second = min(second, max(bits, nearest));
            nearest = min(nearest, bits);
        }
        const LaceHole& hole = holes.holes[slots[nearest & 15U]];
        const float distance = length(p - hole.centre);
        const float next = length(p - holes.holes[slots[second & 15U]].centre);
        const float room = min(side * hole.radius - distance, (next - distance) / 2) - side * slack;
        if (room <= 0) {
            return {};
        }
        const Point offset = p - hole.centre;
        const Point away{holes.up == 0 ? 0 : offset[0], holes.up == 1 ? 0 : offset[1],
                         holes.up == 2 ? 0 : offset[2]};
        return (room / max(length(away), 1e-3F * side)) * away;
    }
};

/// Adds to the nudges what one field with a shape gives.
struct AddShapedNudges {
    PosedField field;
    Point response;        ///< As in `FindNudges`.
    double spray_strength; ///< Spray's `field_strength`.
    double cell_size;
    const DiffuseParticle* particles;
    Point* nudges;

    UNDINE_HD void operator()(std::size_t i) const {
        const DiffuseParticle& particle = particles[i];
        const double own = response[static_cast<int>(particle.kind())];
        if (own == 0) {
            return;
        }
        const Vector p = convert<double>(particle.position);
        const Nearby to_shape = field.shapes.nearby(p);
        Vector nudge = own * field.spec.acceleration(p, to_shape);
        if (const double fade = field.spec.fade(to_shape.distance);
            field.spec.kind == FieldKind::attract && particle.kind() == WhitewaterKind::spray &&
            fade > 0) {
            const Vector carried =
                field.mover != nullptr
                    ? (1 / cell_size) * field.mover->velocity(*field.shapes.shapes, p)
                    : Vector{};
            // No strength makes the lift cancel more than its share of gravity.
            nudge = nudge + (fade * own / max(spray_strength, 1.0)) * field.spec.lift +
                    (1 - std::exp(-fade * spray_strength * field.spec.decay)) *
                        (carried - convert<double>(particle.velocity));
        }
        nudges[i] = nudges[i] + convert<float>(nudge);
    }
};

template <class C> class Steering {
public:
    /// The scene must be physical, with all of its [whitewater] keys set. It must outlive this
    /// object.
    Steering(const Scene& scene, StageName stage)
        : scene_(&scene), grid_(grid_of(scene.domain)), all_fields_(scene.field),
          liquids_shaped_(scene, scene.field, "field", stage),
          own_shaped_(scene, scene.whitewater.field, "whitewater.field", stage) {
        // Those of the liquid come first, since turbulence is seeded by its place in the list.
        const std::vector<ForceField>& own = scene.whitewater.field;
        all_fields_.insert(all_fields_.end(), own.begin(), own.end());
    }

    /// The nudges of one frame, in the backend's memory and until the next call. They are null if
    /// nothing steers the particles.
    const Point* nudges(BackendOf<C>& backend, StageName stage, const Span& frame,
                        const RandomKey& key, std::span<const DiffuseParticle> particles) {
        const Scene& scene = *scene_;
        const WhitewaterSettings& settings = scene.whitewater;
        const auto mean = [&](const Animated<double>& value) {
            return value.mean(frame.from, frame.to);
        };
        const FieldList fields =
            all_fields_.empty()
                ? FieldList{}
                : fields_.plan(all_fields_, scene.particles.seed, grid_, frame,
                               scene.time.pre_roll + physical_time(scene.time, frame.from),
                               {Vector{}, grid_.extent});
        std::vector<PosedField> shaped = liquids_shaped_.plan(backend, scene, scene.field, frame);
        std::ranges::copy(own_shaped_.plan(backend, scene, settings.field, frame),
                          std::back_inserter(shaped));
        const double gathering = 1 - std::exp(-mean(settings.foam.lace) * frame.dt);
        if (particles.empty() || (fields.count == 0 && shaped.empty() && gathering <= 0)) {
            return nullptr;
        }
        LaceHoles holes;
        if (gathering > 0) {
            holes = empty_holes(scene.forces.gravity.at(frame.to), particles.size());
            backend.map(stage, particles.size(), FindLaceHoles{holes, key, particles.data()});
            backend.map(stage, slots_.size(), PlaceLaceHoles{holes, key, particles.data()});
        }
        const Vector response{mean(settings.spray.field_strength) * frame.dt,
                              mean(settings.foam.field_strength) * frame.dt / settings.foam.drag,
                              mean(settings.bubbles.field_strength) / settings.bubbles.drag};
        const Point in_cells = convert<float>((1 / grid_.cell_size) * response);
        nudges_.resize(particles.size());
        backend.map(stage, particles.size(),
                    FindNudges{fields, in_cells, holes, static_cast<float>(gathering), key,
                               particles.data(), nudges_.data()});
        for (const PosedField& field : shaped) {
            backend.map(stage, particles.size(),
                        AddShapedNudges{field, in_cells, mean(settings.spray.field_strength),
                                        grid_.cell_size, particles.data(), nudges_.data()});
        }
        return nudges_.data();
    }

private:
    LaceHoles empty_holes(const Vector& gravity, std::size_t particles) {
        slots_.resize_zeroed(
            std::bit_ceil(clamp<std::size_t>(particles / 8, 1U << 14U, 1U << 20U)));
        holes_.resize(slots_.size());
        int up = 2;
        for (int axis = 0; axis < 2; ++axis) {
            up = std::abs(gravity[axis]) > std::abs(gravity[up]) ? axis : up;
        }
        const double size = scene_->whitewater.foam.lace_size.value_or(1) / grid_.cell_size;
        return {slots_.data(), holes_.data(), static_cast<std::uint32_t>(slots_.size() - 1), up,
                static_cast<float>(clamp(size, 1e-6, 1e9))};
    }

    const Scene* scene_;
    GridSpec grid_;
    std::vector<ForceField> all_fields_; ///< The liquid's, and then whitewater's own.
    PosedFields<BackendOf<C>> liquids_shaped_;
    PosedFields<BackendOf<C>> own_shaped_;
    ForceFields<BackendOf<C>> fields_;
    Array<C, AtomicSum> slots_;
    Array<C, LaceHole> holes_;
    Array<C, Point> nudges_;
};

} // namespace undine::detail::foaming
