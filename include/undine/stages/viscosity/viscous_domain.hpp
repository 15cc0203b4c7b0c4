// The liquid's share of each face, cell and edge, and the viscous matrix that those shares weight.
//
// The matrix is that of linalg/stress.hpp. With V a sample's liquid share, and α = μ dt / (ρ₀ cell
// size²) for the first liquid's density ρ₀, its dimensionless entries for n viscous steps are
//
//   cell = 2 V α,    edge = V α,    mass = n m,    dirichlet = grip V α + drag m,
//
// where m = V × aperture × ρ / ρ₀, and wall_grip.hpp defines grip and drag. The 2 is a 1 if each
// component diffuses by itself.
//
// The shares make the surface free of traction (Batty and Bridson 2008). Beyond the surface, every
// face that a particle can sample has a faint stress weight and almost no mass, so it continues the
// liquid's motion, rotation included.
#pragma once

#include <undine/linalg/stress.hpp>
#include <undine/stages/viscosity/wall_grip.hpp>

namespace undine::detail {

/// The least stress weight of a sample just outside the liquid, and the least mass of a face.
inline constexpr double faint_weight = 2e-3;
inline constexpr double faint_mass = 2e-5;
/// A face outside the liquid sags under its own weight by g dt × mass / weight, and takes the
/// particles on a sharp corner with it. So where α is above weight / mass, that mass shrinks as
/// 1 / α, and the face sags no faster than a cell of the liquid would. It keeps this share at
/// least.
inline constexpr double least_faint_mass_share = 1e-2;
/// The share of a sample that lies outside the liquid, but within a particle's reach.
inline constexpr double faint_share = 1e-9;

/// The liquid's share of a cell-sized box whose middle has this depth.
template <class Lane> UNDINE_HD Lane share_at(const Lane& depth) {
    return select(depth > lanes<Lane>(0),
                  clamp(depth - lanes<Lane>(0.5), lanes<Lane>(faint_share), lanes<Lane>(1)),
                  lanes<Lane>(0));
}

/// Finds each cell's depth, which is 1 minus the level set, clamped to 2 in the bulk and to 0 in
/// air. The empty brick therefore reads as air.
template <class Real> struct FindDepth {
    Vec3<const Real*> aperture;
    const Real* level_set;
    const Real* volume;
    Real* depth;

    [[nodiscard]] auto halo() const { return std::tie(aperture, level_set); }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        const Lane zero = lanes<Lane>(0);
        const Lane level = site.load(level_set);
        Lane highest = level;
        UNDINE_UNROLL
        for (int side = 0; side < 6; ++side) {
            highest = max(highest, beside_or_own(site, aperture, level_set, side));
        }
        // Inside the liquid, the level set holds only the particles' unevenness.
        const Lane least = select(site.load(volume) > zero, lanes<Lane>(1e-6), zero);
        site.store(depth, select(highest < zero, lanes<Lane>(2),
                                 clamp(lanes<Lane>(1) - level, least, lanes<Lane>(2))));
    }
};

/// Sets `found` to 1 if some cell lies just outside the liquid, and its low faces are clear of
/// walls.
template <class Real> struct FindFreeSurface {
    const Real* depth;
    Vec3<const Real*> role;
    int* found;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        const auto own = site.load(depth);
        const auto one = lanes<LaneOf<Site>>(1);
        const auto least_role =
            min(site.load(role[0]), min(site.load(role[1]), site.load(role[2])));
        if (any(own > lanes<LaneOf<Site>>(0) && own <= one && least_role >= one)) {
            atomic_store(found, 1);
        }
    }
};

enum class Mean : std::uint8_t { plain, of_nonzero, geometric_of_nonzero };

