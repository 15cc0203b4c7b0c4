// Advances whitewater by one frame, after Ihmsen, Akinci, Akinci and Teschner (2012). The existing
// diffuse particles (spray, foam and bubbles) move and age, and then new ones are emitted. The
// expected number that one liquid particle emits is
//
//   rate × dt / per_cell
//
// with the rate of potentials.hpp, scaled down evenly if the total would exceed the budget. Each
// bubble that was too small for the solver's grid also becomes some diffuse particles.
#pragma once

#include <undine/backend/cpu.hpp>
#include <undine/core/figures.hpp>
#include <undine/objects/posed_objects.hpp>
#include <undine/objects/scene_objects.hpp>
#include <undine/scene/scale.hpp>
#include <undine/surface/surface_mesh.hpp>
#include <undine/whitewater/motion.hpp>
#include <undine/whitewater/parameters.hpp>
#include <undine/whitewater/potentials.hpp>

namespace undine::detail::foaming {

/// The implementation of `Whitewater`. A frame depends only on the state before it and on the
/// liquid at its end.
class WhitewaterSolver {
public:
    /// The scene must be valid.
    explicit WhitewaterSolver(const Scene& scene)
        : scene_(physical_scene(scene)), settings_(completed_whitewater(scene_)),
          grid_(grid_of(scene_.domain)),
          colliders_(animated_objects_of(scene_, scene_.collider, "collider"), "whitewater") {
        require_bodies_placed(scene);
        // A cache does not hold the meshes of outflows.
        std::erase_if(scene_.outflow,
                      [](const Outflow& outflow) { return outflow.mesh || outflow.mesh_sequence; });
        outflows_ = animated_objects_of(scene_, scene_.outflow, "outflow");
    }

    void advance(State& state, const ParticleSpans& liquid, std::span<const SmallBubble> bubbles) {
        require_equal_lengths(liquid);
        const double from = state.frame / scene_.time.fps;
        const double to = (state.frame + 1) / scene_.time.fps;
        const double dt = (to - from) * scene_.time.scale.mean(from, to);
        // Frame 0 has no whitewater, and while time is frozen nothing changes.
        if (state.frame >= 0 && dt > 0) {
            colliders_.place(backend_, from);
            colliders_.plan(backend_, from, to, 1 / max(dt, 0.1 * (to - from)));
            const Solids solids{colliders_.next(), colliders_.count(), grid_};
            cloud_.fill(liquid.positions, solids, 4);
            const double scale = scene_.time.scale.at(to);
            liquid_.build(cloud_, liquid.velocities, scale > 0 ? 1 / (scale * grid_.cell_size) : 0,
                          scene_.particles.per_cell);
            const std::vector<Shape> outflow_shapes = open_outflows(to);
            const Motion motion = motion_over(from, to, dt, solids, outflow_shapes);
            step_and_compact(state.particles, 0, motion, &Motion::advance);
            take_over(bubbles, state, motion);
            emit_particles(state, motion);
            colliders_.commit();
        }
        ++state.frame;
    }

    [[nodiscard]] WhitewaterParticles particles(const State& state) const {
        return particles_of(state, grid_.origin, grid_.cell_size,
                            grid_.cell_size * scene_.time.scale.at(state.frame / scene_.time.fps));
    }

private:
    [[nodiscard]] std::vector<Shape> open_outflows(double time) const {
        std::vector<Shape> shapes;
        for (std::size_t i = 0; i < outflows_.size(); ++i) {
            const Outflow& outflow = scene_.outflow[i];
            if (time >= outflow.start.value_or(time) && (!outflow.stop || time < *outflow.stop)) {
                shapes.push_back(outflows_[i]->shapes_at(time)[0].shape);
            }
        }
        return shapes;
    }

