// Finds the particles that form a free sheet. As a sheet thins, its particles draw apart, and gaps
// open between them that the liquid does not have. kernels.hpp widens their kernels along the sheet
// to span those.
//
// A particle is in a sheet if it has many neighbours, these do not crowd about it, and their
// weighted covariance has one small eigenvalue and two large ones. That leaves out drops, threads
// and clouds of spray. Every test is a ramp, so a surface does not flicker as particles move.
// Lengths are in cells.
#pragma once

#include <undine/surface/covariance.hpp>
#include <undine/surface/nearby_walls.hpp>

#include <numbers>

namespace undine::detail::meshing {

struct SheetShare {
    float share = 0; ///< From 0 to 1: how surely the particle is in a free sheet.
    Point normal{};
    float crowding = 0; ///< Its particles to a square cell.
};

/// Looks at the particles within `radius` of the one at `p`. A film on a wall is no free sheet.
inline SheetShare find_sheet(const SortedCloud& cloud, const LocalDomain& domain, const Point& p,
                             float radius, std::vector<SortedCloud::Near>& scratch) {
    constexpr float clear_of_walls = 1.25F;
    float to_wall = to_nearest_side(domain, p);
    if (domain.clearance(p) < clear_of_walls) {
        to_wall = min(to_wall, static_cast<float>(domain.solids.distance(domain.in_domain(p))));
    }
    float share = ramp(to_wall, clear_of_walls - 0.5F, clear_of_walls);
    if (share == 0) {
        return {};
    }
    float core = 0; // The neighbours, weighted towards the particle itself.
    float ring = 0; // The neighbours, weighted towards 0.7 of the radius.
    Covariance<float> covariance;
    for (const auto& [point, squared] : cloud.near(p, radius, scratch)) {
        const float weight = 0.99F - squared;
        core += weight * weight * weight;
        ring += 4 * squared * weight;
        covariance.add(cloud.points()[point] - p, weight);
    }
    // In an even sheet, `core` is 3/8 of `ring`.
    share *= ramp(ring, 3.0F, 7.0F) * (1 - ramp(core / max(ring, 1.0F), 0.5F, 0.7F));
    if (share == 0) {
        return {};
    }
    const auto solver = covariance.principal_axes();
    // An even disc has the variance radius² / 6 along both of its axes.
    const Eigen::Vector3f spreads = (6 / (radius * radius)) * solver.eigenvalues();
    share *= ramp(spreads[1], 0.15F, 0.35F) *
             (1 - ramp(spreads[0] / max(spreads[1], 0.1F), 0.15F, 0.3F));
    const Eigen::Vector3f normal = solver.eigenvectors().col(0);
    // The weights integrate to 0.49 π radius² over a disc. A rim cuts off up to half of that, and
    // then moves the mean by 0.34 of the radius. The particles' unevenness moves it a little too.
    const float covered = 1 - 0.5F * ramp(length(covariance.mean()) / radius, 0.05F, 0.34F);
    const float area = covered * 0.49F * std::numbers::pi_v<float> * radius * radius;
    return {share, {normal[0], normal[1], normal[2]}, covariance.total() / area};
}

} // namespace undine::detail::meshing
