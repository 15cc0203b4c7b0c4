// A hash map of sparse blocks of 8³ voxels, and helpers for indexing and trilinear interpolation.
#pragma once

#include <undine/core/vec.hpp>
#include <undine/surface/loops.hpp>

#include <cstdint>
#include <vector>

namespace undine::detail::meshing {
using math::ramp;

using Point = Vec3<float>;

/// A value for each voxel of a block, x fastest.
using Values = std::array<float, 512>;

inline Int3 floor_of(const auto& p) {
    return {static_cast<int>(std::floor(p[0])), static_cast<int>(std::floor(p[1])),
            static_cast<int>(std::floor(p[2]))};
}

template <class T> constexpr Vec3<T> all_axes(T value) { return {value, value, value}; }

constexpr Int3 block_of(const Int3& at) { return {at[0] >> 3, at[1] >> 3, at[2] >> 3}; }
constexpr int index_in_block(const Int3& at) {
    return cube_index({at[0] & 7, at[1] & 7, at[2] & 7}, 8);
}
constexpr bool same(const Int3& a, const Int3& b) {
    return a[0] == b[0] && a[1] == b[1] && a[2] == b[2];
}

/// The weights of a cube's corners at `share` of the way across it, in `cube_coordinates` order.
template <class T> std::array<T, 8> corner_weights(const Vec3<T>& share) {
    const Vec3<T> rest = all_axes(T(1)) - share;
    std::array<T, 8> weights; // NOLINT(cppcoreguidelines-pro-type-member-init)
    UNDINE_UNROLL
    for (int corner = 0; corner < 8; ++corner) {
        weights[corner] = ((corner & 1) != 0 ? share : rest)[0] *
                          ((corner & 2) != 0 ? share : rest)[1] *
                          ((corner & 4) != 0 ? share : rest)[2];
    }
    return weights;
}

template <class T> struct ValueAndGradient {
    T value;
    Vec3<T> gradient; ///< Per edge length of the cube.
};

template <class T> ValueAndGradient<T> trilinear(const std::array<T, 8>& at, const Vec3<T>& share) {
    const auto plane = [&](int first) {
        const T near = mix(at[first], at[first + 1], share[0]);
        const T far = mix(at[first + 2], at[first + 3], share[0]);
        return Vec3<T>{mix(near, far, share[1]),
                       mix(at[first + 1] - at[first], at[first + 3] - at[first + 2], share[1]),
                       far - near};
    };
    const Vec3<T> low = plane(0);
    const Vec3<T> rise = plane(4) - low;
    const Vec3<T> middle = low + share[2] * rise;
    return {middle[0], {middle[1], middle[2], rise[0]}};
}

/// Calls `visit(point)` for each integer point of a box, including both corners.
void for_box(const Int3& low, const Int3& high, const auto& visit) {
    for (int z = low[2]; z <= high[2]; ++z) {
        for (int y = low[1]; y <= high[1]; ++y) {
            for (int x = low[0]; x <= high[0]; ++x) {
                visit(Int3{x, y, z});
            }
        }
    }
}

/// Numbers blocks in the order in which their keys are added. It uses linear probing.
class BlockMap {
public:
    /// The block's index, or -1 if the key is absent.
    [[nodiscard]] int find(const Int3& key) const { return slots_[slot_of(key)].index; }

    /// Adds the key if it is absent, and returns the block's index.
    int add(const Int3& key) {
        if (const int known = find(key); known >= 0) {
            return known;
        }
        keys_.push_back(key);
        std::size_t first = keys_.size() - 1;
        if (4 * keys_.size() > slots_.size()) {
            slots_.assign(4 * slots_.size(), {});
            first = 0;
        }
        for (std::size_t i = first; i < keys_.size(); ++i) {
            slots_[slot_of(keys_[i])] = {keys_[i], static_cast<int>(i)};
        }
        return static_cast<int>(keys_.size()) - 1;
    }

    [[nodiscard]] std::size_t size() const { return keys_.size(); }
    [[nodiscard]] const Int3& key(std::size_t index) const { return keys_[index]; }

private:
    struct Slot {
        Int3 key{};
        int index = -1;
    };

    [[nodiscard]] std::size_t slot_of(const Int3& key) const {
        const Vec3<std::uint64_t> bits = convert<std::uint64_t>(key);
        std::size_t slot = (bits[0] * 0x9e3779b97f4a7c15U + bits[1] * 0xc2b2ae3d27d4eb4fU +
                            bits[2] * 0x165667b19e3779f9U) >>
                           32U;
        for (;; ++slot) {
            slot &= slots_.size() - 1;
            if (slots_[slot].index < 0 || same(slots_[slot].key, key)) {
                return slot;
            }
        }
    }

    std::vector<Int3> keys_;
    std::vector<Slot> slots_ = std::vector<Slot>(256);
};

} // namespace undine::detail::meshing
