// The cut-cell geometry of one cell: which side of the walls it is on, and how open it is.
//
// A face's open share is the fraction of its area where the colliders' signed distance φ is
// positive (Batty, Bertails and Bridson 2007). Lengths are in cells, and φ is negative in a solid.
//
// A wall thinner than a cell has no useful signed distance, so each cell gets an anchor: an open
// point that says which side of any wall the cell stands for. A link between two cells is blocked
// if a collider separates their anchors. This is the role of colours in CPIC (Hu et al. 2018).
#pragma once

#include <undine/geometry/shapes/slab.hpp>
#include <undine/grid/extrapolate.hpp>

namespace undine::detail {

/// Cells further than this from a collider are untouched by it.
inline constexpr double wall_band = 3.5;

/// Half the diagonal of the trilinear kernel about a cell's centre, in cells.
inline constexpr float kernel_reach = 1.74F;

/// The variance of that kernel along an axis, in cells².
inline constexpr double kernel_variance = 1.0 / 6;

/// No stage asks which wall is nearest to a cell whose centre has more clearance than this.
inline constexpr float near_wall = 2.3F;

/// Further shapes matter to no query about a cell. It is less than `wall_band`, so a cell that is
/// kept from an earlier survey has the `lone_shape` that a new one would.
inline constexpr double lone_reach = 3;

/// Bit `around_slot(offset)` is set if the cell at that offset is on this side of every wall.
using Reach = std::uint32_t;
inline constexpr Reach full_reach = (Reach{1} << 27) - 1;

/// What a cell stands for beside a thin wall whose other side is dry: see wall_backing.hpp.
enum class Backing : std::uint8_t {
    none,
    in_front,    ///< All of the cell's open part is on the wet side.
    anchor_side, ///< The wall splits the cell, which stands for the part with its anchor.
    hidden_side, ///< The wall splits the cell, which stands for the part without its anchor.
    filled,      ///< The cell is on the dry side, and counts as solid.
};

struct WallCell {
    static constexpr std::uint8_t no_anchor = 27;
    static constexpr std::uint8_t whole = 255;
    static constexpr int anchored_bit = 3;
    static constexpr int core_bit = 4;
    static constexpr int split_bit = 5;

    // These members depend on the colliders alone.
    float clearance = 1e9F;          ///< `Solids::clearance` at the centre.
    float distance = 1e9F;           ///< From the centre to the colliders that have volume.
    Vec3<float> facing{};            ///< The nearest wall's normal, if that cuts the kernel.
    Vec3<float> open_share{1, 1, 1}; ///< The open share of each low face.
    /// The only shape within `lone_reach` of the centre. It is −1 if there may be several, and in a
    /// cell that is far from all.
    int lone_shape = -1;
    int centre_shape = -1; ///< The shape nearest to the centre, or −1 beyond `near_wall`.
    /// The wall that is nearest to the anchor, in a cell that has an anchor and a `lone_shape`.
    float anchor_distance = 0;
    Vec3<float> anchor_facing{};
    /// The index of the anchor among 3³ points in the cell.
    std::uint8_t anchor = around_slot({0, 0, 0});
    bool split = false;   ///< Some of the cell is open, but hidden from the anchor.
    bool is_flat = false; ///< The cell was surveyed as a `Slab`.
    /// No shape but `centre_shape` can close any of its faces.
    bool only_centre_shape_closes = false;
    /// How much of each octant is open, out of `whole`: on the anchor's side, and hidden from it.
    std::array<std::array<std::uint8_t, 8>, 2> octants{
        {{whole, whole, whole, whole, whole, whole, whole, whole}, {}}};

    // These members also depend on the neighbouring cells.
    /// Whether the cell is the core of a wall: solid, with open cells on two opposite sides that a
    /// collider separates. Neither side may use its values.
    bool core = false;
    bool sees_other_side = false; ///< A wall hides some of the 3³ cells about it, or parts of them.
    /// The bits that `FindReach` needs of each neighbour: see `summarise`.
    std::uint8_t summary = 7 | 1U << anchored_bit;
    Vec3<float> aperture{1, 1, 1};
    /// The neighbours that can be reached from the anchor's side (0) and from the hidden side (1).
    std::array<Reach, 2> reach{full_reach, full_reach};
    float capacity_share = 1; ///< How much of the kernel about the centre particles can fill.
    float rise = 0; ///< Cells by which walls raise the centroid of the kernel's open part.
    /// The factor by which walls change the kernel's vertical standard deviation.
    float spread = 1;

