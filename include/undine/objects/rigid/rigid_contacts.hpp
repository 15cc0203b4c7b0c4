// Keeps floating bodies out of walls, colliders and one another. Impacts do not bounce.
//
// Contacts are speculative: each is found before it closes, and allows the speed that just closes
// it in the substep. From the bodies' unconstrained velocities v*, projected Gauss-Seidel solves
//
//   v = v* + M⁻¹ (Jᵀ λ + dt A p)
//   0 ≤ λₙ  ⊥  Jₙ v + gap / dt ≥ 0,   |λₜ| ≤ μ λₙ     at each contact
//   Aᵀ v = growth                                    in each chamber of sealed liquid
//
// Plain sweeps would take tens of thousands of rounds to carry a stack's weight to the floor. So
// their steps are taken as the gradients of a nonlinear conjugate gradient method
// (Silcowitz-Hansen, Niebe and Erleben 2010).
//
// J v is a contact's relative velocity, positive as it opens, and λ is its impulse, with Coulomb
// friction μ. A chamber's column of A is the load of one pascal, and p is its pressure. Units are
// SI, except that positions and gaps are stored in cells.
#pragma once

#include <undine/backend/cpu/parallel.hpp>
#include <undine/geometry/shapes/solids.hpp>
#include <undine/objects/rigid/body_matrix.hpp>
#include <undine/objects/rigid/contact_points.hpp>
#include <undine/objects/rigid/floating_bodies.hpp>

namespace undine::detail {

inline Vector6 wrench_of(const Load& load) {
    return (Vector6() << to_eigen(load.force), to_eigen(load.torque)).finished();
}

/// The contacts and volume constraints of one substep, and their solver.
class RigidContacts {
public:
    /// Finds the substep's contacts. `RigidBody::rest` must have been called on each floating body.
    /// `kick` is the speed that body forces add in the substep, in m/s.
    void find(std::vector<RigidBody>& floating, const AnimatedObjects& all, const GridSpec& grid,
              const Span& span, double kick) {
        contacts_.clear();
        volume_constraints_.clear();
        grid_ = grid;
        span_ = span;
        deepest_ = 0;
        easing_ = 0.15 * std::sqrt(std::max(kick / span.dt, 0.1) * grid.cell_size);
        double travel = 0;
        for (RigidBody& body : floating) {
            travel = std::max(travel, (body.top_speed(body.velocity()) + kick) * span.dt);
        }
        // Two bodies may approach each other, and the liquid may yet speed them up.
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
        std::vector<std::vector<Contact>> found(floating.size());
        const auto find_some = [&](std::size_t first, std::size_t last) {
            for (std::size_t k = first; k < last; ++k) {
                found[k] = contacts_of(floating, static_cast<int>(k), obstacles);
            }
        };
        run_in_parallel(floating.size(), 1, loop_body(find_some));
        for (const std::vector<Contact>& own : found) {
            contacts_.insert(contacts_.end(), own.begin(), own.end());
        }
        for (const Contact& contact : contacts_) {
            deepest_ = std::max(deepest_, -contact.gap);
        }
    }

    /// Replaces the volume constraints with one for each chamber. The chambers' influx must have
    /// been measured while the bodies had the velocities `motion`.
    void constrain_volumes(const std::vector<Chamber>& chambers,
                           const std::vector<RigidBody>& floating, const Eigen::VectorXd& motion) {
        volume_constraints_.clear();
        for (const Chamber& chamber : chambers) {
            Eigen::VectorXd areas = Eigen::VectorXd::Zero(motion.size());
            for (int k = 0; k < std::ssize(floating); ++k) {
                const Vector6 own = wrench_of(chamber.unit_loads[floating[k].index()]);
                if (is_piston(k, own, floating[k].radius())) {
                    part(areas, k) = own;
                }
            }
            const double growth = inner(areas, motion) + chamber.influx;
            volume_constraints_.push_back({std::move(areas), growth});
        }
    }