/// Each low face gets a mean of its two cells.
template <class Real> struct AverageToFaces {
    const Real* cells;
    Mean kind;
    Vec3<Real*> faces;

    [[nodiscard]] auto halo() const { return std::tie(cells); }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        const Lane zero = lanes<Lane>(0);
        const Lane own = site.load(cells);
        UNDINE_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            const Lane other = site.load(cells, axis, 0);
            const Lane mean = kind == Mean::geometric_of_nonzero ? sqrt(own) * sqrt(other)
                                                                 : lanes<Lane>(0.5) * (own + other);
            site.store(faces[axis], kind == Mean::plain
                                        ? mean
                                        : select(own > zero && other > zero, mean, own + other));
        }
    }
};

/// The four faces that meet at edge k.
template <class Site, class Real>
UNDINE_HD std::array<LaneOf<Site>, 4> about_edge(const Site& site, const Vec3<const Real*>& faces,
                                                 int k) {
    const int a = (k + 1) % 3;
    const int b = (k + 2) % 3;
    return {site.load(faces[a]), site.load(faces[a], b, 0), site.load(faces[b]),
            site.load(faces[b], a, 0)};
}

/// The mean of the positive values, or zero if all are zero.
template <class Lane> UNDINE_HD Lane mean_of_positive(const std::array<Lane, 4>& values) {
    const Lane zero = lanes<Lane>(0);
    Lane sum = zero;
    Lane count = zero;
    UNDINE_UNROLL
    for (int i = 0; i < 4; ++i) {
        sum += values[i];
        count += select(values[i] > zero, lanes<Lane>(1), zero);
    }
    return sum / max(count, lanes<Lane>(1));
}

/// Roughly the geometric mean of the positive values: their plain mean stands in for each zero.
template <class Lane> UNDINE_HD Lane geometric_mean_of_positive(const std::array<Lane, 4>& values) {
    const Lane plain = mean_of_positive(values);
    const auto root = [&](int i) {
        return sqrt(select(values[i] > lanes<Lane>(0), values[i], plain));
    };
    return sqrt(root(0) * root(1)) * sqrt(root(2) * root(3));
}

/// Finds the liquid's share of each cell and edge. A share is zero where its stress would involve a
/// wall that the liquid slides along or has left.
template <class Real> struct FindShares {
    Vec3<const Real*> role;
    const Real* wall_separation; ///< As in `ElasticGrip`. Null without memory.
    const Real* depth;
    Vec3<const Real*> face_depth;
    Real* cell;
    Vec3<Real*> edge;

    [[nodiscard]] auto halo() const { return std::tie(role, face_depth); }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        const Lane zero = lanes<Lane>(0);
        Lane share = share_at(site.load(depth));
        UNDINE_UNROLL
        for (int side = 0; side < 6; ++side) {
            // Beyond the last brick lies a wall, whose faces read as `slip_face`.
            const auto loose = on_side(site, role, side) == lanes<Lane>(slip_face) &&
                               on_side(site, face_depth, side) > zero;
            share = select(loose, zero, share);
            if (wall_separation != nullptr) {
                const Lane beside = on_side(site, role, side);
                share = select(site.load(wall_separation) == lanes<Lane>(has_left) &&
                                   beside <= zero && beside > lanes<Lane>(no_slip_face),
                               zero, share);
            }
        }
        site.store(cell, share);
        UNDINE_UNROLL
        for (int k = 0; k < 3; ++k) {
            const std::array<Lane, 4> roles = about_edge(site, role, k);
            const std::array<Lane, 4> depths = about_edge(site, face_depth, k);
            Lane whole = share_at(mean_of_positive(depths));
            Lane open = zero;
            UNDINE_UNROLL
            for (int i = 0; i < 4; ++i) {
                const auto holds = roles[i] == lanes<Lane>(no_slip_face);
                whole = select(holds || (roles[i] > zero && depths[i] > zero), whole, zero);
                open += select(holds, lanes<Lane>(0.25), lanes<Lane>(0.25) * roles[i]);
            }
            site.store(edge[k], whole * max(open, zero));
        }
    }
};

