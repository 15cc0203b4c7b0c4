// The rows of cells that a solve's launches are narrowed to.
#include "support/test_grid.hpp"

#include <undine/grid/brick_grid.hpp>
#include <undine/grid/rows_in_use.hpp>

using namespace test;

namespace {

template <class Real> struct MarkAndCount {
    Real* visited;

    template <class Site> UNDINE_HD std::array<LaneOf<Site>, 1> operator()(const Site& site) const {
        site.store(visited, lanes<LaneOf<Site>>(1));
        return {lanes<LaneOf<Site>>(1)};
    }
};

} // namespace

TEST_CASE("a narrowed launch visits every cell in use, and a widened one their neighbours too",
          "[grid]") {
    using C = Config<float, Cpu>;
    Cpu backend;
    BrickGrid<C> grid(walled_box({24, 24, 24}, 1));
    grid.activate_all(backend);
    const Int3 marked = GENERATE(Int3{8, 8, 8}, Int3{15, 15, 15}, Int3{11, 8, 15}, Int3{12, 12, 3});
    auto fields = grid.make_fields<3>();
    for_each_cell(backend, "test", grid.bricks(),
                  [to = fields[0].data(), marked](const CellAt<8>& at) {
                      to[at.index] = at.global() == marked ? 1 : 0;
                  });
    RowsInUse<C> rows;
    rows.find(backend, "test", fields[0]);
    Array<C, std::uint32_t> storage;
    const std::array launches{rows.narrowed(grid.bricks()),
                              rows.widened(backend, "test", grid.bricks(), storage)};
    for (int reach = 0; reach < 2; ++reach) {
        double count = 0;
        backend.sum_cells<float>("test", launches[reach], &count,
                                 MarkAndCount<float>{fields[1 + reach].data()});
        const std::vector<float> visited = grid.download_dense(fields[1 + reach]);
        CHECK(count == static_cast<double>(std::ranges::count(visited, 1.0F)));
        CHECK(count <= (reach == 0 ? 16 : 192));
        for (int k = 0; k < 27; ++k) {
            CHECK(visited[cube_index(marked + reach * around_offset(k), 24)] == 1);
        }
    }
}
