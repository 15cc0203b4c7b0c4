// The placement of a scene's object at any time: p → rotation · stretch · p + shift, in metres.
//
// Between keyframes, the stretch and the shift are interpolated linearly, and the rotation as
// `rotation_between` describes. Euler angles are in degrees, and are applied about x, then y, then
// z.
#pragma once

#include <undine/scene/shapes.hpp>

#include <Eigen/Geometry>

#include <numbers>

namespace undine::detail {

inline Eigen::Vector3d to_eigen(const Vector& v) { return {v[0], v[1], v[2]}; }
inline Vector from_eigen(const Eigen::Vector3d& v) { return {v[0], v[1], v[2]}; }

/// p goes to linear * p + shift. (Eigen's own Transform does not compile under nvcc's checks.)
struct AffineMap {
    Eigen::Matrix3d linear = Eigen::Matrix3d::Identity();
    Eigen::Vector3d shift = Eigen::Vector3d::Zero();
};

/// A stretch, then a rotation, then a shift.
struct Placement {
    Eigen::Matrix3d stretch = Eigen::Matrix3d::Identity();
    Eigen::Matrix3d rotation = Eigen::Matrix3d::Identity();
    Eigen::Vector3d shift = Eigen::Vector3d::Zero();

    [[nodiscard]] AffineMap map() const { return {rotation * stretch, shift}; }
};

inline Eigen::Matrix3d rotation_of(const Vector& degrees) {
    Eigen::Matrix3d rotation = Eigen::Matrix3d::Identity();
    for (int axis = 0; axis < 3; ++axis) {
        const double angle = degrees[axis] * std::numbers::pi / 180;
        rotation = Eigen::AngleAxisd(angle, Eigen::Vector3d::Unit(axis)).matrix() * rotation;
    }
    return rotation;
}

/// Factors a matrix by Gram-Schmidt, which leaves any mirroring and shear in the stretch.
inline Placement placement_of(const Matrix& matrix) {
    Eigen::Matrix3d linear;
    Placement placement;
    for (int row = 0; row < 3; ++row) {
        linear.row(row) = Eigen::RowVector3d(matrix[row].data());
        placement.shift[row] = matrix[row][3];
    }
    const Eigen::Vector3d x = linear.col(0).normalized();
    const Eigen::Vector3d z = x.cross(linear.col(1)).normalized();
    placement.rotation << x, z.cross(x), z;
    placement.stretch = placement.rotation.transpose() * linear;
    return placement;
}

inline Matrix matrix_of(const AffineMap& map) {
    Matrix matrix{{{}, {}, {}, {0, 0, 0, 1}}};
    for (int row = 0; row < 3; ++row) {
        matrix[row] = {map.linear(row, 0), map.linear(row, 1), map.linear(row, 2), map.shift[row]};
    }
    return matrix;
}

/// Whether two stretches agree to within the rounding of a matrix of floats.
inline bool is_same_stretch(const Eigen::Matrix3d& a, const Eigen::Matrix3d& b) {
    return a.isApprox(b, 1e-5);
}

/// `pose`, with what it leaves out taken from the object.
inline PoseKeyframe with_object_defaults(const Object& object, PoseKeyframe pose) {
    if (!pose.matrix && !object.matrix) {
        pose.scale = pose.scale.value_or(object.scale.value_or(Vector{1, 1, 1}));
        pose.rotate = pose.rotate.value_or(object.rotate.value_or(Vector{}));
        pose.translate = pose.translate.value_or(object.translate.value_or(Vector{}));
    } else if (!pose.matrix) {
        pose.matrix = object.matrix;
    }
    return pose;
}

inline Placement placement_of(const PoseKeyframe& pose) {
    if (pose.matrix) {
        return placement_of(*pose.matrix);
    }
    return {to_eigen(pose.scale.value_or(Vector{1, 1, 1})).asDiagonal(),
            rotation_of(pose.rotate.value_or(Vector{})),
            to_eigen(pose.translate.value_or(Vector{}))};
}

/// Interpolates along the shortest arc (slerp). If only one Euler angle differs, that angle is
/// interpolated instead, so that whole turns are kept.
inline Eigen::Matrix3d rotation_between(const PoseKeyframe& from, const PoseKeyframe& to,
                                        double share) {
    if (from.rotate && to.rotate && std::ranges::count(*to.rotate - *from.rotate, 0.0) >= 2) {
        return rotation_of(*from.rotate + share * (*to.rotate - *from.rotate));
    }
    const Eigen::Quaterniond first(placement_of(from).rotation);
    return first.slerp(share, Eigen::Quaterniond(placement_of(to).rotation)).normalized().matrix();
}

/// The map from the object's own frame into the scene, at a playback time.
inline Placement placement_at(const Object& object, double time) {
    if (object.keyframes.empty()) {
        return placement_of(with_object_defaults(object, {}));
    }
    const KeySpan span = span_at(object.keyframes, time);
    const PoseKeyframe from = with_object_defaults(object, object.keyframes[span.first]);
    const PoseKeyframe to = with_object_defaults(object, object.keyframes[span.second]);
    const Placement first = placement_of(from);
    const Placement second = placement_of(to);
    return {first.stretch + span.share * (second.stretch - first.stretch),
            rotation_between(from, to, span.share),
            first.shift + span.share * (second.shift - first.shift)};
}

} // namespace undine::detail
