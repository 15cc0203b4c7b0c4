// Something that a user should know about, short of an error.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace undine {

/// A note records a choice. A warning says that the result may not be what was asked for.
enum class Severity : std::uint8_t { warning, note };

/// How one attempt at a solve ended.
struct SolveFigures {
    int iterations = 0;
    double residual = 0;   ///< Relative. Not finite if that is why the attempt failed.
    std::string backend{}; ///< "cpu" or "cuda"
};

/// A note or a warning from a simulation. docs/method.md lists the codes.
struct Event {
    std::string code{};    ///< Stable, for programs: "substep_cap".
    std::string message{}; ///< For people; the wording may change.
    Severity severity = Severity::warning;
    std::optional<SolveFigures> solve{}; ///< For the steps of the retry chain.
};

namespace detail {
inline std::string name_of(Severity severity) {
    return severity == Severity::note ? "note" : "warning";
}
} // namespace detail

} // namespace undine
