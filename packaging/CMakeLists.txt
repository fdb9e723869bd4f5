include(CMakePackageConfigHelpers)

install(TARGETS prony)
install(TARGETS libprony EXPORT prony)
install(DIRECTORY ../include/prony TYPE INCLUDE)

# Both find the prefix from their own place, so it may change after the build.
file(RELATIVE_PATH PC_TO_PREFIX ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH PC_INCLUDEDIR ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(prony.pc.in prony.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/prony.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(cmake_folder ${CMAKE_INSTALL_LIBDIR}/cmake/prony)
write_basic_package_version_file(prony-config-version.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT prony NAMESPACE prony:: FILE prony-config.cmake DESTINATION ${cmake_folder})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/prony-config-version.cmake DESTINATION ${cmake_folder})

# The units need whole paths, and --prefix may set those as late as this.
foreach(name prony.service prony-serve.service)
    set(unit ${CMAKE_CURRENT_BINARY_DIR}/${name})
    install(CODE "
        get_filename_component(BINDIR \"${CMAKE_INSTALL_BINDIR}\" ABSOLUTE BASE_DIR \"\${CMAKE_INSTALL_PREFIX}/\")
        configure_file(\"${CMAKE_CURRENT_SOURCE_DIR}/${name}.in\" \"${unit}\" @ONLY)")
    install(FILES ${unit} DESTINATION lib/systemd/system)
endforeach()
install(FILES prony.sysusers DESTINATION lib/sysusers.d RENAME prony.conf)
install(DIRECTORY monitoring container DESTINATION ${CMAKE_INSTALL_DATADIR}/prony)

install(FILES completions/prony.bash RENAME prony
    DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES completions/prony.zsh RENAME _prony
    DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)

install(FILES ../README.md ../LICENSE TYPE DOC)
install(DIRECTORY ../docs ../include TYPE DOC) # the pages link to the headers
install(DIRECTORY ../examples TYPE DOC PATTERN CMakeLists.txt EXCLUDE)
