# What `prony throttle` preloads. It enters every process of a command, so it needs only libc, and
# takes no sanitizer.
prony_sources(files .)
add_library(prony-throttle MODULE ${files} ../src/base/text.c ../src/tasks/policy.c
    ../src/tasks/search.c ../src/tasks/sleep.c ../src/tasks/work_stealing.c)
target_include_directories(prony-throttle PRIVATE ../include ../src)
target_compile_options(prony-throttle PRIVATE -fno-sanitize=all -ftls-model=initial-exec)
target_link_options(prony-throttle PRIVATE -fno-sanitize=all LINKER:-z,defs)
target_link_libraries(prony-throttle PRIVATE m Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(prony-throttle PROPERTIES
    C_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(product prony-throttle)
install(TARGETS prony-throttle DESTINATION ${CMAKE_INSTALL_LIBDIR}/prony)

# The command includes openmp/shared_table.h.
target_include_directories(tools PUBLIC ${PROJECT_SOURCE_DIR})

# The program finds it from its own place, so the prefix may change after the build.
file(RELATIVE_PATH from_program ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/prony)
set_source_files_properties(../tools/throttle/preload.c TARGET_DIRECTORY tools
    PROPERTIES COMPILE_DEFINITIONS INSTALLED_LIBRARY_FOLDER="${from_program}")
