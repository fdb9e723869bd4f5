prony_sources(files *)
add_library(tools STATIC ${files})
target_include_directories(tools PUBLIC .)
target_link_libraries(tools PUBLIC core PkgConfig::jansson PkgConfig::zstd)

# These are loaded on demand, so only their headers are needed.
include(CheckIncludeFile)
check_include_file(microhttpd.h MICROHTTPD_HEADER)
check_include_file(curses.h NCURSES_HEADER)
target_compile_definitions(tools PUBLIC
    $<$<BOOL:${MICROHTTPD_HEADER}>:HAVE_MICROHTTPD> $<$<BOOL:${NCURSES_HEADER}>:HAVE_NCURSES>)

# The viewer's page is text, and so the same for any target.
find_file(DYGRAPHS_SCRIPT dygraph.min.js PATHS /usr/share/javascript/dygraphs
    NO_CMAKE_FIND_ROOT_PATH)
find_file(DYGRAPHS_NOTICE copyright PATHS /usr/share/doc/libjs-dygraphs
    NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)
file(GLOB page_parts CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/web/*)
if(DYGRAPHS_SCRIPT)
    list(APPEND page_parts ${DYGRAPHS_SCRIPT})
else()
    message(WARNING "No dygraph.min.js (libjs-dygraphs): view and serve will have no page")
endif()

set(page ${CMAKE_CURRENT_BINARY_DIR}/page.html)
set(join_page ${PROJECT_SOURCE_DIR}/cmake/join_page.cmake)
add_custom_command(OUTPUT ${page} DEPENDS ${page_parts} ${join_page} VERBATIM
    COMMAND ${CMAKE_COMMAND} -DOUTPUT=${page} -DWEB=${PROJECT_SOURCE_DIR}/web
        -DDYGRAPHS_SCRIPT=${DYGRAPHS_SCRIPT} -DDYGRAPHS_NOTICE=${DYGRAPHS_NOTICE} -P ${join_page})
set_source_files_properties(view/page.c PROPERTIES
    OBJECT_DEPENDS ${page} COMPILE_DEFINITIONS PAGE_FILE="${page}" COMPILE_OPTIONS -fno-lto)