/// The liquid's fluidity 1 / α, the inverse weight of a sample that is full of liquid.
///
/// Between cells, the plain mean of fluidity is right for layers of unlike liquids. Within one
/// liquid that `follows_a_law`, that mean would let shear leak across a yield surface, and make a
/// plug too fast. There the viscosity is a power of the shear rate, so the mean is geometric.
template <class Real> struct Fluidity {
    const Real* cell;
    /// Replaces the mean wherever it is not zero, up to a factor of two. An edge that differs more
    /// from its cells would stall the multigrid cycle. May be null.
    Vec3<const Real*> edge;
    bool follows_a_law;
};

/// Fills in the matrix, and the walls' part of the right-hand side.
template <class Real> struct AssembleStress {
    GripFields<const Real*> grip;
    Vec3<const Real*> aperture;
    Vec3<const Real*> inverse_density; ///< Null if there is one density.
    Vec3<const Real*> face_depth;
    const Real* cell_share;
    Vec3<const Real*> edge_share;
    Fluidity<Real> fluidity;
    Vec3<const Real*> face_fluidity;
    Real stretching; ///< 2 for the full stress, and 1 for each component by itself.
    Real steps;      ///< Viscous steps in the substep.

    Real* cell;
    Vec3<Real*> edge;
    Vec3<Real*> mass;
    Vec3<Real*> dirichlet;
    Vec3<Real*> pull; ///< Each Dirichlet term times the velocity that it imposes.

    [[nodiscard]] auto halo() const { return std::tie(face_fluidity); }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        using Lane = LaneOf<Site>;
        const Lane zero = lanes<Lane>(0);
        const auto weight = [&](const Lane& share, const Lane& inverse) {
            return select(inverse > zero, share / max(inverse, lanes<Lane>(1e-20)), zero);
        };
        const auto floored_weight = [&](const Lane& share, const Lane& inverse) {
            const Lane faint = select(share > zero && share < lanes<Lane>(2 * faint_share),
                                      lanes<Lane>(faint_weight), zero);
            return max(weight(share, inverse), faint);
        };
        site.store(cell, Lane(stretching) *
                             floored_weight(site.load(cell_share), site.load(fluidity.cell)));
        UNDINE_UNROLL
        for (int a = 0; a < 3; ++a) {
            const std::array<Lane, 4> about = about_edge(site, face_fluidity, a);
            const Lane mean = fluidity.follows_a_law ? geometric_mean_of_positive(about)
                                                     : mean_of_positive(about);
            const Lane on_edge = fluidity.edge[0] != nullptr ? site.load(fluidity.edge[a]) : zero;
            site.store(edge[a], floored_weight(site.load(edge_share[a]),
                                               select(on_edge > zero,
                                                      clamp(on_edge, mean * lanes<Lane>(0.5),
                                                            mean * lanes<Lane>(2)),
                                                      mean)));
            const Lane share =
                select(site.load(grip.role[a]) > zero, share_at(site.load(face_depth[a])), zero);
            Lane own = share * max(site.load(aperture[a]), zero);
            if (inverse_density[0] != nullptr) {
                own /= site.load(inverse_density[a]);
            }
            const Lane outside =
                clamp(lanes<Lane>(faint_weight) * site.load(face_fluidity[a]),
                      lanes<Lane>(least_faint_mass_share * faint_mass), lanes<Lane>(faint_mass));
            const Lane least =
                select(share < lanes<Lane>(2 * faint_share), outside, lanes<Lane>(faint_mass));
            own = select(share > zero, max(own, least), zero);
            const Lane gripped =
                site.load(grip.grip[a]) * weight(share, site.load(face_fluidity[a]));
            site.store(mass[a], Lane(steps) * own);
            site.store(dirichlet[a], gripped + own * site.load(grip.drag[a]));
            site.store(pull[a], gripped * site.load(grip.wall[a]) + own * site.load(grip.pull[a]));
        }
    }
};

