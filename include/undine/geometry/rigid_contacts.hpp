// Keeps floating bodies out of walls, colliders and one another. Impacts do not bounce.
//
// Contacts are found before they close, and each allows the speed that just closes it in the
// substep. Projected Gauss-Seidel finds their impulses, with Coulomb friction. A chamber of sealed
// liquid is one more constraint, whose impulse is its pressure.
#pragma once

#include <undine/geometry/floating_bodies.hpp>
#include <undine/geometry/rigid_body.hpp>

#include <numeric>
#include <set>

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
        return allowed;
    }

    /// Cells by which a body is furthest inside something.
    [[nodiscard]] double deepest() const { return deepest_; }

private:
    /// Cells that are kept between solids, so that one never ends behind a sheet.
    static constexpr double skin = 0.05;
    /// Liquid cannot get into every crack that is narrower, and so could not lift the body off.
    static constexpr double buoyant_skin = 0.5;

    struct Obstacle {
        int floating = -1;
        std::vector<PosedShape> shapes;
        Mover mover;
        std::vector<Vector> vertices;
    };

    struct Near {
        Vector at;
        Nearby nearby;
    };

    /// Its three directions are the normal and two tangents.
    struct Contact {
        std::array<int, 2> bodies{-1, -1};
        std::array<std::array<Six, 3>, 2> rows{}; ///< From each body's motion to relative speed.
        Vector allowed{};                         ///< m/s: the least, and those of no slip.
        double friction = 0;
        double gap = 0; ///< Cells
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
        const Eigen::Matrix3d rotation = body.turn().matrix();
        std::vector<Vector> points;
        Bounds bounds;
        for (const Eigen::Vector3d& point : body.points()) {
            points.push_back(from_eigen(body.centre() + rotation * point));
            bounds.include(points.back());
        }
        const double spacing = std::max(2 * body.radius() / most_points_across, 1.0);
        for (int side = 0; side < 6; ++side) {
            const int axis = side / 2;
            const double inward = side % 2 == 0 ? 1 : -1;
            if (grid_.is(SideKind::wall, axis, side % 2)) {
                for (const Near& near : chosen(points, reach_, [&](const Vector& p) {
                         return Nearby{inward * (p[axis] - (side % 2) * grid_.extent[axis]),
                                       along(axis, inward)};
                     })) {
                    add(floating, {k, -1}, near, {}, near.at);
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
                const Bounds within = bounds.grown(reach + spacing);
                if (!wraps && !shape.inverted && !shape.overlaps_bounds(within.low, within.high)) {
                    continue;
                }
                std::vector<Near> nears = chosen(points, reach, [&](const Vector& p) {
                    return approach_to(shape, seen_at(p), reach);
                });
                if (obstacle.floating < 0) {
                    const std::vector<Near> tips = tips_near(obstacles[body.index()].shapes, points,
                                                             spacing, shape, reach, seen_at);
                    nears.insert(nears.end(), tips.begin(), tips.end());
                }
                for (const Near& near : nears) {
                    add(floating, {k, obstacle.floating}, near,
                        obstacle.mover.velocity(shape, seen_at(near.at)),
                        shape.nearest_image(near.at));
                }
            }
        }
    }

    /// Contacts with the spikes and ridges of a `shape`, which could pass between a body's
    /// `points`, `spacing` apart. Their tips are where the shape is nearest to those points.
    static std::vector<Near> tips_near(const std::vector<PosedShape>& body,
                                       const std::vector<Vector>& points, double spacing,
                                       const Shape& shape, double reach, const auto& seen_at) {
        const auto to_body = [&](const Vector& p) {
            Nearby nearest{far_away, {}};
            for (const PosedShape& posed : body) {
                const Nearby found = approach_to(posed.shape, p, reach);
                nearest = found.distance < nearest.distance ? found : nearest;
            }
            return Nearby{nearest.distance, -1.0 * nearest.normal};
        };
        const auto to_shape = [&](const Vector& p) { return shape.distance(p) + shape.margin; };
        std::vector<Vector> tips;
        for (const Vector& point : points) {
            const Vector seen = seen_at(point);
            const double distance = to_shape(seen);
            if (distance <= skin || distance > reach + spacing) {
                continue;
            }
            // A primitive's distance is to one face at a time, and so needs a step for each.
            Vector tip = seen;
            for (int step = 0; step < 3 && to_shape(tip) > 1e-6; ++step) {
                tip = tip - to_shape(tip) * shape.nearby(tip).normal;
            }
            const Nearby nearby = to_body(point + (tip - seen));
            const Vector offset = tip - seen;
            const Vector sideways = offset - dot(offset, nearby.normal) * nearby.normal;
            // From a tip, the shape falls away on the other side too. A floor does not.
            const Vector mirrored = seen + 2.0 * sideways;
            if (nearby.distance <= reach && 2 * length(sideways) > length(offset) &&
                length(offset) > nearby.distance + skin &&
                to_shape(mirrored) > std::max(nearby.distance - skin, 0.0) &&
                !shape.first_hit(seen, mirrored).found()) {
                tips.push_back(point + offset);
            }
        }
        return chosen(tips, reach, to_body);
    }

    /// How far a point is from a shape, without the margin, which is for the liquid alone. A point
    /// that would only graze an edge is out of reach: a contact with the face beyond that edge
    /// would stop a box from sliding over the points of another.
    static Nearby approach_to(const Shape& shape, const Vector& p, double reach) {
        Nearby nearby = shape.nearby(p);
        nearby.distance += shape.margin;
        if (nearby.distance > skin && nearby.distance <= reach) {
            const Nearby beyond = shape.nearby(p - (nearby.distance + 0.3) * nearby.normal);
            // The way to a mesh's nearest point dips under its edge. A primitive's follows a face.
            const double clear = shape.primitive == Primitive::mesh ? -2 * skin : 0.4 * skin;
            if (beyond.distance + shape.margin > clear &&
                abs(dot(beyond.normal, nearby.normal)) < 0.5) {
                nearby.distance = far_away;
            }
        }
        return nearby;
    }

    /// Of the points within reach that face each way, the deepest and those that span the rest.
    static std::vector<Near> chosen(const std::vector<Vector>& points, double reach,
                                    const auto& nearby_of) {
        constexpr int picks = 17;
        std::vector<Near> found;
        std::map<int, std::pair<double, std::size_t>> best;
        for (const Vector& p : points) {
            const Nearby nearby = nearby_of(p);
            const Vector& normal = nearby.normal;
            if (nearby.distance > reach || length(normal) < 0.5) {
                continue;
            }
            const int axis = dominant_axis(normal);
            for (int pick = 0; pick < picks; ++pick) {
                const Vector way =
                    convert<double>(cube_coordinates(pick % 8, 2)) - Vector{0.5, 0.5, 0.5};
                const std::pair entry{(pick < 16 ? dot(way, p) : 0) -
                                          (pick < 8 ? 0.5 : 5) * nearby.distance,
                                      found.size()};
                auto& kept =
                    best.try_emplace((2 * axis + (normal[axis] > 0 ? 1 : 0)) * picks + pick, entry)
                        .first->second;
                kept = entry.first > kept.first + 1e-9 ? entry : kept;
            }
            found.push_back({p, nearby});
        }
        std::set<std::size_t> seen;
        std::vector<Near> kept;
        for (const auto& entry : best) {
            if (seen.insert(entry.second.second).second) {
                kept.push_back(found[entry.second.second]);
            }
        }
        return kept;
    }

    /// `image` is where the second body sees the point, which may be across a periodic seam.
    void add(std::vector<RigidBody>& floating, const std::array<int, 2>& bodies, const Near& near,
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
        // An overlap is undone slowly, or the body would be thrown out.
        const double gap =
            near.nearby.distance - (floating[bodies[0]].may_float_off() ? buoyant_skin : skin);
        contact.allowed[0] -=
            std::max(std::max(gap, 0.2 * gap) * grid_.cell_size / span_.dt, -easing_);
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
