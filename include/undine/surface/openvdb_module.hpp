// OpenVDB, through the CMake target undine::level_sets.
//
// OpenVDB is slow to compile, and linking it would add 20 MB and 50 ms to the start of every
// program. So it lives in a module, which is loaded when it is first needed.
#pragma once

#include <undine/core/error.hpp>
#include <undine/core/vec.hpp>
#include <undine/surface/headroom.hpp>

#include <cstdint>
#include <vector>

#if __has_include(<dlfcn.h>)
#include <dlfcn.h>
#include <pthread.h>
#endif

namespace undine::detail {

/// The 8³ voxels that start at 8 * key.
struct LevelBlock {
    Int3 key{};
    const float* values = nullptr; ///< z varies fastest. Null if the block is deep inside.
};

/// A mesh of quads, in which a triangle is a quad that repeats a corner.
struct QuadMesh {
    std::vector<Vec3<float>> points{};
    std::vector<std::array<std::uint32_t, 4>> faces{};
};

#if __has_include(<dlfcn.h>)
/// Loading OpenVDB maps its libraries. Debian's build also brings log4cplus, which then starts four
/// threads, and aborts or hangs if it cannot.
inline std::size_t bytes_to_load_openvdb() {
    constexpr std::size_t libraries = std::size_t{72} << 20U;
    std::size_t stack = 0;
    if (pthread_attr_t usual; pthread_attr_init(&usual) == 0) {
        pthread_attr_getstacksize(&usual, &stack);
        pthread_attr_destroy(&usual);
    }
    return libraries + 4 * stack;
}
#endif

/// Looks up a function in the module, which it loads if need be. Throws an Error that says why, if
/// that fails.
inline void* openvdb_function(const char* module, const char* name) {
    if (module == nullptr) {
        throw Error("this program was built without OpenVDB; install it and build again");
    }
#if __has_include(<dlfcn.h>)
    void* library = dlopen(module, RTLD_LAZY | RTLD_NOLOAD);
    if (library == nullptr) {
        require_headroom(bytes_to_load_openvdb());
        library = dlopen(module, RTLD_LAZY);
    }
    void* function = library != nullptr ? dlsym(library, name) : nullptr;
    if (function == nullptr) {
        throw Error(std::string("OpenVDB does not load: ") + dlerror());
    }
    return function;
#else
    throw Error(std::string("this system has no dlopen, which OpenVDB's module needs for ") + name);
#endif
}

} // namespace undine::detail

#if !defined(UNDINE_LEVEL_SET_MODULE)
#define UNDINE_LEVEL_SET_MODULE nullptr
#endif

/// Gives a pointer to the module's function of this name, with the type of its declaration.
#define UNDINE_OPENVDB(function)                                                                   \
    reinterpret_cast<decltype(&(function))>(                                                       \
        ::undine::detail::openvdb_function(UNDINE_LEVEL_SET_MODULE, #function))

/// Extracts the zero of a level set whose value is `outside` beyond its blocks. Points are in
/// voxels. Faces are wound inward, and a triangle has its first corner twice. `fixed` lists the
/// lowest voxel of each cube that adaptivity must not merge.
extern "C" void undine_extract_surface(const std::vector<undine::detail::LevelBlock>& blocks,
                                       float outside, double adaptivity,
                                       const std::vector<undine::Int3>& fixed,
                                       undine::detail::QuadMesh& mesh);
