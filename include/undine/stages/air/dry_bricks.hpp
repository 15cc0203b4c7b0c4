// Surveys bricks that are not active, for the air in them. No liquid is there, so only colliders
// and the domain's walls divide it. A cell is open if its centre is, and two cells are linked if no
// collider lies between their centres. The open cells measure the air's volume and its walls. Air
// also passes through cracks that hold no centre, between points just clear of the colliders.
// Lengths and volumes are in cells.
#pragma once

#include <undine/geometry/cut_cells/wall_links.hpp>
#include <undine/stages/air/labels.hpp>
#include <undine/stages/air/vents.hpp>

#include <memory>
#include <unordered_map>

namespace undine::detail {

/// What is near a dry brick.
struct DryBrickSummary {
    bool is_whole = false; ///< No wall and no outflow is near it.
    bool lasts = false;    ///< Nothing that can change is near it.
    bool has_sky = false;  ///< No collider lies between its middle cell and the top.
};

struct SummariseDryBricks {
    Solids solids;
    int still_count;
    Vents vents;
    int brick_size;
    const BrickKey* keys;
    DryBrickSummary* summaries;

    UNDINE_HD void operator()(std::size_t i) const {
        const Int3 low = brick_size * coordinates_of(keys[i]);
        const Vector middle = centre_of(low + (brick_size / 2) * Int3{1, 1, 1});
        const double reach = 0.8661 * brick_size + 2;
        const bool lasts =
            !vents.has_outflow_within(middle, reach) &&
            solids.part(still_count, solids.count - still_count).clearance(middle) > reach;
        bool is_whole = lasts && solids.part(0, still_count).clearance(middle) > reach;
        for (int axis = 0; axis < 3; ++axis) {
            is_whole =
                is_whole && low[axis] >= 0 && low[axis] + brick_size <= solids.grid.extent[axis];
        }
        summaries[i] = {is_whole, lasts,
                        solids.in_domain(middle) && vents.has_sky_over(solids, middle)};
    }
};

/// The point that stands for a cell when air is followed through it.
struct AirPoint {
    Vector at{};
    bool is_centre = false; ///< The cell's centre is open, and is the point.
    bool exists = false;

    /// Finds the cell's centre, or else a point of the cell that is just clear of the collider in
    /// which the centre lies.
    UNDINE_HD UNDINE_NOINLINE static AirPoint of(const Solids& solids, const Int3& cell) {
        constexpr double least = 0.02;
        constexpr double deepest = 0.5;
        const Vector centre = solids.within_walls(centre_of(cell), contact_gap);
        const double clearance = solids.clearance(centre);
        if (behind_wall(solids.grid, cell) || clearance < -deepest) {
            return {centre};
        }
        const Nearby wall = clearance > least ? Nearby{} : solids.nearby(centre);
        if (wall.distance > least) {
            return {centre, true, true};
        }
        const Vector lifted =
            solids.within_walls(centre + (2 * least - wall.distance) * wall.normal, contact_gap);
        return {lifted, false, wall.distance > -deepest && solids.distance(lifted) > least};
    }

    /// Whether air passes to here from a point in the next cell along `axis`. At a crack's mouth
    /// its path may bend once.
    [[nodiscard]] UNDINE_HD bool is_reached(const Solids& solids, const Vector& from,
                                            int axis) const {
        return exists && !(BlockLinks::is_hidden(solids, from, at, axis) &&
                           BlockLinks::is_hidden(solids, at, from, axis));
    }
};

struct DryCell {
    float volume = 1;
    bool is_open = true;
    bool holds_air = true; ///< The cell is open, or has a crack.
    bool is_in_outflow = false;
    std::uint8_t links = 63;    ///< A bit for each side that leads to an open cell.
    std::uint8_t passages = 63; ///< A bit for each link, and for each side with a crack.
    /// For each side, the collider that closes it or else is nearest, or −1 if there is none.
    std::array<int, 6> shapes{-1, -1, -1, -1, -1, -1};