/// Owns the shares and wall conditions of a substep, and assembles viscous matrices from them.
template <class C> class ViscousDomain {
public:
    using Real = RealOf<C>;

    /// Finds the depths, the walls' and inflows' conditions, and the shares for a substep.
    void rasterize(BackendOf<C>& backend, const WallDrag<C>& wall_drag,
                   const Vec3<const Real*>& aperture, const Vec3<const Real*>& wall_velocity,
                   const InflowFields<Real>& inflows, bool with_memory,
                   const LiquidFields<C>& liquid, const Field<C>& released) {
        const std::size_t size = liquid.volume.size();
        bricks_ = wall_drag.walls.bricks;
        aperture_ = aperture;
        depth_.resize(size);
        cell_share_.resize(size);
        for (FaceFields<C>* fields : {&face_depth_, &edge_share_, &face_fluidity_, &pull_}) {
            fields->resize(size);
        }
        launch(backend, FindDepth<Real>{aperture, liquid.level_set.data(), liquid.volume.data(),
                                        depth_.data()});
        grip_.rasterize(backend, wall_drag, aperture, wall_velocity, inflows, depth_,
                        released.data(), with_memory);
        launch(backend, AverageToFaces<Real>{depth_.data(), Mean::plain, face_depth_.out()});
        launch(backend,
               FindShares<Real>{grip_.view().role, grip_.elastic().wall_separation, depth_.data(),
                                face_depth_.in(), cell_share_.data(), edge_share_.out()});
    }

    /// Fills in and finishes `matrix`, for one of `steps` equal viscous steps.
    void assemble(BackendOf<C>& backend, const Fluidity<Real>& fluidity,
                  const Vec3<const Real*>& inverse_density, bool coupled, int steps,
                  Stress<C>& matrix) {
        matrix.resize(depth_.size());
        launch(backend, AverageToFaces<Real>{fluidity.cell,
                                             fluidity.follows_a_law ? Mean::geometric_of_nonzero
                                                                    : Mean::of_nonzero,
                                             face_fluidity_.out()});
        launch(backend,
               AssembleStress<Real>{grip_.view(), aperture_, inverse_density, face_depth_.in(),
                                    cell_share_.data(), edge_share_.in(), fluidity,
                                    face_fluidity_.in(), static_cast<Real>(coupled ? 2 : 1),
                                    static_cast<Real>(steps), matrix.cell.data(), matrix.edge.out(),
                                    matrix.mass.out(), matrix.dirichlet.out(), pull_.out()});
        matrix.finish(backend, stage, bricks_, matrix.mass.in(), coupled);
    }

    [[nodiscard]] bool has_surface(BackendOf<C>& backend) const {
        return backend.template total_of<int>([&](int* found) {
            launch(backend, FindFreeSurface<Real>{depth_.data(), grip_.view().role, found});
        }) != 0;
    }

    template <class Kernel> void launch(BackendOf<C>& backend, const Kernel& kernel) const {
        backend.template for_cells<Real>(stage, bricks_, kernel);
    }

    [[nodiscard]] const BricksOf<C>& bricks() const { return bricks_; }
    [[nodiscard]] const Vec3<const Real*>& aperture() const { return aperture_; }
    [[nodiscard]] const WallGrip<C>& grip() const { return grip_; }
    [[nodiscard]] const Field<C>& depth() const { return depth_; }
    [[nodiscard]] Vec3<const Real*> face_depth() const { return face_depth_.in(); }
    [[nodiscard]] const Real* cell_share() const { return cell_share_.data(); }
    [[nodiscard]] Vec3<const Real*> edge_share() const { return edge_share_.in(); }
    /// The forces that do not depend on the solution, which join the right-hand side.
    [[nodiscard]] FaceFields<C>& pull() { return pull_; }
    [[nodiscard]] const FaceFields<C>& pull() const { return pull_; }

    static constexpr StageName stage = "viscosity";

private:
    BricksOf<C> bricks_;
    Vec3<const Real*> aperture_{};
    WallGrip<C> grip_;
    Field<C> depth_;
    FaceFields<C> face_depth_;
    Field<C> cell_share_;
    FaceFields<C> edge_share_;
    FaceFields<C> face_fluidity_;
    FaceFields<C> pull_;
};

} // namespace undine::detail
