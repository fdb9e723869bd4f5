# The package is pure Python, so it is only installed. --prefix may be given as late as that.
find_program(PYTHON python3 HINTS /usr/bin)
set(PRONY_PYTHON_DIR "" CACHE STRING "Where the Python package goes; by default, python3 is asked")
if(PYTHON OR PRONY_PYTHON_DIR)
    configure_file(install.cmake.in install.cmake @ONLY)
    install(SCRIPT ${CMAKE_CURRENT_BINARY_DIR}/install.cmake)
endif()
