// The points at which emitters give air.
//
// Each is a cell that always counts as air, and whose pocket gets its share of the rate. A bubble
// grows there until it pinches off. A wide emitter has many such points, a few cells apart. A fill
// has them for one substep, with no rate, to tell its bubbles from the voids that particles leave.
#pragma once

#include <undine/backend/list.hpp>
#include <undine/stages/sources/inflow.hpp>

namespace undine::detail {

/// An inflow of air that is open, or a fill of air that has just happened.
struct AirSource {
    Shape shape;
    double rate = 0; ///< Cells per second.
};

struct Orifice {
    Vector at{};       ///< In cells.
    double rate = 0;   ///< Cells per second.
    bool opens = true; ///< Its cell counts as air, whatever particles it holds.
};

/// An orifice, and the label of its cell, which is `none` off the active bricks.
struct Feed {
    int label = 0;
    Int3 cell{};
    double rate = 0; ///< Cells per second.
};

/// Gives the open points among the shape's middle and some that are spread evenly over it.
struct ListOrificeCandidates {
    RateSampler sampler;

    template <class Take> UNDINE_HD void operator()(std::size_t index, const Take& take) const {
        const Vector middle = 0.5 * (sampler.bounds.low + sampler.bounds.high);
        if (index > 0) {
            sampler.for_particles(
                index, [&](const Vector& at, const Vector& /*velocity*/, int) { take(at); });
        } else if (sampler.emitter.before.distance(middle) < 0 &&
                   is_open_space(sampler.contacts.before, middle)) {
            take(middle);
        }
    }
};

/// Makes each orifice's cell air, unless `level_set` is null, and copies its label unless `labels`
/// is null.
template <class C> struct VisitOrifices {
    BrickIndex bricks;
    const Orifice* orifices;
    RealOf<C>* level_set;
    const RealOf<C>* label;
    int* labels;

    UNDINE_HD void operator()(std::size_t i) const {
        const int cell = cell_holding<C>(bricks, orifices[i].at);
        if (level_set != nullptr && orifices[i].opens && cell >= C::brick_cells) {
            level_set[cell] = max<RealOf<C>>(level_set[cell], 0.25);
        }
        if (labels != nullptr) {
            labels[i] = static_cast<int>(label[cell]);
        }
    }
};

template <class C> class Orifices {
public:
    /// Chooses the orifices, and opens their cells in `level_set`.
    void open(BackendOf<C>& backend, const std::vector<AirSource>& sources, const Solids& solids,
              const BrickIndex& bricks, Field<C>& level_set) {
        orifices_.clear();
        for (const AirSource& source : sources) {
            add(backend, source, solids);
        }
        if (!orifices_.empty()) {
            uploaded_.upload(orifices_);
            backend.map(
                stage, orifices_.size(),
                VisitOrifices<C>{bricks, uploaded_.data(), level_set.data(), nullptr, nullptr});
        }
    }

    std::vector<Feed> feeds(BackendOf<C>& backend, const BrickIndex& bricks,
                            const Field<C>& label) {
        std::vector<Feed> found;
        if (!orifices_.empty()) {
            labels_.resize(orifices_.size());
            backend.map(
                stage, orifices_.size(),
                VisitOrifices<C>{bricks, uploaded_.data(), nullptr, label.data(), labels_.data()});
            for (const int own : labels_.download()) {
                const Orifice& orifice = orifices_[found.size()];
                found.push_back({own, cell_of(orifice.at), orifice.rate});
            }
        }
        return found;
    }

private:
    static constexpr StageName stage = "air";
    static constexpr std::size_t candidates = 256;
    static constexpr double spacing = 6; ///< Cells.

    void add(BackendOf<C>& backend, const AirSource& source, const Solids& solids) {
        const Bounds bounds =
            Bounds{source.shape.low, source.shape.high}.within({{}, solids.grid.extent});
        const RateSampler sampler{
            {source.shape, source.shape}, {solids, solids.shapes}, bounds, 0, 0};
        list_items(backend, stage, bounds.empty() ? 0 : candidates, ListOrificeCandidates{sampler},
                   starts_, points_);
        const std::size_t first = orifices_.size();
        for (const Vector& at : points_.download()) {
            const auto is_near = [&](const Orifice& other) {
                return length(other.at - at) < spacing;
            };
            if (std::ranges::none_of(std::span(orifices_).subspan(first), is_near)) {
                orifices_.push_back(
                    {.at = at, .opens = source.rate > 0 || orifices_.size() == first});
            }
        }
        // Two sources may share a cell, and one thread must then open it for both.
        const double rate = source.rate / std::max(1.0, 1.0 * (orifices_.size() - first));
        for (std::size_t i = orifices_.size(); i-- > first;) {
            orifices_[i].rate = rate;
            for (std::size_t other = 0; other < first; ++other) {
                if (cell_of(orifices_[other].at) == cell_of(orifices_[i].at)) {
                    orifices_[other].rate += rate;
                    orifices_[other].opens = true;
                    orifices_.erase(orifices_.begin() + static_cast<std::ptrdiff_t>(i));
                    break;
                }
            }
        }
    }

    std::vector<Orifice> orifices_;
    Array<C, Orifice> uploaded_;
    Array<C, std::uint32_t> starts_;
    Array<C, Vector> points_;
    Array<C, int> labels_;
};

} // namespace undine::detail
