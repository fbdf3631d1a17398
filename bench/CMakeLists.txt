# Built only on request: cmake --build build --target bench_programs
add_custom_target(bench_programs)

function(bench_program name source)
    add_executable(bench.${name} EXCLUDE_FROM_ALL ${source})
    set_target_properties(bench.${name} PROPERTIES OUTPUT_NAME ${name})
    target_compile_definitions(bench.${name} PRIVATE _GNU_SOURCE)
    target_compile_options(bench.${name} PRIVATE -O2 -g -Wall -Werror ${ARGN})
    target_include_directories(bench.${name} PRIVATE ../tests/programs)
    add_dependencies(bench_programs bench.${name})
endfunction()

bench_program(brief programs/brief.c)
bench_program(calls programs/calls.c)
bench_program(duel programs/duel.c)
bench_program(sudden programs/sudden.c)
bench_program(planted ../tests/programs/planted.c -fno-optimize-sibling-calls)
