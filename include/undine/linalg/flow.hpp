// The unknowns of a viscous system.
#pragma once

#include <undine/grid/field.hpp>

namespace undine::detail {

/// Three components of velocity, and a pressure if the system has one.
template <class C> struct Flow {
    using Config = C;
    static constexpr std::size_t components = 4;

    FaceFields<C> velocity;
    Fields<C, 1> pressure;

    void resize(std::size_t size, bool with_pressure) {
        velocity.resize(size);
        pressure.resize(with_pressure ? size : 0);
    }

    void resize_like(const Flow& other) { resize(other.velocity[0].size(), other.count() == 4); }

    [[nodiscard]] int count() const { return pressure[0].size() > 0 ? 4 : 3; }
    [[nodiscard]] Field<C>& operator[](int k) { return k < 3 ? velocity[k] : pressure[0]; }
    [[nodiscard]] const Field<C>& operator[](int k) const {
        return k < 3 ? velocity[k] : pressure[0];
    }

    [[nodiscard]] std::array<const RealOf<C>*, 4> in() const {
        return {velocity[0].data(), velocity[1].data(), velocity[2].data(), pressure[0].data()};
    }
    [[nodiscard]] std::array<RealOf<C>*, 4> out() {
        return {velocity[0].data(), velocity[1].data(), velocity[2].data(), pressure[0].data()};
    }
};

} // namespace undine::detail
