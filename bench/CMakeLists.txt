prony_programs(programs tools)
