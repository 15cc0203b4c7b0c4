// The places where an emitting surface passes between the centres of cells.
#pragma once

#include <undine/core/vec.hpp>

namespace undine::detail {

/// A place where the surface passes between the centres of two cells, as one of them sees it.
struct SurfaceCrossing {
    Int3 cell{};
    int side = 0;
    int count = 0; ///< In a cell's first crossing, how many the cell has; otherwise 0.
    bool is_behind = false;
    bool is_alone = true; ///< False if the surface passes between the same two centres again.
    double speed = 0;     ///< The new liquid's velocity along the side's axis.
    double flux = 0;      ///< This crossing's part of Q, in cells² × m/s.
    Vector front{};
};

} // namespace undine::detail
