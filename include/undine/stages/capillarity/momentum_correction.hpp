// Conservation of momentum for each free component: a connected piece of liquid that touches no
// wall or inflow.
//
// A drop's tension and pressure exert no net force. On a grid they only nearly cancel, and the
// remainder makes the drop wander. So each free component gets back the momentum that the solves
// changed, and the centre of mass that the density projection moved:
//
//   u ← u − Σ m (u − u_before) / Σ m,    shift ← shift − Σ m shift / Σ m − g dt² / (2 h)
//
// The sums are over the component's faces, whose mass is m. Velocities are in m/s, shifts are in
// cells of size h, and the last term keeps free fall on its parabola.
//
// They exert no net torque either, so the rigid rotation ω × r is removed too, with
//
//   ω = I⁻¹ Σ m r × (u − u_before),
//
// where r is measured from the centre of mass, and I is the inertia tensor. That is left out in a
// periodic domain, round which a component may wrap.
#pragma once

#include <undine/core/symmetric_system.hpp>
#include <undine/geometry/free_fall.hpp>
#include <undine/linalg/sealed_regions.hpp>
#include <undine/stages/liquid_fields.hpp>

namespace undine::detail {

/// Builds a graph of the cells that own a face with particles, as a Poisson matrix with a Dirichlet
/// term at each wall or inflow. The matrix's sealed regions are then the free components.
template <class Real> struct LinkOccupiedCells {
    Vec3<const Real*> aperture;
    Vec3<const Real*> role;
    Vec3<const Real*> weight;
    Vec3<Real*> coupling;
    Real* dirichlet;

    [[nodiscard]] auto halo() const { return std::tie(aperture, weight); }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        const Lane zero = lanes<Lane>(0);
        const Lane one = lanes<Lane>(1);
        const auto occupied =
            site.load(weight[0]) + site.load(weight[1]) + site.load(weight[2]) > zero;
        Lane least_open = one;
        UNDINE_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            const Lane other = site.load(weight[0], axis, 0) + site.load(weight[1], axis, 0) +
                               site.load(weight[2], axis, 0);
            site.store(coupling[axis], select(occupied && other > zero, one, zero));
            const Lane low = min(site.load(aperture[axis]), site.load(role[axis]));
            const Lane high = site.load(aperture[axis], axis, 1);
            // The empty brick is closed, but is a wall only if particles have come near it.
            least_open =
                min(least_open, select(site.load(weight[axis]) > zero, min(low, high), one));
        }
        site.store(dirichlet, select(least_open < one, one, zero));
    }
};

/// One component's sums, in fixed point so that the order of threads does not matter.
struct ComponentSums {
    static constexpr double unit = 0x1p-26;
    static constexpr double arm_unit = 16;
    /// In particles. The moments of a heavier component could overflow, and it hardly turns.
    static constexpr double heaviest_turned = 1e6;

    AtomicSum mass = 0;
    Vec3<AtomicSum> gain{};  ///< The momentum gained, as mass × cells per substep.
    Vec3<AtomicSum> shift{}; ///< Mass × displacement in cells.

    // Moments about the root cell, with r in units of `arm_unit` cells.
    Vec3<AtomicSum> first_moment{}; ///< Σ m r.
    Vec3<AtomicSum> squares{};      ///< Σ m r_k².
    Vec3<AtomicSum> products{};     ///< Σ m r_a r_b, for the two axes across k.
    Vec3<AtomicSum> angular_gain{}; ///< Σ m r × gain.

    UNDINE_HD static void add(AtomicSum& sum, double value) {
        if (value != 0 && abs(value) < 1e9) {
            atomic_add(&sum,
                       static_cast<AtomicSum>(static_cast<long long>(floor(value / unit + 0.5))));
        }
    }

    [[nodiscard]] UNDINE_HD double per_mass(AtomicSum sum) const {
        return static_cast<double>(static_cast<long long>(sum)) /
               max(static_cast<double>(mass), 1.0);
    }
    [[nodiscard]] UNDINE_HD Vector per_mass(const Vec3<AtomicSum>& sums) const {
        return {per_mass(sums[0]), per_mass(sums[1]), per_mass(sums[2])};
    }

