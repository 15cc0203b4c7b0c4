// A small grid whose cells a test can name by their coordinates, on any backend.
#pragma once

#include "support/emulated_gpu.hpp"
#include "support/numbers.hpp"

#include <undine/backend/cpu.hpp>
#include <undine/grid/field.hpp>

namespace test {

/// Every property holds for each of these.
using Configs = std::tuple<Config<float, Cpu, 8>, Config<double, Cpu, 8>,
                           Config<float, EmulatedGpu, 8>, Config<double, EmulatedGpu, 8>>;

template <class C> constexpr double by_precision(double in_float, double in_double) {
    return std::same_as<RealOf<C>, float> ? in_float : in_double;
}

/// A box of bricks from the origin.
template <class C> struct Grid {
    using Real = RealOf<C>;
    static constexpr int n = C::brick_size;

    BackendOf<C> backend;
    Topology<C> topology;
    Int3 bricks;
    std::array<bool, 3> periodic;

    explicit Grid(const Int3& size, const std::array<bool, 3>& wraps = {})
        : bricks(size), periodic(wraps) {
        std::vector<BrickKey> keys(static_cast<std::size_t>(size[0]) * size[1] * size[2]);
        for (int i = 0; i < static_cast<int>(keys.size()); ++i) {
            keys[i] = key_of(brick_at(i));
        }
        Array<C, BrickKey> uploaded;
        uploaded.upload(keys);
        topology.assign(
            backend, "test", uploaded,
            {wraps[0] ? n * size[0] : 0, wraps[1] ? n * size[1] : 0, wraps[2] ? n * size[2] : 0});
    }

    [[nodiscard]] static constexpr int begin() { return C::brick_cells; }
    [[nodiscard]] int end() const { return static_cast<int>(topology.field_size()); }

    [[nodiscard]] Int3 brick_at(int i) const {
        return {i % bricks[0], i / bricks[0] % bricks[1], i / bricks[0] / bricks[1]};
    }

    [[nodiscard]] Int3 cell(int index) const {
        return n * brick_at(index / C::brick_cells - 1) +
               cube_coordinates(index % C::brick_cells, n);
    }

    /// 0, in the empty brick, for a cell outside the box.
    [[nodiscard]] int index(Int3 at) const {
        for (int axis = 0; axis < 3; ++axis) {
            const int size = n * bricks[axis];
            at[axis] = periodic[axis] ? (at[axis] + size) % size : at[axis];
            if (at[axis] < 0 || at[axis] >= size) {
                return 0;
            }
        }
        const int brick = 1 + at[0] / n + bricks[0] * (at[1] / n + bricks[1] * (at[2] / n));
        return brick * C::brick_cells + cube_index({at[0] % n, at[1] % n, at[2] % n}, n);
    }

    /// Sets each cell to `value(index)`, and returns the same on the host.
    template <class Value> std::vector<Real> fill(Field<C>& field, const Value& value) const {
        std::vector<Real> values(end());
        for (int i = begin(); i < end(); ++i) {
            values[i] = static_cast<Real>(value(i));
        }
        field.upload(values);
        return values;
    }
};

/// All the components of a vector, one after another, on the host.
template <class Values> std::vector<double> flattened(const Values& values) {
    std::vector<double> all;
    for (int k = 0; k < values.count(); ++k) {
        const auto part = values[k].download();
        all.insert(all.end(), part.begin(), part.end());
    }
    return all;
}

/// |x·Ay − y·Ax| over the lesser of x·Ax and y·Ay, which is negative unless both are positive.
template <class Backend, class Operator, class Values>
double asymmetry(Backend& backend, Operator&& matrix, const Values& x, const Values& y) {
    std::array<std::vector<double>, 2> images;
    for (int k = 0; k < 2; ++k) {
        Values image;
        image.resize_like(x);
        matrix.apply(backend, "test", k == 0 ? x : y, image);
        images[k] = flattened(image);
    }
    const double gap = inner(flattened(x), images[1]) - inner(flattened(y), images[0]);
    return (std::abs(gap) + 1e-300) /
           std::min(inner(flattened(x), images[0]), inner(flattened(y), images[1]));
}

/// |b − A x| over |b|.
template <class Backend, class Operator, class Values>
double relative_residual(Backend& backend, Operator&& matrix, const Values& x, const Values& b) {
    Values image;
    image.resize_like(x);
    matrix.apply(backend, "test", x, image);
    std::vector<double> residual = flattened(b);
    std::ranges::transform(residual, flattened(image), residual.begin(), std::minus{});
    return std::sqrt(inner(residual, residual) / inner(flattened(b), flattened(b)));
}

} // namespace test
