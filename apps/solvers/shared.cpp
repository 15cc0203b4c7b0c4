// What is marked UNDINE_SHARED.
#define UNDINE_DEFINE_SHARED

#include <undine/linalg/cholesky.hpp>
#include <undine/simulation/estimate.hpp>
#include <undine/simulation/output/liquid_cells.hpp>
#include <undine/simulation/saving/saved_state.hpp>