    /// The angular velocity that was gained, in cells per substep and `arm_unit`.
    [[nodiscard]] UNDINE_HD Vector spin_gained() const {
        const Vector centre = per_mass(first_moment);
        Vec3<Vector> inertia{};
        for (int k = 0; k < 3; ++k) {
            const int a = (k + 1) % 3;
            const int b = (k + 2) % 3;
            inertia[k][k] = per_mass(squares[a]) - centre[a] * centre[a] + per_mass(squares[b]) -
                            centre[b] * centre[b];
            inertia[a][b] = inertia[b][a] = centre[a] * centre[b] - per_mass(products[k]);
            // This adds a cell's own inertia, so that a thread or a lone particle is not singular.
            inertia[k][k] += 1 / (6 * arm_unit * arm_unit);
        }
        const Vector torque = per_mass(angular_gain) - cross(centre, per_mass(gain));
        return solve_symmetric(inertia, torque);
    }
};

/// The centre of a cell less that of its component's root, in units of `ComponentSums::arm_unit`.
template <int N> UNDINE_HD Vector arm_of(const Bricks<N>& bricks, int cell, int root) {
    return (1 / ComponentSums::arm_unit) *
           convert<double>(CellAt<N>{bricks, cell}.global() - CellAt<N>{bricks, root}.global());
}

/// What to add to a cell's arm to reach its low face along `axis`.
UNDINE_HD inline Vector arm_to_face(int axis) {
    return along(axis, -0.5 / ComponentSums::arm_unit);
}

/// Flags each component's root cell, so that a scan can number the components.
struct MarkRoots {
    const int* root;
    std::uint32_t* marks;

    UNDINE_HD void operator()(std::size_t cell) const {
        marks[cell] = cell > 0 && root[cell] == static_cast<int>(cell) ? 1 : 0;
    }
};

/// Adds up each component's sums. It takes a row of a brick at a time, to make few atomic
/// additions.
template <class C> struct SumComponents {
    using Real = RealOf<C>;

    const int* root;
    const std::uint32_t* number;
    Vec3<const Real*> weight;
    Vec3<const Real*> inverse_density;
    double per_speed;
    Vec3<const Real*> velocity;
    Vec3<const Real*> shift; ///< Null before the solves, when the mass is summed instead.
    ComponentSums* sums;

    UNDINE_HD void operator()(std::size_t row) const {
        const int end = static_cast<int>(row + 1) * C::brick_size;
        std::array<double, 7> run{};
        for (int cell = end - C::brick_size; cell < end; ++cell) {
            if (root[cell] == 0) {
                continue;
            }
            for (int axis = 0; axis < 3; ++axis) {
                const double mass =
                    weight[axis][cell] /
                    (inverse_density[0] != nullptr ? inverse_density[axis][cell] : 1);
                run[axis] += mass * per_speed * velocity[axis][cell];
                run[shift[0] != nullptr ? 3 + axis : 6] +=
                    shift[0] != nullptr ? mass * shift[axis][cell] : mass / 3;
            }
            if (cell + 1 == end || root[cell + 1] != root[cell]) {
                ComponentSums& component = sums[number[root[cell]]];
                for (int axis = 0; axis < 3; ++axis) {
                    ComponentSums::add(component.gain[axis], run[axis]);
                    ComponentSums::add(component.shift[axis], run[3 + axis]);
                }
                ComponentSums::add(component.mass, run[6]);
                run = {};
            }
        }
    }
};

/// Adds up each component's angular momentum and, if asked, its moments of mass.
template <class C> struct SumMoments {
    using Real = RealOf<C>;

    BricksOf<C> bricks;
    const int* root;
    const std::uint32_t* number;
    Vec3<const Real*> weight;
    Vec3<const Real*> inverse_density;
    double per_speed;
    Vec3<const Real*> velocity;
    bool with_mass;
    ComponentSums* sums;

    UNDINE_HD void operator()(std::size_t row) const {
        const int end = static_cast<int>(row + 1) * C::brick_size;
        std::array<Vector, 4> run{};
        for (int cell = end - C::brick_size; cell < end; ++cell) {
            if (root[cell] == 0) {
                continue;
            }
            const Vector centre = arm_of(bricks, cell, root[cell]);
            for (int axis = 0; axis < 3; ++axis) {
                const double mass =
                    weight[axis][cell] /
                    (inverse_density[0] != nullptr ? inverse_density[axis][cell] : 1);
                const Vector arm = centre + arm_to_face(axis);
                run[0] = run[0] + cross(arm, along(axis, mass * per_speed * velocity[axis][cell]));
                for (int k = 0; k < 3 && with_mass; ++k) {
                    run[1][k] += mass / 3 * arm[k];
                    run[2][k] += mass / 3 * arm[k] * arm[k];
                    run[3][k] += mass / 3 * arm[(k + 1) % 3] * arm[(k + 2) % 3];
                }
            }
            if (cell + 1 == end || root[cell + 1] != root[cell]) {
                ComponentSums& component = sums[number[root[cell]]];
                for (int k = 0; k < 3; ++k) {
                    ComponentSums::add(component.angular_gain[k], run[0][k]);
                    ComponentSums::add(component.first_moment[k], run[1][k]);
                    ComponentSums::add(component.squares[k], run[2][k]);
                    ComponentSums::add(component.products[k], run[3][k]);
                }
                run = {};
            }
        }
    }
};

