// The sparse grid, its loops, and its pool of temporary fields.
#include "support/test_grid.hpp"

#include <undine/grid/brick_grid.hpp>

using namespace test;

namespace {

template <class Real> struct NumberCells {
    Real* numbers;

    UNDINE_HD void operator()(const CellAt<8>& cell) const {
        const Int3 at = cell.global();
        numbers[cell.index] = static_cast<Real>(at[0] + 100 * at[1] + 10'000 * at[2]);
    }
};

/// Sums the steps to each cell's neighbour along x, and their sizes.
template <class Real> struct SumSteps {
    const Real* numbers;
    const Real* declared;

    [[nodiscard]] auto halo() const { return std::tie(declared); }

    template <class Site> UNDINE_HD std::array<LaneOf<Site>, 2> operator()(const Site& site) const {
        const auto step = site.load(numbers, 0, 1) - site.load(numbers);
        return {step, abs(step)};
    }
};

struct HoldsAVector {
    std::vector<float> values;

    template <class Site> void operator()(const Site& /*site*/) const {}
};

static_assert(SiteKernel<SumSteps<float>, Config<float, Cpu>>);
static_assert(!SiteKernel<NumberCells<float>, Config<float, Cpu>>);
static_assert(!SiteKernel<HoldsAVector, Config<float, Cpu>>);
static_assert(!SolverConfig<Config<float, int>>);

} // namespace

TEMPLATE_LIST_TEST_CASE("a dense grid covers its domain, and wraps round a periodic axis", "[grid]",
                        Configs) {
    using Real = RealOf<TestType>;
    GridSpec spec = walled_box({16, 5, 3}, 0.1);
    spec.sides[0] = {SideKind::periodic, SideKind::periodic};
    BackendOf<TestType> backend;
    BrickGrid<TestType> grid(spec);
    grid.activate_all(backend);
    Fields<TestType, 1> numbers = grid.make_fields();
    for_each_cell(backend, "test", grid.bricks(), NumberCells<Real>{numbers[0].data()});

    const std::vector<Real> dense = grid.download_dense(numbers[0]);
    REQUIRE(dense.size() == 16 * 5 * 3);
    CHECK(dense[11 + 16 * (4 + 5 * 2)] == 20'411);
    // Each of a brick's 64 rows climbs 15 steps and falls back.
    const SumSteps<Real> steps{numbers[0].data(), numbers[0].data()};
    CHECK(sum_cells(backend, "test", grid, steps) == std::array<double, 2>{0, 64 * 30});

    spec.cells[0] = 12;
    CHECK_THROWS_AS(BrickGrid<TestType>(spec), UsageError);
}

TEST_CASE("a read at a neighbour must be declared, unless NDEBUG is defined", "[grid]") {
    Cpu backend;
    BrickGrid<Config<float, Cpu>> grid(walled_box({4, 4, 4}, 1));
    grid.activate_all(backend);
    auto fields = grid.make_fields<2>();
    const SumSteps<float> wrong{fields[0].data(), fields[1].data()};
    CHECK_NOTHROW(Halo("steps", wrong).require(wrong.declared));
    CHECK_THROWS_WITH(Halo("steps", wrong).require(wrong.numbers), ContainsSubstring("SumSteps"));
#if !defined(NDEBUG)
    CHECK_THROWS_AS(sum_cells(backend, "steps", grid, wrong), UsageError);
#endif
}

TEST_CASE("leases share their memory in turn, and keep the empty brick at zero", "[grid]") {
    using C = Config<float, Cpu>;
    ScratchPool<C> pool;
    pool.resize(1024);
    const float* first = nullptr;
    {
        Lease<C, 2> lease = pool.lease<2>();
        first = lease[0].data();
        lease[0].data()[700] = 5;
        CHECK(pool.lease<1>()[0].data() != first);
    }
    const Lease<C, 1> again = pool.lease<1>();
    CHECK(again[0].data() == first);
    CHECK(again[0].size() == 1024);
    CHECK(again[0].read(511) == 0);
#if !defined(NDEBUG)
    CHECK(std::isnan(again[0].read(700)));
#endif
}
