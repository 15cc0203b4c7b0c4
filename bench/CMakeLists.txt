find_package(benchmark REQUIRED)

add_executable(bench_kernels kernels.cpp colliders.cpp)
target_link_libraries(bench_kernels PRIVATE undine::solvers undine_flags benchmark::benchmark)

# The linker cannot reach the calls in a portable build's shared library.
if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT UNDINE_PORTABLE)
    # tbb::detail::r1::execute_and_wait, through which every parallel_for goes.
    set(run_loop _ZN3tbb6detail2r116execute_and_waitERNS0_2d14taskERNS2_18task_group_contextERNS2_12wait_contextES6_)
    target_sources(bench_kernels PRIVATE serial.cpp)
    target_compile_definitions(bench_kernels PRIVATE TBB_RUN_LOOP="${run_loop}")
    target_link_options(bench_kernels PRIVATE LINKER:--wrap=${run_loop})
endif()
