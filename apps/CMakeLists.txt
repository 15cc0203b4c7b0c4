undine_find_io(REQUIRED)

# What include/undine/io and include/undine/bake need beyond the core.
add_library(undine_io STATIC io/shared.cpp)
add_library(undine::io ALIAS undine_io)
target_compile_definitions(undine_io PUBLIC UNDINE_COMPILED_IO)
target_link_libraries(undine_io
    PRIVATE $<BUILD_INTERFACE:undine_flags> PUBLIC undine::undine undine_dependency::io)

add_subdirectory(report)
include(level_sets.cmake)

# Bakes, meshing, whitewater and exports, compiled once.
add_library(undine_passes STATIC passes/jobs.cpp)
add_library(undine::passes ALIAS undine_passes)
target_compile_definitions(undine_passes PUBLIC UNDINE_COMPILED_PASSES)
target_link_libraries(undine_passes
    PUBLIC undine::io undine::solvers PRIVATE undine::level_sets $<BUILD_INTERFACE:undine_flags>)
# In a portable build the kernels are compiled with the solvers, for each instruction set.
set(kernel_libraries undine_passes)
if(UNDINE_PORTABLE)
    get_property(kernel_libraries GLOBAL PROPERTY UNDINE_SOLVER_LIBRARIES)
endif()
foreach(library IN LISTS kernel_libraries)
    target_sources(${library} PRIVATE passes/kernels.cpp)
    target_link_libraries(${library} PRIVATE $<BUILD_INTERFACE:undine::level_sets>)
endforeach()
set_source_files_properties(passes/kernels.cpp TARGET_DIRECTORY ${kernel_libraries}
    PROPERTIES COMPILE_DEFINITIONS UNDINE_COMPILED_PASSES)
if(TARGET undine_openvdb)
    target_compile_definitions(undine_passes INTERFACE UNDINE_HAS_OPENVDB)
endif()
if(CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
    # Without it GCC does not vectorise a loop that chooses between two sums.
    set_source_files_properties(passes/kernels.cpp TARGET_DIRECTORY ${kernel_libraries}
        PROPERTIES COMPILE_OPTIONS -fno-trapping-math)
    # -O3 is slow to compile, and the frame writer needs only its vectoriser.
    set_source_files_properties(passes/jobs.cpp PROPERTIES
        COMPILE_OPTIONS "$<$<CONFIG:Release>:-O2;-ftree-vectorize>")
endif()

# Optimising the parsers would double their compile time to save microseconds.
set_source_files_properties(undine/main.cpp io/shared.cpp PROPERTIES
    COMPILE_OPTIONS "$<$<CXX_COMPILER_ID:GNU,Clang,AppleClang>:-O0>")

set_target_properties(undine_io undine_passes PROPERTIES POSITION_INDEPENDENT_CODE ON)
undine_install_libraries(io undine_io undine_report)
undine_install_libraries(passes undine_passes undine_level_sets)

if(NOT UNDINE_APPS)
    return()
endif()

add_subdirectory(driver)
add_subdirectory(gpu_check)

find_package(CLI11 REQUIRED CONFIG)

add_executable(undine_command
    undine/scene_commands.cpp undine/cache_commands.cpp undine/pass_commands.cpp
    undine/progress.cpp undine/main.cpp)
set_target_properties(undine_command PROPERTIES OUTPUT_NAME undine UNITY_BUILD ${UNDINE_UNITY})
target_link_libraries(undine_command PRIVATE
    undine::io undine::level_sets undine::passes undine::report undine::solvers undine_flags
    CLI11::CLI11)
target_compile_options(undine_command PRIVATE
    $<$<AND:$<CONFIG:Release>,$<CXX_COMPILER_ID:GNU,Clang,AppleClang>>:-O2>)
undine_install_binary(undine_command ${CMAKE_INSTALL_BINDIR} programs)

# The examples are built against an installed package. This gives clang-tidy and editors their flags.
file(GLOB examples CONFIGURE_DEPENDS examples/*.cpp)
add_library(undine_examples OBJECT EXCLUDE_FROM_ALL ${examples})
target_link_libraries(undine_examples PRIVATE undine::solvers undine_flags)