    // This member also depends on the particles. A backed cell's `distance` and `facing` refer to
    // the wet face of its wall.
    Backing backing = Backing::none;

    [[nodiscard]] UNDINE_HD bool anchored() const { return anchor != no_anchor; }
    [[nodiscard]] UNDINE_HD bool is_backed() const { return backing != Backing::none; }
    /// Whether the cell is solid only because it lies behind a thin wall.
    [[nodiscard]] UNDINE_HD bool is_backing() const { return is_backed() && !anchored(); }
    /// Whether some of the cell is on the dry side of a backed wall.
    [[nodiscard]] UNDINE_HD bool reaches_behind() const { return backing > Backing::in_front; }
    /// Whether the cell's hidden part reaches different neighbours from its anchor.
    [[nodiscard]] UNDINE_HD bool is_two_sided() const { return split && reach[0] != reach[1]; }

    /// Updates `summary`, whose lowest three bits say which low faces are not blocked.
    UNDINE_HD void summarise() {
        unsigned bits = (anchored() ? 1U << anchored_bit : 0) | (core ? 1U << core_bit : 0) |
                        (split ? 1U << split_bit : 0);
        for (int axis = 0; axis < 3; ++axis) {
            bits |= aperture[axis] != blocked_face ? 1U << axis : 0;
        }
        summary = static_cast<std::uint8_t>(bits);
    }

    /// The index of the shape that is nearest to a point in the cell.
    [[nodiscard]] UNDINE_HD int nearest_shape(const Solids& solids, const Vector& p) const {
        return lone_shape >= 0 ? lone_shape : solids.nearest_shape(p);
    }

    /// The same for the cell's `centre`.
    [[nodiscard]] UNDINE_HD int shape_at_centre(const Solids& solids, const Vector& centre) const {
        return centre_shape >= 0 ? centre_shape : solids.nearest_shape(centre);
    }

    /// The wall that is nearest to the anchor, which is at `p`.
    [[nodiscard]] UNDINE_HD Nearby wall_at_anchor(const Solids& solids, const Vector& p) const {
        return lone_shape >= 0 && anchored()
                   ? Nearby{anchor_distance, convert<double>(anchor_facing)}
                   : solids.shapes[solids.nearest_shape(p)].nearby(solids.wrapped(p));
    }

    UNDINE_HD void set_wall_at_anchor(const Nearby& wall) {
        anchor_distance = static_cast<float>(wall.distance);
        anchor_facing = convert<float>(wall.normal);
    }

    /// The share of the cell that is open on its anchor's side (0), or hidden from that (1).
    [[nodiscard]] UNDINE_HD double open_volume(int side) const {
        int sum = 0;
        for (int octant = 0; octant < 8; ++octant) {
            sum += octants[side][octant];
        }
        return sum / (8.0 * whole);
    }

    /// The height above the wall's tangent plane of the point at `offset` from the centre.
    [[nodiscard]] UNDINE_HD double height_at(const Vector& offset) const {
        return distance + dot(convert<double>(facing), offset);
    }

