# The programs of the JVM's tests. They are built once, for Java 8, and run on whichever JDK is under test.
find_package(Java REQUIRED COMPONENTS Development)
include(UseJava)

# jar(NAME RELEASE [OPTIONS OF add_jar] FOLDERS ...)
function(jar name release)
    cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "FOLDERS")
    list(TRANSFORM arg_FOLDERS APPEND /*.java)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${arg_FOLDERS})
    set(CMAKE_JAVA_COMPILE_FLAGS --release ${release} -g -Xlint:all,-options,-path -Werror
        -J-XX:TieredStopAtLevel=1 -J-XX:+UseSerialGC)
    add_jar(${name}_jar SOURCES ${sources} OUTPUT_NAME ${name} ${arg_UNPARSED_ARGUMENTS})
endfunction()

find_jar(ASM_JAR asm)
jar(demo 8 MANIFEST manifest.txt FOLDERS demo layers)
jar(generator 8 INCLUDE_JARS ${ASM_JAR} FOLDERS generator)
jar(named 9 FOLDERS named)

file(REAL_PATH ${Java_JAVAC_EXECUTABLE} javac)
cmake_path(SET jdk_headers NORMALIZE ${javac}/../../include)
pkg_check_modules(GLIB REQUIRED IMPORTED_TARGET glib-2.0)
foreach(name natives stepper)
    add_library(${name} MODULE ${name}.c)
    target_include_directories(${name} SYSTEM PRIVATE ${jdk_headers} ${jdk_headers}/linux)
    target_compile_options(${name} PRIVATE -Wall -Werror)
endforeach()
target_link_libraries(stepper PRIVATE PkgConfig::GLIB)

add_custom_target(jvm_programs DEPENDS demo_jar generator_jar named_jar natives stepper)
