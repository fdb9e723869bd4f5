prony_sources(files *)
add_library(tools STATIC ${files})
target_include_directories(tools PUBLIC .)
target_link_libraries(tools PUBLIC core PkgConfig::jansson PkgConfig::zstd)
