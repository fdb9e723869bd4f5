add_library(signals MODULE signals.c)
target_include_directories(signals PRIVATE ${PROJECT_SOURCE_DIR}/include)
set_target_properties(signals PROPERTIES PREFIX "")
