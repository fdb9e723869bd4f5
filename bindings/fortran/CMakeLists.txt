# Only the source is installed: a compiled module would work with one version of one compiler.
install(FILES prony.f90 DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/prony)
