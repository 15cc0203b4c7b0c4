// The [numerics.bricks] table.
#pragma once

#include <undine/core/key.hpp>
#include <undine/particles/brick_settings.hpp>

namespace undine {

namespace detail {

void declare(Is<BrickSettings> auto& bricks, auto&& visit) {
    visit(Key{.name = "extra_halo",
              .unit = "cells",
              .range = between(0, 6),
              .meaning = "Grid kept round the particles, beyond the two cells that they need."},
          bricks.extra_halo);
    visit(Key{.name = "time_to_live",
              .unit = "frames",
              .range = between(0, 1e6),
              .meaning = "How long a brick stays after it was last needed, so that colliders need "
                         "not be laid over it again."},
          bricks.time_to_live);
    visit(Key{.name = "dense_fallback",
              .meaning = "Makes every brick active, and stops updating them, while liquid covers "
                         "most of the domain."},
          bricks.dense_fallback);
    visit(Key{.name = "dense_above",
              .range = between(0.1, 1),
              .meaning =
                  "The share of the domain's bricks in use at which the dense fallback starts."},
          bricks.dense_above);
    visit(Key{.name = "sparse_below",
              .range = between(0, 1),
              .meaning = "The share below which it ends."},
          bricks.sparse_below);
    visit(Key{.name = "check_halo",
              .meaning =
                  "Checks after each substep that the bricks cover every particle's stencils "
                  "and their neighbours, and stops if not."},
          bricks.check_halo);
}

} // namespace detail
} // namespace undine
