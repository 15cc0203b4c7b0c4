// One floating rigid body: its mass properties, and the state that lasts between substeps.
//
// Its velocity is the 6-vector (v, ω) at the centre of mass, in scene axes. With orientation R and
// inertia tensor I₀, its mass matrix is diag(m, R I₀ Rᵀ). A substep moves it by
//
//   x′ = x + v dt,   R′ = exp([ω]× dt) R
#pragma once

#include <undine/core/error.hpp>
#include <undine/objects/rigid/body_state.hpp>
#include <undine/objects/rigid/mass_shape.hpp>
#include <undine/scene/grid_spec.hpp>
#include <undine/scene/validate_objects.hpp>

#include <functional>

namespace undine::detail {

/// A velocity and an angular velocity, a momentum and an angular momentum, or a force and a torque.
using Vector6 = Eigen::Matrix<double, 6, 1>;
using Matrix6 = Eigen::Matrix<double, 6, 6>;

/// Positions are in cells. Everything else is in SI units and scene axes.
class RigidBody {
public:
    /// `object` must be posed as the scene places it, and must outlive this.
    RigidBody(const Collider& collider, std::size_t index, AnimatedObject& object,
              const GridSpec& grid, double liquid_density)
        : index_(index), object_(&object), grid_(grid), friction_(collider.contact_friction) {
        const std::vector<PosedShape> shapes = object.shapes_at(0);
        const MassShape summed = mass_shape_of(shapes[0]);
        const MassShape shape = without_overlaps(summed, shapes[0]);
        const double cell = grid.cell_size;
        period_ = shapes[0].shape.period;
        require_key(collider.mass || shape.volume > 0, element_path("collider", index), "density",
                    "needs a shape with an inside, and this one is open; give its mass instead");
        mass_ =
            collider.mass.value_or(collider.density.value_or(0) * shape.volume * std::pow(cell, 3));
        const AffineMap placement = placement_at(collider, 0).map();
        initial_centre_ = collider.center_of_mass
                              ? (placement.linear * to_eigen(*collider.center_of_mass) +
                                 placement.shift - to_eigen(grid.origin)) /
                                    cell
                              : shape.centre;
        // The trace is slightly enlarged, so that even a needle's inertia tensor is invertible.
        inertia_ =
            mass_ * cell * cell *
            (1.000001 * shape.covariance.trace() * Eigen::Matrix3d::Identity() - shape.covariance);
        for (const Vector& point : surface_points(shapes)) {
            points_.emplace_back(to_eigen(point) - initial_centre_);
            radius_ = std::max(radius_, points_.back().norm());
        }
        for (const Vector& point : interior_points(shapes[0].shape)) {
            interior_.emplace_back(to_eigen(point) - initial_centre_);
        }
        // A box of the same covariance estimates the volume that a hull or a plate displaces.
        const double bulk =
            std::max({shape.volume, std::sqrt(std::max(1728 * shape.covariance.determinant(), 0.0)),
                      0.1 * std::pow(radius_, 3)});
        density_ratio_ = liquid_density * bulk * std::pow(cell, 3) / mass_;
        // That overestimates a thin-walled shape, which can displace no more than its bounds hold.
        const Vector size = shapes[0].shape.high - shapes[0].shape.low;
        const double bounded = shapes.size() == 1 ? size[0] * size[1] * size[2] : bulk;
        can_float_ = density_ratio_ * std::min(bounded / bulk, 1.0) > 1;

        centre() = initial_centre_;
        orientation() = Eigen::Quaterniond::Identity();
        velocity() << to_eigen(collider.velocity.value_or(Vector{})),
            to_eigen(collider.angular_velocity.value_or(Vector{}));
        start_of(numbers_) << initial_centre_, summed.centre, summed.covariance.trace(), velocity(),
            placement.linear.col(0), placement.linear.col(1), placement.linear.col(2);
        initial_numbers_ = numbers_;
    }

