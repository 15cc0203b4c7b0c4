// The interface through which a substep drives the floating bodies, which are the colliders that
// have a mass. rigid_coupling.hpp implements it.
#pragma once

#include <undine/objects/animated_object.hpp>
#include <undine/objects/rigid/body_state.hpp>
#include <undine/objects/substep_span.hpp>
#include <undine/scene/scene.hpp>

#include <functional>
#include <span>

namespace undine::detail {

/// The effect of drag and body forces. Over one substep, a free point's velocity v becomes kept × v
/// + gravity + fields(point).
struct Kicks {
    double kept = 1;
    Vector gravity{}; ///< m/s
    /// m/s that force fields add at a point, which is in cells. Empty if there are none.
    std::function<Vector(const Vector&)> fields{};
};

/// A region of liquid that no air touches, whose volume floating bodies must not change.
struct Chamber {
    int root = 0;      ///< The cell that identifies the region in `SealedRegions`.
    double influx = 0; ///< m³/s that walls and inflows, as they now move, press into it.
    /// For each collider, the load of one pascal throughout the chamber.
    std::vector<Load> unit_loads{};
    double pressure = 0; ///< The mean pressure in Pa, which `FloatingBodies::converges` finds.
};

/// A substep calls `begin`, then `converges` after each solve of the liquid until it returns true,
/// and then `commit`. No lasting state changes before `commit`.
class FloatingBodies {
public:
    FloatingBodies() = default;
    FloatingBodies(const FloatingBodies&) = delete;
    FloatingBodies(FloatingBodies&&) = delete;
    FloatingBodies& operator=(const FloatingBodies&) = delete;
    FloatingBodies& operator=(FloatingBodies&&) = delete;
    virtual ~FloatingBodies() = default;

    /// Gives each body its first trial motion. `speed` is the liquid's top speed, in m/s.
    virtual void begin(const Span& span, const Kicks& kicks, double speed) = 0;
    /// For each collider, the change that the trial motion makes to its centre's velocity, in m/s.
    /// It is zero for a collider that does not float.
    [[nodiscard]] virtual std::vector<Vector> gains() = 0;
    /// Takes the liquid's load on each collider. If it returns false, the bodies have a new trial
    /// motion. Otherwise each load has been corrected to agree with the motion, and includes the
    /// chambers' pressures.
    virtual bool converges(std::vector<Load>& loads, std::vector<Chamber>& chambers,
                           std::vector<Event>& events) = 0;
    /// Advances the bodies. A `sliver` is a very short substep, whose load and added mass are not
    /// kept, since they are no guide to the next substep's.
    virtual void commit(bool sliver) = 0;
    /// Puts each `AnimatedObject` where its lasting state says, with no motion.
    virtual void rest() = 0;

    /// A bound on the speed of any point of a body that is in the domain, in m/s.
    [[nodiscard]] virtual double top_speed() = 0;
    /// The bodies' states, with their names left empty. It calls `rest`.
    [[nodiscard]] virtual std::vector<BodyState> states() = 0;
    /// The lasting state of a collider; empty if it does not float.
    [[nodiscard]] virtual std::span<double> numbers(std::size_t collider) = 0;
    /// Gives a body an impulse in N·s, and an angular impulse about its centre of mass in N·m·s.
    /// They take effect in the next substep.
    virtual void push(std::size_t collider, const Vector& impulse, const Vector& angular) = 0;
};

} // namespace undine::detail
