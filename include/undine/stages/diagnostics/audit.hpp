// The liquid's totals: its mass, momentum and kinetic energy, and the volume that it occupies.
//
// The first three are Σ m, Σ m v and Σ ½ m v² over the particles. The occupied volume is the sum
// over cells of min(volume, capacity), where a submerged cell counts as full. Results are in SI
// units. Each brick is summed by itself in double, and the bricks are then added in order, so the
// totals do not depend on the threads.
#pragma once

#include <undine/geometry/cut_cells/walls.hpp>
#include <undine/scene/grid_spec.hpp>
#include <undine/stages/advection/attributes.hpp>
#include <undine/stages/liquid_fields.hpp>

namespace undine::detail {

/// Sums over some particles, weighted by density. Positions are in cells from the domain's corner.
struct MotionSums {
    double weight = 0;
    Vector place{};
    Vector velocity{};
    double squared_speed = 0;
};

template <class C> struct SumMotion {
    using Real = RealOf<C>;

    Bins bins;
    const BrickKey* keys;
    Vec3<const Real*> position;
    Vec3<const Real*> velocity;
    const Real* source;      ///< Null if there is one liquid.
    const double* densities; ///< kg/m³, by source.
    int sources;
    MotionSums* sums;

    UNDINE_HD void operator()(std::size_t bin) const {
        MotionSums sum;
        for (std::uint32_t i = bins.starts[bin]; i < bins.starts[bin + 1]; ++i) {
            const double density =
                densities[source != nullptr ? clamp(static_cast<int>(source[i]), 0, sources - 1)
                                            : 0];
            const Vector v = vector_at(velocity, i);
            sum.weight += density;
            sum.place = sum.place + density * vector_at(position, i);
            sum.velocity = sum.velocity + density * v;
            sum.squared_speed += density * dot(v, v);
        }
        sum.place =
            sum.place + sum.weight * convert<double>(C::brick_size * coordinates_of(keys[bin]));
        sums[bin] = sum;
    }
};

/// Sums of volume over one brick, in cells.
struct VolumeSums {
    double occupied = 0;
    double packed = 0; ///< The volume beyond what sampling noise can put in a cell.
    Vector place{};    ///< The sum of positions, weighted by `packed`.
};

template <class C> struct SumVolume {
    using Real = RealOf<C>;
    /// A cell that holds more than this many times its capacity is packed.
    static constexpr double fullest = 1.5;

    BricksOf<C> bricks;
    Vec3<const Real*> aperture;
    const Real* capacity;
    const Real* volume;
    const Real* level_set;
    VolumeSums* sums;

    UNDINE_HD void operator()(std::size_t i) const {
        VolumeSums sum;
        const int first = bricks.visit(static_cast<int>(i)) * C::brick_cells;
        for (int index = first; index < first + C::brick_cells; ++index) {
            const double held = volume[index];
            if (held == 0) {
                continue;
            }
            const CellAt<C::brick_size> cell{bricks, index};
            const double room = capacity[index];
            // Within the liquid the particles' count varies by chance, and the cell is simply full.
            sum.occupied += held >= room || is_submerged(cell) ? room : held;
            if (const double over = held - fullest * room - 0.1; over > 0) {
                sum.packed += over;
                sum.place = sum.place + over * cell.point();
            }
        }
        sums[i] = sum;
    }

    [[nodiscard]] UNDINE_HD bool is_submerged(const CellAt<C::brick_size>& cell) const {
        bool submerged = level_set[cell.index] < 0;
        for (int side = 0; side < 6 && submerged; ++side) {
            const int other = cell.beside(side / 2, side % 2);
            submerged =
                level_set[other] < 0 || aperture[side / 2][side % 2 == 0 ? cell.index : other] <= 0;
        }
        return submerged;
    }
};

/// The liquid's totals, in SI units and scene coordinates.
struct Audit {
    double mass = 0;
    Vector centre_of_mass{};
    Vector momentum{};
    double kinetic_energy = 0;
    /// The centre of mass of the liquid in the brick that has the most kinetic energy.
    Vector most_energetic_place{};
    double occupied_volume = 0;
    double packed_volume = 0;
    Vector most_packed_place{};
};

template <class C> class Auditor {
public:
    explicit Auditor(const Scene& scene)
        : grid_(grid_of(scene.domain)), per_cell_(scene.particles.per_cell),
          is_mixed_(liquids_in_use(scene).size() > 1) {
        std::vector<double> densities(std::max<std::size_t>(scene.emitter.size(), 1),
                                      density_of(*liquids_in_use(scene)[0]));
        std::ranges::transform(scene.emitter, densities.begin(), [&](const Emitter& emitter) {
            return density_of(liquid_of(scene, emitter));
        });
        densities_.upload(densities);
    }

    /// The particles must be sorted, and `liquid` must have been transferred from them.
    Audit take(BackendOf<C>& backend, const Walls<C>& walls, const ParticleStore<C>& particles,
               const LiquidFields<C>& liquid) {
        Audit audit;
        add_motion(backend, particles, audit);
        add_volume(backend, walls, liquid, audit);
        return audit;
    }

private:
    static constexpr StageName stage = "audit";

    [[nodiscard]] Vector in_scene(const Vector& weighted, double weight) const {
        return grid_.origin + (grid_.cell_size / std::max(weight, 1e-300)) * weighted;
    }

    void add_motion(BackendOf<C>& backend, const ParticleStore<C>& particles, Audit& audit) {
        const Bins bins = particles.bins();
        motion_.resize(bins.count);
        const Channel<C>* source =
            is_mixed_ ? particles.find(channel_name(Attribute::source)) : nullptr;
        backend.map(stage, motion_.size(),
                    SumMotion<C>{bins, particles.groups().keys.data(), particles.position().in(),
                                 particles.velocity().in(),
                                 source != nullptr ? source->components[0].data() : nullptr,
                                 densities_.data(), static_cast<int>(densities_.size()),
                                 motion_.data()});
        MotionSums all;
        MotionSums most_energetic;
        for (const MotionSums& bin : backend.collect(motion_)) {
            all = {all.weight + bin.weight, all.place + bin.place, all.velocity + bin.velocity,
                   all.squared_speed + bin.squared_speed};
            most_energetic =
                bin.squared_speed >= most_energetic.squared_speed ? bin : most_energetic;
        }
        const double volume = std::pow(grid_.cell_size, 3) / per_cell_;
        audit.mass = volume * all.weight;
        audit.centre_of_mass = in_scene(all.place, all.weight);
        audit.momentum = volume * all.velocity;
        audit.kinetic_energy = volume * all.squared_speed / 2;
        audit.most_energetic_place = in_scene(most_energetic.place, most_energetic.weight);
    }

    void add_volume(BackendOf<C>& backend, const Walls<C>& walls, const LiquidFields<C>& liquid,
                    Audit& audit) {
        const BricksOf<C> bricks = walls.view().bricks;
        volume_sums_.resize(bricks.count);
        backend.map(stage, volume_sums_.size(),
                    SumVolume<C>{bricks, walls.aperture(), walls.capacity(), liquid.volume.data(),
                                 liquid.level_set.data(), volume_sums_.data()});
        const double cell_volume = std::pow(grid_.cell_size, 3);
        VolumeSums most_packed;
        for (const VolumeSums& brick : backend.collect(volume_sums_)) {
            audit.occupied_volume += cell_volume * brick.occupied;
            audit.packed_volume += cell_volume * brick.packed;
            most_packed = brick.packed > most_packed.packed ? brick : most_packed;
        }
        // If no cell is packed, any compression is even, and the centre of mass is reported.
        audit.most_packed_place = most_packed.packed > 0
                                      ? in_scene(most_packed.place, most_packed.packed)
                                      : audit.centre_of_mass;
    }

    GridSpec grid_;
    int per_cell_;
    bool is_mixed_;
    Array<C, double> densities_;
    Array<C, MotionSums> motion_;
    Array<C, VolumeSums> volume_sums_;
};

} // namespace undine::detail
