// Gives a velocity, in m/s, to every face that a particle can sample: in air, in spray and in
// walls.
//
// The solved velocity is extrapolated by three layers of faces, except that spray keeps its own. A
// face that is buried in a collider then loses its normal part relative to the wall,
//
//   u ← u − ((u − w)·n) n,
//
// where w is the wall's velocity and n points out of the wall. Where no pressure holds the liquid
// to the wall, only motion into the wall is removed.
#pragma once

#include <undine/geometry/cut_cells/walls.hpp>
#include <undine/stages/liquid_fields.hpp>
#include <undine/stages/pressure/pressure_system.hpp>

namespace undine::detail {

/// Open faces that hold particles but lie apart from the bulk liquid take the `forced` velocity.
template <class Real> struct KeepSpray {
    Vec3<const Real*> aperture;
    Vec3<const Real*> transferred;
    Vec3<const Real*> forced;
    Vec3<Real*> velocity;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        const auto zero = lanes<LaneOf<Site>>(0);
        UNDINE_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            const auto known = site.load(velocity[axis]);
            const auto spray = known == zero && site.load(transferred[axis]) != zero &&
                               site.load(aperture[axis]) > zero;
            site.store(velocity[axis], select(spray, site.load(forced[axis]), known));
        }
    }
};

/// Stores the velocity that the substep has added to each open face that particles reach.
template <class Real> struct FindChange {
    Vec3<const Real*> aperture;
    Vec3<const Real*> transferred;
    Vec3<const Real*> velocity;
    Vec3<Real*> change;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        const auto zero = lanes<LaneOf<Site>>(0);
        UNDINE_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            const auto before = site.load(transferred[axis]);
            site.store(change[axis], known_where(site.load(aperture[axis]) > zero && before != zero,
                                                 site.load(velocity[axis]) - before));
        }
    }
};

/// A face that is buried in a collider keeps the momentum that particles gave it, and adds only its
/// neighbours' change. Under a film such a face has most of the particles' transfer weight, while
/// the open faces above hold only what APIC extrapolates. Copying their velocity would make the
/// film gain speed in every substep.
template <class Real> struct KeepBuried {
    /// The largest share of its own velocity that a face keeps. The rest is extrapolated from the
    /// open faces, since nothing else would damp a buried face's motion.
    static constexpr double most_kept = 0.7;

    Vec3<const Real*> aperture;
    Vec3<const Real*> transferred;
    Vec3<const Real*> change;
    Vec3<const Real*> mobility;      ///< Null without friction.
    Vec3<const Real*> wall_velocity; ///< Null if no wall moves.
    Real wave_speed;                 ///< m/s: √(g × cell size), or 0 where there are no shores.
    Vec3<Real*> velocity;

    [[nodiscard]] auto halo() const { return std::tie(mobility); }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        const Lane zero = lanes<Lane>(0);
        Vec3<Lane> slip;
        UNDINE_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            const Lane own = site.load(transferred[axis]);
            slip[axis] = wall_velocity[0] != nullptr
                             ? select(own != zero, own - site.load(wall_velocity[axis]), zero)
                             : own;
        }
        // At a low Froude number, the buried faces' own momentum is only noise.
        const Lane froude = wave_speed > 0
                                ? min(Lane(1 / wave_speed) * length(slip), lanes<Lane>(1))
                                : lanes<Lane>(1);
        UNDINE_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            const Lane own = site.load(transferred[axis]);
            const Lane added = site.load(change[axis]);
            const auto kept = site.load(aperture[axis]) < zero && own != zero && added != zero;
            // Friction acts only on open faces, so where it is strong the buried faces follow them.
            Lane share = lanes<Lane>(most_kept) * froude;
            for (int side = 0; side < 6 && mobility[0] != nullptr; ++side) {
                share = min(share, site.load(mobility[axis], side / 2, side % 2));
            }
            const Lane copied = site.load(velocity[axis]);
            site.store(velocity[axis],
                       select(kept, known_where(kept, mix(copied, own + added, share)), copied));
        }
    }
};

/// Stores the largest volume among each cell's six neighbours.
template <class Real> struct FindFullest {
    const Real* volume;
    Real* fullest;

    [[nodiscard]] auto halo() const { return std::tie(volume); }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        auto most = lanes<LaneOf<Site>>(0);
        UNDINE_UNROLL
        for (int side = 0; side < 6; ++side) {
            most = max(most, site.load(volume, side / 2, side % 2));
        }
        site.store(fullest, most);
    }
};

