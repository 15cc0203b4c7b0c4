# Joins the files of web/ into one page, and writes a C++ source that defines `page_template()`.
#
#     cmake -DOUTPUT=page.cpp -P embed.cmake
cmake_minimum_required(VERSION 3.22)
set(web ${CMAKE_CURRENT_LIST_DIR}/web)

# Reads a script or a style sheet without its opening comment, which ends at the first blank line.
function(read_without_heading name result)
    file(READ "${web}/${name}" text)
    string(FIND "${text}" "\n\n" end)
    if(end EQUAL -1 OR NOT text MATCHES "^/[/*]")
        message(FATAL_ERROR "${web}/${name} must open with a comment and a blank line")
    endif()
    math(EXPR end "${end} + 1")
    string(SUBSTRING "${text}" ${end} -1 text)
    set(${result} "${text}" PARENT_SCOPE)
endfunction()

file(READ "${web}/page.html" page)

read_without_heading(style.css style)
string(REPLACE [[<link rel="stylesheet" href="style.css">]] "<style>${style}</style>" page "${page}")

# The scripts become one, in the order in which the page names them.
string(REGEX MATCH "(<script src=\"[^\"]+\"></script>\n)+" tags "${page}")
string(REGEX MATCHALL "[a-z_]+\\.js" names "${tags}")
set(scripts "")
foreach(name IN LISTS names)
    read_without_heading(${name} script)
    string(APPEND scripts "${script}")
endforeach()
string(REPLACE "${tags}" "<script>\n'use strict';${scripts}</script>\n" page "${page}")

# The page is written as a list of characters, because MSVC limits the length of a string literal.
string(HEX "${page}" digits)
string(REPEAT "." 32 line)
string(REGEX REPLACE "(${line})" "\\1\n" digits "${digits}")
string(REGEX REPLACE "([0-9a-f][0-9a-f])" "'\\\\x\\1'," characters "${digits}")
file(WRITE "${OUTPUT}" "// Generated from apps/report/web/ by apps/report/embed.cmake.
#include \"page.hpp\"

std::string_view undine::detail::reporting::page_template() {
    static constexpr char bytes[] = {
${characters}
    };
    return {bytes, sizeof bytes};
}
")
