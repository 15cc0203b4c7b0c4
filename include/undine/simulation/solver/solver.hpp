// The solver, with all of its members.
#pragma once

#include <undine/simulation/solver/between_substeps.hpp>
#include <undine/simulation/solver/substep.hpp>