/// Closed faces let liquid slide past, and let it leave where no pressure holds it to the wall.
template <class C> struct ConstrainAtWalls {
    using Real = RealOf<C>;

    WallView<C> walls;
    PressureFaces<Real> faces;
    const Real* volume;
    const Real* fullest; ///< From `FindFullest`. Null if no collider is near.
    Vec3<const Real*> from;
    Vec3<Real*> to;

    [[nodiscard]] auto halo() const { return std::tie(faces, volume, fullest, from); }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        const Lane zero = lanes<Lane>(0);
        UNDINE_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            const Lane aperture = site.load(faces.aperture[axis]);
            Lane velocity = site.load(from[axis]);
            if (any(aperture == lanes<Lane>(blocked_face))) {
                // A thin wall's face serves both sides, so it may move only if one is empty.
                const auto blocked = aperture == lanes<Lane>(blocked_face);
                const auto wet_above =
                    site.load(volume) > zero && site.load(volume, axis, 0) == zero;
                const auto wet_below =
                    site.load(volume) == zero && site.load(volume, axis, 0) > zero;
                const Lane wall = moving() ? site.load(faces.medium.wall_velocity[axis]) : zero;
                const Lane leaving = select(
                    wet_above && !faces.in_liquid(site), max(site.load(from[axis], axis, 1), wall),
                    select(wet_below && !faces.liquid_on(site, 2 * axis),
                           min(site.load(from[axis], axis, 0), wall), wall));
                velocity = select(blocked, leaving, velocity);
                if (const WallCell* cells = walls.find(site.index()); cells != nullptr) {
                    const auto wet_side =
                        unpack(select(blocked && wet_above, lanes<Lane>(1),
                                      select(blocked && wet_below, lanes<Lane>(-1), zero)));
                    velocity = lanes_from<Lane>([&](int lane) {
                        const bool thin =
                            wet_side[lane] != 0 && cells[lane].aperture[axis] == blocked_face;
                        return thin ? along_thin_wall(site.index() + lane, axis,
                                                      static_cast<int>(wet_side[lane]))
                                    : unpack(velocity)[lane];
                    });
                }
            }
            if (fullest != nullptr && any(aperture < zero && velocity != zero)) {
                const Lane fill = max(site.load(fullest), site.load(fullest, axis, 0));
                const auto submerged = unpack(
                    select(aperture < zero && velocity != zero,
                           min((fill - lanes<Lane>(0.6)) * lanes<Lane>(4), lanes<Lane>(1)), zero));
                auto values = unpack(velocity);
                for (int lane = 0; lane < width_of<Lane>; ++lane) {
                    if (submerged[lane] > 0) {
                        values[lane] = sliding(site.index() + lane, axis, submerged[lane]);
                    }
                }
                velocity = LaneTraits<Lane>::load(values.data());
            }
            site.store(to[axis], velocity);
        }
    }

    [[nodiscard]] UNDINE_HD bool moving() const { return faces.medium.wall_velocity[0] != nullptr; }

    [[nodiscard]] UNDINE_HD Vec3<Real> wall_velocity(int cell) const {
        const Vec3<const Real*>& wall = faces.medium.wall_velocity;
        return moving() ? Vec3<Real>{wall[0][cell], wall[1][cell], wall[2][cell]} : Vec3<Real>{};
    }

    /// Extends the flow of the cell above (1) or below (-1) a blocked face onto that face. The
    /// tangential part is unchanged, and the normal part falls to zero at the wall's true position.
    [[nodiscard]] UNDINE_HD UNDINE_NOINLINE Real along_thin_wall(int index, int axis,
                                                                 int wet_side) const {
        const int brick = index / C::brick_cells;
        const Int3 cell = cube_coordinates(index % C::brick_cells, C::brick_size) -
                          along(axis, wet_side < 0 ? 1 : 0);
        const WallCell* wall = walls.find(brick, cell);
        if (wall == nullptr || !wall->anchored()) {
            return wall_velocity(index)[axis];
        }
        const Int3 global = walls.bricks.first_cell(brick) + cell;
        const Vector anchor = anchor_point(walls.solids, global, wall->anchor);
        const Nearby nearby = wall->wall_at_anchor(walls.solids, anchor);
        const Vector normal = nearby.normal;
        Vector velocity{};
        for (int k = 0; k < 3; ++k) {
            const Real low = from[k][walls.bricks.locate(brick, cell)];
            const Real high = from[k][walls.bricks.locate(brick, cell + along(k, 1))];
            velocity[k] = (low + high) / static_cast<Real>(low != 0 && high != 0 ? 2 : 1);
        }
        const double outwards = dot(velocity - convert<double>(wall_velocity(index)), normal);
        if (outwards > 0 && faces.level_set[walls.bricks.locate(brick, cell)] >= 0) {
            return static_cast<Real>(velocity[axis]);
        }
        const double centre_gap = nearby.distance + dot(normal, centre_of(global) - anchor);
        const double half_step = 0.5 * wet_side * normal[axis];
        const double kept =
            clamp((centre_gap - half_step) / max(centre_gap + abs(half_step), 0.5), 0.0, 1.0);
        return static_cast<Real>(velocity[axis] - (1 - kept) * outwards * normal[axis]);
    }

    /// One component of a buried face's velocity, less the part along the collider's normal. Under
    /// a film the normal part is kept: the three components lie on different faces, so removing it
    /// would change the film's tangential speed too. The film's particles lose it when they meet
    /// the wall.
    [[nodiscard]] UNDINE_HD UNDINE_NOINLINE Real sliding(int index, int axis,
                                                         Real submerged) const {
        const int brick = index / C::brick_cells;
        const Int3 above = cube_coordinates(index % C::brick_cells, C::brick_size);
        const Int3 below = above - along(axis, 1);
        const auto at = [&](const Int3& cell) { return walls.bricks.locate(brick, cell); };
        const float own_distance = walls.find(index)->distance;
        const auto distance = [&](const Int3& cell) {
            const WallCell* wall = walls.find(at(cell));
            return static_cast<Real>(wall != nullptr ? wall->distance : own_distance);
        };

        Vec3<Real> normal = along(axis, distance(above) - distance(below));
        Vec3<Real> velocity = along(axis, from[axis][index]);
        for (const int other : {(axis + 1) % 3, (axis + 2) % 3}) {
            const Int3 step = along(other, 1);
            normal[other] = (distance(above + step) + distance(below + step) -
                             distance(above - step) - distance(below - step)) /
                            4;
            int known = 0;
            for (const Int3& cell : {above, below, above + step, below + step}) {
                velocity[other] += from[other][at(cell)];
                known += from[other][at(cell)] != 0 ? 1 : 0;
            }
            velocity[other] /= static_cast<Real>(max(known, 1));
        }
        // Behind a thin wall whose dry side counts as solid, the neighbours' distances may be
        // measured to the dry face, so the stored normals are used.
        if (const WallCell* low = walls.find(at(below));
            walls.find(index)->is_backed() || (low != nullptr && low->is_backed())) {
            normal = {};
            for (const WallCell* wall : {walls.find(index), low}) {
                if (wall != nullptr && wall->is_backed()) {
                    normal = normal + convert<Real>(wall->facing);
                }
            }
        }
        const bool held = faces.level_set[index] < 0 || faces.level_set[at(below)] < 0;
        const Real outwards = dot(velocity - wall_velocity(index), normal) /
                              max(dot(normal, normal), static_cast<Real>(1e-6));
        return velocity[axis] -
               submerged * normal[axis] * (held ? outwards : min(outwards, Real{0}));
    }
};

