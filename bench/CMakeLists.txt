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
bench_program(busy_threads programs/busy_threads.c)
bench_program(calls programs/calls.c)
bench_program(duel programs/duel.c)
bench_program(sudden programs/sudden.c)
bench_program(planted ../tests/programs/planted.c -fno-optimize-sibling-calls)
bench_program(watchful programs/watchful.c)

bench_program(replay "programs/replay.c;../tests/support/path_error.c")
target_link_libraries(bench.replay PRIVATE sonde_fleet)

# Those that need more than the build's own compiler and flags.
function(bench_command name)
    set(sources ${ARGN})
    list(FILTER sources INCLUDE REGEX "^/")
    add_custom_command(OUTPUT ${name} COMMAND ${ARGN} -D_GNU_SOURCE -O2 -I${tests} -o ${name} DEPENDS ${sources} VERBATIM)
    add_custom_target(bench.${name} DEPENDS ${name})
    add_dependencies(bench_programs bench.${name})
endfunction()

set(tests ${PROJECT_SOURCE_DIR}/tests/programs)
set(own ${CMAKE_CURRENT_SOURCE_DIR}/programs)
bench_command(watchful_vast gcc ${own}/watchful.c ${own}/ballast.s)
bench_command(barriers_openmp gcc -fopenmp ${own}/barriers.c)
bench_command(barriers_mpi mpicc.mpich -DUSE_MPI ${own}/barriers.c)
bench_command(libplugin.so gcc -shared -fPIC ${tests}/plugin.c)
bench_command(service gcc -fno-optimize-sibling-calls -Wl,-rpath,$ORIGIN ${tests}/service.c)
bench_command(stream gcc -g ${tests}/flow/stream.c)

# Each is built as it was before `sonde flow` advised on it, and with the OpenMP directives that follow the advice.
foreach(name blur likelihood merge_sort neighbours)
    bench_command(${name} gcc -g ${own}/advised/${name}.c -lm)
    bench_command(${name}_openmp gcc -g -fopenmp ${own}/advised/${name}.c -lm)
endforeach()
bench_command(reaction gfortran -g ${own}/advised/reaction.f90)
bench_command(reaction_openmp gfortran -g -fopenmp ${own}/advised/reaction.f90)