    /// The lasting state. Checkpoints hold these numbers, so their order must never change.
    [[nodiscard]] std::span<double> numbers() { return numbers_; }
    Eigen::Map<Eigen::Vector3d> centre() { return Eigen::Map<Eigen::Vector3d>(numbers_.data()); }
    /// The rotation from the pose that the scene gives the body.
    Eigen::Map<Eigen::Quaterniond> orientation() {
        return Eigen::Map<Eigen::Quaterniond>(&numbers_[3]);
    }
    Eigen::Map<Vector6> velocity() { return Eigen::Map<Vector6>(&numbers_[7]); }
    /// Momentum that the body has received, but that its velocity does not show yet.
    Eigen::Map<Vector6> pending_momentum() { return Eigen::Map<Vector6>(&numbers_[13]); }
    /// The liquid's force and torque on the body in the last substep.
    Eigen::Map<Vector6> load() { return Eigen::Map<Vector6>(&numbers_[19]); }
    /// The current estimate of the added mass: how the liquid's impulse in a substep opposes the
    /// body's velocity.
    Eigen::Map<Matrix6> added_mass() { return Eigen::Map<Matrix6>(&numbers_[25]); }

    /// The mass matrix without added mass, after `ahead` more seconds at the present angular
    /// velocity.
    [[nodiscard]] Matrix6 mass_matrix(double ahead) {
        const Eigen::Matrix3d rotation = orientation_after(velocity(), ahead).matrix();
        Matrix6 matrix = mass_ * Matrix6::Identity();
        matrix.bottomRightCorner<3, 3>() = rotation * inertia_ * rotation.transpose();
        return matrix;
    }