/// Subtracts the rigid rotation that each component has gained.
template <class C> struct RemoveSpin {
    BricksOf<C> bricks;
    const int* root;
    const std::uint32_t* number;
    const ComponentSums* sums;
    double per_speed;
    Vec3<RealOf<C>*> velocity;

    UNDINE_HD void operator()(std::size_t row) const {
        const int first = static_cast<int>(row) * C::brick_size;
        Vector spin{};
        for (int cell = first; cell < first + C::brick_size; ++cell) {
            if (root[cell] == 0) {
                continue;
            }
            const ComponentSums& component = sums[number[root[cell]]];
            if (cell == first || root[cell - 1] != root[cell]) {
                const bool is_light = static_cast<double>(component.mass) * ComponentSums::unit <
                                      ComponentSums::heaviest_turned;
                spin = is_light ? (1 / per_speed) * component.spin_gained() : Vector{};
            }
            // A rotation's velocity along an axis is the same at a cell's centre and on that face.
            const Vector turning = cross(spin, arm_of(bricks, cell, root[cell]) -
                                                   component.per_mass(component.first_moment));
            for (int axis = 0; axis < 3; ++axis) {
                velocity[axis][cell] -= static_cast<RealOf<C>>(turning[axis]);
            }
        }
    }
};

/// Subtracts each component's mean gain of velocity, and replaces its mean shift with `flight`.
template <class Real> struct CorrectComponents {
    const int* root;
    const std::uint32_t* number;
    const ComponentSums* sums;
    double per_speed;
    Vec3<Real*> velocity;
    Vec3<Real*> shift; ///< May be null.
    Vector flight;     ///< The shift, in cells, that a component in free fall should have.
    /// As `gain`, the momentum that all forces gave each component. Null if only gravity acts.
    const ComponentSums* kicks;

    /// A component that a field holds up is not in free fall.
    [[nodiscard]] UNDINE_HD double share_in_flight(std::uint32_t index) const {
        if (kicks == nullptr) {
            return 1;
        }
        const Vector gained = sums[index].per_mass(kicks[index].gain);
        return flight_share(-dot(gained, flight) / max(2 * dot(flight, flight), 1e-300));
    }

    UNDINE_HD void operator()(std::size_t cell) const {
        for (int axis = 0; axis < 3 && root[cell] != 0; ++axis) {
            const ComponentSums& component = sums[number[root[cell]]];
            velocity[axis][cell] -=
                static_cast<Real>(component.per_mass(component.gain[axis]) / per_speed);
            if (shift[0] != nullptr) {
                shift[axis][cell] -=
                    static_cast<Real>(component.per_mass(component.shift[axis]) -
                                      share_in_flight(number[root[cell]]) * flight[axis]);
            }
        }
    }
};

