// What one substep did.
#pragma once

#include <undine/core/figures.hpp>
#include <undine/objects/rigid/body_state.hpp>
#include <undine/simulation/steps/routes.hpp>
#include <undine/stages/sources/sources.hpp>

namespace undine::detail {

/// The method and the effort of a substep's viscous solves.
struct ViscousWork {
    ViscosityMode mode = ViscosityMode::off; ///< Never `automatic`, unless that bypassed the stage.
    /// The last solve that failed, or else the one that went furthest from its route.
    RoutedSolve solve;
    int iterations = 0; ///< The iterations of all solves, or the number of explicit passes.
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
    std::vector<SmallBubble> small_bubbles;
    double liquid_cells = 0;
    std::vector<Load> loads;
    int body_solves = 0;
    ParticleLedger ledger;
    bool is_dropped = false; ///< A trial step was too long, and has changed nothing.
    std::vector<Event> events;

    [[nodiscard]] std::array<const RoutedSolve*, 4> solves() const {
        return {&pressure, &viscous.solve, &correction, &density};
    }

    [[nodiscard]] bool succeeded() const { return failure() == nullptr; }

    /// The solve that failed, or null. After a failure the lasting state is unchanged.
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
