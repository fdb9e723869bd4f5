prony_programs(. libprony)
prony_subdirectories()
