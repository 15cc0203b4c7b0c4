// The pressure projection, for a solver of one's own. It finds the φ with
//
//   ∇·(a ∇φ) = ∇·(a u + (1 − a) w)  in the liquid,    φ = 0  on its surface,    u ← u − ∇φ,
//
// where w is the walls' velocity, a is each face's open share (Batty, Bertails and Bridson 2007),
// and the surface lies where the level set is zero (Gibou et al. 2002). Lengths are in cells, so φ
// is in m/s: it is the pressure times dt / (density × cell size).
#pragma once

#include <undine/geometry/box_walls.hpp>
#include <undine/stages/pressure/pressure_system.hpp>

namespace undine {

namespace detail {

/// Sorts the closed faces into the domain's walls, where the velocity is zero, and faces that are
/// buried in obstacles. The velocity on every other face counts as known.
template <class Real> struct ClassifyFaces {
    Vec3<const Real*> given;
    Vec3<const Real*> in_domain;
    Vec3<Real*> aperture;
    Vec3<Real*> velocity;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        const Lane zero = lanes<Lane>(0);
        UNDINE_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            const Lane open = site.load(given[axis]);
            const auto is_inside = site.load(in_domain[axis]) > zero;
            site.store(aperture[axis],
                       select(is_inside, select(open > zero, open, lanes<Lane>(buried_face)),
                              lanes<Lane>(blocked_face)));
            site.store(velocity[axis], known_where(is_inside, site.load(velocity[axis])));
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
    /// `level_set` is in cells, and negative in the liquid. `wall_velocity`, if given, is that of
    /// each face's closed part. Faces in air and in obstacles keep their velocity, and take on the
    /// change of the liquid beside them, so that the liquid slides freely. If the solve does not
    /// converge, the open faces are left as they were.
    [[nodiscard]] SolveResult project(BackendOf<C>& backend, BrickGrid<C>& grid,
                                      const FaceFields<C>& aperture, const Field<C>& level_set,
                                      FaceFields<C>& velocity,
                                      const ProjectionParameters& parameters = {},
                                      const FaceFields<C>* wall_velocity = nullptr) {
        detail::require_field_size(aperture[0].size(), grid.bricks(), "the apertures");
        detail::require_field_size(level_set.size(), grid.bricks(), "the level set");
        detail::require_field_size(velocity[0].size(), grid.bricks(), "the velocity");
        detail::PressureMedium<RealOf<C>> medium;
        if (wall_velocity != nullptr) {
            detail::require_field_size((*wall_velocity)[0].size(), grid.bricks(),
                                       "the walls' velocity");
            medium.wall_velocity = wall_velocity->in();
        }
        sides_.update(backend, grid);
        Lease<C, 3> faces = grid.scratch().template lease<3>();
        for_cells(backend, "pressure", grid,
                  detail::ClassifyFaces<RealOf<C>>{aperture.in(), sides_.aperture().in(),
                                                   faces.out(), velocity.out()});
        system_.assemble(backend, grid.topology(), faces.in(), level_set.data(), nullptr, medium,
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
    BoxWalls<C> sides_;
    detail::PressureSystem<C> system_;
};

} // namespace undine
