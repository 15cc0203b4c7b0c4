// Surveys bricks that are not active, for the air in them. No liquid is there, so only colliders
// and the domain's walls divide it. A cell is open if its centre is, and two cells are linked if no
// collider lies between their centres. Lengths and volumes are in cells.
#pragma once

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

struct DryCell {
    float volume = 1;
    bool is_open = true;
    bool is_in_outflow = false;
    std::uint8_t links = 63; ///< A bit for each side that leads to an open cell.
    /// For each side, the collider that closes it or else is nearest, or −1 if there is none.
    std::array<int, 6> shapes{-1, -1, -1, -1, -1, -1};

    [[nodiscard]] UNDINE_HD bool is_linked(int side) const { return (links >> side & 1U) != 0; }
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
        const Vector centre = point_of(cell);
        const double clearance = solids.clearance(centre);
        DryCell dry{.is_open = is_open(cell, clearance), .links = 0};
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
            const bool is_near = dry.is_open && clearance < 1.1;
            const Hit hit = is_near ? solids.first_hit(centre, point_of(other)) : Hit{};
            if (hit.found()) {
                // This moves the staircase of faces to where the wall really is.
                const double facing = hit.normal[side / 2];
                dry.volume += static_cast<float>((hit.along - 0.5) * facing * facing);
                dry.shapes[side] = hit.shape;
            } else if (dry.is_open &&
                       (!is_near || is_open(other, solids.clearance(point_of(other))))) {
                dry.links |= 1U << side;
            }
        }
        cells[i] = dry;
    }

    [[nodiscard]] UNDINE_HD Vector point_of(const Int3& cell) const {
        return solids.within_walls(centre_of(cell), contact_gap);
    }

    [[nodiscard]] UNDINE_HD bool is_open(const Int3& cell, double clearance) const {
        constexpr double least = 0.02;
        return !behind_wall(solids.grid, cell) && clearance > -least &&
               (clearance > least || solids.distance(point_of(cell)) > least);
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
    std::vector<int> room_of; ///< For each cell, or −1 if it is not open.
    std::vector<Room> rooms;

    DryBrick(std::span<const DryCell> surveyed, int size)
        : cells(surveyed.begin(), surveyed.end()), room_of(cells.size(), -1) {
        for (std::size_t cell = 0; cell < cells.size(); ++cell) {
            if (cells[cell].is_open && room_of[cell] < 0) {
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
            room.volume += cell.volume;
            room.has_outflow = room.has_outflow || cell.is_in_outflow;
            for (int side = 0; side < 6; ++side) {
                const int axis = side / 2;
                const Int3 other = at + along(axis, 2 * (side % 2) - 1);
                room.low[axis] = min(room.low[axis], at[axis]);
                room.high[axis] = max(room.high[axis], at[axis]);
                if (!cell.is_linked(side)) {
                    if (cell.shapes[side] >= 0) {
                        room.walls.push_back(
                            {centre_of(at) + along(axis, side % 2 - 0.5), side, cell.shapes[side]});
                    }
                } else if (const int next = cube_index(other, size);
                           other[axis] >= 0 && other[axis] < size && cells[next].is_open &&
                           room_of[next] < 0) {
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
