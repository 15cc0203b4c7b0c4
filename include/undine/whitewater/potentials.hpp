// Where whitewater is born: the potentials of Ihmsen, Akinci, Akinci and Teschner (2012), with the
// cells' centres in place of particles. Within two cells of air, a full cell's births per second
// are
//
//   rate = I_energy (trapped_air I_air + wave_crests I_crest)
//
// Each I is a linear ramp from 0 to 1: I_energy of the squared speed, I_air of the neighbours'
// relative velocities, and I_crest of the surface's curvature, which is positive where it is
// convex. Lengths are in cells, and times in seconds of physics.
#pragma once

#include <undine/surface/cell_grid.hpp>

namespace undine::detail::foaming {

using meshing::all_axes;
using meshing::CellGrid;
using meshing::for_box;
using meshing::Point;
using meshing::ramp;

/// The coefficients of the birth rate. Speeds are in cells per second of physics.
struct BirthRates {
    float trapped_air = 0;
    float wave_crests = 0;
    float min_speed = 0;
    float full_speed = 0;
};

/// Evaluates the potentials on a copy of one tile's nodes, padded by two nodes on every side.
class Potentials {
public:
    using NodeBirthRates = std::array<float, CellGrid::tile_nodes>;

    /// Sets the births per second and per full cell at a tile's nodes. Returns false if there are
    /// none.
    UNDINE_FLATTEN bool find(const CellGrid& grid, const Int3& key, const BirthRates& rates,
                             NodeBirthRates& births) {
        const auto& own = grid.tile(grid.bricks().find(key)).nodes;
        if (std::ranges::none_of(own, [&](const CellGrid::Node& node) {
                return energy(node.velocity(), rates) > 0;
            })) {
            return false;
        }
        gather(grid, key);
        bool any_births = false;
        for_box({}, all_axes(CellGrid::side - 1), [&](const Int3& at) {
            const int node = cube_index(at + all_axes(2), side);
            const float strength = energy(velocity_[node], rates);
            float& rate = births[cube_index(at, CellGrid::side)];
            rate = strength > 0 && fill_[node] > 0.02F && near_air(node)
                       ? strength * (rates.trapped_air * trapped_air(node, rates.min_speed) +
                                     rates.wave_crests * wave_crest(node))
                       : 0;
            any_births = any_births || rate > 0;
        });
        return any_births;
    }

private:
    static constexpr int side = CellGrid::side + 4;
    static constexpr Int3 strides{1, side, side* side};
    /// The fill of a node in a solid, which is neither liquid nor air.
    static constexpr float solid = -1;

    static float energy(const Point& velocity, const BirthRates& rates) {
        return ramp(dot(velocity, velocity), rates.min_speed * rates.min_speed,
                    rates.full_speed * rates.full_speed);
    }

    void gather(const CellGrid& grid, const Int3& key) {
        for_box(all_axes(-1), all_axes(1), [&](const Int3& step) {
            const int brick = grid.bricks().find(key + step);
            Int3 low{};
            Int3 high{};
            for (int axis = 0; axis < 3; ++axis) {
                low[axis] = step[axis] < 0 ? 6 : 0;
                high[axis] = step[axis] > 0 ? 2 : 7;
            }
            for_box(low, high, [&](const Int3& at) {
                const int to = cube_index(at + 8 * step + all_axes(2), side);
                const int from = cube_index(at, CellGrid::side);
                const CellGrid::Node node =
                    brick < 0 ? CellGrid::Node{} : grid.tile(brick).nodes[from];
                const float open_fraction = brick < 0 ? 1 : grid.tile(brick).capacity[from];
                fill_[to] = open_fraction < 0.3F ? solid : min(node.volume() / open_fraction, 1.0F);
                velocity_[to] = node.velocity();
            });
        });
    }

    /// Whether air is within two cells along an axis, with no solid between. Shear deep in the
    /// liquid has no air to trap.
    [[nodiscard]] bool near_air(int node) const {
        bool found = fill_[node] < 0.4F;
        for (const int stride : strides) {
            for (const int step : {-stride, stride}) {
                const float first = fill_[node + step];
                const float second = fill_[node + 2 * step];
                found = found || (first != solid && (first < 0.4F || abs(second) < 0.4F));
            }
        }
        return found;
    }

    /// How fast the neighbours close in on a node, or pass it.
    [[nodiscard]] float trapped_air(int node, float min_speed) const {
        float sum = 0;
        for (int axis = 0; axis < 3; ++axis) {
            for (const int sign : {-1, 1}) {
                const int other = node + sign * strides[axis];
                const Point relative = velocity_[node] - velocity_[other];
                sum += clamp(2 * fill_[other], 0.0F, 1.0F) *
                       (length(relative) + static_cast<float>(sign) * relative[axis]);
            }
        }
        return ramp(sum / min_speed, 0.6F, 3.0F);
    }

    [[nodiscard]] Point outward_normal(int node) const {
        Point gradient{};
        for (int axis = 0; axis < 3; ++axis) {
            const auto beside = [&](int step) {
                return fill_[node + step] == solid ? fill_[node] : fill_[node + step];
            };
            gradient[axis] = beside(-strides[axis]) - beside(strides[axis]);
        }
        // The lower bound on the length keeps noise in the liquid from passing for a surface.
        return (1 / max(length(gradient), 0.4F)) * gradient;
    }

    /// How convex the surface is, where it moves along its normal.
    [[nodiscard]] float wave_crest(int node) const {
        const Point normal = outward_normal(node);
        if (dot(velocity_[node], normal) < 0.6F * length(velocity_[node])) {
            return 0;
        }
        float curvature = 0;
        for (int axis = 0; axis < 3; ++axis) {
            for (const int sign : {-1, 1}) {
                const int other = node + sign * strides[axis];
                const float across = 1 - normal[axis] * normal[axis];
                curvature += fill_[other] == solid
                                 ? 0
                                 : 0.5F * across * static_cast<float>(sign) *
                                       (outward_normal(other)[axis] - normal[axis]);
            }
        }
        return ramp(curvature, 0.15F, 0.6F);
    }

    std::array<float, std::size_t{side} * side * side> fill_{};
    std::array<Point, std::size_t{side} * side * side> velocity_{};
};

} // namespace undine::detail::foaming
