# It links none of our libraries: loading them would take as long as its work.
add_executable(fixed_work fixed_work.c)
set_target_properties(fixed_work PROPERTIES RUNTIME_OUTPUT_DIRECTORY ../programs)

add_executable(reanalyse reanalyse.c)
target_link_libraries(reanalyse PRIVATE tools)
set_target_properties(reanalyse PROPERTIES RUNTIME_OUTPUT_DIRECTORY ../programs)
