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

find_package(PkgConfig REQUIRED)
pkg_check_modules(DEPS REQUIRED IMPORTED_TARGET glib-2.0 libdeflate libdw libelf libzstd sqlite3 jansson)
find_package(Zydis REQUIRED)
find_library(IBERTY iberty REQUIRED)

# Settings for our own code. The programs that tests profile choose their own.
add_library(sonde_settings INTERFACE)
target_compile_definitions(sonde_settings INTERFACE _GNU_SOURCE SONDE_VERSION="${PROJECT_VERSION}")
set(warnings -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla -Werror)
target_compile_options(sonde_settings INTERFACE ${warnings})
target_include_directories(sonde_settings INTERFACE src)
target_link_libraries(sonde_settings INTERFACE PkgConfig::DEPS Zydis::Zydis ${IBERTY} m)
if(SONDE_SANITIZE)
    set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
    # Instrumented code is slow to optimise.
    target_compile_options(sonde_settings INTERFACE ${sanitizers} -Og -g1)
    target_link_options(sonde_settings INTERFACE ${sanitizers})
endif()

# A library for each folder, lowest first. Each links only those before it.
set(below sonde_settings)
foreach(layer base arch binary classfile profile digest budget target report session translate count jvm sample probe search
        phase fleet flow)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/${layer}/*.c)
    list(FILTER sources EXCLUDE REGEX "/(runtime|agent)/[^/]*$")
    if(sources)
        add_library(sonde_${layer} STATIC ${sources})
        target_link_libraries(sonde_${layer} PUBLIC ${below})
        set(below sonde_${layer})
    endif()
endforeach()
include(src/base/syscall_names.cmake)
include(src/report/page/page.cmake)

# What runs inside a translated program: the runtime/ folders. It has no libc, and leaves the vector registers alone.
add_library(runtime_settings INTERFACE)
target_compile_definitions(runtime_settings INTERFACE _GNU_SOURCE)
target_include_directories(runtime_settings INTERFACE src)
target_compile_options(runtime_settings INTERFACE ${warnings} -O2 -fPIC -ffreestanding -mgeneral-regs-only -mpopcnt
    -fno-stack-protector -fno-sanitize=all -fvisibility=hidden -U_FORTIFY_SOURCE)
target_link_options(runtime_settings INTERFACE -nostdlib -Wl,-Bsymbolic,-z,defs)
target_link_libraries(runtime_settings INTERFACE Zydis::Zydis)
file(GLOB sources CONFIGURE_DEPENDS src/arch/x86_64/runtime/*.[cS] src/translate/runtime/*.c)
add_library(translator_runtime OBJECT ${sources} src/arch/x86_64/instruction.c)
target_link_libraries(translator_runtime PUBLIC runtime_settings)
foreach(tool count flow)
    file(GLOB sources CONFIGURE_DEPENDS src/${tool}/runtime/*.c)
    add_library(${tool}_runtime MODULE ${sources})
    target_link_libraries(${tool}_runtime PRIVATE translator_runtime)
    set(runtime_path ${PROJECT_BINARY_DIR}/lib${tool}_runtime.so)
    set_source_files_properties(src/${tool}/${tool}_run.c PROPERTIES
        COMPILE_DEFINITIONS RUNTIME_PATH="${runtime_path}" OBJECT_DEPENDS ${runtime_path})
    add_dependencies(sonde_${tool} ${tool}_runtime)
endforeach()

# Its files call each other for every block and access.
target_compile_options(flow_runtime PRIVATE -mbmi -mbmi2 -flto)
target_link_options(flow_runtime PRIVATE -flto=auto)

file(GLOB sources CONFIGURE_DEPENDS src/cli/*.c)
add_executable(sonde ${sources})
target_link_libraries(sonde PRIVATE ${below})

include(src/jvm/agent/agent.cmake)
add_subdirectory(bench)

if(SONDE_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