    /// `found` is the wall nearest to the point at `offset` from the centre. If that is the dry
    /// face of a backed wall, this returns the wet face instead.
    [[nodiscard]] UNDINE_HD Nearby wet_face(const Nearby& found, const Vector& offset) const {
        const Vector normal = convert<double>(facing);
        return reaches_behind() && dot(found.normal, normal) < 0
                   ? Nearby{min(height_at(offset), 0.0), normal}
                   : found;
    }
};

/// Points just inside a cell's corners are this far from its centre along each axis.
inline constexpr double anchor_spread = 0.49;

UNDINE_HD inline Vector centre_of(const Int3& cell) {
    return convert<double>(cell) + Vector{0.5, 0.5, 0.5};
}

template <class Geometry>
UNDINE_HD Vector anchor_point(const Geometry& solids, const Int3& cell, int anchor) {
    return solids.within_walls(centre_of(cell) +
                                   anchor_spread * convert<double>(around_offset(anchor)),
                               0.5 - anchor_spread);
}

UNDINE_HD inline bool behind_wall(const GridSpec& grid, const Int3& cell) {
    bool behind = false;
    for (int axis = 0; axis < 3; ++axis) {
        behind = behind || (grid.is(SideKind::wall, axis, 0) && cell[axis] < 0) ||
                 (grid.is(SideKind::wall, axis, 1) && cell[axis] >= grid.cells[axis]);
    }
    return behind;
}

/// Returns the cell's centre if that is well clear of the colliders, or else the most open of the
/// 3³ points, or `no_anchor` if none is open.
template <class Geometry>
UNDINE_HD std::uint8_t choose_anchor(const Geometry& solids, const Int3& cell) {
    constexpr int centre = around_slot({0, 0, 0});
    if (solids.distance(anchor_point(solids, cell, centre)) > 0.2) {
        return centre;
    }
    std::uint8_t best = WallCell::no_anchor;
    double most_room = 2 * least_gap;
    for (std::uint8_t anchor = 0; anchor < 27; ++anchor) {
        // Beside a flat wall many points tie; the one nearest the centre wins.
        const double off_centre = 1e-4 * dot(around_offset(anchor), around_offset(anchor));
        const double room = solids.distance(anchor_point(solids, cell, anchor)) - off_centre;
        if (room > most_room) {
            most_room = room;
            best = anchor;
        }
    }
    return best;
}

/// The share of a triangle where the linear function with these corner values is positive.
UNDINE_HD inline double positive_share(double a, double b, double c) {
    const double high = max(a, max(b, c));
    const double low = min(a, min(b, c));
    const double middle = max(min(a, b), min(max(a, b), c));
    if (low > 0 || high <= 0) {
        return low > 0 ? 1 : 0;
    }
    return middle > 0 ? 1 - low * low / ((middle - low) * (high - low))
                      : high * high / ((high - middle) * (high - low));
}

/// The corners of a cell's low face, in order round it, `spread` from its middle along each edge.
UNDINE_HD inline Vector face_corner(const Int3& cell, int axis, int corner, double spread) {
    return centre_of(cell) + along(axis, -0.5) +
           along((axis + 1) % 3, corner < 2 ? -spread : spread) +
           along((axis + 2) % 3, corner % 3 == 0 ? -spread : spread);
}

/// The share of a square where a level is positive, from four triangles about its middle. The
/// corners are in order round it.
UNDINE_HD inline double positive_share(double middle, const std::array<double, 4>& corners) {
    double share = 0;
    for (int c = 0; c < 4; ++c) {
        share += positive_share(middle, corners[c], corners[(c + 1) % 4]) / 4;
    }
    return share;
}

/// The distance whose positive part of a face is open. A face that lies in a collider's surface is
/// closed, whichever way it rounds.
template <class Geometry> UNDINE_HD double face_level(const Geometry& solids, const Vector& p) {
    return solids.volume_distance(p) - 1e-5;
}

/// The cut-cell weight of Batty, Bertails and Bridson (2007), given `face_level` at the face's
/// corners. Between two walls the distance has a ridge, and a crack half a cell wide could pass
/// between the samples. So a face whose middle stands above its corners is measured in quarters.
template <class Geometry>
UNDINE_HD float open_share_of(const Geometry& solids, const Int3& cell, int axis,
                              const std::array<double, 4>& corners) {
    constexpr double least_ridge = 0.15;
    const auto point = [&](int corner, double spread) {
        return face_corner(cell, axis, corner % 4, spread);
    };
    const double middle = face_level(solids, point(0, 0));
    const double ridge = middle - (corners[0] + corners[1] + corners[2] + corners[3]) / 4;
    double share = positive_share(middle, corners);
    if (ridge > least_ridge && share < 1 && middle > -0.5) {
        std::array<double, 4> edges{};
        for (int c = 0; c < 4; ++c) {
            edges[c] = face_level(solids, 0.5 * (point(c, 0.5) + point(c + 1, 0.5)));
        }
        share = 0;
        for (int c = 0; c < 4; ++c) {
            share += positive_share(face_level(solids, point(c, 0.25)),
                                    {corners[c], edges[c], middle, edges[(c + 3) % 4]}) /
                     4;
        }
    }
    constexpr double sliver = 0.01;
    return static_cast<float>(share > 1 - 1e-3 ? 1 : share * (share > sliver ? 1 : 0));
}

template <class Geometry>
UNDINE_HD float open_share_of(const Geometry& solids, const Int3& cell, int axis) {
    std::array<double, 4> corners{};
    for (int c = 0; c < 4; ++c) {
        corners[c] = face_level(solids, face_corner(cell, axis, c, 0.5));
    }
    return open_share_of(solids, cell, axis, corners);
}

/// The open shares of a cell's three low faces, which have seven corners between them.
template <class Geometry>
UNDINE_HD Vec3<float> open_shares_of(const Geometry& solids, const Int3& cell) {
    std::array<double, 7> levels{};
    for (int corner = 0; corner < 7; ++corner) {
        levels[corner] = face_level(solids, convert<double>(cell + cube_coordinates(corner, 2)));
    }
    Vec3<float> shares{};
    for (int axis = 0; axis < 3; ++axis) {
        const int first = 1 << (axis + 1) % 3;
        const int second = 1 << (axis + 2) % 3;
        shares[axis] = open_share_of(
            solids, cell, axis, {levels[0], levels[second], levels[first + second], levels[first]});
    }
    return shares;
}

/// Measures the open volume of each octant from 4³ samples. Each sample stands for a small cube,
/// which a nearby surface divides between its two sides. Their errors average out, so their
/// distances are taken from `rough`.
template <class Geometry>
UNDINE_HD void measure_octants(const Geometry& solids, const Geometry& rough, const Int3& cell,
                               WallCell& wall) {
    constexpr double spacing = 0.25;
    const Vector anchor = anchor_point(solids, cell, wall.anchor);
    const bool has_sheet = solids.has_sheet_near(centre_of(cell));
    for (int octant = 0; octant < 8; ++octant) {
        std::array<double, 2> open{};
        double rim = 0;
        if (const Vector middle =
                convert<double>(cell) + 0.5 * centre_of(cube_coordinates(octant, 2));
            length(solids.within_walls(middle, 0.25) - middle) == 0) {
            // Most octants are wholly on one side of every surface.
            constexpr double reach = 0.35;
            if (const double room = solids.clearance(middle); abs(room) > reach) {
                const int side =
                    room > 0 && wall.anchored() && solids.separates(anchor, middle) ? 1 : 0;
                wall.octants[side][octant] = room > 0 ? WallCell::whole : 0;
                wall.octants[1 - side][octant] = 0;
                continue;
            }
        }
        for (int point = 0; point < 8; ++point) {
            const Int3 step = 2 * cube_coordinates(octant, 2) + cube_coordinates(point, 2);
            const Vector at =
                solids.within_walls(convert<double>(cell) + spacing * centre_of(step), contact_gap);
            const double to_volume = rough.volume_distance(at);
            const double share = clamp(0.5 + to_volume / spacing, 0.0, 1.0);
            if (to_volume <= 0 || !wall.anchored()) {
                rim += share;
                continue;
            }
            const double to_any = has_sheet ? rough.distance(at) : to_volume;
            const double on_its_side = to_any < to_volume ? min(0.5 + to_any / spacing, 1.0) : 1;
            const int side = solids.separates(anchor, at) ? 1 : 0;
            open[side] += share * on_its_side;
            open[1 - side] += share * (1 - on_its_side);
        }
        open[open[1] > open[0] ? 1 : 0] += rim;
        for (int side = 0; side < 2; ++side) {
            wall.octants[side][octant] =
                static_cast<std::uint8_t>(floor(open[side] * WallCell::whole / 8 + 0.5));
        }
    }
    // A sliver that is too thin for those samples can still hold a particle. Every such sliver
    // contains a corner of the cell, so the corners are tested too.
    for (int corner = 0; corner < 8 && wall.anchored(); ++corner) {
        const Vector at =
            solids.within_walls(convert<double>(cell + cube_coordinates(corner, 2)), least_gap);
        wall.split = wall.split || wall.octants[1][corner] > 0 ||
                     (solids.distance(at) > 0 && solids.separates(anchor, at));
    }
}

template <class Geometry>
UNDINE_HD UNDINE_NOINLINE UNDINE_FLATTEN void
survey_cut_cell(const Geometry& solids, const Geometry& rough, const Int3& cell, WallCell& wall) {
    wall.split = false;
    wall.anchor = choose_anchor(solids, cell);
    wall.open_share = open_shares_of(solids, cell);
    measure_octants(solids, rough, cell, wall);
}

/// Surveys a cell that a surface may cut. Colliders that are flat across the cell to within
/// `flatness` cells are replaced by a `Slab`.
UNDINE_HD inline void survey_surface(const Solids& solids, const Int3& cell, double flatness,
                                     WallCell& wall) {
    Slab slab{solids};
    if (flatness > 0 && slab.fit(centre_of(cell), flatness)) {
        survey_cut_cell(slab, slab, cell, wall);
        const Vector anchor = anchor_point(solids, cell, wall.anchor);
        Solids exact = solids;
        exact.slack = 0;
        wall.is_flat = !wall.anchored() || slab.distance(anchor) > 2 * flatness ||
                       exact.distance(anchor) > least_gap;
    }
    if (!wall.is_flat) {
        Solids rough = solids;
        rough.slack = flatness;
        survey_cut_cell(solids, rough, cell, wall);
    }
}

/// Computes the members of a `WallCell` that need no neighbours.
UNDINE_HD inline WallCell survey_cell(const Solids& all, const Int3& cell, double flatness) {
    constexpr double half_diagonal = 0.8661;
    const Vector centre = centre_of(cell);
    WallCell wall;
    wall.clearance = static_cast<float>(all.clearance(centre));
    wall.distance = wall.clearance;
    const bool is_near = abs(wall.clearance) < near_wall;
    wall.lone_shape = is_near ? all.lone_shape(centre, lone_reach) : -1;
    const Solids solids = all.narrowed(wall.lone_shape);
    Nearby nearest;
    if (is_near) {
        constexpr double closing_reach = 1.8;
        wall.centre_shape = wall.nearest_shape(all, centre);
        wall.only_centre_shape_closes =
            wall.lone_shape >= 0 || all.lone_shape(centre, closing_reach) == wall.centre_shape;
        nearest = all.shapes[wall.centre_shape].nearby(all.wrapped(centre), all.slack);
    }
    if (wall.clearance < 2 && wall.clearance > -wall_band) {
        const bool is_known =
            is_near && all.shapes[wall.centre_shape].has_volume() && length(nearest.normal) > 0;
        wall.distance = static_cast<float>(
            min(is_known ? nearest.distance : solids.volume_distance(centre), 1e9));
    }
    if (abs(wall.clearance) < kernel_reach) {
        wall.facing = convert<float>(nearest.normal);
    }
    if (wall.clearance < -half_diagonal || behind_wall(solids.grid, cell)) {
        wall.anchor = WallCell::no_anchor;
        wall.open_share = {};
        wall.octants = {};
        wall.summarise();
    } else if (wall.clearance < half_diagonal) {
        // No point of the cell is as near to any other shape as to one of these.
        FewShapes near;
        survey_surface(solids.around(centre, 3 * half_diagonal, near), cell, flatness, wall);
    }
    if (wall.lone_shape >= 0 && wall.anchored()) {
        const Vector anchor = anchor_point(solids, cell, wall.anchor);
        wall.set_wall_at_anchor(length(anchor - centre) == 0 && nearest.distance > 0.5
                                    ? nearest
                                    : solids.shapes[0].nearby(solids.wrapped(anchor)));
    }
    return wall;
}

} // namespace undine::detail
