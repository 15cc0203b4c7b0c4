// Kernels for the particles near the surface, which add the detail that the smooth density blurs.
// Lengths are in cells. Depending on the field, a kernel is a sphere, an ellipsoid (Yu and Turk
// 2013), or a weight in the surface of Zhu and Bridson (2005). The last two have the profile
//
//   k(s) = max(1 − s², 0)³
//
// where s is the distance from the kernel's centre over its radius in that direction. level.hpp
// turns the kernels into a level set.
#pragma once

#include <undine/surface/coat.hpp>
#include <undine/surface/sheets.hpp>

namespace undine::detail::meshing {

/// The profile k(s), given s².
inline float falloff(float squared) {
    const float rest = max(1 - squared, 0.0F);
    return rest * rest * rest;
}

/// One particle's kernel. Lengths are in cells.
struct Kernel {
    Point centre{};
    Point reach{};      ///< The half-widths of its bounding box.
    float weight = 1;   ///< Its value at its centre.
    float radius = 0;   ///< The radius of the ball that it stands for. Ellipsoids have none.
    Point squares{};    ///< The x², y² and z² terms of a form that is under 1 in an ellipsoid.
    Point products{};   ///< The yz, zx and xy terms of that quadratic form.
    float widening = 1; ///< The factor by which a sheet's kernel was widened.
    Point normal{};     ///< Of that sheet.

    [[nodiscard]] float shape_at(const Point& off) const {
        return falloff(
            (squares[0] * off[0] + products[1] * off[2] + products[2] * off[1]) * off[0] +
            (squares[1] * off[1] + products[0] * off[2]) * off[1] + squares[2] * off[2] * off[2]);
    }
};

/// Chooses the particles that need a kernel, and gives each kernel its shape and weight.
class KernelMaker {
public:
    KernelMaker(const Voxels& voxels, const SortedCloud& cloud, const Density& density,
                const Coat& coat, const MeshingParameters& parameters)
        : voxels_(&voxels), cloud_(&cloud), density_(&density), coat_(&coat),
          parameters_(&parameters),
          deviation_(static_cast<float>(std::sqrt(parameters.variance()))),
          radius_(static_cast<float>(parameters.particle_radius)),
          added_radius_(
              max(radius_ - static_cast<float>(radius_of_particle(parameters.per_cell)), 0.0F)),
          least_radius_(static_cast<float>(parameters.least_radius())) {}

    /// The order of the kernels does not depend on the number of threads.
    [[nodiscard]] std::vector<Kernel> make_kernels() const {
        if (parameters_->field == SurfaceField::density && !parameters_->thin_features) {
            return {};
        }
        std::vector<std::vector<Kernel>> found(cloud_->bricks().size());
        for_indices(found.size(), 1, [&](std::size_t brick) {
            std::vector<SortedCloud::Near> scratch;
            for (int cell = 0; cell < 512; ++cell) {
                const std::uint32_t first = cloud_->start(brick, cell);
                const std::uint32_t last = cloud_->start(brick, cell + 1);
                const bool wanted = first < last && near_surface(cloud_->points()[first]);
                for (std::uint32_t i = first; i < last && wanted; ++i) {
                    if (const auto kernel = kernel_for(cloud_->points()[i], scratch)) {
                        found[brick].push_back(*kernel);
                    }
                }
            }
        });
        std::vector<Kernel> kernels;
        for (const std::vector<Kernel>& some : found) {
            kernels.insert(kernels.end(), some.begin(), some.end());
        }
        return kernels;
    }

private:
    /// Whether the cell that holds `p` is near enough to the surface to need kernels.
    [[nodiscard]] bool near_surface(const Point& p) const {
        const Point middle = convert<float>(floor_of(p)) + all_axes(0.5F);
        const int block = voxels_->map().find(block_of(floor_of(voxels_->in_voxels(middle))));
        if (block >= 0 && voxels_->block(block).deep) {
            return false;
        }
        const auto here = density_->read(*voxels_, middle);
        return parameters_->field != SurfaceField::density || !here || here->value < 0.95F;
    }

