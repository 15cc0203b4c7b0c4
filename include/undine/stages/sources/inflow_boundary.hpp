// Turns a substep's open inflows into the fields of inflow_fields.hpp, and finds those that feed a
// full vessel.
#pragma once

#include <undine/linalg/sealed_regions.hpp>
#include <undine/stages/sources/emitting_surface.hpp>
#include <undine/stages/sources/surface_inflow.hpp>
#include <undine/stages/sources/velocity_inflow.hpp>

namespace undine::detail {

/// Flags an inflow that lies in a sealed region into which more flows than leaves.
template <class C> struct FindBlockedInflow {
    Shape shape;
    const int* root;
    const RegionSum* surplus;
    double negligible; ///< Cells × m/s.
    int* blocked;

    UNDINE_HD void operator()(const CellAt<C::brick_size>& cell) const {
        const int region = root[cell.index];
        if (region != 0 && surplus[region].sum() > negligible &&
            shape.clearance(cell.point()) < 0.5) {
            atomic_store(blocked, 1);
        }
    }
};

/// An inflow that is open during a substep.
struct OpenInflow {
    PosedEmitter emitter;
    double share_on = 1;        ///< The share of the substep during which the inflow is on.
    std::optional<double> rate; ///< Cells × m/s, as a mean over the substep.
    const EmittingSurface* surface = nullptr; ///< Null unless it has a normal speed.
};

/// Builds the fields by which the open inflows enter the pressure solve.
template <class C> class InflowBoundary {
public:
    using Real = RealOf<C>;

    InflowFields<Real> find(BackendOf<C>& backend, const std::vector<OpenInflow>& inflows,
                            const Walls<C>& walls, const Contacts& contacts,
                            const BrickIndex& index, const LiquidFields<C>& liquid) {
        if (inflows.empty()) {
            return {};
        }
        const std::size_t size = liquid.volume.size();
        const BricksOf<C> bricks = walls.view().bricks;
        source_.resize_zeroed(size);
        InflowFields<Real> fields{.source = source_.data()};
        for (const OpenInflow& open : inflows) {
            if (open.rate && open.surface == nullptr) {
                add_rate(backend, open, contacts, index, walls.capacity(), liquid);
                continue;
            }
            if (!open.rate && fields.mobility[0] == nullptr) {
                mobility_.resize(size);
                velocity_.resize(size);
                backend.template for_cells<Real>(
                    stage, bricks, ClearInflows<Real>{mobility_.out(), velocity_.out()});
                fields = {mobility_.in(), velocity_.in(), source_.data()};
            }
            if (open.surface != nullptr) {
                impose_surface(backend, open, walls, index, liquid);
                continue;
            }
            const InflowAmongWalls<C> inflow{open.emitter, walls.view(), walls.aperture(),
                                             liquid.level_set.data()};
            list_items(backend, stage, bricks.count,
                       ListReachedBricks<C>{bricks, open.emitter.before}, starts_, reached_);
            BricksOf<C> near = bricks;
            near.list = reached_.data();
            near.count = static_cast<int>(reached_.size());
            for_each_cell(backend, stage, near,
                          CoverFaces<C>{inflow, mobility_.out(), velocity_.out()});
            for_each_cell(
                backend, stage, near,
                AddInflowSource<C>{inflow, mobility_.in(), open.share_on, source_.data()});
        }
        return fields;
    }

    /// Returns the inflows that prescribe a velocity in their volume, in the backend's memory.
    const Array<C, PosedEmitter>& holding(const std::vector<OpenInflow>& inflows) {
        std::vector<PosedEmitter> emitters;
        for (const OpenInflow& open : inflows) {
            if (!open.rate && open.surface == nullptr) {
                emitters.push_back(open.emitter);
            }
        }
        emitters_.upload(emitters);
        return emitters_;
    }

    /// Whether an inflow feeds one of the sealed `regions`, whose net inflows are `surplus`.
    bool is_blocked(BackendOf<C>& backend, const OpenInflow& open, const BricksOf<C>& bricks,
                    const int* regions, const RegionSum* surplus) {
        const double flux =
            open.rate.value_or(open.surface != nullptr ? std::min(open.surface->flux(), 1.0)
                                                       : length(open.emitter.velocity));
        return backend.template total_of<int>([&](int* blocked) {
            for_each_cell(backend, stage, bricks,
                          FindBlockedInflow<C>{open.emitter.before, regions, surplus,
                                               0.05 * flux + 1e-9, blocked});
        }) != 0;
    }

private:
    static constexpr StageName stage = "emit";

    void impose_surface(BackendOf<C>& backend, const OpenInflow& open, const Walls<C>& walls,
                        const BrickIndex& index, const LiquidFields<C>& liquid) {
        const EmittingSurface& surface = *open.surface;
        crossings_.upload(surface.crossings().scaled(
            open.rate ? *open.rate / std::max(surface.flux(), 1e-300) : open.share_on));
        backend.map(stage, crossings_.size(),
                    ImposeSurface<C>{crossings_.data(), index, walls.view(), walls.aperture(),
                                     liquid.level_set.data(), liquid.volume.data(),
                                     walls.capacity(), open.rate ? Vec3<Real*>{} : mobility_.out(),
                                     velocity_.out(), source_.data()});
    }

    /// The same points serve every substep, so a steady rate is a steady source.
    void add_rate(BackendOf<C>& backend, const OpenInflow& open, const Contacts& contacts,
                  const BrickIndex& index, const Real* capacity, const LiquidFields<C>& liquid) {
        const Shape& shape = open.emitter.before;
        const Bounds bounds =
            Bounds{shape.low, shape.high}.within({{}, contacts.before.grid.extent});
        if (bounds.empty()) {
            return;
        }
        const Vector size = bounds.high - bounds.low + Vector{1, 1, 1};
        const auto points =
            static_cast<std::size_t>(std::min(16 * size[0] * size[1] * size[2], 65536.0));
        counts_.resize_zeroed(source_.size());
        backend.accumulate(counts_, [&](std::uint32_t* counts) {
            backend.map(stage, points,
                        CountRateSamples<C>{{open.emitter, contacts, bounds, 0, 0}, index, counts});
        });
        backend.map(stage, source_.size(),
                    AddRate<Real>{counts_.data(), liquid.volume.data(), capacity,
                                  open.rate.value_or(0), source_.data()});
    }

    FaceFields<C> mobility_;
    FaceFields<C> velocity_;
    Field<C> source_;
    Array<C, std::uint32_t> counts_;
    Array<C, std::uint32_t> starts_;
    Array<C, std::uint32_t> reached_;
    Array<C, PosedEmitter> emitters_;
    Array<C, SurfaceCrossing> crossings_;
};

} // namespace undine::detail
