// What is marked UNDINE_SHARED_IO.
#define UNDINE_DEFINE_SHARED_IO

#include <undine/io/cache/input_protection.hpp>
#include <undine/io/scene/changes.hpp>
#include <undine/io/scene/decoder.hpp>
#include <undine/io/scene/preset_changes.hpp>
#include <undine/io/scene_file.hpp>
#include <undine/io/schema.hpp>
