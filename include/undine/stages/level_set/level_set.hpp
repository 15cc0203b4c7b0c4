// The level set of the liquid's surface, from the volume that particles give each cell.
//
// A flat surface fills the trilinear kernel by a known function of its distance. Inverting that
// function gives, for a cell whose fill is f = volume / capacity,
//
//   φ = ± (1 − √(2 min(f, 1 − f))),
//
// in cells, and negative in the liquid, where f > ½. The surface then encloses the particles' own
// volume, and is as smooth as their density, neither of which holds for a union of spheres. Liquid
// under half a cell thick has no cell with φ < 0, and so moves ballistically.
#pragma once

#include <undine/geometry/cut_cells/walls.hpp>
#include <undine/stages/level_set/bed_level.hpp>
#include <undine/stages/liquid_fields.hpp>

namespace undine::detail {

/// The level set at a cell whose whole kernel is open, and is `fill` full.
template <class Lane> UNDINE_HD Lane level_of(const Lane& fill) {
    const Lane one = lanes<Lane>(1);
    const Lane depth = one - sqrt(lanes<Lane>(2) * max(min(fill, one - fill), lanes<Lane>(0)));
    return select(fill > lanes<Lane>(0.5), -depth, depth);
}

/// Stores the level set, with corrections beside solids and for gaps in the particles' sampling.
template <class C> struct LevelFromVolume {
    using Real = RealOf<C>;

    WallView<C> walls;
    Vector up;
    /// Gravity, and not tension, shapes the surface within a cell, which is then taken to be
    /// horizontal beside solids. That would open a gap over a drop that hangs from a ceiling.
    bool shaped_by_gravity;
    Vec3<const Real*> aperture;
    const Real* capacity;
    const Real* volume;
    const Real* pressure; ///< The last substep's pressure, which is exactly zero in air.
    Real* level_set;

    [[nodiscard]] auto halo() const { return std::tie(aperture, capacity, volume, pressure); }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        const Lane zero = lanes<Lane>(0);
        Lane held = site.load(volume);
        Lane room = site.load(capacity);
        // A cell that is mostly solid sees too few particles, so it borrows from its neighbours.
        // That also carries the level set into solids, which would otherwise look like air.
        const Lane borrowed = borrowed_share(room);
        if (any(borrowed > zero)) {
            UNDINE_UNROLL
            for (int side = 0; side < 6; ++side) {
                const Lane share = select(
                    on_side(site, aperture, side) != lanes<Lane>(blocked_face), borrowed, zero);
                held += share * site.load(volume, side / 2, side % 2);
                room += share * site.load(capacity, side / 2, side % 2);
            }
        }
        const Lane fill = held / max(room, lanes<Lane>(1e-3));
        Lane level = level_of(fill);
        if (const WallCell* cells = walls.find(site.index());
            cells != nullptr && any(site.load(capacity) < lanes<Lane>(1) && fill < lanes<Lane>(1) &&
                                    is_near_liquid(site))) {
            const auto fills = unpack(fill);
            const auto levels = unpack(level);
            const auto wanted =
                unpack(select(is_near_liquid(site), site.load(capacity), lanes<Lane>(1)));
            level = lanes_from<Lane>([&](int lane) {
                const int index = site.index() + lane;
                if (wanted[lane] >= 1 || fills[lane] >= 1 || cells[lane].capacity_share >= 1) {
                    return levels[lane];
                }
                if (fills[lane] > 0) {
                    return level_over_bed(index, fills[lane],
                                          level_beside_solid(index, fills[lane]));
                }
                return is_beside_liquid(index) ? level_over_bed(index, 0, levels[lane])
                                               : levels[lane];
            });
        }
        if (any(level >= zero && fill > lanes<Lane>(0.1))) {
            level = select(level >= zero && (is_sampling_gap(site) || is_cut_off_from_air(site)),
                           lanes<Lane>(-0.5), level);
        }
        site.store(level_set, level);
    }

    template <class Site> [[nodiscard]] UNDINE_HD auto is_near_liquid(const Site& site) const {
        auto sum = site.load(volume);
        UNDINE_UNROLL
        for (int side = 0; side < 6; ++side) {
            sum += site.load(volume, side / 2, side % 2);
        }
        return sum > lanes<LaneOf<Site>>(0);
    }

