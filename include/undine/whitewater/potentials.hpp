// Where whitewater is born: the potentials of Ihmsen, Akinci, Akinci and Teschner (2012), with one
// more for colliders. The births per second in a cube of liquid whose side is `detail` are
//
//   rate = I_surface (I_energy (trapped_air I_air + wave_crests I_crest) + waterline I_wall)
//
// Each I is from 0 to about 1. I_surface says whether air is near, I_energy is a ramp of the
// squared speed, I_air one of the neighbours' relative velocities, and I_crest marks the leading
// edge of thin liquid. I_wall is a ramp of the squared speed past a collider, times the share of
// that speed that is aimed at it.
//
// A node's neighbours are those at twice `detail`, and not the next ones, so a finer grid measures
// the same differences over the same volume of liquid. Where that distance is no whole number of
// cells, the results are scaled to it. Lengths are in cells, and times in seconds of physics.
#pragma once

#include <undine/geometry/shapes/contacts.hpp>
#include <undine/surface/liquid_sampler.hpp>
#include <undine/whitewater/masks.hpp>

namespace undine::detail::foaming {
using math::ramp;

/// The coefficients of the birth rate. Speeds are in cells per second of physics.
struct BirthRates {
    float trapped_air = 0;
    float wave_crests = 0;
    float waterline = 0;
    float min_speed = 0;
    float full_speed = 0;
    float detail = 1;
    int stride = 1;      ///< Twice `detail`, as a whole number of cells.
    float strongest = 0; ///< The largest strength of any collider.

    /// What makes a measure over `stride` that over twice `detail`.
    [[nodiscard]] UNDINE_HD float gain() const {
        return min(2 * detail / static_cast<float>(stride), 1.5F);
    }
    /// The width of the band along a collider in which its births happen.
    [[nodiscard]] UNDINE_HD float band() const { return max(static_cast<float>(stride), 1.5F); }
    /// No node has a higher rate, before masks.
    [[nodiscard]] float top_rate() const {
        return gain() * (trapped_air + wave_crests + waterline * strongest * 2 * detail / band());
    }
};

/// The colliders at a frame's end, with their motion during it.
struct Hulls {
    Contacts moving{};
    Bounds reach{};                   ///< A box around all of them.
    const float* strengths = nullptr; ///< One for each shape.
    Point up{};                       ///< A unit vector against gravity, or zero.
    float dt = 0;                     ///< The frame's length.
};

/// What a node gives birth to. The three rates are per second, in a cube of `detail`.
struct BirthSite {
    float trapped = 0;
    float crest = 0;
    float wall = 0;
    Point velocity{}; ///< The liquid's.
    Point outwards{}; ///< A unit vector towards the air, or zero if that is all round.
    Nearby hull{};    ///< The nearest collider, if `wall` is positive.
    Point hull_velocity{};
    Point flank{};   ///< Its normal; or under a sole or a flat bottom, the way to its side.
    Point ambient{}; ///< The velocity of the liquid that the collider is about to meet.

