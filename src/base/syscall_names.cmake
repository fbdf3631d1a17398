# Lists the system calls that the system's headers define, for syscall_names.c.
execute_process(COMMAND ${CMAKE_C_COMPILER} -E -dM -include sys/syscall.h -x c /dev/null
    OUTPUT_VARIABLE macros COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "#define SYS_[a-z0-9_]+" syscalls "${macros}")
list(TRANSFORM syscalls REPLACE "#define SYS_(.+)" "SYSCALL(\\1)")
list(SORT syscalls)
list(JOIN syscalls "\n" syscalls)
file(CONFIGURE OUTPUT generated/syscall_list.inc CONTENT "${syscalls}\n")
target_include_directories(sonde_base PRIVATE ${PROJECT_BINARY_DIR}/generated)