    /// Whether a cell is short of particles while its neighbours are full, which is sampling noise
    /// and not a bubble. As air it would draw a jet from all round, and so open more such gaps.
    template <class Site> [[nodiscard]] UNDINE_HD auto is_sampling_gap(const Site& site) const {
        using Lane = LaneOf<Site>;
        Lane held = site.load(volume);
        Lane room = site.load(capacity);
        const auto has_particles = held > lanes<Lane>(0.1) * room;
        UNDINE_UNROLL
        for (int side = 0; side < 6; ++side) {
            const Lane open = select(on_side(site, aperture, side) > lanes<Lane>(0),
                                     site.load(capacity, side / 2, side % 2), lanes<Lane>(0));
            held += min(site.load(volume, side / 2, side % 2), lanes<Lane>(1.2) * open);
            room += open;
        }
        return has_particles && held > lanes<Lane>(0.8) * room;
    }

    /// Whether a cell and its open neighbours all had pressure in the last substep, and those
    /// neighbours hold particles. Flow through a corner stretches the particles apart and can leave
    /// a wider gap, but real air was there in the last substep or has come from an empty cell.
    template <class Site> [[nodiscard]] UNDINE_HD auto is_cut_off_from_air(const Site& site) const {
        using Lane = LaneOf<Site>;
        const Lane zero = lanes<Lane>(0);
        Lane least_pressure = abs(site.load(pressure));
        UNDINE_UNROLL
        for (int side = 0; side < 6; ++side) {
            const int axis = side / 2;
            const auto has_particles = site.load(volume, axis, side % 2) >
                                       lanes<Lane>(0.1) * site.load(capacity, axis, side % 2);
            const Lane other =
                select(has_particles, abs(site.load(pressure, axis, side % 2)), zero);
            least_pressure = select(on_side(site, aperture, side) > zero,
                                    min(least_pressure, other), least_pressure);
        }
        return least_pressure > zero;
    }

    template <class Lane> UNDINE_HD static Lane borrowed_share(const Lane& room) {
        return max(lanes<Lane>(0.6) - room, lanes<Lane>(0));
    }

    [[nodiscard]] UNDINE_HD UNDINE_NOINLINE bool is_beside_liquid(int index) const {
        const Int3 at = cube_coordinates(index % C::brick_cells, C::brick_size);
        bool found = false;
        for (int side = 0; side < 6 && !found && capacity[index] > 0; ++side) {
            const int other = walls.bricks.beside(index, at, side / 2, side % 2);
            found = volume[other] > 0 &&
                    aperture[side / 2][side % 2 == 0 ? index : other] != blocked_face;
        }
        return found;
    }

    [[nodiscard]] UNDINE_HD bool is_under_liquid(int index) const {
        const int axis = dominant_axis(up);
        const int above =
            walls.bricks.beside(index, cube_coordinates(index % C::brick_cells, C::brick_size),
                                axis, up[axis] > 0 ? 1 : 0);
        return 2 * volume[above] > capacity[above];
    }

    /// The level set over a sloping bed, or `otherwise` where the collider is not a flat bed.
    [[nodiscard]] UNDINE_HD UNDINE_NOINLINE Real level_over_bed(int index, Real fill,
                                                                Real otherwise) const {
        if (!shaped_by_gravity || is_under_liquid(index)) {
            return otherwise;
        }
        const WallCell& wall = *walls.find(index);
        const BedFill bed = fill_over_bed(
            wall, up, volume[index] * wall.capacity_share / max<double>(capacity[index], 1e-9));
        const double level = min(level_of(bed.share), highest_level(fill));
        return static_cast<Real>(mix<double>(otherwise, level, bed.trust));
    }

    /// An upper bound on the level set, so that a nearly full cell is liquid whatever the heights
    /// in its kernel.
    UNDINE_HD static double highest_level(double fill) { return min((1 - fill) / 0.25 - 1, 1.0); }

