// The optional attributes of particles: id, age, source, colour, temperature and rest position.
//
// In each substep, age grows by dt. A colour c relaxes towards the local mean c̄ on the grid, as c
// ← c + (1 − exp(−λ dt)) (c̄ − c), where λ is `color_mixing`, in 1/s. Pigments relax in
// the same way, but as the ratios K/S of material/pigment.hpp.
#pragma once

#include <undine/geometry/cut_cells/walls.hpp>
#include <undine/material/pigment.hpp>
#include <undine/scene/materials.hpp>
#include <undine/stages/liquid_fields.hpp>
#include <undine/stages/transfer/particles_to_grid.hpp>

namespace undine::detail {

inline std::string channel_name(Attribute attribute) { return std::string(word_of(attribute)); }

template <class C> void add_attributes(const Scene& scene, ParticleStore<C>& particles) {
    const Output output = carried_by(scene);
    for (std::size_t k = 0; k < attribute_sizes.size(); ++k) {
        if (const auto attribute = static_cast<Attribute>(k); has_channel(output, attribute)) {
            particles.add_channel(channel_name(attribute), attribute_sizes[k]);
        }
    }
}

template <class Real> struct AddToAll {
    Real* values;
    Real amount;

    UNDINE_HD void operator()(std::size_t i) const { values[i] += amount; }
};

template <class C> struct BlendColors {
    WallView<C> walls;
    Vec3<const RealOf<C>*> position;
    RealOf<C> share;
    Vec3<RealOf<C>*> color;

    template <class Particles, class Tile>
    UNDINE_HD void operator()(const Particles& particles, const Tile& tile) const {
        const auto at = load_vector(particles, position);
        for (int k = 0; k < 3; ++k) {
            const auto mean =
                sample_pair(walls, particles.brick(), tile, k, cell_centres, at)[0].value;
            particles.store(color[k],
                            mix(particles.load(color[k]), mean, LaneOf<Particles>(share)));
        }
    }
};

/// Replaces each particle's colour by its pigment's ratios K/S, or those by the colour.
template <class Real> struct ConvertPigments {
    Vec3<Real*> values;
    bool to_ratios;

    UNDINE_HD void operator()(std::size_t i) const {
        const Vector given{values[0][i], values[1][i], values[2][i]};
        const Vector result = to_ratios ? pigment::ratios_of(given) : pigment::color_of(given);
        for (int k = 0; k < 3; ++k) {
            values[k][i] = static_cast<Real>(result[k]);
        }
    }
};

/// Blends colours by a transfer to the grid and back, which keeps the total of each component.
template <class C>
void mix_colors(BackendOf<C>& backend, ScratchPool<C>& pool, const WallView<C>& walls, double share,
                Channel<C>& color, const ParticleStore<C>& particles) {
    using Real = RealOf<C>;
    constexpr StageName stage = "attributes";
    Lease<C, 3> sums = pool.template lease<3>();
    Lease<C, 3> weights = pool.template lease<3>();
    const Vec3<Real*> sum = sums.out();
    scatter_to_centres(backend, stage, walls, particles, color.in(), sum, weights.out());
    backend.template for_cells<Real>(stage, walls.bricks,
                                     NormaliseTransfer<Real>{weights.in(), sum});
    const Vec3<FieldPair<Real>> pairs{{{sum[0], sum[0]}, {sum[1], sum[1]}, {sum[2], sum[2]}}};
    backend.gather(
        stage, walls.bricks, particles.bins(), pairs,
        BlendColors<C>{walls, particles.position().in(), static_cast<Real>(share), color.out()});
}

/// Takes `shift`, in m, off the rest positions of the last `count` particles, if they have any.
template <class C>
void shift_rest_positions(BackendOf<C>& backend, const Vector& shift, std::size_t count,
                          ParticleStore<C>& particles) {
    Channel<C>* rest = particles.find(channel_name(Attribute::rest));
    for (int axis = 0; axis < 3 && rest != nullptr && count > 0; ++axis) {
        backend.map("emit", count,
                    AddToAll<RealOf<C>>{rest->components[axis].data() + (particles.count() - count),
                                        static_cast<RealOf<C>>(-shift[axis])});
    }
}

template <class C>
void update_attributes(BackendOf<C>& backend, ScratchPool<C>& pool, const WallView<C>& walls,
                       const ParticleSettings& settings, double dt, ParticleStore<C>& particles) {
    if (Channel<C>* age = particles.find(channel_name(Attribute::age))) {
        backend.map("attributes", particles.count(),
                    AddToAll<RealOf<C>>{age->components[0].data(), static_cast<RealOf<C>>(dt)});
    }
    if (Channel<C>* color = particles.find(channel_name(Attribute::color));
        color != nullptr && settings.color_mixing > 0) {
        const auto convert_pigments = [&](bool to_ratios) {
            if (settings.color_model == ColorModel::pigment) {
                backend.map("attributes", particles.count(),
                            ConvertPigments<RealOf<C>>{color->out(), to_ratios});
            }
        };
        convert_pigments(true);
        mix_colors(backend, pool, walls, -std::expm1(-settings.color_mixing * dt), *color,
                   particles);
        convert_pigments(false);
    }
}

} // namespace undine::detail
