if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)
add_compile_options(
    -Wall -Wextra -Wshadow -Wformat=2 -Wundef -Wvla
    -Wstrict-prototypes -Wmissing-prototypes -Wno-missing-field-initializers
    -ffunction-sections -fdata-sections -fno-semantic-interposition -fstack-protector-strong)
add_link_options(LINKER:--gc-sections,--as-needed)

if(PRONY_WERROR)
    add_compile_options(-Werror)
endif()

if(PRONY_SANITIZE)
    add_compile_options(-fsanitize=${PRONY_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${PRONY_SANITIZE})
    # TSan ignores fences. The ring's words are all atomic, so it needs none to stay quiet.
    add_compile_options($<$<C_COMPILER_ID:GNU>:-Wno-tsan>)
    # clang objects to NULL + 0, the end of an empty array, which every compiler defines.
    add_compile_options($<$<C_COMPILER_ID:Clang>:-fno-sanitize=pointer-overflow>)
endif()

# Gives the C files of some folders. A new file needs no line in any list.
function(prony_sources variable)
    list(TRANSFORM ARGN APPEND "/*.c" OUTPUT_VARIABLE patterns)
    file(GLOB files CONFIGURE_DEPENDS ${patterns})
    set(${variable} ${files} PARENT_SCOPE)
endfunction()

# A program for each C file of a folder, built into the same place under the build directory.
function(prony_programs folder)
    prony_sources(files ${folder})
    foreach(file ${files})
        get_filename_component(name ${file} NAME_WE)
        add_executable(${name} ${file})
        target_link_libraries(${name} PRIVATE ${ARGN})
        set_target_properties(${name} PROPERTIES
            RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${folder})
    endforeach()
endfunction()

# Adds each folder below this one that has build rules of its own.
function(prony_subdirectories)
    file(GLOB rules CONFIGURE_DEPENDS */CMakeLists.txt)
    foreach(file ${rules})
        get_filename_component(folder ${file} DIRECTORY)
        add_subdirectory(${folder})
    endforeach()
endfunction()