    [[nodiscard]] std::optional<Kernel> kernel_for(const Point& p,
                                                   std::vector<SortedCloud::Near>& scratch) const {
        const std::optional<ValueAndGradient<float>> here = density_->read(*voxels_, p);
        if (!here || here->value < parameters_->cull) {
            return std::nullopt;
        }
        if (parameters_->field == SurfaceField::anisotropic) {
            return ellipsoid(p, here->value, scratch);
        }
        if (parameters_->field == SurfaceField::spheres) {
            const Kernel sphere{p, all_axes(static_cast<float>(parameters_->sphere_reach())), 1,
                                radius_};
            return here->value < 0.97F ? std::optional(sphere) : std::nullopt;
        }
        return thin_feature(p, *here, scratch);
    }

    /// A kernel for a particle in a sheet or a drop, weighted by how thin the liquid is there. The
    /// density rises to 1 under the surface of bulk liquid, but not in a sheet, so its estimated
    /// peak tells them apart. A particle in a coat needs no kernel.
    [[nodiscard]] std::optional<Kernel>
    thin_feature(const Point& p, const ValueAndGradient<float>& here,
                 std::vector<SortedCloud::Near>& scratch) const {
        const float peak = here.value + 1.15F * deviation_ * length(here.gradient);
        const auto threshold = static_cast<float>(parameters_->threshold);
        float thinness = 1 - ramp(peak, threshold + 0.1F, threshold + 0.3F);
        thinness *= thinness > 0 ? 1 - coat_->cover_of(*voxels_, p) : 0;
        if (thinness > 0) {
            // With bulk liquid on one side and none on the other, a kernel would only make a bump
            // on the surface.
            const Point inward =
                (2.2F * deviation_ / max(length(here.gradient), 0.05F)) * here.gradient;
            const float under = density_->read(*voxels_, p + inward).value_or(here).value;
            const float over = density_->read(*voxels_, p - inward).value_or(here).value;
            thinness *= 1 - ramp(under, threshold + 0.05F, threshold + 0.3F) *
                                (1 - ramp(over, 0.02F, 0.07F));
        }
        if (thinness == 0) {
            return std::nullopt;
        }
        // A sheet's peak density is its thickness over the kernel's width.
        float radius = max(radius_, deviation_ * peak);
        const float reach = max(0.6F * static_cast<float>(parameters_->kernel_radius),
                                2.2F * max(radius_, least_radius_));
        // A sheet that is under about half a cell thick has gaps that this reach would not span.
        const float widest = 1.2F * static_cast<float>(parameters_->kernel_radius);
        const float sparseness = widest > reach ? 1 - ramp(deviation_ * peak, 0.22F, 0.34F) : 0;
        const SheetShare sheet = sparseness > 0
                                     ? find_sheet(*cloud_, voxels_->domain(), p, widest, scratch)
                                     : SheetShare{};
        const float widening = mix(1.0F, widest / reach, sparseness * sheet.share);
        // Such a sheet is as thick as its particles amount to, unless they are made larger.
        const float half_sheet =
            sheet.crowding / static_cast<float>(2 * parameters_->per_cell) + added_radius_;
        radius = mix(radius, clamp(half_sheet, least_half_sheet, radius),
                     sparseness * ramp(sheet.share, 0.1F, 0.6F));
        return Kernel{p,           all_axes(widening * reach), thinness, radius, {}, {}, widening,
                      sheet.normal};
    }

