// Steers the large scales of the velocity towards those of an earlier bake, the guide:
//
//   u ← u + (1 − exp(−k dt)) P (R u_guide − R u),
//
// where k is the guide's rate in 1/s. R takes the volume-weighted mean about each node of a coarse
// lattice, with trilinear weights, and P interpolates between the nodes. Motion that is smaller
// than the lattice has no mean, and so is left free. Both velocities are those of the substep's
// start, so liquid that already moves as its guide does feels nothing. The two bakes are matched by
// their seconds of physics. Between two of the guide's frames, the means of each are carried to the
// present at their own velocities, and then blended linearly.
#pragma once

#include <undine/scene/validate_guide.hpp>
#include <undine/stages/forces/vorticity.hpp>
#include <undine/stages/sources/inflow.hpp>

#include <map>

namespace undine::detail {

/// The guide's liquid about one node in one frame.
struct GuideSum {
    double volume = 0; ///< In the guided bake's cells.
    Vector momentum{}; ///< Cells × m/s.
};

/// Stores R u_guide − R u at each node. It fades out where the guide has under half as much liquid,
/// so that a stray drop of the guide does not steer a pool.
template <class C> struct FindGuideLag {
    using Real = RealOf<C>;

    const BrickKey* keys;
    const GuideSum* sums;
    int spacing; ///< Cells.
    Int3 cells;
    BrickIndex bricks;
    const Real* volume;
    Vec3<const Real*> velocity; ///< At the centres of cells.
    Vector* lag;

    UNDINE_HD void operator()(std::size_t node) const {
        const GuideSum own = sum_about(spacing * coordinates_of(keys[node]));
        const GuideSum& guide = sums[node];
        lag[node] =
            guide.volume > 0 && own.volume > 0
                ? min(2 * guide.volume / own.volume, 1.0) *
                      ((1 / guide.volume) * guide.momentum - (1 / own.volume) * own.momentum)
                : Vector{};
    }

    [[nodiscard]] UNDINE_HD GuideSum sum_about(const Int3& middle) const {
        const auto first = [&](int axis) { return max(middle[axis] - spacing, 0); };
        const auto end = [&](int axis) { return min(middle[axis] + spacing, cells[axis]); };
        const auto tent = [&](int axis, int at) {
            return 1 - abs(at + 0.5 - middle[axis]) / spacing;
        };
        GuideSum sum;
        for (int z = first(2); z < end(2); ++z) {
            for (int y = first(1); y < end(1); ++y) {
                const double row = tent(1, y) * tent(2, z);
                int cell = 0;
                for (int x = first(0); x < end(0); ++x, ++cell) {
                    if (x == first(0) || x % C::brick_size == 0) {
                        cell = cell_holding<C>(bricks, centre_of(Int3{x, y, z}));
                    }
                    if (cell >= C::brick_cells && volume[cell] > 0) {
                        const double weight = row * tent(0, x) * volume[cell];
                        sum.volume += weight;
                        sum.momentum = sum.momentum + weight * vector_at(velocity, cell);
                    }
                }
            }
        }
        return sum;
    }
};

/// Adds `gain` times the interpolated lag to the known faces of `forced`, and to `kick`.
template <class C> struct AddGuideLag {
    using Real = RealOf<C>;

    const BrickKey* keys;
    int count;
    const Vector* lag;
    int spacing;
    double gain;
    Vec3<Real*> forced;
    Vec3<Real*> kick;

    UNDINE_HD void operator()(const CellAt<C::brick_size>& cell) const {
        const int index = cell.index;
        if (forced[0][index] == 0 && forced[1][index] == 0 && forced[2][index] == 0) {
            return;
        }
        const Vector centre = (1.0 / spacing) * cell.point();
        const Int3 low = cell_of(centre);
        Vector sum{};
        for (int corner = 0; corner < 8; ++corner) {
            const Int3 node = low + cube_coordinates(corner, 2);
            const int found = find_sorted(keys, count, key_of(node));
            for (int axis = 0; axis < 3 && found >= 0; ++axis) {
                const Vector off = centre - along(axis, 0.5 / spacing) - convert<double>(node);
                sum[axis] +=
                    (1 - abs(off[0])) * (1 - abs(off[1])) * (1 - abs(off[2])) * lag[found][axis];
            }
        }
        for (int axis = 0; axis < 3; ++axis) {
            if (Real& face = forced[axis][index]; face != 0) {
                const auto change = static_cast<Real>(gain * sum[axis]);
                face = known_where(true, face + change);
                kick[axis][index] += change;
            }
        }
    }
};

/// A scene's guide. It keeps two frames' nodes, which it can read again, and so no lasting state.
template <class C> class Guiding {
public:
    /// The scene must outlive this object.
    explicit Guiding(const Scene& scene) : scene_(&scene), grid_(grid_of(scene.domain)) {
        if (const auto& guide = scene.guide) {
            require_key(guide->cache.data != nullptr, "guide", "cache",
                        "has no frames; read_scene finds them from a folder's name");
            frames_ = guide->cache.data.get();
            // A node's key has as many bits as a brick's.
            const double longest = std::ranges::max(grid_.extent);
            const double size = guide->size.value_or(2 * frames_->cell_size) / grid_.cell_size;
            spacing_ = static_cast<int>(
                std::lround(std::max({std::min(size, longest), 2.0, 1 + longest / 1e6})));
        }
    }

    /// The share of the lag that a substep makes up. A pre-roll is not guided.
    [[nodiscard]] double gain(const Span& span) const {
        return scene_->guide && span.to > span.from
                   ? -std::expm1(-scene_->guide->rate.mean(span.from, span.to) * span.dt)
                   : 0;
    }

    /// Call it only where `gain` is positive.
    void apply(BackendOf<C>& backend, ScratchPool<C>& pool, const Topology<C>& topology,
               const Span& span, const LiquidFields<C>& liquid, FaceFields<C>& forced,
               FaceFields<C>& kick) {
        using Real = RealOf<C>;
        const double now = physical_time(scene_->time, span.from);
        if (scene_->guide) {
            require_guide_reaches(scene_->guide->cache, now);
        }
        hold(now);
        Lease<C, 3> centred = pool.template lease<3>();
        backend.template for_cells<Real>(
            stage, topology.bricks(),
            AverageToCentres<Real>{liquid.transferred.in(), centred.out()});
        backend.map(stage, keys_.size(),
                    FindGuideLag<C>{keys_.data(), sums_.data(), spacing_, grid_.cells,
                                    topology.index(), liquid.volume.data(), centred.in(),
                                    lag_.data()});
        for_each_cell(backend, stage, topology.bricks(),
                      AddGuideLag<C>{keys_.data(), static_cast<int>(keys_.size()), lag_.data(),
                                     spacing_, gain(span), forced.out(), kick.out()});
    }

private:
    static constexpr StageName stage = "forces";
    using Nodes = std::map<BrickKey, GuideSum>;

    /// Shares liquid among the eight nodes about each place that it is given.
    class NodeSplatter {
    public:
        explicit NodeSplatter(Nodes& nodes) : nodes_(&nodes) {}

        /// `place` is in the lattice's spacings.
        void add(const Vector& place, double volume, const Vector& velocity) {
            const Int3 low = cell_of(place);
            for (int corner = 0; corner < 8; ++corner) {
                const Int3 node = low + cube_coordinates(corner, 2);
                GuideSum*& sum = corners_[corner];
                sum = last_ == low ? sum : &(*nodes_)[key_of(node)];
                const Vector off = place - convert<double>(node);
                const double weight =
                    volume * (1 - abs(off[0])) * (1 - abs(off[1])) * (1 - abs(off[2]));
                sum->volume += weight;
                sum->momentum = sum->momentum + weight * velocity;
            }
            last_ = low;
        }

    private:
        Nodes* nodes_;
        // Neighbouring particles mostly share their eight nodes.
        std::optional<Int3> last_;
        std::array<GuideSum*, 8> corners_{};
    };

    /// Applies R to the particles of one frame that lie in the domain.
    [[nodiscard]] Nodes nodes_of(std::size_t frame) const {
        const GuideParticles particles = frames_->load(frame);
        const double volume = frames_->particle_volume / std::pow(grid_.cell_size, 3);
        Nodes nodes;
        NodeSplatter splatter(nodes);
        for (std::size_t i = 0; i < particles.positions.size(); ++i) {
            const Vector at = (1 / grid_.cell_size) * (particles.positions[i] - grid_.origin);
            if (Bounds{{}, grid_.extent}.gap_to(at) <= 0) {
                splatter.add((1.0 / spacing_) * at, volume, particles.velocities.at(i));
            }
        }
        return nodes;
    }

    /// Adds a `share` of one frame's nodes to `to`, where they are at the time `now`. None leaves
    /// the lattice.
    void carry(std::size_t frame, double now, double share, Nodes& to) {
        if (!read_.contains(frame)) {
            read_.emplace(frame, nodes_of(frame));
        }
        const double per_speed = (now - frames_->times[frame]) / (spacing_ * grid_.cell_size);
        NodeSplatter splatter(to);
        for (const auto& [key, sum] : read_.at(frame)) {
            if (share * sum.volume > 0) {
                const Vector velocity = (1 / sum.volume) * sum.momentum;
                Vector place = convert<double>(coordinates_of(key)) + per_speed * velocity;
                for (int axis = 0; axis < 3; ++axis) {
                    place[axis] = clamp(place[axis], 0.0, std::ceil(grid_.extent[axis] / spacing_));
                }
                splatter.add(place, share * sum.volume, velocity);
            }
        }
    }

    /// Puts the nodes of a time in the backend's memory.
    void hold(double now) {
        if (held_ == now) {
            return;
        }
        const std::vector<double>& times = frames_->times;
        const auto later =
            static_cast<std::size_t>(std::ranges::upper_bound(times, now) - times.begin());
        const std::size_t before = std::max<std::size_t>(later, 1) - 1;
        const std::size_t after = std::min(later, times.size() - 1);
        const double share =
            after > before ? (now - times[before]) / (times[after] - times[before]) : 0;
        std::erase_if(read_, [&](const auto& entry) { return entry.first < before; });
        Nodes nodes;
        carry(before, now, 1 - share, nodes);
        carry(after, now, share, nodes);
        std::vector<BrickKey> keys;
        std::vector<GuideSum> sums;
        for (const auto& [key, sum] : nodes) {
            keys.push_back(key);
            sums.push_back(sum);
        }
        keys_.upload(keys);
        sums_.upload(sums);
        lag_.resize(keys.size());
        held_ = now;
    }

    const Scene* scene_;
    GridSpec grid_;
    const GuideFrames* frames_ = nullptr;
    int spacing_ = 2;
    std::map<std::size_t, Nodes> read_;
    std::optional<double> held_; ///< The time of `keys_` and `sums_`.
    Array<C, BrickKey> keys_;
    Array<C, GuideSum> sums_;
    Array<C, Vector> lag_;
};

} // namespace undine::detail
