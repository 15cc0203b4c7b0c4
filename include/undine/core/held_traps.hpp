// Masks the host's floating-point traps while Undine computes.
//
// SIMD lanes evaluate both sides of a selection, and a solve detects a breakdown only afterwards.
// The traps would therefore fire on values that are never used.
#pragma once

#include <cfenv>

namespace undine::detail {

/// Masks the traps, and later gives the host back its mode and flags as they were. Rounding and the
/// handling of denormals stay the host's throughout.
class HeldTraps {
public:
    HeldTraps() { std::feholdexcept(&host_); }
    HeldTraps(const HeldTraps&) = delete;
    HeldTraps(HeldTraps&&) = delete;
    HeldTraps& operator=(const HeldTraps&) = delete;
    HeldTraps& operator=(HeldTraps&&) = delete;
    ~HeldTraps() { std::fesetenv(&host_); }

private:
    std::fenv_t host_{};
};

} // namespace undine::detail