    [[nodiscard]] UNDINE_HD bool is_linked(int side) const { return (links >> side & 1U) != 0; }
    [[nodiscard]] UNDINE_HD bool passes(int side) const { return (passages >> side & 1U) != 0; }
};

struct SurveyDryCells {
    Solids solids;
    Vents vents;
    int brick_size;
    const BrickKey* keys;
    DryCell* cells;

    UNDINE_HD void operator()(std::size_t i) const {
        const auto count = static_cast<std::size_t>(brick_size) * brick_size * brick_size;
        const Int3 cell = brick_size * coordinates_of(keys[i / count]) +
                          cube_coordinates(static_cast<int>(i % count), brick_size);
        const AirPoint own = AirPoint::of(solids, cell);
        const Vector centre = centre_within_walls(cell);
        const double clearance = solids.clearance(centre);
        DryCell dry{.is_open = own.is_centre, .holds_air = own.exists, .links = 0, .passages = 0};
        dry.is_in_outflow = dry.is_open && vents.is_in_outflow(cell);
        for (int axis = 0; axis < 3; ++axis) {
            dry.volume *=
                static_cast<float>(clamp(solids.grid.extent[axis] - cell[axis], 0.0, 1.0));
        }
        const int nearest = abs(clearance) < 2 ? solids.nearest_shape(centre) : -1;
        for (int side = 0; side < 6; ++side) {
            const Int3 other = cell + along(side / 2, 2 * (side % 2) - 1);
            if (behind_wall(solids.grid, other) || behind_wall(solids.grid, cell)) {
                continue;
            }
            dry.shapes[side] = nearest;
            if (own.exists && clearance < 1.1) {
                survey_side(own, other, side, dry);
            } else if (own.exists) {
                dry.links |= 1U << side;
            }
        }
        dry.passages |= dry.links;
        cells[i] = dry;
    }

    /// Finds what lies between a cell that is near a collider and the cell `other`.
    UNDINE_HD void survey_side(const AirPoint& own, const Int3& other, int side,
                               DryCell& dry) const {
        const AirPoint next = AirPoint::of(solids, other);
        const Hit hit =
            own.is_centre ? solids.first_hit(own.at, centre_within_walls(other)) : Hit{};
        if (hit.found()) {
            // This moves the staircase of faces to where the wall really is.
            const double facing = hit.normal[side / 2];
            dry.volume += static_cast<float>((hit.along - 0.5) * facing * facing);
            dry.shapes[side] = hit.shape;
        }
        if (own.is_centre && next.is_centre) {
            dry.links |= hit.found() ? 0 : 1U << side;
        } else if (next.is_reached(solids, own.at, side / 2)) {
            dry.passages |= 1U << side;
        }
    }

    [[nodiscard]] UNDINE_HD Vector centre_within_walls(const Int3& cell) const {
        return solids.within_walls(centre_of(cell), contact_gap);
    }
};

/// A connected part of a dry brick's air.
struct Room {
    double volume = 0;
    Int3 low{}; ///< The box around its cells, in the brick's coordinates.
    Int3 high{};
    bool has_outflow = false;
    std::vector<DryWall> walls{}; ///< In the brick's coordinates, and without labels.
};

/// A dry brick's cells, divided into rooms.
struct DryBrick {
    std::vector<DryCell> cells;
    std::vector<int> room_of; ///< For each cell, or −1 if it holds no air.
    std::vector<Room> rooms;

