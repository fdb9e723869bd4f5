# prony.jar and libprony-jni.so, where there is a JDK. FindJNI would refuse a headless one.
find_package(Java 11 QUIET COMPONENTS Development)
if(NOT Java_FOUND OR CMAKE_CROSSCOMPILING OR PRONY_SANITIZE)
    return()
endif()
get_filename_component(javac ${Java_JAVAC_EXECUTABLE} REALPATH)
get_filename_component(jdk ${javac}/../.. ABSOLUTE)
if(NOT EXISTS ${jdk}/include/jni.h)
    return()
endif()

include(UseJava)
set(CMAKE_JAVA_COMPILE_FLAGS --release 11 -Xlint:all)
add_jar(prony-java prony/Load.java OUTPUT_NAME prony VERSION ${PROJECT_VERSION})

add_library(prony-jni MODULE load_jni.c)
target_include_directories(prony-jni SYSTEM PRIVATE ${jdk}/include ${jdk}/include/linux)
target_link_libraries(prony-jni PRIVATE libprony)
set_target_properties(prony-jni PROPERTIES INSTALL_RPATH $ORIGIN/..)
add_dependencies(product prony-java prony-jni)

install_jar(prony-java DESTINATION ${CMAKE_INSTALL_DATADIR}/java)
install(TARGETS prony-jni DESTINATION ${CMAKE_INSTALL_LIBDIR}/jni)
