// The six sides of a domain, with nothing inside it: the simplest walls for transfers and pressure.
#pragma once

#include <undine/geometry/wall_policy.hpp>
#include <undine/grid/brick_grid.hpp>

namespace undine {

/// A `WallPolicy` whose only walls are the domain's sides. Liquid slides freely along them.
template <class C> struct BoxWallView {
    BricksOf<C> bricks;
    const detail::BrickLimits<RealOf<C>>* brick_limits;

    [[nodiscard]] UNDINE_HD const detail::BrickLimits<RealOf<C>>& limits(int brick) const {
        return brick_limits[brick];
    }

    template <class Lane>
    UNDINE_HD void confine(int brick, Vec3<Lane>& to, Vec3<Lane>& velocity) const {
        detail::confine_to_box(limits(brick), to, velocity);
    }
};

namespace detail {

/// Expresses the domain's sides in each brick's own coordinates.
template <class C> struct FindBrickLimits {
    GridSpec grid;
    BricksOf<C> bricks;
    BrickLimits<RealOf<C>>* limits;

    UNDINE_HD void operator()(std::size_t brick) const {
        limits[brick] = limits_of<RealOf<C>>(grid, bricks.first_cell(static_cast<int>(brick)));
    }
};

template <class C> struct FillBoxApertures {
    BoxWallView<C> walls;
    Vec3<RealOf<C>*> aperture;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        const auto inside = box_apertures(site, walls.limits(site.brick()));
        UNDINE_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            site.store(aperture[axis], inside[axis]);
        }
    }
};

} // namespace detail

/// Owns the arrays behind a `BoxWallView`, and the face apertures for the pressure solve.
template <SolverConfig C> class BoxWalls {
public:
    /// Call this after each change of the grid's active bricks.
    void update(BackendOf<C>& backend, const BrickGrid<C>& grid) {
        bricks_ = grid.bricks();
        limits_.resize(bricks_.count + 1);
        aperture_.resize(grid.field_size());
        backend.map("walls", limits_.size(),
                    detail::FindBrickLimits<C>{grid.spec(), bricks_, limits_.data()});
        for_cells(backend, "walls", grid, detail::FillBoxApertures<C>{view(), aperture_.out()});
    }

    [[nodiscard]] BoxWallView<C> view() const { return {bricks_, limits_.data()}; }
    /// The open share of each face: 0 on the walls and behind them, and 1 inside.
    [[nodiscard]] const FaceFields<C>& aperture() const { return aperture_; }

private:
    BricksOf<C> bricks_;
    Array<C, detail::BrickLimits<RealOf<C>>> limits_;
    FaceFields<C> aperture_;
};

} // namespace undine
