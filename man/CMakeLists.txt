# The pages are made from the program's help, the headers and docs/, so it must be able to run here.
find_program(PYTHON python3 HINTS /usr/bin)
if(NOT SCDOC_PROGRAM OR PRONY_SANITIZE)
    return()
elseif(NOT PYTHON OR CMAKE_CROSSCOMPILING)
    message(NOTICE "No manual pages: they need python3, and a build that runs on this machine")
    return()
endif()

file(GLOB inputs CONFIGURE_DEPENDS *.py ../include/prony/*.h ../docs/*.md)
add_custom_command(OUTPUT pages/man1/prony.1 DEPENDS prony ${inputs} VERBATIM
    COMMAND ${PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/make_pages.py $<TARGET_FILE:prony>
        ${SCDOC_PROGRAM} pages
    COMMENT "Making the manual pages")
add_custom_target(manual ALL DEPENDS pages/man1/prony.1)
add_dependencies(product manual)
install(DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/pages/ TYPE MAN)
