// What one substep did.
#pragma once

#include <undine/core/figures.hpp>
#include <undine/geometry/body_state.hpp>
#include <undine/simulation/routes.hpp>
#include <undine/stages/sources.hpp>

namespace undine::detail {

struct ViscousWork {
    ViscosityMode mode = ViscosityMode::off; ///< Never `automatic`, unless that bypassed the stage.
    RoutedSolve solve; ///< The last that failed, or else the one that went furthest from its route.
    int iterations = 0; ///< Of all solves, or explicit passes.
    int rheology_iterations = 0;
};

struct SubstepResult {
    RoutedSolve pressure;
    ViscousWork viscous;
    RoutedSolve correction; ///< The pressure solve after viscosity.
    RoutedSolve density;
    PasteWork paste;
    MemoryFigures memory;
    ContactFigures contacts;
    double liquid_cells = 0;
    std::vector<Load> loads;
    int body_solves = 0;
    Ledger ledger;
    std::vector<Event> events;

    [[nodiscard]] std::array<const RoutedSolve*, 4> solves() const {
        return {&pressure, &viscous.solve, &correction, &density};
    }

    [[nodiscard]] bool succeeded() const { return failure() == nullptr; }

    /// If there is one, nothing that lasts has changed.
    [[nodiscard]] const RoutedSolve* failure() const {
        for (const RoutedSolve* solve : solves()) {
            if (!solve->result.converged()) {
                return solve;
            }
        }
        return nullptr;
    }
};

} // namespace undine::detail
