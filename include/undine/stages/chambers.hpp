// Regions of liquid that no air touches, as floating bodies meet them.
//
// The pressure solve leaves the mean pressure of such a chamber undetermined. For a body that
// bounds it, as a piston does, that mean is the Lagrange multiplier of the constraint that the
// chamber keeps its volume. This measures what the constraint needs; rigid_contacts.hpp solves it.
#pragma once

#include <undine/geometry/floating_bodies.hpp>
#include <undine/stages/pressure.hpp>

namespace undine::detail {

/// The volume that walls and inflows take from each cell, in cells × m/s. Flow through open faces
/// is in it too, but cancels in a region's sum.
template <class Real> struct FindOutflow {
    PressureFaces<Real> faces;
    Vec3<const Real*> velocity;
    Real* outflow;

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        site.store(outflow, faces.outflow(site, velocity));
    }
};

struct ChamberSum {
    int root = 0;
    RegionSum outflow{};
};

/// Counts the regions of at least `least_cells`, and lists them if there is room for that.
struct ListChambers {
    static constexpr AtomicSum least_cells = 27;

    const RegionSum* sums;
    int* count;
    ChamberSum* list;

    UNDINE_HD void operator()(std::size_t cell) const {
        if (sums[cell].cells >= least_cells) {
            const int place = atomic_add(count, 1);
            if (list != nullptr) {
                list[place] = {static_cast<int>(cell), sums[cell]};
            }
        }
    }
};

template <class Real> struct AddInRegion {
    const int* regions;
    int root;
    Real amount;
    Real* field;

    UNDINE_HD void operator()(std::size_t cell) const {
        field[cell] += regions[cell] == root ? amount : 0;
    }
};

template <class C> class ChamberFinder {
public:
    using Real = RealOf<C>;

    /// The largest few, without their `unit_loads`. `velocity` is the solved one.
    std::vector<Chamber> find(BackendOf<C>& backend, Pressure<C>& pressure,
                              const FaceFields<C>& velocity, double cell_size) {
        if (pressure.solver().sealed().regions() == nullptr) {
            return {};
        }
        PressureFaces<Real> faces = pressure.faces();
        faces.medium.expansion = nullptr;
        field_.resize(velocity[0].size());
        backend.template for_cells<Real>(stage, pressure.bricks(),
                                         FindOutflow<Real>{faces, velocity.in(), field_.data()});
        pressure.solver().remove_means(backend, stage, field_);
        const auto list_into = [&](ChamberSum* list) {
            count_.write(0);
            backend.map(stage, field_.size(),
                        ListChambers{pressure.solver().sealed().sums(), count_.data(), list});
        };
        list_into(nullptr);
        list_.resize(count_.read());
        list_into(list_.data());

        std::vector<ChamberSum> sums = list_.download();
        std::ranges::sort(sums, std::greater{}, [](const ChamberSum& sum) {
            return std::pair(sum.outflow.cells, sum.root);
        });
        sums.resize(std::min(sums.size(), most_chambers));
        std::vector<Chamber> chambers;
        chambers.reserve(sums.size());
        for (const ChamberSum& sum : sums) {
            chambers.push_back({sum.root, -sum.outflow.sum() * cell_size * cell_size});
        }
        return chambers;
    }

    /// A field that is `value` in the chamber and zero elsewhere. It lasts until the next call.
    const Real* filled(BackendOf<C>& backend, const Pressure<C>& pressure, const Chamber& chamber,
                       double value) {
        field_.resize_zeroed(field_.size());
        add(backend, pressure, chamber, value, field_);
        return field_.data();
    }

    static void add(BackendOf<C>& backend, const Pressure<C>& pressure, const Chamber& chamber,
                    double amount, Field<C>& field) {
        backend.map(stage, field.size(),
                    AddInRegion<Real>{pressure.solver().sealed().regions(), chamber.root,
                                      static_cast<Real>(amount), field.data()});
    }

private:
    static constexpr StageName stage = "loads";
    static constexpr std::size_t most_chambers = 16; ///< Each costs a pass over the walls.

    Field<C> field_;
    Array<C, int> count_;
    Array<C, ChamberSum> list_;
};

} // namespace undine::detail
