# For `sonde flow`: flow_program(NAME COMPILER SOURCES FLAGS...), with sources from flow/.
function(flow_program name compiler sources)
    list(TRANSFORM sources PREPEND flow/)
    program(${name} ${compiler} SOURCES ${sources} FLAGS ${ARGN} HEADERS flow/corpus.h)
    set(programs ${programs} PARENT_SCOPE)
endfunction()

set(corpus corpus.c corpus_algebra.c corpus_sequences.c corpus_stencils.c corpus_structures.c)
foreach(level O0 O2 O3)
    flow_program(corpus-c-${level} gcc "${corpus}" -${level} -lm)
    flow_program(corpus-cxx-${level} g++ corpus.cc -${level})
    # Each build writes its module's file in a folder of its own.
    file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/modules-${level})
    flow_program(corpus-fortran-${level} gfortran corpus.f90 -${level} -Jmodules-${level})
endforeach()
flow_program(corpus-c-clang clang "${corpus}" -lm)
flow_program(corpus-c-avx2 gcc "${corpus}" -O3 -mavx2 -mfma -lm)
