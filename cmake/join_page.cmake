# Joins the page in FOLDER into the one file OUTPUT. Run with -P; tools/CMakeLists.txt sets the rest.
# SHARED lists the styles and modules that it takes from another page.
file(READ ${CMAKE_CURRENT_LIST_DIR}/../web/frame.html frame) # what surrounds each page's body
file(READ ${FOLDER}/page.html body)

if(body MATCHES "@DYGRAPHS@")
    set(CONNECT "; connect-src 'self'") # under prony serve, the charts fetch their updates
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
endif()

# The modules become one, so a name may be declared in only one of them. main.js acts, and is last.
file(GLOB parts ${FOLDER}/*.css ${FOLDER}/*.js)
list(REMOVE_ITEM parts ${FOLDER}/main.js)
foreach(part ${SHARED} ${parts} ${FOLDER}/main.js)
    file(READ ${part} text)
    if(part MATCHES "\\.css$")
        string(APPEND STYLE "${text}")
    else()
        string(REGEX REPLACE "\nimport [^;]*;" "" text "\n${text}")
        string(REPLACE "\nexport " "\n" text "${text}")
        string(APPEND SCRIPT "${text}")
    endif()
endforeach()

set(DATA "@DATA@") # left for tools/output/html_page.c
string(CONFIGURE "${body}" BODY @ONLY)
string(CONFIGURE "${frame}" page @ONLY)
file(WRITE ${OUTPUT} "${page}")
