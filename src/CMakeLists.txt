set(arch arch/${PRONY_ARCH})
if(NOT IS_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/${arch})
    set(arch arch/generic)
endif()
prony_sources(files base ${arch} machine board source sampler load load/* region tasks)

# The program and the tests link every internal function; libprony exports a few of them.
add_library(core STATIC ${files})
target_include_directories(core PUBLIC . ../include)
target_link_libraries(core PUBLIC PkgConfig::hwloc PkgConfig::jansson Threads::Threads m ${CMAKE_DL_LIBS})

find_path(LIBPFM_HEADERS perfmon/pfmlib_perf_event.h)
if(LIBPFM_HEADERS)
    target_compile_definitions(core PRIVATE HAVE_LIBPFM)
endif()

add_library(libprony SHARED $<TARGET_OBJECTS:core>)
target_include_directories(libprony INTERFACE ../include)
target_link_libraries(libprony PRIVATE
    PkgConfig::hwloc PkgConfig::jansson Threads::Threads m ${CMAKE_DL_LIBS})
# nodelete: its threads and exit handlers must outlive a dlclose.
target_link_options(libprony PRIVATE
    LINKER:-z,nodelete,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/libprony.map)
set_target_properties(libprony PROPERTIES
    OUTPUT_NAME prony
    VERSION ${PROJECT_VERSION}
    SOVERSION 0
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
    LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/libprony.map)