    DryBrick(std::span<const DryCell> surveyed, int size)
        : cells(surveyed.begin(), surveyed.end()), room_of(cells.size(), -1) {
        for (std::size_t cell = 0; cell < cells.size(); ++cell) {
            if (cells[cell].holds_air && room_of[cell] < 0) {
                flood_from(static_cast<int>(cell), size);
            }
        }
    }

private:
    void flood_from(int first, int size) {
        const auto number = static_cast<int>(rooms.size());
        Room& room = rooms.emplace_back();
        room.low = room.high = cube_coordinates(first, size);
        room_of[first] = number;
        for (std::vector<int> waiting{first}; !waiting.empty();) {
            const DryCell& cell = cells[waiting.back()];
            const Int3 at = cube_coordinates(waiting.back(), size);
            waiting.pop_back();
            room.volume += cell.is_open ? cell.volume : 0;
            room.has_outflow = room.has_outflow || cell.is_in_outflow;
            for (int side = 0; side < 6; ++side) {
                const int axis = side / 2;
                const Int3 other = at + along(axis, 2 * (side % 2) - 1);
                room.low[axis] = min(room.low[axis], at[axis]);
                room.high[axis] = max(room.high[axis], at[axis]);
                if (cell.is_open && !cell.is_linked(side) && cell.shapes[side] >= 0) {
                    room.walls.push_back(
                        {centre_of(at) + along(axis, side % 2 - 0.5), side, cell.shapes[side]});
                }
                if (const int next = cube_index(other, size);
                    cell.passes(side) && other[axis] >= 0 && other[axis] < size &&
                    cells[next].holds_air && room_of[next] < 0) {
                    room_of[next] = number;
                    waiting.push_back(next);
                }
            }
        }
    }
};

/// Surveys dry bricks on the backend, and remembers those near which nothing can change.
template <class C> class DrySurvey {
public:
    struct Found {
        std::shared_ptr<const DryBrick> brick;
        DryBrickSummary summary;
    };

    std::vector<Found> survey(BackendOf<C>& backend, const Solids& solids, int still_count,
                              const Vents& vents, const std::vector<BrickKey>& keys) {
        keys_.upload(keys);
        summaries_.resize(keys.size());
        backend.map(stage, keys.size(),
                    SummariseDryBricks{solids, still_count, vents, C::brick_size, keys_.data(),
                                       summaries_.data()});
        std::vector<Found> found;
        std::vector<BrickKey> unknown;
        for (const DryBrickSummary& summary : summaries_.download()) {
            const BrickKey key = keys[found.size()];
            const auto known = summary.lasts ? known_.find(key) : known_.end();
            found.push_back({known != known_.end() ? known->second : nullptr, summary});
            if (summary.is_whole) {
                found.back().brick = whole_;
            } else if (!found.back().brick) {
                unknown.push_back(key);
            }
        }
        if (unknown.empty()) {
            return found;
        }
        keys_.upload(unknown);
        cells_.resize(unknown.size() * C::brick_cells);
        backend.map(stage, cells_.size(),
                    SurveyDryCells{solids, vents, C::brick_size, keys_.data(), cells_.data()});
        const std::vector<DryCell> cells = cells_.download();
        std::span<const DryCell> rest = cells;
        for (std::size_t i = 0; i < keys.size(); ++i) {
            if (!found[i].brick) {
                found[i].brick =
                    std::make_shared<DryBrick>(rest.first(C::brick_cells), C::brick_size);
                rest = rest.subspan(C::brick_cells);
                if (found[i].summary.lasts) {
                    known_[keys[i]] = found[i].brick;
                }
            }
        }
        return found;
    }

    void forget_beyond(std::size_t most) {
        if (known_.size() > most) {
            known_.clear();
        }
    }

private:
    static constexpr StageName stage = "air";

    std::shared_ptr<const DryBrick> whole_ =
        std::make_shared<DryBrick>(std::vector<DryCell>(C::brick_cells), C::brick_size);
    std::unordered_map<BrickKey, std::shared_ptr<const DryBrick>> known_;
    Array<C, BrickKey> keys_;
    Array<C, DryBrickSummary> summaries_;
    Array<C, DryCell> cells_;
};

} // namespace undine::detail
