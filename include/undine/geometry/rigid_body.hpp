// One floating body: its mass, and all of it that lasts from one substep to the next.
#pragma once

#include <undine/core/error.hpp>
#include <undine/geometry/body_state.hpp>
#include <undine/geometry/mass_shape.hpp>
#include <undine/scene/grid_spec.hpp>
#include <undine/scene/validate_objects.hpp>

#include <functional>

namespace undine::detail {

/// A velocity and an angular velocity, a momentum and an angular momentum, or a force and a torque.
using Six = Eigen::Matrix<double, 6, 1>;
using SixBySix = Eigen::Matrix<double, 6, 6>;

/// Places are in cells, and all else is in SI units and scene axes.
class RigidBody {
public:
    /// The body must be as the scene places it, and outlive this.
    RigidBody(const Collider& collider, std::size_t index, Body& body, const GridSpec& grid,
              double liquid_density)
        : index_(index), body_(&body), grid_(grid), friction_(collider.contact_friction) {
        const std::vector<PosedShape> shapes = body.shapes_at(0);
        const MassShape summed = mass_shape_of(shapes[0]);
        const MassShape shape = without_overlaps(summed, shapes[0]);
        const double cell = grid.cell_size;
        period_ = shapes[0].shape.period;
        require_key(collider.mass || shape.volume > 0, element_path("collider", index), "density",
                    "needs a shape with an inside, and this one is open; give its mass instead");
        mass_ =
            collider.mass.value_or(collider.density.value_or(0) * shape.volume * std::pow(cell, 3));
        const AffineMap placement = placement_at(collider, 0).map();
        home_ = collider.center_of_mass ? (placement.linear * to_eigen(*collider.center_of_mass) +
                                           placement.shift - to_eigen(grid.origin)) /
                                              cell
                                        : shape.centre;
        // A little more, so that a needle can be spun too.
        inertia_ = mass_ * cell * cell *
                   (1.000001 * shape.spread.trace() * Eigen::Matrix3d::Identity() - shape.spread);
        for (const Vector& point : surface_points(shapes)) {
            points_.emplace_back(to_eigen(point) - home_);
            radius_ = std::max(radius_, points_.back().norm());
        }
        for (const Vector& point : interior_points(shapes[0].shape)) {
            interior_.emplace_back(to_eigen(point) - home_);
        }
        // A box of the same spread stands for what a hull or a plate holds.
        const double bulk =
            std::max({shape.volume, std::sqrt(std::max(1728 * shape.spread.determinant(), 0.0)),
                      0.1 * std::pow(radius_, 3)});
        lightness_ = liquid_density * bulk * std::pow(cell, 3) / mass_;

        centre() = home_;
        turn() = Eigen::Quaterniond::Identity();
        velocity() << to_eigen(collider.velocity.value_or(Vector{})),
            to_eigen(collider.angular_velocity.value_or(Vector{}));
        start_of(numbers_) << home_, summed.centre, summed.spread.trace(), velocity(),
            placement.linear.col(0), placement.linear.col(1), placement.linear.col(2);
        as_written_ = numbers_;
    }

    /// Checkpoints hold these numbers, so their order is for ever.
    [[nodiscard]] std::span<double> numbers() { return numbers_; }
    Eigen::Map<Eigen::Vector3d> centre() { return Eigen::Map<Eigen::Vector3d>(numbers_.data()); }
    /// From where the scene places it.
    Eigen::Map<Eigen::Quaterniond> turn() { return Eigen::Map<Eigen::Quaterniond>(&numbers_[3]); }
    Eigen::Map<Six> velocity() { return Eigen::Map<Six>(&numbers_[7]); }
    /// Momentum that it has beyond what its velocity shows.
    Eigen::Map<Six> owed() { return Eigen::Map<Six>(&numbers_[13]); }
    /// Of the last substep.
    Eigen::Map<Six> load() { return Eigen::Map<Six>(&numbers_[19]); }
    /// How the liquid's impulse in a substep opposes its velocity, as far as that is known.
    Eigen::Map<SixBySix> added_mass() { return Eigen::Map<SixBySix>(&numbers_[25]); }

    /// Its own, after it has turned as it is doing for some more seconds.
    [[nodiscard]] SixBySix mass_matrix(double ahead) {
        const Eigen::Matrix3d rotation = turn_after(velocity(), ahead).matrix();
        SixBySix matrix = mass_ * SixBySix::Identity();
        matrix.bottomRightCorner<3, 3>() = rotation * inertia_ * rotation.transpose();
        return matrix;
    }

    /// The impulse, and the angular impulse, of a field that adds `kick_at(point)` m/s to each
    /// point. A uniform field does not turn the body.
    [[nodiscard]] Six impulse_of(const std::function<Vector(const Vector&)>& kick_at) {
        const std::vector<Eigen::Vector3d>& samples = interior_.empty() ? points_ : interior_;
        const Eigen::Matrix3d rotation = turn().matrix();
        const auto count = static_cast<double>(samples.size());
        Eigen::Vector3d mean_arm = Eigen::Vector3d::Zero();
        Six mean = Six::Zero();
        for (const Eigen::Vector3d& sample : samples) {
            const Eigen::Vector3d arm = rotation * sample;
            const Eigen::Vector3d kick = to_eigen(kick_at(from_eigen(centre() + arm)));
            mean_arm += arm / count;
            mean.head<3>() += kick / count;
            mean.tail<3>() += arm.cross(kick) / count;
        }
        mean.tail<3>() = grid_.cell_size * (mean.tail<3>() - mean_arm.cross(mean.head<3>()));
        return mass_ * mean;
    }

