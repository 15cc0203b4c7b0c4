# undine::report, which defines what <undine/bake/report.hpp> and <undine/bake/picture.hpp> declare.
file(GLOB web_files CONFIGURE_DEPENDS web/*)
set(page ${CMAKE_CURRENT_BINARY_DIR}/page.cpp)
add_custom_command(OUTPUT ${page}
    COMMAND ${CMAKE_COMMAND} -DOUTPUT=${page} -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
    DEPENDS embed.cmake ${web_files}
    COMMENT "Embedding the report's page" VERBATIM)

# The generated source has a target of its own, which keeps it from clang-tidy.
add_library(undine_report_page OBJECT ${page})
target_include_directories(undine_report_page PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
set_target_properties(undine_report_page PROPERTIES
    EXPORT_COMPILE_COMMANDS OFF POSITION_INDEPENDENT_CODE ON)

add_library(undine_report STATIC report.cpp picture.cpp $<TARGET_OBJECTS:undine_report_page>)
add_library(undine::report ALIAS undine_report)
target_link_libraries(undine_report PUBLIC undine::io PRIVATE $<BUILD_INTERFACE:undine_flags>)
# -O3 is slow to compile.
target_compile_options(undine_report PRIVATE
    $<$<AND:$<CONFIG:Release>,$<CXX_COMPILER_ID:GNU,Clang,AppleClang>>:-O2>)
set_target_properties(undine_report PROPERTIES
    POSITION_INDEPENDENT_CODE ON UNITY_BUILD ${UNDINE_UNITY})
