// What the parts of undine._core share. python/undine/ wraps it, and _core.pyi gives its types.
#pragma once

#include "forks.hpp"
#include "gil.hpp"

#include <undine/bake/check.hpp>
#include <undine/bake/export/kinds.hpp>
#include <undine/io/files/access.hpp>
#include <undine/io/scene/spelling.hpp>
#include <undine/scene/scale.hpp>

#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

namespace undine::python {

using namespace nb::literals;
using detail::choice_named;

void bind_scene(nb::module_& module);
void bind_simulation(nb::module_& module);
void bind_bake(nb::module_& module);
void bind_cache(nb::module_& module);

} // namespace undine::python