    /// The impulse, and the angular impulse, of a field that adds `kick_at(point)` m/s to each
    /// point. A uniform field does not turn the body.
    [[nodiscard]] Vector6 impulse_of(const std::function<Vector(const Vector&)>& kick_at) {
        const std::vector<Eigen::Vector3d>& samples = interior_.empty() ? points_ : interior_;
        const Eigen::Matrix3d rotation = orientation().matrix();
        const auto count = static_cast<double>(samples.size());
        Eigen::Vector3d mean_arm = Eigen::Vector3d::Zero();
        Vector6 mean = Vector6::Zero();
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

    /// A bound on the speed of any point of the body under `motion`, in m/s.
    [[nodiscard]] double top_speed(const Vector6& motion) const {
        return motion.head<3>().norm() + motion.tail<3>().norm() * radius_ * grid_.cell_size;
    }

    /// Poses the `AnimatedObject` where the body will be after `dt` of `motion`. It is not inlined,
    /// because a restored body must get bitwise the same pose, and a second copy of this arithmetic
    /// might use different fused multiply-adds.
    UNDINE_NOINLINE void pose_after(const Vector6& motion, double dt) {
        const Eigen::Quaterniond after = orientation_after(motion, dt);
        const Eigen::Vector3d travel = dt / grid_.cell_size * motion.head<3>();
        trial_pose_ = {from_eigen(centre() + travel), {after.x(), after.y(), after.z(), after.w()}};
        for (int axis = 0; axis < 3; ++axis) {
            if (period_[axis] > 0 && dt > 0) {
                trial_pose_.centre[axis] -=
                    period_[axis] * std::floor(trial_pose_.centre[axis] / period_[axis]);
            }
        }
        const Eigen::Matrix3d onward =
            (after * orientation().conjugate()).normalized().matrix() - Eigen::Matrix3d::Identity();
        RigidMotion rigid_motion;
        rigid_motion.map.origin = from_eigen(initial_centre_);
        rigid_motion.map.at_origin = trial_pose_.centre;
        ShapeMotion& mover = rigid_motion.mover;
        mover.moves = dt > 0;
        mover.speed_per_cell = dt > 0 ? grid_.cell_size / dt : 0;
        mover.displacement = {from_eigen(centre()), {}, from_eigen(travel)};
        mover.centred_displacement = mover.displacement;
        for (int axis = 0; axis < 3; ++axis) {
            rigid_motion.map.rows[axis] = from_eigen(after.matrix().row(axis));
            mover.displacement.rows[axis] = from_eigen(onward.row(axis));
            mover.centred_displacement.rows[axis] =
                cross(along(axis, dt), from_eigen(motion.tail<3>()));
        }
        object_->carry(rigid_motion);
    }

    /// Poses the `AnimatedObject` where the lasting state says, with no motion.
    void rest() {
        reconcile_with_scene();
        pose_after(Vector6::Zero(), 0);
    }

    /// Accepts the pose from the last `pose_after`, with `motion` as the new velocity. Any part of
    /// `momentum` that this velocity does not account for stays pending.
    void advance(const Vector6& motion, const Vector6& momentum) {
        orientation() = Eigen::Map<const Eigen::Quaterniond>(trial_pose_.orientation.data());
        centre() = to_eigen(trial_pose_.centre);
        velocity() = motion;
        pending_momentum() = momentum - mass_matrix(0) * motion;
        rest();
    }

    /// The state to report. Call `rest` first.
    [[nodiscard]] BodyState state() {
        return {{},
                index_,
                mass_,
                object_->matrix_at(0),
                grid_.origin + grid_.cell_size * from_eigen(centre()),
                from_eigen(velocity().head<3>()),
                from_eigen(velocity().tail<3>())};
    }

    [[nodiscard]] std::size_t index() const { return index_; }
    [[nodiscard]] double mass() const { return mass_; }
    [[nodiscard]] double friction() const { return friction_; }
    /// The distance from the centre of mass to the furthest surface point, in cells.
    [[nodiscard]] double radius() const { return radius_; }
    /// Roughly the liquid's density over the body's: the mass that it can displace over its own.
    [[nodiscard]] double density_ratio() const { return density_ratio_; }
    [[nodiscard]] bool is_wet() { return !load().isZero(0); }
    [[nodiscard]] bool may_float_off() { return can_float_ && is_wet(); }
    /// The surface points, relative to the centre of mass and before any rotation.
    [[nodiscard]] const std::vector<Eigen::Vector3d>& points() const { return points_; }

private:
    using Numbers = std::array<double, 83>;
    /// The scene's description of the body: its centre of mass, and then its shape, placement and
    /// initial velocity.
    using Start = Eigen::Matrix<double, 22, 1>;

    struct TrialPose {
        Vector centre{};
        std::array<double, 4> orientation{};
    };

    static Eigen::Map<Start> start_of(Numbers& numbers) { return Eigen::Map<Start>(&numbers[61]); }

    /// Reconciles a state that was saved with another scene. If only the centre of mass differs,
    /// the body stays where it is. With another shape, placement or initial velocity, it starts
    /// afresh.
    void reconcile_with_scene() {
        const Start saved = start_of(numbers_);
        const Start given = start_of(initial_numbers_);
        // Another build may round differently.
        const auto agree = [](double a, double b) { return abs(a - b) <= 1e-9 * (1 + abs(a)); };
        if (!std::equal(saved.data() + 3, saved.data() + saved.size(), given.data() + 3, agree)) {
            numbers_ = initial_numbers_;
        } else if (saved != given) {
            centre() += orientation().matrix() * (initial_centre_ - saved.head<3>());
            start_of(numbers_) = given;
        }
    }

    [[nodiscard]] Eigen::Quaterniond orientation_after(const Vector6& motion, double dt) {
        const Eigen::Vector3d angle = dt * motion.tail<3>();
        const Eigen::Quaterniond step(Eigen::AngleAxisd(angle.norm(), angle.normalized()));
        return dt > 0 ? (step * orientation()).normalized() : Eigen::Quaterniond(orientation());
    }

    std::size_t index_;
    AnimatedObject* object_;
    GridSpec grid_;
    double friction_;
    double mass_ = 0;
    double radius_ = 0;
    double density_ratio_ = 0;
    bool can_float_ = false;
    Vector period_{}; ///< Cells after which the shape repeats along each axis, or 0.
    Eigen::Vector3d initial_centre_;
    Eigen::Matrix3d inertia_;
    std::vector<Eigen::Vector3d> points_;
    std::vector<Eigen::Vector3d> interior_; ///< Mass samples, relative to the centre of mass.
    TrialPose trial_pose_;
    Numbers numbers_{};
    Numbers initial_numbers_{};
};

} // namespace undine::detail