    /// m/s: no point of it is faster.
    [[nodiscard]] double top_speed(const Six& motion) const {
        return motion.head<3>().norm() + motion.tail<3>().norm() * radius_ * grid_.cell_size;
    }

    /// Poses its `Body` where it will be after `dt` of that motion. A restored body must be posed
    /// to the same bit, and a second copy of this arithmetic may fuse other products.
    UNDINE_NOINLINE void steer(const Six& motion, double dt) {
        const Eigen::Quaterniond after = turn_after(motion, dt);
        const Eigen::Vector3d travel = dt / grid_.cell_size * motion.head<3>();
        steered_ = {from_eigen(centre() + travel), {after.x(), after.y(), after.z(), after.w()}};
        for (int axis = 0; axis < 3; ++axis) {
            if (period_[axis] > 0 && dt > 0) {
                steered_.centre[axis] -=
                    period_[axis] * std::floor(steered_.centre[axis] / period_[axis]);
            }
        }
        const Eigen::Matrix3d onward =
            (after * turn().conjugate()).normalized().matrix() - Eigen::Matrix3d::Identity();
        Carriage carriage;
        carriage.map.origin = from_eigen(home_);
        carriage.map.at_origin = steered_.centre;
        Mover& mover = carriage.mover;
        mover.moves = dt > 0;
        mover.speed_per_cell = dt > 0 ? grid_.cell_size / dt : 0;
        mover.displacement = {from_eigen(centre()), {}, from_eigen(travel)};
        mover.pace = mover.displacement;
        for (int axis = 0; axis < 3; ++axis) {
            carriage.map.rows[axis] = from_eigen(after.matrix().row(axis));
            mover.displacement.rows[axis] = from_eigen(onward.row(axis));
            mover.pace.rows[axis] = cross(along(axis, dt), from_eigen(motion.tail<3>()));
        }
        body_->carry(carriage);
    }

    void rest() {
        follow_scene();
        steer(Six::Zero(), 0);
    }

    /// To where it was last steered, by that motion.
    void advance(const Six& motion, const Six& momentum) {
        turn() = Eigen::Map<const Eigen::Quaterniond>(steered_.turn.data());
        centre() = to_eigen(steered_.centre);
        velocity() = motion;
        owed() = momentum - mass_matrix(0) * motion;
        rest();
    }

    /// It must be at rest in the sense of `rest`.
    [[nodiscard]] BodyState state() {
        return {{},
                index_,
                mass_,
                body_->matrix_at(0),
                grid_.origin + grid_.cell_size * from_eigen(centre()),
                from_eigen(velocity().head<3>()),
                from_eigen(velocity().tail<3>())};
    }

    [[nodiscard]] std::size_t index() const { return index_; }
    [[nodiscard]] double mass() const { return mass_; }
    [[nodiscard]] double friction() const { return friction_; }
    /// Cells from its centre to its furthest point.
    [[nodiscard]] double radius() const { return radius_; }
    /// Roughly, the mass of liquid that it can displace over its own.
    [[nodiscard]] double lightness() const { return lightness_; }
    [[nodiscard]] bool is_wet() { return !load().isZero(0); }
    [[nodiscard]] bool may_float_off() { return lightness_ > 1 && is_wet(); }
    /// From its centre, before it has turned.
    [[nodiscard]] const std::vector<Eigen::Vector3d>& points() const { return points_; }

private:
    using Numbers = std::array<double, 83>;
    /// What the scene said of it: its centre of mass, and then its shape, place and first motion.
    using Start = Eigen::Matrix<double, 22, 1>;

    struct Steered {
        Vector centre{};
        std::array<double, 4> turn{};
    };

    static Eigen::Map<Start> start_of(Numbers& numbers) { return Eigen::Map<Start>(&numbers[61]); }

    /// For a state that was saved with another scene. With only another centre of mass it stays
    /// where it is; with another shape, place or first motion it starts afresh.
    void follow_scene() {
        const Start saved = start_of(numbers_);
        const Start given = start_of(as_written_);
        // Another build may round differently.
        const auto agree = [](double a, double b) { return abs(a - b) <= 1e-9 * (1 + abs(a)); };
        if (!std::equal(saved.data() + 3, saved.data() + saved.size(), given.data() + 3, agree)) {
            numbers_ = as_written_;
        } else if (saved != given) {
            centre() += turn().matrix() * (home_ - saved.head<3>());
            start_of(numbers_) = given;
        }
    }

    [[nodiscard]] Eigen::Quaterniond turn_after(const Six& motion, double dt) {
        const Eigen::Vector3d angle = dt * motion.tail<3>();
        const Eigen::Quaterniond step(Eigen::AngleAxisd(angle.norm(), angle.normalized()));
        return dt > 0 ? (step * turn()).normalized() : Eigen::Quaterniond(turn());
    }

    std::size_t index_;
    Body* body_;
    GridSpec grid_;
    double friction_;
    double mass_ = 0;
    double radius_ = 0;
    double lightness_ = 0;
    Vector period_{}; ///< See `Shape`.
    Eigen::Vector3d home_;
    Eigen::Matrix3d inertia_;
    std::vector<Eigen::Vector3d> points_;
    std::vector<Eigen::Vector3d> interior_; ///< From its centre: see `interior_points`.
    Steered steered_;
    Numbers numbers_{};
    Numbers as_written_{};
};

} // namespace undine::detail