    struct Allowed {
        Eigen::VectorXd motion;
        std::vector<double> pressures; ///< Pa, in each chamber.
    };

    /// The velocities nearest to `wanted` that the constraints allow, in the norm of the mass
    /// matrix whose inverse is given. `precision` is in m/s.
    [[nodiscard]] Allowed project_velocities(Eigen::VectorXd wanted, const BodyMatrix& inverse_mass,
                                             double precision) const {
        Motion motion{std::move(wanted), std::vector<double>(inverse_mass.products.size())};
        std::vector<double> pressures(volume_constraints_.size());
        ActiveSet active{std::vector<bool>(contacts_.size())};
        std::vector<Eigen::VectorXd> responses; // To one pascal in each chamber.
        responses.reserve(volume_constraints_.size());
        for (const VolumeConstraint& constraint : volume_constraints_) {
            responses.emplace_back(span_.dt * inverse_mass.times(constraint.areas));
        }
        double norm = 0;
        double conjugacy = 0;
        iterate(4000, precision, inverse_mass, motion, active, [&] {
            extrapolate(conjugacy, active, motion);
            double change = 0;
            for (std::size_t i = 0; i < volume_constraints_.size(); ++i) {
                change = std::max(change, relax(volume_constraints_[i], responses[i], pressures[i],
                                                motion.whole(inverse_mass)));
            }
            const double former_norm = std::exchange(norm, 0);
            for (ActiveContact& own : active.contacts) {
                change = std::max(change, relax(*own.contact, own.state, motion));
                for (const Direction& direction : own.state) {
                    norm += direction.step * direction.step / direction.mass;
                }
            }
            conjugacy = norm < former_norm ? norm / former_norm : 0;
            return change;
        });
        iterate(50, precision, inverse_mass, motion, active,
                [&] { return ease_apart(active, motion); });
        return {motion.whole(inverse_mass), pressures};
    }

    /// The depth of the deepest overlap, in cells.
    [[nodiscard]] double deepest() const { return deepest_; }

private:
    /// The gap kept around a buoyant body, in cells. Liquid cannot get into every narrower crack,
    /// and so could not lift the body off.
    static constexpr double buoyant_skin = 0.5;

    struct Obstacle {
        int floating = -1;
        std::vector<PosedShape> shapes;
        ShapeMotion mover;
        std::vector<Vector> vertices;
    };

    /// One contact's constraints. Its three directions are the normal and two tangents.
    struct Contact {
        std::array<int, 2> bodies{-1, -1};
        std::array<std::array<Vector6, 3>, 2> rows{}; ///< Each body's rows of the Jacobian J.
        Vector allowed{}; ///< m/s: the least normal speed, and the tangential ones of no slip.
        double friction = 0;
        double gap = 0;    ///< Cells
        double easing = 0; ///< The extra normal speed, in m/s, that removes an overlap.
    };

    /// The constraint areas · motion = growth.
    struct VolumeConstraint {
        Eigen::VectorXd areas; ///< m² and m³: the load of one pascal on each piston.
        double growth = 0;     ///< m³/s
    };

    /// The bodies' velocities: `own`, plus a share of the vector a of each of the inverse mass
    /// matrix's outer products. An impulse then touches only two bodies and those shares.
    struct Motion {
        Eigen::VectorXd own;
        std::vector<double> shares;

        /// Moves the shares into `own`, and returns that.
        Eigen::VectorXd& whole(const BodyMatrix& inverse_mass) {
            for (std::size_t j = 0; j < shares.size(); ++j) {
                own += std::exchange(shares[j], 0) * inverse_mass.products[j].a;
            }
            return own;
        }
    };

    /// One direction of a contact in one solve.
    struct Direction {
        std::array<Vector6, 2> response{}; ///< Of each body's `own` velocity to a unit impulse.
        /// For each of the shares: its response to a unit impulse, and its effect on the speed.
        std::vector<std::array<double, 2>> shares;
        double mass = 0;
        double impulse = 0;
        double step = 0;   ///< What the last sweep added to the impulse.
        double search = 0; ///< The conjugate direction, without that step.
    };
    using ContactState = std::array<Direction, 3>;

