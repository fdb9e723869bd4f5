prony_programs(. libprony)
