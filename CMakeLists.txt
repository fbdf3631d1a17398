cmake_minimum_required(VERSION 3.20)
project(sonde VERSION 0.1.0 LANGUAGES C ASM)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()

option(SONDE_TESTS "Build the tests" OFF)
option(SONDE_SANITIZE "Build with ASan and UBSan" OFF)
option(SONDE_FUZZ "Build the targets of tests/fuzz; needs clang and SONDE_SANITIZE" OFF)
option(SONDE_PRECOMPILE "Parse GLib's headers once; clang's tools can't read the commands of such a build" OFF)

find_package(PkgConfig REQUIRED)
pkg_check_modules(DEPS REQUIRED IMPORTED_TARGET glib-2.0 libdeflate libdw libelf libzstd sqlite3 jansson)
find_library(IBERTY iberty REQUIRED)

# Settings for our own code. The programs that tests profile choose their own.
add_library(sonde_settings INTERFACE)
target_compile_definitions(sonde_settings INTERFACE _GNU_SOURCE SONDE_VERSION="${PROJECT_VERSION}")
set(warnings -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla -Werror)
target_compile_options(sonde_settings INTERFACE ${warnings})
target_include_directories(sonde_settings INTERFACE src)
target_link_libraries(sonde_settings INTERFACE PkgConfig::DEPS ${IBERTY} m)
if(SONDE_SANITIZE)
    set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
    # Instrumented code is slow to optimise.
    target_compile_options(sonde_settings INTERFACE ${sanitizers} -Og -g1)
    target_link_options(sonde_settings INTERFACE ${sanitizers})
endif()
if(SONDE_FUZZ)
    # The warnings are chosen for GCC, which also lets zero be added to the null pointer of an empty array.
    target_compile_options(sonde_settings INTERFACE -fsanitize=fuzzer-no-link -fno-sanitize=pointer-overflow -w)
endif()

# Targets can share a precompiled header only if they are optimised alike.
function(add_prelude name)
    if(SONDE_PRECOMPILE)
        file(CONFIGURE OUTPUT ${name}.c CONTENT "")
        add_library(${name} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/${name}.c)
        target_link_libraries(${name} PRIVATE sonde_settings)
        target_compile_options(${name} PRIVATE ${ARGN})
        target_precompile_headers(${name} PRIVATE <glib.h> <elf.h> <errno.h> <stdint.h> <stdio.h> <unistd.h>)
    endif()
endfunction()

function(use_prelude target name)
    if(SONDE_PRECOMPILE)
        target_precompile_headers(${target} REUSE_FROM ${name})
    endif()
endfunction()

add_prelude(prelude)

# Each CPU's choice.cmake says which files it leaves out.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
    set(cpu aarch64)
else()
    set(cpu x86_64)
endif()
include(src/arch/${cpu}/choice.cmake)

function(find_sources folder)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} src/${folder}/*.c)
    list(FILTER sources EXCLUDE REGEX "/(runtime|agent)/[^/]*$|^src/(${left_out})|/sampling_only\\.c$")
    if(is_sampling_only AND EXISTS ${PROJECT_SOURCE_DIR}/src/${folder}/sampling_only.c)
        list(APPEND sources src/${folder}/sampling_only.c)
    endif()
    set(sources ${sources} PARENT_SCOPE)
endfunction()

# A library for each folder, lowest first. Each links only those before it.
set(below sonde_settings)
foreach(layer base arch binary classfile profile digest report budget target session fleet translate count jvm sample probe
        search phase flow)
    find_sources(${layer})
    if(sources)
        add_library(sonde_${layer} STATIC ${sources})
        target_link_libraries(sonde_${layer} PUBLIC ${below})
        use_prelude(sonde_${layer} prelude)
        set(below sonde_${layer})
    endif()
endforeach()
include(src/base/syscall_names.cmake)
include(src/report/page/page.cmake)
set(index_style ${PROJECT_SOURCE_DIR}/src/fleet/collector/index_page.css)
set_source_files_properties(src/fleet/collector/index_page.c PROPERTIES
    COMPILE_DEFINITIONS INDEX_STYLE_PATH="${index_style}" OBJECT_DEPENDS ${index_style})

find_sources(cli)
add_executable(sonde ${sources})
target_link_libraries(sonde PRIVATE ${below})
use_prelude(sonde prelude)

if(NOT is_sampling_only)
    include(src/translate/runtime/runtime.cmake)
    include(src/jvm/agent/agent.cmake)
    add_subdirectory(bench)
endif()

include(packaging/packaging.cmake)

if(SONDE_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
if(SONDE_FUZZ)
    add_subdirectory(tests/fuzz)
endif()