    struct ActiveContact {
        const Contact* contact;
        ContactState state;
        double easing_impulse = 0;
    };

    /// The contacts that a solve has had to act on. Most speculative ones never close.
    struct ActiveSet {
        std::vector<bool> holds; ///< For each of all the contacts.
        std::vector<ActiveContact> contacts{};
    };

    /// Adds the contacts that overlap, or that close too fast. Returns whether there were any.
    bool activate(const BodyMatrix& inverse_mass, Motion& motion, ActiveSet& active) const {
        const Eigen::VectorXd& velocities = motion.whole(inverse_mass);
        const std::size_t before = active.contacts.size();
        for (std::size_t i = 0; i < contacts_.size(); ++i) {
            const Contact& contact = contacts_[i];
            if (!active.holds[i] &&
                (contact.easing > 0 || row_times(contact, 0, velocities) < contact.allowed[0])) {
                active.holds[i] = true;
                active.contacts.push_back({&contact, initial_state(contact, inverse_mass)});
            }
        }
        return active.contacts.size() > before;
    }

    /// Repeats `sweep`, which returns its largest change of speed, until that is within `precision`
    /// and no other contact needs to be active. A tall stack needs thousands of sweeps, but a heap
    /// of many bodies can afford only a few hundred.
    void iterate(int most_sweeps, double precision, const BodyMatrix& inverse_mass, Motion& motion,
                 ActiveSet& active, const auto& sweep) const {
        constexpr int sweeps_between_searches = 8;
        constexpr std::size_t most_updates = 1'000'000;
        constexpr int least_sweeps = 200;
        double change = far_away;
        for (int done = 0; done < most_sweeps &&
                           (done < least_sweeps || done * active.contacts.size() < most_updates);
             ++done) {
            const bool has_settled = change <= precision;
            const bool has_grown = (has_settled || done % sweeps_between_searches == 0) &&
                                   activate(inverse_mass, motion, active);
            if (has_settled && !has_grown) {
                return;
            }
            change = sweep();
        }
    }

