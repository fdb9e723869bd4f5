set(arch arch/${PRONY_ARCH})
if(NOT IS_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/${arch})
    set(arch arch/generic)
endif()
prony_sources(files base ${arch} machine board source source/* sampler client load load/* region tasks)

# The program and the tests link every internal function; libprony exports a few of them.
add_library(core STATIC ${files})
target_include_directories(core PUBLIC . ../include)
target_link_libraries(core PUBLIC PkgConfig::hwloc PkgConfig::jansson Threads::Threads m ${CMAKE_DL_LIBS})
prony_may_load(core ICU LIBPFM)

add_library(libprony SHARED $<TARGET_OBJECTS:core>)
target_include_directories(libprony INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(libprony PRIVATE
    PkgConfig::hwloc PkgConfig::jansson Threads::Threads m ${CMAKE_DL_LIBS})
# nodelete: its threads and exit handlers must outlive a dlclose.
target_link_options(libprony PRIVATE
    LINKER:-z,nodelete,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/libprony.map)
set_target_properties(libprony PROPERTIES
    OUTPUT_NAME prony
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}
    EXPORT_NAME prony
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
    LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/libprony.map)
