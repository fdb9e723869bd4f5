# Programs to profile, built as users ship theirs: optimised, with no frame pointers or sanitizer.
add_compile_options(-O2 -g -fno-sanitize=all -fomit-frame-pointer)
add_link_options(-fno-sanitize=all)

add_library(relay SHARED relay.c)
add_executable(phases phases.c)
target_include_directories(phases PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(phases PRIVATE relay Threads::Threads)
set_target_properties(phases PROPERTIES BUILD_RPATH $ORIGIN)

add_executable(generated generated.c)
target_include_directories(generated PRIVATE ${PROJECT_SOURCE_DIR}/src)

# The tests build this one themselves, with each compiler. This entry is for the linter.
add_library(waiting OBJECT EXCLUDE_FROM_ALL waiting.c)
target_include_directories(waiting PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(waiting PRIVATE -fopenmp)
