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