    /// Whether a chamber's pressure, with those `areas`, pushes body `k` towards open space. A body
    /// that lies on the chamber's floor is dry underneath too, but must be free to rise.
    [[nodiscard]] bool is_piston(int k, const Vector6& areas, double radius) const {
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

    /// The contacts of body `k`. It changes no body.
    [[nodiscard]] std::vector<Contact> contacts_of(std::vector<RigidBody>& floating, int k,
                                                   const std::vector<Obstacle>& obstacles) const {
        std::vector<Contact> contacts;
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
                    contacts.push_back(contact_at(floating, finder, {k, -1}, near, {}, near.at));
                }
            }
        }
        const Vector centre = from_eigen(body.centre());
        const Solids domain{nullptr, 0, grid_};
        for (const Obstacle& obstacle : obstacles) {
            for (const PosedShape& posed : obstacle.shapes) {
                const Shape& shape = posed.shape;
                if (obstacle.floating == k || shape.low[0] > shape.high[0]) {
                    continue;
                }
                const double reach = reach_ + length(obstacle.mover.rough_travel(shape, centre));
                // Only a shape that floats repeats by itself along a periodic axis.
                const bool wraps =
                    !shape.floats && (grid_.periodic(0) || grid_.periodic(1) || grid_.periodic(2));
                const auto seen_at = [&](const Vector& p) { return wraps ? domain.wrapped(p) : p; };
                const Bounds within = finder.bounds().grown(reach);
                if (!wraps && !shape.inverted && !shape.overlaps_bounds(within.low, within.high)) {
                    continue;
                }
                for (const ContactPoint& near :
                     finder.near_shape(shape, obstacle.floating >= 0, reach, seen_at)) {
                    contacts.push_back(contact_at(floating, finder, {k, obstacle.floating}, near,
                                                  obstacle.mover.velocity(shape, seen_at(near.at)),
                                                  shape.nearest_image(near.at)));
                }
            }
        }
        return contacts;
    }

    /// The constraints at a point. `image` is the point's periodic image that is nearest to the
    /// second body.
    [[nodiscard]] Contact contact_at(std::vector<RigidBody>& floating, const ContactFinder& finder,
                                     const std::array<int, 2>& bodies, const ContactPoint& near,
                                     const Vector& wall_velocity, const Vector& image) const {
        const Eigen::Vector3d normal = to_eigen(near.nearby.normal);
        const Eigen::Vector3d tangent = normal.unitOrthogonal();
        const std::array<Eigen::Vector3d, 3> directions{normal, tangent, normal.cross(tangent)};
        Contact contact{bodies};
        contact.friction = floating[bodies[0]].friction();
        for (int end = 0; end < 2 && bodies[end] >= 0; ++end) {
            RigidBody& body = floating[bodies[end]];
            const Eigen::Vector3d arm =
                grid_.cell_size * (to_eigen(end == 0 ? near.at : image) - body.centre());
            contact.friction = std::min(contact.friction, body.friction());
            for (int direction = 0; direction < 3; ++direction) {
                contact.rows[end][direction] << directions[direction],
                    arm.cross(directions[direction]);
                contact.rows[end][direction] *= end == 0 ? 1 : -1;
                contact.allowed[direction] = directions[direction].dot(to_eigen(wall_velocity));
            }
        }
        const auto [lever, extra] = finder.opening_at(near, span_.dt);
        const double speed_per_cell = grid_.cell_size / span_.dt;
        const bool is_buoyant = floating[bodies[0]].may_float_off();
        const double gap = near.nearby.distance - (is_buoyant ? buoyant_skin : contact_skin);
        contact.rows[0][0].tail<3>() = grid_.cell_size * lever;
        contact.allowed[0] -= (std::max(gap, 0.0) + extra) * speed_per_cell;
        // An overlap is undone slowly, or the body would be thrown out. Liquid may not get
        // under a buoyant body until the whole skin is open, so the last of that takes one substep.
        const double eased = std::max(-0.2 * gap, is_buoyant ? std::min(-gap, 0.05) : 0);
        contact.easing = std::clamp(eased * speed_per_cell, 0.0, easing_);
        contact.gap = near.nearby.distance;
        return contact;
    }

    /// A row of the Jacobian, times `velocities`.
    static double row_times(const Contact& contact, int direction,
                            const Eigen::VectorXd& velocities) {
        double speed = 0;
        for (int end = 0; end < 2 && contact.bodies[end] >= 0; ++end) {
            speed += contact.rows[end][direction].dot(part(velocities, contact.bodies[end]));
        }
        return speed;
    }

    /// The impulse that would give a contact its allowed speed in one direction.
    static double lacking(const Contact& contact, const ContactState& state, int direction,
                          const Motion& motion) {
        double speed = row_times(contact, direction, motion.own);
        for (std::size_t j = 0; j < motion.shares.size(); ++j) {
            speed += state[direction].shares[j][1] * motion.shares[j];
        }
        return state[direction].mass * (contact.allowed[direction] - speed);
    }

    /// Applies an impulse, and returns the change of speed.
    static double apply(const Contact& contact, const Direction& direction, double impulse,
                        Motion& motion) {
        if (impulse != 0) {
            for (int end = 0; end < 2 && contact.bodies[end] >= 0; ++end) {
                part(motion.own, contact.bodies[end]) += impulse * direction.response[end];
            }
            for (std::size_t j = 0; j < motion.shares.size(); ++j) {
                motion.shares[j] += impulse * direction.shares[j][0];
            }
        }
        return std::abs(impulse) / direction.mass;
    }

    static ContactState initial_state(const Contact& contact, const BodyMatrix& inverse_mass) {
        ContactState state;
        for (int k = 0; k < 3; ++k) {
            Direction& direction = state[k];
            double compliance = 0;
            for (int end = 0; end < 2 && contact.bodies[end] >= 0; ++end) {
                direction.response[end] =
                    inverse_mass.blocks[contact.bodies[end]] * contact.rows[end][k];
                compliance += contact.rows[end][k].dot(direction.response[end]);
            }
            for (const auto& [factor, a, b] : inverse_mass.products) {
                direction.shares.push_back(
                    {factor * row_times(contact, k, b), row_times(contact, k, a)});
                compliance += direction.shares.back()[0] * direction.shares.back()[1];
            }
            direction.mass = 1 / compliance;
        }
        // One mass for both tangents, so that friction opposes the slip.
        state[1].mass = state[2].mass = 1 / (1 / state[1].mass + 1 / state[2].mass);
        return state;
    }

    /// One Gauss-Seidel update of a contact's impulses. Returns the change of speed.
    static double relax(const Contact& contact, ContactState& state, Motion& motion) {
        double change = 0;
        const auto wanted = [&](int k) {
            return state[k].impulse + lacking(contact, state, k, motion);
        };
        const auto set_impulse = [&](int k, double impulse) {
            state[k].step = impulse - std::exchange(state[k].impulse, impulse);
            change += apply(contact, state[k], state[k].step, motion);
        };
        set_impulse(0, std::max(wanted(0), 0.0));
        const double most = contact.friction * state[0].impulse;
        const auto tangential =
            most > 0 ? std::array{wanted(1), wanted(2)} : std::array<double, 2>{};
        const double share =
            std::min(most / std::max(length(Vector{tangential[0], tangential[1], 0}), 1e-150), 1.0);
        set_impulse(1, share * tangential[0]);
        set_impulse(2, share * tangential[1]);
        return change;
    }

    /// Moves the impulses along the conjugate direction, by the Fletcher-Reeves factor `conjugacy`.
    /// The sweep that follows makes them feasible again.
    static void extrapolate(double conjugacy, ActiveSet& active, Motion& motion) {
        for (ActiveContact& own : active.contacts) {
            for (Direction& direction : own.state) {
                const double more = conjugacy * direction.search;
                direction.impulse += more;
                apply(*own.contact, direction, more, motion);
                direction.search = conjugacy > 0 ? more + direction.step : 0;
            }
        }
    }

    /// Overlaps are undone by further impulses, which bring no friction. Each
    /// is capped at what its contact would need alone. Otherwise they would grow without end on a
    /// piston that fits its bore, whose two sides cannot both be eased. This is one sweep, and
    /// returns the largest change of speed.
    static double ease_apart(ActiveSet& active, Motion& motion) {
        double change = 0;
        for (auto& [contact, state, so_far] : active.contacts) {
            const double least = so_far + lacking(*contact, state, 0, motion);
            const double eased = std::min(least, 0.0) + state[0].mass * contact->easing;
            const double impulse = std::max({least, eased, 0.0});
            change = std::max(change, apply(*contact, state[0],
                                            impulse - std::exchange(so_far, impulse), motion));
        }
        return change;
    }

    /// One Gauss-Seidel update of a chamber's pressure. Returns the change of speed. The liquid
    /// bears suction of up to an atmosphere.
    static double relax(const VolumeConstraint& constraint, const Eigen::VectorXd& response,
                        double& pressure, Eigen::VectorXd& motion) {
        constexpr double atmosphere = 101325;
        const double compliance = inner(constraint.areas, response);
        if (compliance == 0) {
            return 0;
        }
        const double more =
            std::max((constraint.growth - inner(constraint.areas, motion)) / compliance,
                     -atmosphere - pressure);
        pressure += more;
        motion += more * response;
        return std::abs(more) * compliance / std::sqrt(inner(constraint.areas, constraint.areas));
    }

    GridSpec grid_;
    Span span_;
    double reach_ = 0;  ///< Cells
    double easing_ = 0; ///< The top speed out of an overlap, in m/s: a hop of 0.01 cells.
    double deepest_ = 0;
    std::vector<Contact> contacts_;
    std::vector<VolumeConstraint> volume_constraints_;
};

} // namespace undine::detail
