// The pressure projection, for a solver of one's own. It finds the φ with
//
//   ∇·(a ∇φ) = ∇·(a u)  in the liquid,    φ = 0  on its surface,    u ← u − ∇φ,
//
// where a is each face's open share (Batty, Bertails and Bridson 2007), and the surface lies where
// the level set is zero (Gibou et al. 2002). Lengths are in cells, so φ is in m/s: it is the
// pressure times dt / (density × cell size).
#pragma once

#include <undine/grid/brick_grid.hpp>
#include <undine/stages/pressure/pressure_system.hpp>

namespace undine {

namespace detail {

/// Makes the velocity zero, and so unknown, on every face that is closed.
template <class Real> struct CloseWalls {
    Vec3<const Real*> aperture;
    Vec3<Real*> velocity;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        const auto zero = lanes<LaneOf<Site>>(0);
        UNDINE_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            site.store(velocity[axis],
                       select(site.load(aperture[axis]) > zero, site.load(velocity[axis]), zero));
        }
    }
};

} // namespace detail

struct ProjectionParameters {
    SolveLimits limits{};
    Preconditioning preconditioning{};
};

/// Projects a velocity field. It keeps its multigrid levels and work vectors between calls.
template <SolverConfig C> class PressureProjection {
public:
    /// `level_set` is in cells, and negative in the liquid. Closed faces end at rest. Faces in air
    /// keep their velocity, and take on the change of the liquid beside them. If the solve does not
    /// converge, the open faces are left as they were.
    [[nodiscard]] SolveResult project(BackendOf<C>& backend, BrickGrid<C>& grid,
                                      const FaceFields<C>& aperture, const Field<C>& level_set,
                                      FaceFields<C>& velocity,
                                      const ProjectionParameters& parameters = {}) {
        for_cells(backend, "pressure", grid,
                  detail::CloseWalls<RealOf<C>>{aperture.in(), velocity.out()});
        system_.assemble(backend, grid.topology(), aperture.in(), level_set.data(), nullptr, {},
                         true, {std::ranges::max(grid.spec().cells), parameters.preconditioning});
        const detail::StepScales unit{.dt = 1, .cell_size = 1, .density = 1};
        const SolveResult result = system_.solver().solve(
            backend, system_.pose(backend, parameters.limits, unit, velocity, nullptr));
        if (result.converged()) {
            system_.apply_as_change(backend, grid.scratch(), velocity, velocity);
        }
        return result;
    }

    /// The last solution φ. In a region that no air touches, its mean is zero.
    [[nodiscard]] const Field<C>& potential() const { return system_.unknown()[0]; }

private:
    detail::PressureSystem<C> system_;
};

} // namespace undine
