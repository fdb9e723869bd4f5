# The same kernels on each runtime, as kernels_NAME. A peer that is not installed is left out.
if(PRONY_SANITIZE)
    return()
endif()

set(kernel_options -O2 -fno-stack-protector -falign-functions=64)

add_library(kernels OBJECT phases.c fib.c nqueens.c sort.c sparse_lu.c streams.c stencil.c)
target_compile_options(kernels PRIVATE ${kernel_options} -O3 -falign-loops=32)

function(prony_kernels name files)
    add_executable(kernels_${name} ${files})
    target_compile_options(kernels_${name} PRIVATE ${kernel_options})
    target_link_libraries(kernels_${name} PRIVATE kernels m ${ARGN})
    set_target_properties(kernels_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ../programs)
endfunction()

prony_kernels(serial "main.c;on_serial.c")
target_compile_options(kernels_serial PRIVATE -fno-optimize-sibling-calls)
prony_kernels(prony "main.c;on_prony.c" libprony)
prony_kernels(governed "governed.c;on_prony.c" libprony)

# Each OpenMP runtime gets the code of its own compiler, whichever builds the rest.
function(prony_openmp_kernels name compiler)
    find_program(OPENMP_${compiler} ${compiler})
    execute_process(COMMAND ${OPENMP_${compiler}} -print-file-name=lib${name}.so
        OUTPUT_VARIABLE library OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
    if(NOT EXISTS "${library}")
        execute_process(COMMAND ${OPENMP_${compiler}} -print-file-name=lib${name}.so.5
            OUTPUT_VARIABLE library OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
    endif()
    if(NOT EXISTS "${library}")
        return()
    endif()
    set(source ${CMAKE_CURRENT_SOURCE_DIR}/on_openmp.c)
    add_custom_command(OUTPUT on_${name}.o DEPENDS ${source} kernels.h
        COMMAND ${OPENMP_${compiler}} -fopenmp -fPIC -Wall -Wextra ${kernel_options}
            -c ${source} -o on_${name}.o)
    prony_kernels(${name} "main.c;on_${name}.o" ${library})
endfunction()

prony_openmp_kernels(gomp gcc)
prony_openmp_kernels(omp clang)

find_program(CXX_FOR_TBB NAMES c++ g++ clang++)
pkg_check_modules(tbb QUIET IMPORTED_TARGET tbb>=2021)
if(CXX_FOR_TBB AND tbb_FOUND)
    set(source ${CMAKE_CURRENT_SOURCE_DIR}/on_tbb.cpp)
    add_custom_command(OUTPUT on_tbb.o DEPENDS ${source} kernels.h COMMAND_EXPAND_LISTS
        COMMAND ${CXX_FOR_TBB} -std=c++17 -fPIC -Wall -Wextra ${kernel_options} ${tbb_CFLAGS}
            -c ${source} -o on_tbb.o)
    prony_kernels(tbb "main.c;on_tbb.o" PkgConfig::tbb stdc++)
endif()