    [[nodiscard]] Motion motion_over(double from, double to, double dt, const Solids& solids,
                                     const std::vector<Shape>& outflow_shapes) const {
        const Spray& spray = settings_.spray;
        const Foam& foam = settings_.foam;
        const Bubbles& bubbles = settings_.bubbles;
        const Vector gravity = (1 / grid_.cell_size) * scene_.forces.gravity.mean(from, to);
        return {
            .liquid = &liquid_,
            .liquid_corner = cloud_.domain().corner,
            .moving = Obstacles(solids, colliders_.now(), colliders_.movers()),
            .still = Obstacles(solids),
            .outflows = {outflow_shapes.data(), static_cast<int>(outflow_shapes.size()), grid_},
            .dt = dt,
            .gravity = gravity,
            .bounce = spray.bounce,
            .spray_kept = std::exp(-spray.drag * dt),
            .bubble_kept = std::exp(-bubbles.drag * dt),
            .rise = (-bubbles.buoyancy / bubbles.drag) * gravity,
            .amounts = {spray.amount, foam.amount, bubbles.amount},
            .ageing = {dt / spray.lifetime, dt / foam.lifetime.value_or(1), dt / bubbles.lifetime}};
    }

    /// Applies `step` to the particles from index `first` on, and keeps the survivors in order.
    void step_and_compact(std::vector<DiffuseParticle>& diffuse, std::size_t first,
                          const Motion& motion, void (Motion::*step)(DiffuseBatch&) const) const {
        constexpr std::size_t piece = 4096;
        DiffuseParticle* all = diffuse.data() + first;
        std::vector<std::size_t> kept((diffuse.size() - first + piece - 1) / piece);
        for_pieces(diffuse.size() - first, piece, [&](std::size_t from, std::size_t to) {
            DiffuseParticle* next = all + from;
            for (std::size_t i = from; i < to; i += Lane::size) {
                const auto count = static_cast<int>(min(Lane::size, to - i));
                DiffuseBatch batch(all + i, count, key_);
                (motion.*step)(batch);
                next = batch.store(all + i, count, next);
            }
            kept[from / piece] = static_cast<std::size_t>(next - all) - from;
        });
        std::size_t total = 0;
        for (std::size_t index = 0; index < kept.size(); total += kept[index++]) {
            std::memmove(all + total, all + index * piece, kept[index] * sizeof(DiffuseParticle));
        }
        diffuse.resize(first + total);
    }

    /// Calls `visit(point, rate)` for each liquid particle of a brick, with its cell's birth rate.
    /// Periodic images have a rate of zero.
    UNDINE_FLATTEN void for_parents(std::size_t brick, const Potentials::NodeBirthRates& births,
                                    const auto& visit) const {
        const Point first = convert<float>(8 * liquid_.runs().bricks().key(brick));
        const Point* points = cloud_.points().data();
        liquid_.runs().for_points(brick, [&](std::size_t i) {
            const auto node = [&](int axis) {
                return static_cast<int>(points[i][axis] - first[axis]);
            };
            const float rate =
                births[node(0) + CellGrid::side * (node(1) + CellGrid::side * node(2))];
            visit(points[i], cloud_.is_image(i) ? 0 : rate);
        });
    }

    /// Turns each of the solver's small bubbles into as many diffuse particles as liquid of its
    /// volume would have, as far as the budget allows.
    void take_over(std::span<const SmallBubble> bubbles, State& state, const Motion& motion) {
        constexpr double most_each = 512;
        const std::size_t alive = state.particles.size();
        const auto budget = static_cast<std::size_t>(settings_.budget.value_or(0));
        const Solids domain{nullptr, 0, grid_};
        for (const SmallBubble& bubble : bubbles) {
            const Vector at = (1 / grid_.cell_size) * (bubble.position - grid_.origin);
            const double share = scene_.particles.per_cell / std::pow(grid_.cell_size, 3);
            auto count = static_cast<int>(clamp(share * bubble.volume, 1.0, most_each));
            for (; count > 0 && state.particles.size() < budget && domain.in_domain(at); --count) {
                state.particles.push_back(new_particle(at, state.born++));
            }
        }
        step_and_compact(state.particles, alive, motion, &Motion::launch);
    }

