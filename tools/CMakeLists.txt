prony_sources(files *)
if(NOT LIBDW_INCLUDES)
    list(FILTER files EXCLUDE REGEX "/dw_[^/]*$")
endif()
add_library(tools STATIC ${files})
target_include_directories(tools PUBLIC .)
target_link_libraries(tools PUBLIC core PkgConfig::jansson PkgConfig::zstd)
prony_may_load(tools LIBARCHIVE MICROHTTPD NCURSES LIBDW LIBIBERTY)
if(LIBIBERTY_INCLUDES)
    target_link_libraries(tools PRIVATE ${LIBIBERTY_LIBRARY})
endif()

# Joins a folder's page, with any further files of web/, for EMBED_PAGE in `source`.
function(prony_page source folder)
    set(join_page ${PROJECT_SOURCE_DIR}/cmake/join_page.cmake)
    get_filename_component(name ${source} DIRECTORY)
    set(page ${CMAKE_CURRENT_BINARY_DIR}/${name}.html)
    list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/web/ OUTPUT_VARIABLE shared)
    file(GLOB parts CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.*
        ${PROJECT_SOURCE_DIR}/web/frame.html)

    add_custom_command(OUTPUT ${page} VERBATIM
        DEPENDS ${parts} ${shared} ${join_page} $<$<BOOL:${DYGRAPHS_SCRIPT}>:${DYGRAPHS_SCRIPT}>
        COMMAND ${CMAKE_COMMAND} -DOUTPUT=${page} -DFOLDER=${PROJECT_SOURCE_DIR}/${folder}
            "-DSHARED=${shared}" -DDYGRAPHS_SCRIPT=${DYGRAPHS_SCRIPT}
            -DDYGRAPHS_NOTICE=${DYGRAPHS_NOTICE} -P ${join_page})
    set_source_files_properties(${source} PROPERTIES
        OBJECT_DEPENDS ${page} COMPILE_DEFINITIONS PAGE_FILE="${page}" COMPILE_OPTIONS -fno-lto)
endfunction()

prony_page(chart/chart_page.c web)
prony_page(profile/format_html.c web/flame page.css dom.js format.js)
prony_page(efficiency/report.c web/efficiency page.css dom.js format.js plot/plot.css plot/axes.js)
prony_page(model/check.c web/model page.css dom.js format.js plot/plot.css plot/axes.js)
