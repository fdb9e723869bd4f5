# It links none of our libraries: loading them would take as long as its work.
add_executable(fixed_work fixed_work.c)
set_target_properties(fixed_work PROPERTIES RUNTIME_OUTPUT_DIRECTORY ../programs)
