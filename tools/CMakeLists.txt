# These are loaded on demand, so only their headers are needed.
include(CheckIncludeFile)
check_include_file(microhttpd.h MICROHTTPD_HEADER)
check_include_file(curses.h NCURSES_HEADER)
check_include_file(elfutils/libdwfl.h LIBDW_HEADER)

prony_sources(files *)
if(NOT LIBDW_HEADER)
    list(FILTER files EXCLUDE REGEX "/profile/dw_[^/]*$")
endif()
add_library(tools STATIC ${files})
target_include_directories(tools PUBLIC .)
target_link_libraries(tools PUBLIC core PkgConfig::jansson PkgConfig::zstd)
target_compile_definitions(tools PUBLIC $<$<BOOL:${MICROHTTPD_HEADER}>:HAVE_MICROHTTPD>
    $<$<BOOL:${NCURSES_HEADER}>:HAVE_NCURSES> $<$<BOOL:${LIBDW_HEADER}>:HAVE_LIBDW>)

# A page is text, and so the same for any target.
find_file(DYGRAPHS_SCRIPT dygraph.min.js PATHS /usr/share/javascript/dygraphs
    NO_CMAKE_FIND_ROOT_PATH)
find_file(DYGRAPHS_NOTICE copyright PATHS /usr/share/doc/libjs-dygraphs
    NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)
if(NOT DYGRAPHS_SCRIPT)
    message(WARNING "No dygraph.min.js (libjs-dygraphs): view and serve will have no page")
endif()

# Joins a folder's page, with any further files of web/, for EMBED_PAGE in `source`.
function(prony_page source folder)
    set(join_page ${PROJECT_SOURCE_DIR}/cmake/join_page.cmake)
    get_filename_component(name ${source} DIRECTORY)
    set(page ${CMAKE_CURRENT_BINARY_DIR}/${name}.html)
    list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/web/ OUTPUT_VARIABLE shared)
    file(GLOB parts CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.*)

    add_custom_command(OUTPUT ${page} VERBATIM
        DEPENDS ${parts} ${shared} ${join_page} $<$<BOOL:${DYGRAPHS_SCRIPT}>:${DYGRAPHS_SCRIPT}>
        COMMAND ${CMAKE_COMMAND} -DOUTPUT=${page} -DFOLDER=${PROJECT_SOURCE_DIR}/${folder}
            "-DSHARED=${shared}" -DDYGRAPHS_SCRIPT=${DYGRAPHS_SCRIPT}
            -DDYGRAPHS_NOTICE=${DYGRAPHS_NOTICE} -P ${join_page})
    set_source_files_properties(${source} PROPERTIES
        OBJECT_DEPENDS ${page} COMPILE_DEFINITIONS PAGE_FILE="${page}" COMPILE_OPTIONS -fno-lto)
endfunction()

prony_page(view/page.c web)
prony_page(profile/format_html.c web/flame page.css dom.js format.js)
