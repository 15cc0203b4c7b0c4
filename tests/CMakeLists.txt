# Labels: "unit" also runs under the sanitizers, and "slow" only under ./dev test --full.
find_package(Catch2 REQUIRED)

add_library(undine_test_support STATIC support/main.cpp)
target_include_directories(undine_test_support PUBLIC
    ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/apps)
target_link_libraries(undine_test_support PUBLIC Catch2::Catch2 undine_flags)
target_compile_definitions(undine_test_support PUBLIC UNDINE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# Catch2's own runner gains nothing from optimisation, and takes twice as long to compile with it.
if(NOT MSVC)
    target_compile_options(undine_test_support PRIVATE -O0)
endif()

add_custom_target(unit_tests)

# Tests spend their time in the compiled solvers, so their own code need not be fast.
if(NOT MSVC)
    add_compile_options(-O1)
endif()

# One program from the sources of some folders. Cases tagged [slow] get the label "slow".
function(undine_test_program name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "FOLDERS;LIBRARIES")
    list(TRANSFORM arg_FOLDERS APPEND "/*.cpp")
    file(GLOB sources CONFIGURE_DEPENDS ${arg_FOLDERS})
    if(NOT sources)
        return()
    endif()
    add_executable(${name} ${sources})
    target_link_libraries(${name} PRIVATE undine_test_support ${arg_LIBRARIES})
    set_target_properties(${name} PROPERTIES UNITY_BUILD ${UNDINE_UNITY} UNITY_BUILD_BATCH_SIZE 8)
    add_dependencies(unit_tests ${name})
    # Long bakes are left out under the sanitizers, where the parity scenes reach every stage.
    set(unit "~[slow]")
    set(physics "")
    foreach(tag water walls repeatable controls sources forces friction viscosity drops memory
            floating)
        string(APPEND unit "~[${tag}]")
        string(APPEND physics "[${tag}]~[slow],")
    endforeach()
    add_test(NAME ${name} COMMAND ${name} "${unit}")
    set_tests_properties(${name} PROPERTIES LABELS unit)
    add_test(NAME ${name}_physics COMMAND ${name} "${physics}")
    set_tests_properties(${name}_physics PROPERTIES
        LABELS physics SKIP_REGULAR_EXPRESSION "No tests ran")
    add_test(NAME ${name}_slow COMMAND ${name} "[slow]")
    set_tests_properties(${name}_slow PROPERTIES
        LABELS slow SKIP_REGULAR_EXPRESSION "No test cases matched")
endfunction()

# The GPU backend's kernels on CPU fibers.
find_package(Boost REQUIRED CONFIG COMPONENTS context)
add_library(undine_emulated_gpu STATIC support/emulated_gpu.cpp support/emulated_solvers.cpp)
target_link_libraries(undine_emulated_gpu
    PUBLIC undine_test_support undine::solvers PRIVATE Boost::context)

undine_test_program(test_solver
    FOLDERS core material backend grid particles geometry objects linalg stages simulation
    LIBRARIES undine_emulated_gpu)
undine_test_program(test_files
    FOLDERS scene surface whitewater io bake fuzz
    LIBRARIES undine::io undine::passes undine::report undine_emulated_gpu)
if(NOT MSVC)
    target_compile_options(test_files PRIVATE -O0)
endif()

# Only a host that includes <undine/thrust.hpp> needs Thrust. Every CUDA toolkit has it.
find_path(UNDINE_THRUST_INCLUDE_DIR thrust/version.h
    HINTS ${CUDAToolkit_BIN_DIR}/../include PATHS /usr/local/cuda/include PATH_SUFFIXES cccl)
if(UNDINE_THRUST_INCLUDE_DIR)
    add_library(undine_thrust INTERFACE)
    target_include_directories(undine_thrust SYSTEM INTERFACE ${UNDINE_THRUST_INCLUDE_DIR})
    target_compile_definitions(undine_thrust INTERFACE THRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_CPP)
    undine_test_program(test_thrust
        FOLDERS thrust
        LIBRARIES undine_emulated_gpu undine_thrust)
    add_executable(test_thrust_example ${PROJECT_SOURCE_DIR}/apps/examples/thrust/spray.cpp)
    target_link_libraries(test_thrust_example PRIVATE undine::solvers undine_flags undine_thrust)
    add_test(NAME test_thrust_example COMMAND test_thrust_example)
else()
    message(WARNING "Without Thrust (libthrust-dev, or a CUDA toolkit), its ranges are not tested")
endif()

# Few machines have these locales installed, so the tests get their own.
find_program(UNDINE_LOCALEDEF localedef)
if(UNDINE_LOCALEDEF AND EXISTS /usr/share/i18n/locales/ps_AF)
    set(locales ${CMAKE_CURRENT_BINARY_DIR}/locales)
    foreach(locale de_DE ps_AF)
        add_custom_command(OUTPUT ${locales}/${locale}.UTF-8/LC_NUMERIC
            COMMAND ${CMAKE_COMMAND} -E make_directory ${locales}
            COMMAND ${UNDINE_LOCALEDEF} -i ${locale} -f UTF-8 ${locales}/${locale}.UTF-8)
        target_sources(test_files PRIVATE ${locales}/${locale}.UTF-8/LC_NUMERIC)
    endforeach()
    target_compile_definitions(test_files PRIVATE UNDINE_LOCALES="${locales}")
endif()

# It takes undine::io's headers and not its library, so that every parser is instrumented.
if(UNDINE_FUZZ)
    add_executable(undine_fuzz fuzz/fuzz.cpp)
    target_compile_definitions(undine_fuzz PRIVATE
        UNDINE_LIBFUZZER UNDINE_SOURCE_DIR="${PROJECT_SOURCE_DIR}" _GLIBCXX_ASSERTIONS)
    target_include_directories(undine_fuzz PRIVATE
        ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/apps)
    target_include_directories(undine_fuzz SYSTEM PRIVATE
        ${UNDINE_XXHASH_INCLUDE_DIR} ${UNDINE_STB_INCLUDE_DIR} ${UNDINE_RAPIDJSON_INCLUDE_DIR})
    set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
    target_compile_options(undine_fuzz PRIVATE ${sanitizers})
    target_link_options(undine_fuzz PRIVATE ${sanitizers})
    find_package(fmt REQUIRED CONFIG)
    find_package(tomlplusplus REQUIRED CONFIG)
    target_link_libraries(undine_fuzz PRIVATE undine::undine fmt::fmt
        tomlplusplus::tomlplusplus ${UNDINE_XXHASH_LIBRARY})
endif()

# These compile solvers of their own, so only ./dev test --full builds them.
file(GLOB sources CONFIGURE_DEPENDS slow/*.cpp)
add_executable(test_slow EXCLUDE_FROM_ALL ${sources})
target_link_libraries(test_slow PRIVATE undine_emulated_gpu)
add_test(NAME test_slow COMMAND test_slow)
set_tests_properties(test_slow PROPERTIES LABELS slow)

# The primitives have a path for each width of lane, and a native build takes only the widest.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64" AND NOT MSVC)
    foreach(set avx512f sse3)
        add_executable(test_without_${set} EXCLUDE_FROM_ALL
            backend/test_primitives.cpp support/emulated_gpu.cpp)
        target_link_libraries(test_without_${set} PRIVATE undine_test_support undine::undine Boost::context)
        target_compile_options(test_without_${set} PRIVATE -mno-${set})
        # clang-tidy has these files from test_solver.
        set_target_properties(test_without_${set} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
        add_dependencies(test_slow test_without_${set})
        add_test(NAME test_without_${set} COMMAND test_without_${set})
        set_tests_properties(test_without_${set} PROPERTIES LABELS slow)
    endforeach()
endif()

# The solver from its headers alone, as a host that links only undine::undine compiles it.
if(NOT UNDINE_SANITIZE)
    add_executable(test_header_only ${PROJECT_SOURCE_DIR}/apps/examples/smallest.cpp)
    target_link_libraries(test_header_only PRIVATE undine::undine undine_flags)
    target_compile_options(test_header_only PRIVATE $<$<NOT:$<BOOL:${MSVC}>>:-O0>)
    # clang-tidy has this file from undine_examples.
    set_target_properties(test_header_only PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    add_test(NAME test_header_only COMMAND test_header_only)
endif()

if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
    add_library(smb_share MODULE support/smb_share.cpp)
    # A fortified C library defines read() in its header.
    target_compile_options(smb_share PRIVATE -U_FORTIFY_SOURCE)
    set_target_properties(smb_share PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
endif()

# Tests of the command and of the source tree. They find the program in $UNDINE.
if(NOT UNDINE_APPS)
    return()
endif()
add_subdirectory(gpu_check)
add_executable(emulated_gpu_trace gpu_budget/trace.cpp)
target_link_libraries(emulated_gpu_trace PRIVATE undine::io undine_emulated_gpu)
target_compile_options(emulated_gpu_trace PRIVATE -O0)
find_program(UNDINE_PYTHON NAMES python3 python REQUIRED DOC "A Python with the packages that ./dev test installs")

function(undine_pytest name path markers)
    add_test(NAME ${name} COMMAND ${UNDINE_PYTHON} -m pytest -q -m ${markers} ${path}
        WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    # pytest exits with 5 when the markers select nothing.
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 5 ${ARGN}
        ENVIRONMENT "UNDINE=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/undine${CMAKE_EXECUTABLE_SUFFIX}")
    set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT
        "UNDINE_BUILD=${PROJECT_BINARY_DIR}" "PYTHONPATH=${PROJECT_BINARY_DIR}/python")
    if(locales)
        set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT "LOCPATH=${locales}")
    endif()
endfunction()

file(GLOB_RECURSE scripts CONFIGURE_DEPENDS test_*.py)
if(NOT UNDINE_PYTHON_MODULE)
    list(FILTER scripts EXCLUDE REGEX "/test_module_[^/]*$")
endif()
foreach(script IN LISTS scripts)
    cmake_path(GET script STEM name)
    undine_pytest(${name} ${script} "not slow" LABELS python)
    undine_pytest(${name}_slow ${script} "slow and not packages" LABELS slow)
endforeach()
# The longest start first, so that none is left to run alone.
set_tests_properties(test_solver test_solver_physics test_report test_suite test_blender
    test_installed_package test_suite_slow test_blender_slow PROPERTIES COST 100)
undine_pytest(pytest_packages ${CMAKE_CURRENT_SOURCE_DIR}/packaging packages RUN_SERIAL ON)
set_tests_properties(pytest_packages PROPERTIES LABELS "slow;packages")
