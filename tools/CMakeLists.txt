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
