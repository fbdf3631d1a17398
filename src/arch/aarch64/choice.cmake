# Nothing is built that stops, patches or translates a program. Where other code calls such files, a folder's
# sampling_only.c answers for them.
set(left_out
    arch/x86_64/
    "binary/(body|callees|flow_graph|loops|references|trace)\\.c"
    "target/(first_stack|held_exec|hold|injection|interrupted_.*|minder|seccomp|spare_code|tracer)\\.c"
    "session/stop_cost\\.c"
    "sample/(ptrace_sampler|running_holder)\\.c"
    "phase/counting\\.c"
    "(count|flow|jvm|probe|translate)/"
    "cli/(count|doctor_tracing|flow|host_agent|probe)\\.c")
list(JOIN left_out "|" left_out)
set(is_sampling_only TRUE)

if(SONDE_TESTS)
    message(FATAL_ERROR "The tests run on x86-64. To test this build, run there: make test-aarch64")
endif()
