// Finds the chambers, which are regions of liquid that no air touches, for floating bodies.
//
// The pressure solve leaves the mean pressure of a chamber undetermined. For a body that bounds the
// chamber, as a piston does, that mean is the Lagrange multiplier of the constraint that the
// chamber keeps its volume: the outflows of its cells sum to zero. This header measures each
// chamber's net inflow, in m³/s, and objects/rigid/rigid_contacts.hpp solves the constraint.
#pragma once

#include <undine/objects/rigid/floating_bodies.hpp>
#include <undine/stages/pressure/pressure_system.hpp>

namespace undine::detail {

/// The volume flux that walls and inflows take from each cell, in cells × m/s. It includes the flow
/// through open faces, which cancels in a region's sum.
template <class Real> struct FindOutflow {
    PressureFaces<Real> faces;
    Vec3<const Real*> velocity;
    Real* outflow;

    [[nodiscard]] auto halo() const { return std::tie(faces, velocity); }

    template <class Site> UNDINE_HD void operator()(const Site& site) const {
        site.store(outflow, faces.outflow(site, velocity));
    }
};

/// The summed outflow of one sealed region, which the index of its root cell identifies.
struct ChamberSum {
    int root = 0;
    RegionSum outflow{};
};

/// Counts the regions of at least `least_cells` cells, and also lists them unless `list` is null.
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

    /// Returns the largest few chambers, with their `unit_loads` not yet filled in. `velocity` is
    /// the result of the pressure solve.
    std::vector<Chamber> find(BackendOf<C>& backend, ScratchPool<C>& pool,
                              PressureSystem<C>& pressure, const FaceFields<C>& velocity,
                              double cell_size) {
        if (pressure.solver().sealed().regions() == nullptr) {
            return {};
        }
        PressureFaces<Real> faces = pressure.faces();
        faces.medium.expansion = nullptr;
        Lease<C, 1> outflow = pool.template lease<1>();
        backend.template for_cells<Real>(
            stage, pressure.bricks(), FindOutflow<Real>{faces, velocity.in(), outflow[0].data()});
        pressure.solver().remove_means(backend, stage, outflow[0]);
        const auto list_into = [&](ChamberSum* list) {
            return backend.template total_of<int>([&](int* count) {
                backend.map(stage, pool.size(),
                            ListChambers{pressure.solver().sealed().sums(), count, list});
            });
        };
        list_.resize(list_into(nullptr));
        list_into(list_.data());

        std::vector<ChamberSum> sums = backend.collect(list_);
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

    /// Adds `amount` to a field, throughout the chamber.
    static void add(BackendOf<C>& backend, const PressureSystem<C>& pressure,
                    const Chamber& chamber, double amount, Field<C>& field) {
        backend.map(stage, field.size(),
                    AddInRegion<Real>{pressure.solver().sealed().regions(), chamber.root,
                                      static_cast<Real>(amount), field.data()});
    }

private:
    static constexpr StageName stage = "loads";
    static constexpr std::size_t most_chambers = 16; ///< Each costs a pass over the walls.

    Array<C, ChamberSum> list_;
};

} // namespace undine::detail