/// On entry, `velocity` is known on the liquid's faces, and `forced` is the velocity before the
/// solves. `mobility` is that of friction, or null. `wave_speed` is √(g × cell size) in m/s, or 0
/// where there are no shores.
template <class C>
void extend_velocity(BackendOf<C>& backend, ScratchPool<C>& pool, const Walls<C>& all_walls,
                     const PressureFaces<RealOf<C>>& faces, const Vec3<const RealOf<C>*>& mobility,
                     double wave_speed, const LiquidFields<C>& liquid, const FaceFields<C>& forced,
                     FaceFields<C>& velocity) {
    const WallView<C> walls = all_walls.view();
    using Real = RealOf<C>;
    constexpr StageName stage = "extrapolate";
    // The particles at the surface reach into the first layer, and must feel pressure there too.
    extrapolate(backend, pool, stage, walls.bricks, faces.aperture, 1, velocity);
    backend.template for_cells<Real>(
        stage, walls.bricks,
        KeepSpray<Real>{faces.aperture, liquid.transferred.in(), forced.in(), velocity.out()});
    // A stencil's far corner can be three faces deep in a collider.
    extrapolate(backend, pool, stage, walls.bricks, faces.aperture, 2, velocity);
    Lease<C, 1> fullest = pool.template lease<1>();
    const BricksOf<C> near = all_walls.near_bricks();
    if (near.count > 0) {
        backend.template for_cells<Real>(
            stage, walls.bricks, FindFullest<Real>{liquid.volume.data(), fullest[0].data()});
        // The other bricks are too far from any collider for their values to spread into it.
        Lease<C, 3> change = pool.template lease<3>();
        backend.template for_cells<Real>(
            stage, near,
            FindChange<Real>{faces.aperture, liquid.transferred.in(), velocity.in(), change.out()});
        extrapolate(backend, pool, stage, near, faces.aperture, 2, change);
        backend.template for_cells<Real>(
            stage, near,
            KeepBuried<Real>{faces.aperture, liquid.transferred.in(), change.in(), mobility,
                             faces.medium.wall_velocity, static_cast<Real>(wave_speed),
                             velocity.out()});
    }
    Lease<C, 3> constrained = pool.template lease<3>();
    backend.template for_cells<Real>(
        stage, walls.bricks,
        ConstrainAtWalls<C>{walls, faces, liquid.volume.data(),
                            near.count > 0 ? fullest[0].data() : nullptr, velocity.in(),
                            constrained.out()});
    swap(velocity, constrained);
}

} // namespace undine::detail
