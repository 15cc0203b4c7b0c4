// The local material properties in a scene that has more than one liquid.
//
// The volume V_k of each material is transferred to the cell centres with the trilinear kernel, and
// a property q is the mean by volume,
//
//   q = Σ V_k q_k / Σ V_k.
//
// A particle's material is that of its emitter, so particles carry only the `source` channel.
#pragma once

#include <undine/backend/copy.hpp>
#include <undine/geometry/cut_cells/walls.hpp>
#include <undine/stages/advection/attributes.hpp>
#include <undine/stages/liquid_fields.hpp>

namespace undine::detail {

/// The properties of one liquid that kernels need, in the scene's units.
struct MaterialData {
    double density = 0;
    double surface_tension = 0;
    double friction = 0;
    double friction_speed = 0;
    double cohesion = 0;
    double adhesion = 0;
    double polymer_ratio = 0;
    double viscosity = 0; ///< Dynamic; of a law, at a shear rate of about 1/s.
    double yield_stress = 0;
    int phase = 0; ///< The index of the first material that it mixes with.
};

/// A kernel's view of the materials and of their volumes in each cell.
template <class Real> struct MixtureView {
    MaterialData first{};
    int count = 1;
    // The two pointers are null for a single liquid.
    const MaterialData* materials = nullptr;
    const Real* volumes = nullptr; ///< One field for each material, stored one after another.
    std::size_t field_size = 0;

    /// The mean of `value(material)` by volume, over two cells that may be the same. Where there is
    /// no liquid, the result is the first material's value.
    template <class Value>
    [[nodiscard]] UNDINE_HD double mean_over(int cell, int other, const Value& value) const {
        double sum = 0;
        double total = 0;
        for (int material = 0; material < count && count > 1; ++material) {
            const Real* own = volumes + material * field_size;
            if (const double volume = own[cell] + own[other]; volume > 0) {
                sum += volume * value(material);
                total += volume;
            }
        }
        return total > 0 ? sum / total : value(0);
    }

    /// The volume of one phase in a cell, or of all if `phase` is negative, in particles.
    [[nodiscard]] UNDINE_HD double volume_of(int phase, int cell) const {
        double sum = 0;
        for (int material = 0; material < count; ++material) {
            sum += phase < 0 || materials[material].phase == phase
                       ? volumes[material * field_size + cell]
                       : 0;
        }
        return sum;
    }

    [[nodiscard]] UNDINE_HD double mean(int cell, int other,
                                        double MaterialData::* property) const {
        return count == 1
                   ? first.*property
                   : mean_over(cell, other, [&](int index) { return materials[index].*property; });
    }

    [[nodiscard]] UNDINE_HD double mean(int cell, double MaterialData::* property) const {
        return mean(cell, cell, property);
    }
};

/// Sets `marks[k]` to 1 for the particles of material `first + k`, and to 0 for the others.
template <class Real> struct MarkMaterials {
    const Real* source;
    const int* material_of_source;
    int sources;
    int first;
    Vec3<Real*> marks;

    UNDINE_HD void operator()(std::size_t i) const {
        const int material = material_of_source[clamp(static_cast<int>(source[i]), 0, sources - 1)];
        for (int k = 0; k < 3; ++k) {
            marks[k][i] = material == first + k ? 1 : 0;
        }
    }
};

template <class C> struct FindInverseDensity {
    MixtureView<RealOf<C>> mixture;
    Vec3<const RealOf<C>*> mobility;
    Vec3<RealOf<C>*> inverse_density;

    UNDINE_HD void operator()(const CellAt<C::brick_size>& cell) const {
        for (int axis = 0; axis < 3; ++axis) {
            const double density =
                mixture.mean(cell.index, cell.beside(axis, 0), &MaterialData::density);
            inverse_density[axis][cell.index] =
                static_cast<RealOf<C>>(mixture.first.density / density) *
                (mobility[0] != nullptr ? mobility[axis][cell.index] : 1);
        }
    }
};

template <class Real> struct FindTension {
    MixtureView<Real> mixture;
    Real* tension;

    UNDINE_HD void operator()(std::size_t cell) const {
        tension[cell] =
            static_cast<Real>(mixture.mean(static_cast<int>(cell), &MaterialData::surface_tension));
    }
};

template <class C> class Mixture {
public:
    using Real = RealOf<C>;

    explicit Mixture(const Scene& scene) {
        const std::vector<const Liquid*> liquids = liquids_in_use(scene);
        std::vector<MaterialData> materials;
        materials.reserve(liquids.size());
        for (const Liquid* liquid : liquids) {
            materials.push_back({density_of(*liquid), tension_of(*liquid), own_friction(*liquid),
                                 liquid->friction_speed, liquid->cohesion, liquid->adhesion,
                                 has_memory(scene) ? polymer_ratio_of(*liquid) : 0,
                                 base_viscosity(*liquid, peak_viscosity(*liquid)),
                                 liquid->rheology.yield_stress.value_or(0),
                                 phase_index(liquids, *liquid)});
            densities_differ_ = densities_differ_ || density_of(*liquid) != materials[0].density;
        }
        view_ = {materials[0], static_cast<int>(materials.size())};
        if (is_mixed()) {
            std::vector<int> of_source;
            of_source.reserve(scene.emitter.size());
            for (const Emitter& emitter : scene.emitter) {
                of_source.push_back(static_cast<int>(
                    std::ranges::find(liquids, &liquid_of(scene, emitter)) - liquids.begin()));
            }
            material_of_source_.upload(of_source);
            materials_.upload(materials);
        }
    }

    /// Finds how much of each liquid each cell holds.
    void measure(BackendOf<C>& backend, ScratchPool<C>& pool, const WallView<C>& walls,
                 const ParticleStore<C>& particles) {
        if (!is_mixed()) {
            return;
        }
        const std::size_t size = pool.size();
        volumes_.resize_zeroed(size * view_.count);
        Lease<C, 3> marks = particles.template lease<3>();
        Lease<C, 3> unused_sums = pool.template lease<3>();
        Lease<C, 3> weights = pool.template lease<3>();
        for (int first = 0; first < view_.count; first += 3) {
            backend.map(stage, particles.count(),
                        MarkMaterials<Real>{
                            particles.find(channel_name(Attribute::source))->components[0].data(),
                            material_of_source_.data(),
                            static_cast<int>(material_of_source_.size()), first, marks.out()});
            Vec3<Real*> sums = unused_sums.out();
            for (int k = 0; k < 3 && first + k < view_.count; ++k) {
                sums[k] = volumes_.data() + (first + k) * size;
            }
            scatter_to_centres(backend, stage, walls, particles, marks.in(), sums, weights.out());
        }
        view_ = {view_.first, view_.count, materials_.data(), volumes_.data(), size};
    }

    /// Returns, on faces, `mobility` times the first liquid's density over the local density. A
    /// null `mobility` stands for 1, and the result is null if it would be 1 everywhere.
    Vec3<const Real*> inverse_density(BackendOf<C>& backend, const BricksOf<C>& bricks,
                                      const Vec3<const Real*>& mobility) {
        if (!densities_differ_) {
            return mobility;
        }
        inverse_density_.resize(view_.field_size);
        for_each_cell(backend, stage, bricks,
                      FindInverseDensity<C>{view_, mobility, inverse_density_.out()});
        return inverse_density_.in();
    }

    /// Returns the surface tension of each cell in N/m, or null for a single liquid.
    const Real* tension(BackendOf<C>& backend) {
        if (!is_mixed()) {
            return nullptr;
        }
        tension_.resize(view_.field_size);
        backend.map(stage, tension_.size(), FindTension<Real>{view_, tension_.data()});
        return tension_.data();
    }

    [[nodiscard]] const MixtureView<Real>& view() const { return view_; }
    [[nodiscard]] bool is_mixed() const { return view_.count > 1; }

private:
    static constexpr StageName stage = "materials";

    MixtureView<Real> view_;
    bool densities_differ_ = false;
    Array<C, MaterialData> materials_;
    Array<C, int> material_of_source_;
    Field<C> volumes_;
    Field<C> tension_;
    FaceFields<C> inverse_density_;
};

} // namespace undine::detail
