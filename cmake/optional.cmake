# What Prony can do without. Most libraries load on demand, and need only their headers here.
set(optional_names libpfm4 ncurses microhttpd libdw libiberty dygraphs scdoc)
set(PRONY_WITHOUT "" CACHE STRING "What to leave out even if it is found, of: ${optional_names}")

foreach(name ${PRONY_WITHOUT})
    if(NOT name IN_LIST optional_names)
        message(FATAL_ERROR "PRONY_WITHOUT: '${name}' is not one of ${optional_names}")
    endif()
endforeach()

find_path(LIBPFM_INCLUDES perfmon/pfmlib_perf_event.h)
find_path(NCURSES_INCLUDES curses.h)
find_path(MICROHTTPD_INCLUDES microhttpd.h)
find_path(LIBDW_INCLUDES elfutils/libdwfl.h)
find_program(SCDOC_PROGRAM scdoc)

# This one exists only as a static library.
find_path(LIBIBERTY_INCLUDES libiberty/demangle.h)
find_library(LIBIBERTY_LIBRARY iberty)

# A page is text, and so the same for any target.
find_file(DYGRAPHS_SCRIPT dygraph.min.js PATHS /usr/share/javascript/dygraphs
    NO_CMAKE_FIND_ROOT_PATH)
find_file(DYGRAPHS_NOTICE copyright PATHS /usr/share/doc/libjs-dygraphs
    NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)

# Empties the variable `place` for what is left out, and says what that costs.
function(prony_optional name place loss)
    if(name IN_LIST PRONY_WITHOUT)
        set(${place} "" PARENT_SCOPE)
    elseif(NOT ${place})
        message(NOTICE "Without ${name}, which was not found: ${loss}")
    endif()
endfunction()

prony_optional(libpfm4 LIBPFM_INCLUDES "only the kernel's own names for events")
prony_optional(ncurses NCURSES_INCLUDES "no prony top")
prony_optional(microhttpd MICROHTTPD_INCLUDES "no prony serve")
prony_optional(libdw LIBDW_INCLUDES "no prony profile, and no names for throttle's regions")
prony_optional(libiberty LIBIBERTY_INCLUDES "Rust names stay mangled in prony profile")
prony_optional(dygraphs DYGRAPHS_SCRIPT "no page from prony view or serve")
prony_optional(scdoc SCDOC_PROGRAM "no manual pages")

# Defines HAVE_<library> for a target and its users, where that library is in.
function(prony_may_load target)
    foreach(library ${ARGN})
        if(${library}_INCLUDES)
            target_compile_definitions(${target} PUBLIC HAVE_${library})
            target_include_directories(${target} SYSTEM PUBLIC ${${library}_INCLUDES})
        endif()
    endforeach()
endfunction()