    [[nodiscard]] UNDINE_HD float rate() const { return trapped + crest + wall; }
};

/// The fill of a node in a solid, which is neither liquid nor air.
inline constexpr float solid_fill = -1;

template <class C> class Potentials {
public:
    Potentials(const LiquidSums<C>& liquid, const BrickTable& table, const Hulls& hulls,
               const BirthRates& rates)
        : liquid_(liquid), table_(table), hulls_(hulls), rates_(rates) {}

    [[nodiscard]] UNDINE_HD const BirthRates& rates() const { return rates_; }

    /// A quick test of whether a node may have births.
    [[nodiscard]] UNDINE_HD bool may_give_birth(int node, const Vector& centre) const {
        if (liquid_.volume(node) <= 0.01F) {
            return false;
        }
        const Point velocity = liquid_.velocity(node);
        return dot(velocity, velocity) > rates_.min_speed * rates_.min_speed ||
               (rates_.waterline > 0 && may_be_near_hull(centre));
    }

    [[nodiscard]] UNDINE_HD UNDINE_NOINLINE BirthSite at(const Int3& cell) const {
        const int node = node_at(cell);
        const float own = fill(node);
        BirthSite site{.velocity = liquid_.velocity(node)};
        if (own <= 0) {
            return site;
        }
        // The six neighbours along the axes, and then the one that the liquid moves towards.
        const float speed = length(site.velocity);
        const Int3 ahead =
            cells_in((static_cast<float>(rates_.stride) / max(speed, 1e-20F)) * site.velocity);
        const auto offset = [&](int side) {
            return side < 6 ? along(side / 2, (2 * (side % 2) - 1) * rates_.stride) : ahead;
        };
        std::array<float, 7> air{};
        float most_air = 0;
        float closing = 0;
        for (int side = 0; side < 7; ++side) {
            const int other = node_at(cell + offset(side));
            const float there = fill(other);
            // Air is what has much less liquid than here, so the surface itself is not air.
            air[side] = there == solid_fill ? 0 : 1 - ramp(there / max(own, 0.05F), 0.2F, 0.6F);
            if (side < 6) {
                most_air = max(most_air, air[side]);
                const Point relative = site.velocity - liquid_.velocity(other);
                closing += clamp(2 * there, 0.0F, 1.0F) *
                           (length(relative) + (side % 2 == 0 ? -1.0F : 1.0F) * relative[side / 2]);
            }
        }
        if (most_air == 0) {
            return site;
        }

        const Vector centre = convert<double>(cell) + Vector{0.5, 0.5, 0.5};
        const Solids solids = hulls_.moving.after();
        const bool near_hull =
            may_be_near_hull(centre) && solids.clearance(centre) < rates_.stride + 1;
        const int shape = near_hull ? solids.nearest_shape(centre) : 0;
        if (near_hull) {
            site.hull = solids.shapes[shape].nearby(solids.wrapped(centre));
            // Empty space behind a wall or deep in it is not the liquid's air.
            const Vector start = centre + max(0.05 - site.hull.distance, 0.0) * site.hull.normal;
            for (int side = 0; side < 7; ++side) {
                if (air[side] > 0 &&
                    solids.separates(start, centre + convert<double>(offset(side)))) {
                    air[side] = 0;
                }
            }
        }

        const Point outwards{air[1] - air[0], air[3] - air[2], air[5] - air[4]};
        site.outwards = (1 / max(length(outwards), 1e-6F)) * outwards;
        float exposure = 0;
        float thinness = 0;
        for (int side = 0; side < 6; side += 2) {
            exposure += air[side] + air[side + 1];
            thinness += min(air[side], air[side + 1]);
        }
        const float surface = rates_.gain() * min(exposure, 1.0F);
        const float energy = surface * energy_of(site.velocity);
        site.trapped = energy * rates_.trapped_air *
                       ramp(rates_.gain() * closing / rates_.min_speed, 0.6F, 3.0F);
        // On a flank, there is more air to one side of the liquid's path than to the other.
        const float lopsided = length(cross(outwards, site.velocity)) / max(speed, 1e-20F);
        site.crest =
            energy * rates_.wave_crests * min(thinness, 1.0F) * air[6] * max(1 - lopsided, 0.0F);
        if (near_hull) {
            site.wall = surface * wall_rate(cell, shape, site);
        }
        return site;
    }

private:
    UNDINE_HD static Int3 cells_in(const Point& step) {
        return convert<int>(
            Point{floor(step[0] + 0.5F), floor(step[1] + 0.5F), floor(step[2] + 0.5F)});
    }

    [[nodiscard]] UNDINE_HD float energy_of(const Point& velocity) const {
        return ramp(dot(velocity, velocity), rates_.min_speed * rates_.min_speed,
                    rates_.full_speed * rates_.full_speed);
    }

    [[nodiscard]] UNDINE_HD bool may_be_near_hull(const Vector& p) const {
        const Solids& solids = hulls_.moving.before;
        return solids.count > 0 && (solids.wraps() || hulls_.reach.gap_to(p) < rates_.stride + 1);
    }

    /// The node of any cell. Beyond a side of the domain, the last cell repeats.
    [[nodiscard]] UNDINE_HD int node_at(Int3 cell) const {
        constexpr int n = C::brick_size;
        const GridSpec& grid = hulls_.moving.before.grid;
        Int3 brick{};
        for (int axis = 0; axis < 3; ++axis) {
            const int cells = grid.cells[axis];
            const int inside = grid.periodic(axis) ? (cell[axis] % cells + cells) % cells
                                                   : clamp(cell[axis], 0, cells - 1);
            brick[axis] = inside / n;
            cell[axis] = inside % n;
        }
        return table_.find(key_of(brick)) * C::brick_cells + cube_index(cell, n);
    }

    /// A node outside the active bricks is empty.
    [[nodiscard]] UNDINE_HD float fill(int node) const {
        if (node < C::brick_cells) {
            return 0;
        }
        const auto capacity = static_cast<float>(liquid_.capacity[node]);
        return capacity < 0.3F ? solid_fill : min(liquid_.volume(node) / capacity, 1.0F);
    }

    /// Returns waterline × I_wall, and completes the site's velocities. The liquid at a collider
    /// has already been turned aside, so its speed is read further out.
    [[nodiscard]] UNDINE_HD float wall_rate(const Int3& cell, int shape, BirthSite& site) const {
        const float band = rates_.band();
        // The liquid of a cell that the collider cuts lies further out than the cell's centre.
        const auto at_centre = static_cast<float>(site.hull.distance);
        const float distance = max(at_centre, max(at_centre + 0.5F, 0.0F) / 2);
        const Point normal = convert<float>(site.hull.normal);
        // A film that lies on a collider has no waterline.
        const float facing = max(dot(normal, site.outwards), 0.0F);
        const float rate = rates_.waterline * hulls_.strengths[shape] * (1 - facing * facing) * 2 *
                           rates_.detail / band * max(1 - distance / band, 0.0F);
        if (rate <= 0) {
            return 0;
        }
        const Vector centre = convert<double>(cell) + Vector{0.5, 0.5, 0.5};
        site.hull_velocity = convert<float>(
            hulls_.moving.velocity_of(shape, centre - site.hull.distance * site.hull.normal));
        site.ambient = site.velocity;
        for (int step = 1; step <= 2; ++step) {
            const auto stride = static_cast<float>(rates_.stride);
            const int other = node_at(cell + cells_in((static_cast<float>(step) * stride) * normal -
                                                      (stride / 2) * site.outwards));
            site.ambient = fill(other) > 0.1F ? liquid_.velocity(other) : site.ambient;
        }
        const Point passing = site.ambient - site.hull_velocity;
        const float head_on = max(-dot(passing, normal), 0.0F) / max(length(passing), 1e-20F);
        site.flank = normal;
        if (dot(normal, hulls_.up) < -0.7F) {
            // What hovers over the liquid does not touch it, unless it arrives within a frame.
            const float under =
                fill(node_at(cell + cells_in(-max(distance - 0.5F, 0.0F) * normal)));
            if (under >= 0 && under < 0.25F && -dot(passing, normal) * hulls_.dt < distance) {
                return 0;
            }
            const Solids solids = hulls_.moving.after();
            const Vector above = centre + convert<double>((distance + band) * hulls_.up);
            const Point both =
                normal + convert<float>(solids.shapes[shape].nearby(solids.wrapped(above)).normal);
            site.flank = both - dot(both, hulls_.up) * hulls_.up;
        }
        // Liquid that only slides past, or leaves a stern, still drags some air in.
        constexpr float rubbing = 0.15F;
        return rate * energy_of(passing) * (rubbing + (1 - rubbing) * head_on);
    }

    LiquidSums<C> liquid_;
    BrickTable table_;
    Hulls hulls_;
    BirthRates rates_;
};

/// Stores the births per second and per cube of `detail` at each node.
template <class C> struct FindBirthRate {
    Potentials<C> potentials;
    MaskList masks;
    float* births;

    UNDINE_HD void operator()(const CellAt<C::brick_size>& cell) const {
        float rate = potentials.may_give_birth(cell.index, cell.point())
                         ? potentials.at(cell.global()).rate()
                         : 0;
        if (rate > 0 && masks.count > 0) {
            rate *= masks.at(cell.point()).amount;
        }
        births[cell.index] = rate;
    }
};

} // namespace undine::detail::foaming
