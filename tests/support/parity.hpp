// The GPU check's parity scenes, under short names.
#pragma once

#include "gpu_check/parity.hpp"

namespace test {

// NOLINTBEGIN(misc-unused-using-decls)
using undine::app::parity_air;
using undine::app::parity_creeping;
using undine::app::parity_elastic;
using undine::app::parity_floating;
using undine::app::parity_piston;
using undine::app::parity_scene;
using undine::app::parity_scene_with_options;
using undine::app::parity_sealed_air;
using undine::app::parity_shot;
using undine::app::parity_thick;
using undine::app::thick_parity_modes;
// NOLINTEND(misc-unused-using-decls)

} // namespace test
