# unit/: cmocka tests of internal functions. programs/: workloads that tests run.
# preload/: libraries that stand in for the kernel. cli/: pytest, through the real binary.
add_compile_options(-Wno-missing-prototypes -Wno-unused-parameter -Wno-unused-result -UNDEBUG)

prony_sources(support_files support)
add_library(test_support STATIC ${support_files})
target_include_directories(test_support PUBLIC .)
target_compile_definitions(test_support PUBLIC TESTS_DIRECTORY="${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC tools PkgConfig::cmocka)

prony_programs(unit test_support)
prony_programs(programs core)

function(prony_preload name)
    add_library(${name} MODULE ${ARGN})
    target_link_libraries(${name} PRIVATE m Threads::Threads ${CMAKE_DL_LIBS})
    target_compile_options(${name} PRIVATE -fno-sanitize=all -U_FORTIFY_SOURCE)
    target_link_options(${name} PRIVATE -fno-sanitize=all)
    set_target_properties(${name} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY preload)
endfunction()

prony_sources(preload_files preload)
foreach(file ${preload_files})
    get_filename_component(name ${file} NAME_WE)
    prony_preload(${name} ${file})
endforeach()

prony_sources(simulator_files preload/simulator)
prony_preload(simulator ${simulator_files})
set_target_properties(simulator PROPERTIES C_VISIBILITY_PRESET hidden)

function(prony_test name)
    add_test(NAME ${name} COMMAND ${ARGN} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    # These sanitizers guess the extent of a loaded library's thread-locals, and can crash on it.
    set(tls_options LSAN_OPTIONS=intercept_tls_get_addr=0 TSAN_OPTIONS=intercept_tls_get_addr=0)
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600 ENVIRONMENT
        "PRONY_BUILD=${PROJECT_BINARY_DIR};PRONY_SANITIZE=${PRONY_SANITIZE};PYTHONDONTWRITEBYTECODE=1;${tls_options}")
endfunction()

prony_sources(unit_files unit)
foreach(file ${unit_files})
    get_filename_component(name ${file} NAME_WE)
    string(REGEX REPLACE "^test_" "unit." label ${name})
    prony_test(${label} ${name})
endforeach()

# A file's folder is not part of its test's name, so file names must be unique.
# The distribution's Python first: it is the one that has the distribution's pytest.
find_program(PYTHON python3 HINTS /usr/bin)
file(GLOB_RECURSE cli_files CONFIGURE_DEPENDS cli/test_*.py)
foreach(file ${cli_files})
    get_filename_component(name ${file} NAME_WE)
    string(REGEX REPLACE "^test_" "cli." label ${name})
    prony_test(${label} ${PYTHON} -m pytest -q -rs ${file})
endforeach()
set_tests_properties(cli.soak PROPERTIES RUN_SERIAL ON)
# The longest start first.
set_tests_properties(cli.install cli.docs cli.qemu_arm PROPERTIES COST 100 TIMEOUT 900)

prony_subdirectories()