    /// The level set beside a solid, where only part of the kernel is open.
    [[nodiscard]] UNDINE_HD UNDINE_NOINLINE Real level_beside_solid(int index, Real fill) const {
        double level = level_of<double>(fill);
        if (shaped_by_gravity && dot(up, up) > 0) {
            level = levelled(index, level);
        }
        // A nearly empty cell is air.
        return static_cast<Real>(clamp(level, max(1 - fill / 0.15, -1.0), highest_level(fill)));
    }

    /// Corrects `level` for the mean and the variance of the heights in the kernel's open part, so
    /// that a horizontal surface stays horizontal.
    [[nodiscard]] UNDINE_HD double levelled(int index, double level) const {
        Moments open;
        const auto add = [&](int cell, double share, double height) {
            const WallCell* wall = walls.find(cell);
            const double spread = wall != nullptr ? wall->spread : 1;
            open.add(share * capacity[cell], height + (wall != nullptr ? wall->rise : 0),
                     kernel_variance * spread * spread);
        };
        add(index, 1, 0);
        const Int3 at = cube_coordinates(index % C::brick_cells, C::brick_size);
        for (int side = 0; side < 6; ++side) {
            const int other = walls.bricks.beside(index, at, side / 2, side % 2);
            if (aperture[side / 2][side % 2 == 0 ? index : other] != blocked_face) {
                add(other, borrowed_share(capacity[index]), up[side / 2] * (2 * (side % 2) - 1));
            }
        }
        return level * sqrt(open.variance() / kernel_variance) - open.mean();
    }
};

/// Marks a crack as full wherever liquid presses into it, one cell further in each substep. A crack
/// holds too few particles to tell whether it is full, and each of its cells that seemed empty
/// would draw a jet. This is also how liquid gets under a body that stands on the floor.
template <class Real> struct FillCracks {
    static constexpr double widest = 0.25; ///< A crack's cells have less capacity than this.

    Vec3<const Real*> aperture;
    const Real* capacity;
    const Real* pressure;
    Real threshold; ///< The pressure in a neighbour above which a crack fills, in Pa.
    Real* level_set;

    [[nodiscard]] auto halo() const { return std::tie(aperture, capacity, pressure); }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        const Lane zero = lanes<Lane>(0);
        Lane room = site.load(capacity);
        Lane highest = zero;
        UNDINE_UNROLL
        for (int side = 0; side < 6; ++side) {
            const auto open = on_side(site, aperture, side) > zero;
            room = max(room, select(open, site.load(capacity, side / 2, side % 2), zero));
            highest = max(highest, select(open, site.load(pressure, side / 2, side % 2), zero));
        }
        // A crack's mouth has roomy neighbours, and is known by two opposite faces that are closed.
        UNDINE_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            const Lane wider =
                max(on_side(site, aperture, 2 * axis), on_side(site, aperture, 2 * axis + 1));
            room = select(wider > zero, room, site.load(capacity));
        }
        const Lane level = site.load(level_set);
        site.store(level_set, select(room < lanes<Lane>(widest) && highest > Lane(threshold),
                                     min(level, lanes<Lane>(-0.5)), level));
    }
};

/// `weight` is the pressure under one cell of liquid, in Pa. `shaped_by_gravity` says that gravity,
/// and not surface tension, shapes the surface within a cell.
template <class C>
void build_level_set(BackendOf<C>& backend, const Walls<C>& walls, double weight,
                     bool shaped_by_gravity, const Field<C>& volume, const Field<C>& pressure,
                     Field<C>& level_set) {
    level_set.resize(volume.size());
    backend.template for_cells<RealOf<C>>(
        "level_set", walls.view().bricks,
        LevelFromVolume<C>{walls.view(), walls.up(), shaped_by_gravity, walls.aperture(),
                           walls.capacity(), volume.data(), pressure.data(), level_set.data()});
    if (walls.solids().count > 0) {
        backend.template for_cells<RealOf<C>>(
            "level_set", walls.near_bricks(),
            FillCracks<RealOf<C>>{walls.aperture(), walls.capacity(), pressure.data(),
                                  static_cast<RealOf<C>>(weight), level_set.data()});
    }
}

} // namespace undine::detail
