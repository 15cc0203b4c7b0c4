// A dense block of samples, with the few operations that turn particles into a smooth field.
#pragma once

#include <undine/core/vec.hpp>

#include <oneapi/tbb/parallel_for.h>

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

namespace undine::detail::rendering {

/// Sample (i, j, k) lies at the point (i, j, k). Points beyond the block count as on its faces.
class Voxels {
public:
    Voxels() = default;
    /// At least 2 samples along each axis, all zero.
    explicit Voxels(const Int3& size)
        : size_(size), strides_{1, size[0], size[0] * size[1]},
          values_(static_cast<std::size_t>(strides_[2]) * size[2]) {}

    [[nodiscard]] const Int3& size() const { return size_; }
    float& operator[](const Int3& at) { return values_[dot(at, strides_)]; }
    float operator[](const Int3& at) const { return values_[dot(at, strides_)]; }

    /// Sets every sample to `value_at(its coordinates)`, in parallel.
    void fill(const auto& value_at) {
        tbb::parallel_for(0, size_[2], [&](int k) {
            for (int j = 0; j < size_[1]; ++j) {
                for (int i = 0; i < size_[0]; ++i) {
                    (*this)[{i, j, k}] = static_cast<float>(value_at(Int3{i, j, k}));
                }
            }
        });
    }

    [[nodiscard]] float sample(const Vector& point) const {
        const auto [first, share] = locate(point);
        const auto row = [&, x = share[0]](int start) {
            return mix(values_[start], values_[start + 1], x);
        };
        const int above = first + strides_[2];
        return mix(mix(row(first), row(first + strides_[1]), share[1]),
                   mix(row(above), row(above + strides_[1]), share[1]), share[2]);
    }

    /// The transpose of `sample`.
    void deposit(const Vector& point, float amount) {
        const auto [first, share] = locate(point);
        for (int corner = 0; corner < 8; ++corner) {
            const Int3 offset = cube_coordinates(corner, 2);
            float part = amount;
            for (int axis = 0; axis < 3; ++axis) {
                part *= offset[axis] == 1 ? share[axis] : 1 - share[axis];
            }
            values_[first + dot(offset, strides_)] += part;
        }
    }

    /// A binomial filter with a standard deviation of one sample.
    void blur() {
        Voxels blurred(size_);
        for (int axis = 0; axis < 3; ++axis) {
            blurred.fill([&](const Int3& at) {
                const int centre = dot(at, strides_);
                const auto pair = [&](int away) {
                    const int below = std::min(away, at[axis]);
                    const int above = std::min(away, size_[axis] - 1 - at[axis]);
                    return values_[centre - below * strides_[axis]] +
                           values_[centre + above * strides_[axis]];
                };
                return (6 * values_[centre] + 4 * pair(1) + pair(2)) / 16;
            });
            std::swap(values_, blurred.values_);
        }
    }

private:
    /// The index of the lowest of the eight samples around a point, and the point's place there.
    [[nodiscard]] std::pair<int, Vec3<float>> locate(const Vector& point) const {
        std::pair<int, Vec3<float>> place;
        for (int axis = 0; axis < 3; ++axis) {
            const double inside = clamp(point[axis], 0.0, size_[axis] - 1.001);
            const int low = static_cast<int>(inside);
            place.first += low * strides_[axis];
            place.second[axis] = static_cast<float>(inside - low);
        }
        return place;
    }

    Int3 size_{};
    Int3 strides_{};
    std::vector<float> values_;
};

} // namespace undine::detail::rendering
