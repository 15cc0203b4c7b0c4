// Follows air out of the active bricks, to find out whether it reaches the atmosphere.
//
// A breadth-first search runs on the host over a graph whose nodes are the components of air on the
// active bricks and the rooms of dry bricks. Dry bricks are surveyed only as the search reaches
// them, and it ends at the first vent or the first view of the top. So its cost follows the size of
// the pockets, and not that of the domain.
#pragma once

#include <undine/grid/brick_range.hpp>
#include <undine/stages/air/components.hpp>
#include <undine/stages/air/dry_bricks.hpp>

#include <map>

namespace undine::detail {

/// The index in a brick of one of the n² cells on one of its sides.
UNDINE_HD inline int cell_on_side(int side, int place, int n) {
    const int axis = side / 2;
    return cube_index(along(axis, side % 2 * (n - 1)) + along((axis + 1) % 3, place % n) +
                          along((axis + 2) % 3, place / n),
                      n);
}

/// A side of an active brick that faces a dry one.
struct ExposedSide {
    int brick = 0;
    int side = 0;
    BrickKey dry = 0;
};

template <class C> struct ListExposedSides {
    BricksOf<C> bricks;
    BrickRange range;

    template <class Take> UNDINE_HD void operator()(std::size_t i, const Take& take) const {
        const int brick = static_cast<int>(i) + 1;
        for (int side = 0; side < 6; ++side) {
            const Int3 step = along(side / 2, 2 * (side % 2) - 1);
            const BrickKey key = range.key(coordinates_of(bricks.keys[brick]) + step);
            if (bricks.around[27 * brick + around_slot(step)] == 0 && key != no_key) {
                take(ExposedSide{brick, side, key});
            }
        }
    }
};

/// An active cell on an exposed side.
struct ExposedCell {
    int label = air_label::none;
    bool is_centred = false; ///< It stands for the side of the walls that its centre is on.
    bool passes = false;     ///< Its air reaches the dry cell beside it, if only through a crack.
};

template <class C> struct CopyExposedCells {
    AirCells<C> air;
    const ExposedSide* sides;
    const RealOf<C>* label;
    ExposedCell* copies;

    UNDINE_HD void operator()(std::size_t i) const {
        constexpr int n = C::brick_size;
        const ExposedSide& exposed = sides[i / (n * n)];
        const CellAt<n> cell{air.walls.bricks,
                             exposed.brick * C::brick_cells +
                                 cell_on_side(exposed.side, static_cast<int>(i % (n * n)), n)};
        const auto own = static_cast<int>(label[cell.index]);
        copies[i] = own == air_label::none
                        ? ExposedCell{}
                        : ExposedCell{own, air.is_centred(cell.index), passes(cell, exposed.side)};
    }

    [[nodiscard]] UNDINE_HD bool passes(const CellAt<C::brick_size>& cell, int side) const {
        const WallCell* wall = air.wall_of(cell.index);
        if (wall == nullptr || wall->clearance > 1.1F) {
            return true;
        }
        const Solids& solids = air.walls.solids;
        const AirPoint next =
            AirPoint::of(solids, cell.global() + along(side / 2, 2 * (side % 2) - 1));
        return next.is_reached(solids, anchor_point(solids, cell.global(), wall->anchor), side / 2);
    }
};

/// All the air that is connected to some component, on the active bricks and off them.
struct AirRegion {
    bool is_atmosphere = false;
    std::vector<int> components{};
    double dry_volume = 0;        ///< In cells.
    std::vector<DryWall> walls{}; ///< Without their labels.
};

template <class C> class DrySearch {
public:
    /// Returns a region for each set of connected components that touches liquid.
    std::vector<AirRegion> run(BackendOf<C>& backend, const AirCells<C>& air, int still_count,
                               const Vents& vents, const BrickIndex& index, const Field<C>& label,
                               const std::vector<AirComponent>& components) {
        clear();
        vents_ = vents;
        region_of_component_.assign(components.size(), unvisited);
        // A space that is this many bricks large is taken for the atmosphere.
        const std::size_t most_bricks = 4096 + 8 * static_cast<std::size_t>(index.count);
        survey_.forget_beyond(most_bricks);
        for (std::size_t first = 0; first < components.size(); ++first) {
            if (components[first].contacts == 0 || region_of_component_[first] != unvisited) {
                continue;
            }
            regions_.emplace_back();
            reach_component(static_cast<int>(first));
            if (components[first].exposed > 0 && sides_of_component_.empty()) {
                find_exposed_sides(backend, air, index, label, components.size());
            }
            std::size_t visited = 0;
            while (components[first].exposed > 0 && !waiting_.empty() && !region().is_atmosphere) {
                const std::vector<Node> nodes = std::exchange(waiting_, {});
                survey_around(backend, air.walls.solids, still_count, nodes);
                for (const Node& node : nodes) {
                    node.brick == no_key ? leave_component(node.number) : leave_room(node);
                }
                visited += nodes.size();
                region().is_atmosphere = region().is_atmosphere || visited > most_bricks;
            }
            waiting_.clear();
        }
        return std::exchange(regions_, {});
    }

    /// Forgets the last search.
    void clear() {
        dry_.clear();
        active_.clear();
        highest_active_.clear();
        sides_of_component_.clear();
    }

    /// The index of the last search's region that holds a cell of a dry brick, or −1.
    [[nodiscard]] int region_at(const Int3& cell) const {
        const Int3 brick = cell_of((1.0 / n) * centre_of(cell));
        const auto found = dry_.find(key_of(brick));
        const int room = found == dry_.end()
                             ? -1
                             : found->second.brick->room_of[cube_index(cell - n * brick, n)];
        return room < 0 ? -1 : found->second.region_of_room[room];
    }

private:
    static constexpr StageName stage = "air";
    static constexpr int n = C::brick_size;
    static constexpr int unvisited = -1;

    /// A room of a dry brick, or a component if `brick` is `no_key`.
    struct Node {
        BrickKey brick;
        int number;
    };

    struct Dry {
        std::shared_ptr<const DryBrick> brick;
        DryBrickSummary summary;
        std::vector<int> region_of_room;
    };

    [[nodiscard]] AirRegion& region() { return regions_.back(); }
    [[nodiscard]] BrickRange range() const { return {vents_.grid, n}; }
    [[nodiscard]] BrickKey beside(BrickKey brick, int side) const {
        return range().key(coordinates_of(brick) + along(side / 2, 2 * (side % 2) - 1));
    }
    /// The key of the brick at height zero that is in one column with `brick`.
    [[nodiscard]] BrickKey column_of(const Int3& brick) const {
        return key_of(brick - along(vents_.axis, brick[vents_.axis]));
    }

    void find_exposed_sides(BackendOf<C>& backend, const AirCells<C>& air, const BrickIndex& index,
                            const Field<C>& label, std::size_t components) {
        list_items(backend, stage, index.count, ListExposedSides<C>{air.walls.bricks, range()},
                   starts_, backend_sides_);
        backend_cells_.resize(backend_sides_.size() * n * n);
        backend.map(
            stage, backend_cells_.size(),
            CopyExposedCells<C>{air, backend_sides_.data(), label.data(), backend_cells_.data()});
        sides_ = backend_sides_.download();
        cells_ = backend_cells_.download();
        sides_of_component_.resize(components);
        for (int i = 0; i < std::ssize(sides_); ++i) {
            // Only an active brick with an exposed side can border a dry one, or top a column.
            const BrickKey key = beside(sides_[i].dry, sides_[i].side ^ 1);
            active_[{key, sides_[i].side}] = i;
            const double height = vents_.height_of(convert<double>(coordinates_of(key)));
            double& highest =
                highest_active_.try_emplace(column_of(coordinates_of(key)), height).first->second;
            highest = std::max(highest, height);
            for (int place = 0; place < n * n; ++place) {
                if (const int number = cells_[i * n * n + place].label - first_component;
                    number >= 0) {
                    std::vector<int>& own = sides_of_component_[number];
                    if (own.empty() || own.back() != i) {
                        own.push_back(i);
                    }
                }
            }
        }
    }

    /// Surveys the dry bricks beside some nodes.
    void survey_around(BackendOf<C>& backend, const Solids& solids, int still_count,
                       const std::vector<Node>& nodes) {
        std::vector<BrickKey> keys;
        const auto want = [&](BrickKey key) {
            if (key != no_key && dry_.try_emplace(key).second) {
                keys.push_back(key);
            }
        };
        for (const Node& node : nodes) {
            if (node.brick == no_key) {
                for (const int i : sides_of_component_[node.number]) {
                    want(sides_[i].dry);
                }
                continue;
            }
            for (int side = 0; side < 6; ++side) {
                if (const BrickKey key = beside(node.brick, side);
                    touches(node, side) && !active_.contains({key, side ^ 1})) {
                    want(key);
                }
            }
        }
        const auto found = survey_.survey(backend, solids, still_count, vents_, keys);
        for (std::size_t i = 0; i < keys.size(); ++i) {
            dry_[keys[i]] = {found[i].brick, found[i].summary,
                             std::vector<int>(found[i].brick->rooms.size(), unvisited)};
        }
    }

    [[nodiscard]] bool touches(const Node& node, int side) const {
        const Room& room = dry_.at(node.brick).brick->rooms[node.number];
        return (side % 2 == 0 ? room.low : room.high)[side / 2] == side % 2 * (n - 1);
    }

    /// Claims a node for the present region, and returns whether it was new. A search that reaches
    /// an earlier one has found the atmosphere, since only those that did leave nodes unclaimed.
    bool claim(int& region_of_node) {
        const int own = static_cast<int>(regions_.size()) - 1;
        if (region_of_node != unvisited) {
            region().is_atmosphere =
                region().is_atmosphere || regions_[region_of_node].is_atmosphere;
            return false;
        }
        region_of_node = own;
        return true;
    }

    void reach_component(int number) {
        if (claim(region_of_component_[number])) {
            region().components.push_back(number);
            waiting_.push_back({no_key, number});
        }
    }

    void reach_room(BrickKey key, Dry& dry, int number) {
        if (number < 0 || !claim(dry.region_of_room[number])) {
            return;
        }
        const Room& room = dry.brick->rooms[number];
        const Int3 brick = coordinates_of(key);
        const auto highest = highest_active_.find(column_of(brick));
        const bool has_sky = dry.summary.has_sky &&
                             dry.brick->room_of[cube_index({n / 2, n / 2, n / 2}, n)] == number &&
                             (highest == highest_active_.end() ||
                              highest->second < vents_.height_of(convert<double>(brick)));
        region().is_atmosphere = region().is_atmosphere || has_sky || room.has_outflow ||
                                 vents_.reach_sides(n * brick + room.low, n * brick + room.high);
        region().dry_volume += room.volume;
        for (DryWall wall : room.walls) {
            wall.at = wall.at + convert<double>(n * brick);
            region().walls.push_back(wall);
        }
        waiting_.push_back({key, number});
    }

    /// Adds the wall on one side of a dry brick's cell, for the air on either side of it.
    void add_wall(BrickKey key, int cell, int side, int shape, bool is_from_outside) {
        if (shape >= 0) {
            const Int3 at = n * coordinates_of(key) + cube_coordinates(cell, n);
            region().walls.push_back({centre_of(at) + along(side / 2, side % 2 - 0.5),
                                      is_from_outside ? side ^ 1 : side, shape});
        }
    }

    void leave_component(int number) {
        for (const int i : sides_of_component_[number]) {
            const int side = sides_[i].side ^ 1;
            Dry& dry = dry_.at(sides_[i].dry);
            for (int place = 0; place < n * n; ++place) {
                const ExposedCell& own = cells_[i * n * n + place];
                const int cell = cell_on_side(side, place, n);
                if (own.label != first_component + number) {
                    continue;
                }
                if (own.passes) {
                    reach_room(sides_[i].dry, dry, dry.brick->room_of[cell]);
                }
                if (!own.is_centred || !dry.brick->cells[cell].is_linked(side)) {
                    add_wall(sides_[i].dry, cell, side, dry.brick->cells[cell].shapes[side], true);
                }
            }
        }
    }

    void leave_room(const Node& node) {
        const Dry& own = dry_.at(node.brick);
        for (int side = 0; side < 6; ++side) {
            const BrickKey key = beside(node.brick, side);
            if (key == no_key || !touches(node, side)) {
                continue;
            }
            const auto active = active_.find({key, side ^ 1});
            Dry* other = active == active_.end() ? &dry_.at(key) : nullptr;
            const bool are_whole =
                other != nullptr && other->summary.is_whole && own.summary.is_whole;
            for (int place = 0; place < (are_whole ? 1 : n * n); ++place) {
                const int cell = cell_on_side(side, place, n);
                const DryCell& from = own.brick->cells[cell];
                if (own.brick->room_of[cell] != node.number) {
                    continue;
                }
                if (other == nullptr) {
                    const ExposedCell& next = cells_[active->second * n * n + place];
                    enter(next);
                    if (from.is_linked(side) && !next.is_centred) {
                        add_wall(node.brick, cell, side, from.shapes[side], false);
                    }
                } else if (from.passes(side)) {
                    reach_room(key, *other,
                               other->brick->room_of[cell_on_side(side ^ 1, place, n)]);
                }
            }
        }
    }

    /// Follows air from a dry cell into the active one beside it.
    void enter(const ExposedCell& cell) {
        if (cell.passes && cell.label == air_label::atmosphere) {
            region().is_atmosphere = true;
        } else if (cell.passes) {
            reach_component(cell.label - first_component);
        }
    }

    DrySurvey<C> survey_;
    Array<C, std::uint32_t> starts_;
    Array<C, ExposedSide> backend_sides_;
    Array<C, ExposedCell> backend_cells_;

    Vents vents_;
    std::vector<ExposedSide> sides_;
    std::vector<ExposedCell> cells_; ///< Each cell of each exposed side.
    std::vector<std::vector<int>> sides_of_component_;
    /// The index in `sides_` of each exposed side, by its brick's key.
    std::map<std::pair<BrickKey, int>, int> active_;
    std::unordered_map<BrickKey, double> highest_active_; ///< By column, in bricks.
    std::unordered_map<BrickKey, Dry> dry_;
    std::vector<int> region_of_component_;
    std::vector<AirRegion> regions_;
    std::vector<Node> waiting_;
};

} // namespace undine::detail