template <class C> class MomentumCorrection {
public:
    using Real = RealOf<C>;

    /// The weight of the particles on each face, for `particles_to_grid` to fill.
    [[nodiscard]] FaceFields<C>& weights() { return weight_; }

    /// Finds the free components. A face is free if its `role` is 1. `inverse_density` may be null.
    void find(BackendOf<C>& backend, const BricksOf<C>& bricks, const Vec3<const Real*>& aperture,
              const Vec3<const Real*>& role, const Vec3<const Real*>& inverse_density,
              double cells_per_speed, bool is_periodic) {
        bricks_ = bricks;
        has_kicks_ = false;
        keeps_spin_ = !is_periodic;
        inverse_density_ = inverse_density;
        cells_per_speed_ = cells_per_speed;
        links_.resize(weight_[0].size());
        backend.template for_cells<Real>(stage, bricks,
                                         LinkOccupiedCells<Real>{aperture, role, weight_.in(),
                                                                 links_.coupling.out(),
                                                                 links_.dirichlet.data()});
        links_.finish(backend, stage, bricks);
        free_components_.find(backend, stage, bricks, links_);
        if (free_components_.regions() != nullptr) {
            number_.resize(weight_[0].size());
            backend.map(stage, number_.size(),
                        MarkRoots{free_components_.regions(), number_.data()});
            sums_.resize_zeroed(backend.exclusive_scan(stage, number_.data(), number_.size()));
        }
    }

    /// Removes from a `kick` on the faces the net momentum that it would give each free component.
    void cancel(BackendOf<C>& backend, FaceFields<C>& kick) {
        if (free_components_.regions() != nullptr) {
            add_up(backend, cells_per_speed_, kick.in(), {});
            correct(backend, kick.out(), {}, {});
            sums_.resize_zeroed(sums_.size());
        }
    }

    /// Records each free component's momentum in `forced`, before the solves.
    void begin(BackendOf<C>& backend, const FaceFields<C>& forced) {
        if (free_components_.regions() != nullptr) {
            add_up(backend, -cells_per_speed_, forced.in(), {});
            add_moments(backend, -cells_per_speed_, forced.in(), true);
        }
    }

    /// Records what forces have added to each free component: `forced` less `kept` × `transferred`.
    void measure_kicks(BackendOf<C>& backend, const FaceFields<C>& transferred, double kept,
                       const FaceFields<C>& forced) {
        has_kicks_ = free_components_.regions() != nullptr;
        if (has_kicks_) {
            kicks_.resize_zeroed(sums_.size());
            std::swap(kicks_, sums_);
            add_up(backend, cells_per_speed_, forced.in(), {});
            add_up(backend, -kept * cells_per_speed_, transferred.in(), {});
            std::swap(kicks_, sums_);
        }
    }

    /// Corrects `velocity` and `shift`. `kick` is the m/s that gravity has added.
    void remove(BackendOf<C>& backend, const Vector& kick, FaceFields<C>& velocity,
                FaceFields<C>& shift) {
        if (free_components_.regions() != nullptr) {
            add_up(backend, cells_per_speed_, velocity.in(), shift.in());
            add_moments(backend, cells_per_speed_, velocity.in(), false);
            correct(backend, velocity.out(), shift.out(), (-cells_per_speed_ / 2) * kick);
            if (keeps_spin_) {
                backend.map(stage, number_.size() / C::brick_size,
                            RemoveSpin<C>{bricks_, free_components_.regions(), number_.data(),
                                          sums_.data(), cells_per_speed_, velocity.out()});
            }
        }
    }

private:
    static constexpr StageName stage = "drift";

    void add_up(BackendOf<C>& backend, double per_speed, const Vec3<const Real*>& velocity,
                const Vec3<const Real*>& shift) {
        backend.accumulate(sums_, [&](ComponentSums* sums) {
            backend.map(stage, number_.size() / C::brick_size,
                        SumComponents<C>{free_components_.regions(), number_.data(), weight_.in(),
                                         inverse_density_, per_speed, velocity, shift, sums});
        });
    }

    void add_moments(BackendOf<C>& backend, double per_speed, const Vec3<const Real*>& velocity,
                     bool with_mass) {
        if (keeps_spin_) {
            backend.accumulate(sums_, [&](ComponentSums* sums) {
                backend.map(stage, number_.size() / C::brick_size,
                            SumMoments<C>{bricks_, free_components_.regions(), number_.data(),
                                          weight_.in(), inverse_density_, per_speed, velocity,
                                          with_mass, sums});
            });
        }
    }

    void correct(BackendOf<C>& backend, const Vec3<Real*>& velocity, const Vec3<Real*>& shift,
                 const Vector& flight) {
        backend.map(stage, number_.size(),
                    CorrectComponents<Real>{free_components_.regions(), number_.data(),
                                            sums_.data(), cells_per_speed_, velocity, shift, flight,
                                            has_kicks_ ? kicks_.data() : nullptr});
    }

    FaceFields<C> weight_; ///< The particles' weight on each face.
    Vec3<const Real*> inverse_density_{};
    double cells_per_speed_ = 0;
    BricksOf<C> bricks_;
    bool keeps_spin_ = false;
    Poisson<C> links_;
    SealedRegions<C> free_components_;
    Array<C, std::uint32_t> number_; ///< At each root cell, the index of its component.
    Array<C, ComponentSums> sums_;
    Array<C, ComponentSums> kicks_;
    bool has_kicks_ = false;
};

} // namespace undine::detail
