// Undine's building blocks, for a solver of one's own. None of them needs a `Scene`.
// docs/blocks.md describes them.
#pragma once

#include <undine/backend/default.hpp>
#include <undine/geometry/box_walls.hpp>
#include <undine/grid/brick_grid.hpp>
#include <undine/linalg/minres.hpp>
#include <undine/linalg/picard.hpp>
#include <undine/linalg/poisson_solver.hpp>
#include <undine/linalg/stress_cycle.hpp>
#include <undine/particles/active_bricks.hpp>
#include <undine/stages/pressure/projection.hpp>
#include <undine/stages/transfer/grid_to_particles.hpp>