    /// Emits new particles by systematic sampling: the expected births are summed, and one happens
    /// wherever the sum passes a whole number. So the budget thins them evenly, and is never
    /// exceeded.
    void emit_particles(State& state, const Motion& motion) {
        const auto in_cells = [&](const std::optional<double>& speed) {
            return static_cast<float>(speed.value_or(0) / grid_.cell_size);
        };
        const BirthRates rates{static_cast<float>(settings_.trapped_air.value_or(0)),
                               static_cast<float>(settings_.wave_crests.value_or(0)),
                               in_cells(settings_.min_speed), in_cells(settings_.full_speed)};
        const meshing::BlockMap& bricks = liquid_.runs().bricks();
        births_.resize(bricks.size());
        std::vector<double> sums(bricks.size() + 1);
        for_indices(bricks.size(), 1, [&](std::size_t brick) {
            if (Potentials().find(liquid_, bricks.key(brick), rates, births_[brick])) {
                double sum = 0;
                for_parents(brick, births_[brick],
                            [&](const Point& /*p*/, float rate) { sum += rate; });
                sums[brick] = sum;
            }
        });
        std::exclusive_scan(sums.begin(), sums.end(), sums.begin(), 0.0);

        const std::size_t alive = state.particles.size();
        const double free_slots =
            max(settings_.budget.value_or(0) - static_cast<double>(alive), 0.0);
        const RandomKey key = key_.with(-1).with(state.frame);
        const double factor =
            min(motion.dt / scene_.particles.per_cell, free_slots / max(sums.back(), 1e-30));
        const auto born_by = [&](double sum) {
            return static_cast<std::size_t>(min(factor * sum + key.uniform(0), free_slots));
        };
        state.particles.resize(alive + born_by(sums.back()));
        for_indices(bricks.size(), 1, [&](std::size_t brick) {
            std::size_t next = born_by(sums[brick]);
            const std::size_t last = born_by(sums[brick + 1]);
            double sum = sums[brick];
            if (next == last) {
                return;
            }
            const auto due_at = [&](std::size_t birth) {
                return birth < last ? (static_cast<double>(birth) + 1 - key.uniform(0)) / factor
                                    : 1e300;
            };
            double due = due_at(next);
            for_parents(brick, births_[brick], [&](const Point& p, float rate) {
                for (sum += rate; sum >= due; due = due_at(++next)) {
                    state.particles[alive + next] =
                        new_particle(cloud_.domain().in_domain(p), state.born + next);
                }
            });
        });
        state.born += state.particles.size() - alive;
        step_and_compact(state.particles, alive, motion, &Motion::launch);
    }

    /// A new particle as `Motion::launch` expects it: at its parent, with a random point of the
    /// unit ball in place of a velocity.
    [[nodiscard]] DiffuseParticle new_particle(const Vector& parent, std::uint64_t number) const {
        const RandomKey key = key_.with(-2).with(static_cast<std::int64_t>(number));
        Vector away{1, 1, 1};
        for (int attempt = 0; dot(away, away) > 1; ++attempt) {
            const RandomKey own = key.with(attempt);
            away = 2.0 * Vector{own.uniform(0), own.uniform(1), own.uniform(2)} - all_axes(1.0);
        }
        return {convert<float>(parent), convert<float>(away), 1,
                static_cast<std::uint32_t>(number << 2U)};
    }

    Scene scene_;
    WhitewaterSettings settings_;
    GridSpec grid_;
    RandomKey key_{static_cast<std::uint64_t>(settings_.seed)};
    Cpu backend_;
    PosedObjects<Cpu> colliders_;
    AnimatedObjects outflows_;
    meshing::Cloud cloud_;
    CellGrid liquid_;
    std::vector<Potentials::NodeBirthRates> births_;
};

} // namespace undine::detail::foaming
