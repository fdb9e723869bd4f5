prony_programs(programs tools)
prony_subdirectories()
