// The colliders that have a mass, as a substep sees them.
#pragma once

#include <undine/geometry/body.hpp>
#include <undine/geometry/body_state.hpp>
#include <undine/geometry/span.hpp>
#include <undine/scene/scene.hpp>

#include <functional>
#include <span>

namespace undine::detail {

/// Over one substep, a free point's velocity becomes `kept` times itself, plus both kicks.
struct Kicks {
    double kept = 1;
    Vector gravity{}; ///< m/s
    /// m/s that force fields add at a point, which is in cells. Empty if there are none.
    std::function<Vector(const Vector&)> fields{};
};

/// A region of liquid that no air touches, whose volume floating bodies must not change.
struct Chamber {
    int root = 0;      ///< The cell that names it: see `SealedRegions`.
    double influx = 0; ///< m³/s that walls and inflows, as they now move, press into it.
    /// For each collider, the load of one pascal throughout the chamber.
    std::vector<Load> unit_loads{};
    double pressure = 0; ///< Pa: the mean, which `FloatingBodies::settles` finds.
};

/// A substep calls `begin`, then `settles` after each solve of the liquid until that is true, and
/// then `commit`. Nothing that lasts changes before `commit`.
class FloatingBodies {
public:
    FloatingBodies() = default;
    FloatingBodies(const FloatingBodies&) = delete;
    FloatingBodies(FloatingBodies&&) = delete;
    FloatingBodies& operator=(const FloatingBodies&) = delete;
    FloatingBodies& operator=(FloatingBodies&&) = delete;
    virtual ~FloatingBodies() = default;

    /// Gives each body a first motion. `speed` is the liquid's highest, in m/s.
    virtual void begin(const Span& span, const Kicks& kicks, double speed) = 0;
    /// For each collider, the m/s by which that motion changes its centre's velocity, if it floats.
    [[nodiscard]] virtual std::vector<Vector> gains() = 0;
    /// Takes a load for each collider. If it is false, the bodies have a new motion to try.
    /// Otherwise each load has become the one that agrees with the motion, and has the chambers'
    /// pressures in it.
    virtual bool settles(std::vector<Load>& loads, std::vector<Chamber>& chambers,
                         std::vector<Event>& events) = 0;
    /// The load of a substep that is a `sliver` is no guide to the next one's.
    virtual void commit(bool sliver) = 0;
    /// Puts each `Body` where its lasting state says, with no motion.
    virtual void rest() = 0;

    /// m/s, of any point of a body that is in the domain.
    [[nodiscard]] virtual double top_speed() = 0;
    /// Without their names. It calls `rest`.
    [[nodiscard]] virtual std::vector<BodyState> states() = 0;
    /// The lasting state of a collider; empty if it does not float.
    [[nodiscard]] virtual std::span<double> numbers(std::size_t collider) = 0;
    /// N·s, and N·m·s about the centre of mass, which the next substep takes.
    virtual void push(std::size_t collider, const Vector& impulse, const Vector& angular) = 0;
};

} // namespace undine::detail