    /// Yu and Turk (2013): the kernel takes the shape of the neighbours' weighted covariance, at a
    /// smoothed centre. Deep particles have isotropic neighbourhoods, so they skip the search.
    [[nodiscard]] Kernel ellipsoid(const Point& p, float density,
                                   std::vector<SortedCloud::Near>& scratch) const {
        const auto search = static_cast<float>(parameters_->kernel_radius);
        const float lone = 2.2F * max(radius_, least_radius_);
        const float usual = max(0.65F * search, lone);
        const float bulk_weight =
            1.5667F / (usual * usual * usual * static_cast<float>(parameters_->per_cell));
        const float shallow = 1 - ramp(density, 0.82F, 0.92F);
        if (shallow == 0) {
            return {p, all_axes(usual), bulk_weight, 0, all_axes(1 / (usual * usual))};
        }
        const auto neighbours = cloud_->near(p, search, scratch);
        Covariance<float> covariance;
        for (const auto& [point, squared] : neighbours) {
            covariance.add(cloud_->points()[point] - p, 1 - squared * sqrt(squared));
        }
        const auto solver = covariance.principal_axes();

        // A few neighbours give no shape, and the kernel is then that of a lone drop.
        const float crowd =
            ramp(covariance.total(), 1.5F, static_cast<float>(parameters_->per_cell));
        const Eigen::Array3f spread = solver.eigenvalues().array() + 1e-6F;
        Eigen::Array3f radii =
            (spread / spread.maxCoeff()).max(1 / static_cast<float>(parameters_->anisotropy));
        radii = 1 + crowd * shallow * (radii / std::cbrt(radii.prod()) - 1);
        radii = (mix(lone, usual, crowd) * radii).max(2.2F * least_radius_);
        const Eigen::Matrix3f& axes = solver.eigenvectors();
        const Eigen::Matrix3f form =
            axes * radii.square().inverse().matrix().asDiagonal() * axes.transpose();
        const Eigen::Vector3f reach = (axes * radii.matrix().asDiagonal()).rowwise().norm();

        Kernel kernel{p + (centre_smoothing * crowd * shallow) * covariance.mean(),
                      {reach[0], reach[1], reach[2]},
                      0,
                      0,
                      {form(0, 0), form(1, 1), form(2, 2)},
                      {2 * form(1, 2), 2 * form(2, 0), 2 * form(0, 1)}};
        // The weight is mass over density, so that the sum is 1 at a particle however few
        // neighbours it has.
        float own_density = 0;
        for (const SortedCloud::Near& other : neighbours) {
            own_density += kernel.shape_at(cloud_->points()[other.point] - p);
        }
        kernel.weight = mix(bulk_weight, 1 / own_density, shallow);
        return kernel;
    }

    /// Yu and Turk's value. It lowers a flat surface, so the smoother density defines the surface
    /// there.
    static constexpr float centre_smoothing = 0.9F;
    /// The two sides of a thinner sheet would cross when they are smoothed.
    static constexpr float least_half_sheet = 0.05F;

    const Voxels* voxels_;
    const SortedCloud* cloud_;
    const Density* density_;
    const Coat* coat_;
    const MeshingParameters* parameters_;
    float deviation_;
    float radius_;
    float added_radius_; ///< By how much `radius_` exceeds that of a particle's own volume.
    float least_radius_;
};

/// Accumulates the level set of Zhu and Bridson (2005) around particles in thin features: φ(x) = |x
/// − x̄| − r̄, where x̄ and r̄ are the weighted means of their positions and radii. A kernel
/// that was widened along a sheet counts distance along it for less by the same factor, so the
/// sheet spans wider gaps, and its rim stays where it was.
struct Centroid {
    float weight = 0;
    Point offset{}; ///< This and the next three members are weighted sums.
    float radius = 0;
    float least_radius = 0; ///< Of radii widened so that the voxels resolve them.
    float thinness = 0;

    void add(const Kernel& kernel, const Point& p, float least) {
        const Point off = kernel.centre - p;
        // A widened kernel keeps its integral over the sheet.
        const float share = kernel.weight *
                            falloff(dot(off, off) / (kernel.reach[0] * kernel.reach[0])) /
                            (kernel.widening * kernel.widening);
        weight += share;
        const Point across = dot(off, kernel.normal) * kernel.normal;
        offset = offset + share * (across + (1 / kernel.widening) * (off - across));
        radius += share * kernel.weight * kernel.radius;
        least_radius += share * kernel.weight * max(kernel.radius, least);
        thinness += share * kernel.weight;
    }

    /// The centroid is also near a point midway between two drops. The weight is low there, so a
    /// penalty on low weights keeps the drops apart.
    [[nodiscard]] float level() const {
        return weight > 1e-6F ? (length(offset) - least_radius) / weight +
                                    2 * max(0.4F - weight * weight / thinness, 0.0F)
                              : 1e9F;
    }
};

} // namespace undine::detail::meshing
