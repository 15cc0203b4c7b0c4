// Keeps floating bodies out of walls, colliders and one another. Impacts do not bounce.
//
// Contacts are found before they close, and each allows the speed that just closes it in the
// substep. Projected Gauss-Seidel finds their impulses, with Coulomb friction. A chamber of sealed
// liquid is one more constraint, whose impulse is its pressure.
#pragma once

#include <undine/geometry/contact_points.hpp>
#include <undine/geometry/floating_bodies.hpp>

#include <numeric>

namespace undine::detail {

/// Not Eigen's, in whose AVX-512 sum g++ 12 sees an uninitialised value.
inline double inner(const Eigen::VectorXd& a, const Eigen::VectorXd& b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

inline Six six_of(const Load& load) {
    return (Six() << to_eigen(load.force), to_eigen(load.torque)).finished();
}

class RigidContacts {
public:
    /// The floating bodies must be at rest in the sense of `RigidBody::rest`.
    void find(std::vector<RigidBody>& floating, const Bodies& all, const GridSpec& grid,
              const Span& span, double kick) {
        contacts_.clear();
        seals_.clear();
        grid_ = grid;
        span_ = span;
        deepest_ = 0;
        easing_ = 0.15 * std::sqrt(std::max(kick / span.dt, 0.1) * grid.cell_size);
        double travel = 0;
        for (RigidBody& body : floating) {
            travel = std::max(travel, (body.top_speed(body.velocity()) + kick) * span.dt);
        }
        // Two may close on each other, and the liquid may yet speed them up.
        reach_ = 1.5 + 2.5 * travel / grid.cell_size;
        std::vector<Obstacle> obstacles(all.size());
        for (std::size_t k = 0; k < floating.size(); ++k) {
            obstacles[floating[k].index()].floating = static_cast<int>(k);
        }
        for (std::size_t i = 0; i < all.size(); ++i) {
            Obstacle& obstacle = obstacles[i];
            obstacle.shapes = all[i]->shapes_at(span.from);
            obstacle.mover = all[i]->mover(span.from, span.to, obstacle.vertices);
            obstacle.mover.speed_per_cell = span.speed_per_cell(grid);
            obstacle.mover.vertices =
                obstacle.vertices.empty() ? nullptr : obstacle.vertices.data();
        }
        for (std::size_t k = 0; k < floating.size(); ++k) {
            find_of(floating, static_cast<int>(k), obstacles);
        }
    }

    /// From now on the bodies also keep the volume of each chamber, whose influx was measured while
    /// they had that `motion`.
    void seal(const std::vector<Chamber>& chambers, const std::vector<RigidBody>& floating,
              const Eigen::VectorXd& motion) {
        seals_.clear();
        for (const Chamber& chamber : chambers) {
            Eigen::VectorXd areas = Eigen::VectorXd::Zero(motion.size());
            for (int k = 0; k < std::ssize(floating); ++k) {
                const Six own = six_of(chamber.unit_loads[floating[k].index()]);
                if (is_piston(k, own, floating[k].radius())) {
                    areas.segment<6>(Eigen::Index{6} * k) = own;
                }
            }
            const double growth = inner(areas, motion) + chamber.influx;
            seals_.push_back({std::move(areas), growth});
        }
    }

    struct Allowed {
        Eigen::VectorXd motion;
        std::vector<double> pressures; ///< Pa, in each chamber.
    };

    /// The velocities nearest to `wanted` that the constraints allow, as `mobility` (the inverse of
    /// a mass matrix) measures nearness. `precision` is in m/s.
    [[nodiscard]] Allowed allow(Eigen::VectorXd wanted, const Eigen::MatrixXd& mobility,
                                double precision) const {
        Allowed allowed{std::move(wanted), std::vector<double>(seals_.size())};
        std::vector<Push> pushes;
        pushes.reserve(contacts_.size());
        for (const Contact& contact : contacts_) {
            pushes.push_back(push_of(contact, mobility));
        }
        std::vector<Eigen::VectorXd> responses; // To one pascal in each chamber.
        responses.reserve(seals_.size());
        for (const Seal& seal : seals_) {
            responses.emplace_back(span_.dt * mobility.lazyProduct(seal.areas));
        }
        double change = far_away;
        for (int sweep = 0; sweep < 200 && change > precision; ++sweep) {
            change = 0;
            for (std::size_t i = 0; i < seals_.size(); ++i) {
                change = std::max(
                    change, relax(seals_[i], responses[i], allowed.pressures[i], allowed.motion));
            }
            for (std::size_t i = 0; i < contacts_.size(); ++i) {
                change = std::max(change, relax(contacts_[i], pushes[i], allowed.motion));
            }
        }
        ease_apart(pushes, precision, allowed.motion);
        return allowed;
    }

    /// Cells by which a body is furthest inside something.
    [[nodiscard]] double deepest() const { return deepest_; }

private:
    /// Liquid cannot get into every crack that is narrower, and so could not lift the body off.
    static constexpr double buoyant_skin = 0.5;

    struct Obstacle {
        int floating = -1;
        std::vector<PosedShape> shapes;
        Mover mover;
        std::vector<Vector> vertices;
    };

    /// Its three directions are the normal and two tangents.
    struct Contact {
        std::array<int, 2> bodies{-1, -1};
        std::array<std::array<Six, 3>, 2> rows{}; ///< From each body's motion to relative speed.
        Vector allowed{};                         ///< m/s: the least, and those of no slip.
        double friction = 0;
        double gap = 0;    ///< Cells
        double easing = 0; ///< m/s beyond the least, that would take it out of an overlap.
    };

    /// The constraint areas · motion = growth.
    struct Seal {
        Eigen::VectorXd areas; ///< m² and m³: the load of one pascal on each piston.
        double growth = 0;     ///< m³/s
    };

    struct Push {
        std::array<Eigen::VectorXd, 3> response;
        Vector mass{};
        Vector impulse{};
    };

    /// Whether a chamber's pressure, with those `areas`, pushes body `k` towards open space. A body
    /// that lies on the chamber's floor is dry underneath too, but must be free to rise.
    [[nodiscard]] bool is_piston(int k, const Six& areas, double radius) const {
        const double cell = grid_.cell_size;
        const double size = areas.head<3>().norm() + areas.tail<3>().norm() / (radius * cell);
        const auto bears_it = [&](const Contact& contact) {
            const int end = contact.bodies[0] == k ? 0 : 1;
            return contact.bodies[end] == k && contact.gap < 1 &&
                   contact.rows[end][0].head<3>().dot(areas.head<3>()) <
                       -0.3 * areas.head<3>().norm();
        };
        return size > 2 * cell * cell && std::ranges::none_of(contacts_, bears_it);
    }

    void find_of(std::vector<RigidBody>& floating, int k, const std::vector<Obstacle>& obstacles) {
        RigidBody& body = floating[k];
        const ContactFinder finder(body, obstacles[body.index()].shapes, span_.dt);
        for (int side = 0; side < 6; ++side) {
            const int axis = side / 2;
            const double inward = side % 2 == 0 ? 1 : -1;
            if (grid_.is(SideKind::wall, axis, side % 2)) {
                for (const ContactPoint& near : finder.near_plane(reach_, [&](const Vector& p) {
                         return Nearby{inward * (p[axis] - (side % 2) * grid_.extent[axis]),
                                       along(axis, inward)};
                     })) {
                    add(floating, finder, {k, -1}, near, {}, near.at);
                }
            }
        }
        for (const Obstacle& obstacle : obstacles) {
            for (const PosedShape& posed : obstacle.shapes) {
                const Shape& shape = posed.shape;
                if (obstacle.floating == k || shape.low[0] > shape.high[0]) {
                    continue;
                }
                const double reach =
                    reach_ + length(obstacle.mover.rough_travel(shape, from_eigen(body.centre())));
                // Only a shape that floats repeats by itself along a periodic axis.
                const Solids domain{nullptr, 0, grid_};
                const bool wraps =
                    !shape.floats && (grid_.periodic(0) || grid_.periodic(1) || grid_.periodic(2));
                const auto seen_at = [&](const Vector& p) { return wraps ? domain.wrapped(p) : p; };
                const Bounds within = finder.bounds().grown(reach);
                if (!wraps && !shape.inverted && !shape.overlaps_bounds(within.low, within.high)) {
                    continue;
                }
                for (const ContactPoint& near :
                     finder.near_shape(shape, obstacle.floating >= 0, reach, seen_at)) {
                    add(floating, finder, {k, obstacle.floating}, near,
                        obstacle.mover.velocity(shape, seen_at(near.at)),
                        shape.nearest_image(near.at));
                }
            }
        }
    }

    /// `image` is where the second body sees the point, which may be across a periodic seam.
    void add(std::vector<RigidBody>& floating, const ContactFinder& finder,
             const std::array<int, 2>& bodies, const ContactPoint& near,
             const Vector& wall_velocity, const Vector& image) {
        const Eigen::Vector3d normal = to_eigen(near.nearby.normal);
        const Eigen::Vector3d tangent = normal.unitOrthogonal();
        const std::array<Eigen::Vector3d, 3> ways{normal, tangent, normal.cross(tangent)};
        Contact contact{bodies};
        contact.friction = floating[bodies[0]].friction();
        for (int end = 0; end < 2 && bodies[end] >= 0; ++end) {
            RigidBody& body = floating[bodies[end]];
            const Eigen::Vector3d arm =
                grid_.cell_size * (to_eigen(end == 0 ? near.at : image) - body.centre());
            contact.friction = std::min(contact.friction, body.friction());
            for (int way = 0; way < 3; ++way) {
                contact.rows[end][way] << ways[way], arm.cross(ways[way]);
                contact.rows[end][way] *= end == 0 ? 1 : -1;
                contact.allowed[way] = ways[way].dot(to_eigen(wall_velocity));
            }
        }
        const auto [lever, extra] = finder.opening_at(near, span_.dt);
        const double speed_per_cell = grid_.cell_size / span_.dt;
        const double gap = near.nearby.distance -
                           (floating[bodies[0]].may_float_off() ? buoyant_skin : contact_skin);
        contact.rows[0][0].tail<3>() = grid_.cell_size * lever;
        contact.allowed[0] -= (std::max(gap, 0.0) + extra) * speed_per_cell;
        // An overlap is undone slowly, or the body would be thrown out.
        contact.easing = std::clamp(-0.2 * gap * speed_per_cell, 0.0, easing_);
        contact.gap = near.nearby.distance;
        deepest_ = std::max(deepest_, -contact.gap);
        contacts_.push_back(contact);
    }

    static double speed_at(const Contact& contact, int way, const Eigen::VectorXd& motion) {
        double speed = 0;
        for (int end = 0; end < 2 && contact.bodies[end] >= 0; ++end) {
            speed += contact.rows[end][way].dot(
                motion.segment<6>(Eigen::Index{6} * contact.bodies[end]));
        }
        return speed;
    }

    static Push push_of(const Contact& contact, const Eigen::MatrixXd& mobility) {
        Push push;
        for (int way = 0; way < 3; ++way) {
            push.response[way].setZero(mobility.rows());
            for (int i = 0; i < 12 && contact.bodies[i / 6] >= 0; ++i) {
                push.response[way] += contact.rows[i / 6][way][i % 6] *
                                      mobility.col(6 * contact.bodies[i / 6] + i % 6);
            }
            push.mass[way] = 1 / speed_at(contact, way, push.response[way]);
        }
        // One mass for both tangents, so that friction opposes the slip.
        push.mass[1] = push.mass[2] = 1 / (1 / push.mass[1] + 1 / push.mass[2]);
        return push;
    }

    /// Returns the speed that it changed.
    static double relax(const Contact& contact, Push& push, Eigen::VectorXd& motion) {
        double change = 0;
        const auto wanted = [&](int way) {
            return push.impulse[way] +
                   push.mass[way] * (contact.allowed[way] - speed_at(contact, way, motion));
        };
        const auto give = [&](int way, double impulse) {
            if (const double more = impulse - std::exchange(push.impulse[way], impulse);
                more != 0) {
                motion += more * push.response[way];
                change += std::abs(more) / push.mass[way];
            }
        };
        give(0, std::max(wanted(0), 0.0));
        const std::array grip{wanted(1), wanted(2)};
        const double share = std::min(contact.friction * push.impulse[0] /
                                          std::max(std::hypot(grip[0], grip[1]), 1e-300),
                                      1.0);
        give(1, share * grip[0]);
        give(2, share * grip[1]);
        return change;
    }

    /// Overlaps are undone by further impulses, which bring no friction. Each
    /// is capped at what its contact would need alone. Otherwise they would grow without end on a
    /// piston that fits its bore, whose two sides cannot both be eased.
    void ease_apart(const std::vector<Push>& pushes, double precision,
                    Eigen::VectorXd& motion) const {
        std::vector<double> impulses(contacts_.size());
        double change = far_away;
        for (int sweep = 0; sweep < 50 && change > precision; ++sweep) {
            change = 0;
            for (std::size_t i = 0; i < contacts_.size(); ++i) {
                const Contact& contact = contacts_[i];
                const double mass = pushes[i].mass[0];
                const double least =
                    impulses[i] + mass * (contact.allowed[0] - speed_at(contact, 0, motion));
                const double eased = std::min(least, 0.0) + mass * contact.easing;
                const double impulse = std::max({least, eased, 0.0});
                const double more = impulse - std::exchange(impulses[i], impulse);
                motion += more * pushes[i].response[0];
                change = std::max(change, std::abs(more) / mass);
            }
        }
    }

    /// Returns the speed that it changed. The liquid bears suction of up to an atmosphere.
    static double relax(const Seal& seal, const Eigen::VectorXd& response, double& pressure,
                        Eigen::VectorXd& motion) {
        constexpr double atmosphere = 101325;
        const double compliance = inner(seal.areas, response);
        if (compliance == 0) {
            return 0;
        }
        const double more = std::max((seal.growth - inner(seal.areas, motion)) / compliance,
                                     -atmosphere - pressure);
        pressure += more;
        motion += more * response;
        return std::abs(more) * compliance / std::sqrt(inner(seal.areas, seal.areas));
    }

    GridSpec grid_;
    Span span_;
    double reach_ = 0;  ///< Cells
    double easing_ = 0; ///< m/s, at most, out of an overlap: a hop of a hundredth of a cell.
    double deepest_ = 0;
    std::vector<Contact> contacts_;
    std::vector<Seal> seals_;
};

} // namespace undine::detail
