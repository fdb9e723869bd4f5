# Joins web/ and dygraphs into the one file OUTPUT. Run with -P; tools/CMakeLists.txt sets the rest.
if(NOT DYGRAPHS_SCRIPT)
    file(WRITE ${OUTPUT} "")
    return()
endif()

file(READ ${DYGRAPHS_SCRIPT} DYGRAPHS)
string(REGEX REPLACE "//# sourceMappingURL=[^\n]*" "" DYGRAPHS "${DYGRAPHS}")
if(DYGRAPHS_NOTICE)
    file(READ ${DYGRAPHS_NOTICE} NOTICE)
    string(REPLACE "-->" "-- >" NOTICE "${NOTICE}")
endif()

# The modules become one, so a name may be declared in only one of them. main.js acts, and is last.
file(GLOB modules ${WEB}/*.js)
list(REMOVE_ITEM modules ${WEB}/main.js)
foreach(module ${modules} ${WEB}/main.js)
    file(READ ${module} text)
    string(REGEX REPLACE "\nimport [^;]*;" "" text "\n${text}")
    string(REPLACE "\nexport " "\n" text "${text}")
    string(APPEND SCRIPT "${text}")
endforeach()

file(READ ${WEB}/page.css STYLE)
set(DATA "@DATA@") # left for tools/view/page.c
file(READ ${WEB}/page.html page)
string(CONFIGURE "${page}" page @ONLY)
file(WRITE ${OUTPUT} "${page}")
