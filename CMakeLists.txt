cmake_minimum_required(VERSION 3.18)
project(prony VERSION 1.1.0 LANGUAGES C)

option(PRONY_WERROR "Treat compiler warnings as errors" OFF)
option(PRONY_TESTS "Build the tests and the benchmarks, where cmocka is found" ON)
set(PRONY_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")
set(PRONY_ARCH "${CMAKE_SYSTEM_PROCESSOR}" CACHE STRING "The folder of src/arch to build")

include(GNUInstallDirs)
include(cmake/compiler.cmake)
include(cmake/optional.cmake)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc>=2.1)
pkg_check_modules(jansson REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
# These two load on demand, so only their headers are needed.
find_path(LIBARCHIVE_INCLUDES archive_entry.h REQUIRED)
find_path(ICU_INCLUDES unicode/ucsdet.h REQUIRED)

# What users run, without the tests and the benchmarks.
add_custom_target(product)
add_dependencies(product prony libprony)

add_subdirectory(src)
add_subdirectory(tools)
add_subdirectory(cli)
add_subdirectory(examples)
add_subdirectory(openmp)
add_subdirectory(bindings/fortran)
add_subdirectory(bindings/java)
add_subdirectory(bindings/python)
add_subdirectory(man)
add_subdirectory(packaging)

if(PRONY_TESTS AND NOT CMAKE_CROSSCOMPILING)
    pkg_check_modules(cmocka IMPORTED_TARGET cmocka)
    if(cmocka_FOUND)
        enable_testing()
        add_subdirectory(tests)
        add_subdirectory(bench)
    endif()
endif()
