# The programs that tests profile. How each is compiled is part of what is tested, so each names its own compiler and
# flags, and none takes the build's.
function(program name compiler)
    cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "SOURCES;HEADERS;FLAGS;NEEDS")
    list(TRANSFORM arg_SOURCES PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
    list(TRANSFORM arg_NEEDS PREPEND ${CMAKE_CURRENT_BINARY_DIR}/)
    add_custom_command(OUTPUT ${name}
        COMMAND ${compiler} -D_GNU_SOURCE -O2 -g -Wall -Werror -pthread -o ${name} ${arg_SOURCES} ${arg_FLAGS}
        DEPENDS ${arg_SOURCES} ${arg_HEADERS} ${arg_NEEDS} program.h function.inc
        VERBATIM)
    set(programs ${programs} ${name} PARENT_SCOPE)
endfunction()

set(beside_itself -Wl,-rpath,$ORIGIN)
set(every_frame -fno-optimize-sibling-calls)

foreach(name cold_parts deny long_jumps process unusually)
    program(${name} gcc SOURCES ${name}.c)
endforeach()
# Its phases share a bucket of the signature for one build id in 63, and that would vary with the checkout's path.
program(phased gcc SOURCES phased.c FLAGS -Wl,--build-id=0x50de0000000000000000000000000001)
foreach(name machine_state odd_code patched_live)
    program(${name} gcc SOURCES ${name}.c ${name}.S)
endforeach()

foreach(compiler gcc clang)
    foreach(level O0 O2 Os)
        program(compiled-${compiler}-${level} ${compiler} SOURCES compiled.c FLAGS -${level})
    endforeach()
endforeach()
program(compiled-cet gcc SOURCES compiled.c FLAGS -fcf-protection=full)
program(compiled-fixed gcc SOURCES compiled.c FLAGS -fno-pie -no-pie)
program(compiled-static gcc SOURCES compiled.c FLAGS -static)
program(compiled-static-pie gcc SOURCES compiled.c FLAGS -static-pie)

program(copies gcc SOURCES copies.c FLAGS -fno-builtin)
program(copies-no-plt gcc SOURCES copies.c FLAGS -fno-builtin -fno-plt)
program(copies-static gcc SOURCES copies.c FLAGS -fno-builtin -static)

program(libplugin.so gcc SOURCES plugin.c FLAGS -shared -fPIC)
program(counted gcc SOURCES counted.c FLAGS ${beside_itself})
program(counted-stripped gcc SOURCES counted.c FLAGS -s)
program(cxx_names g++ SOURCES cxx_names.cc)

program(librelay.so g++ SOURCES relay.cc FLAGS -shared -fPIC)
set(with_relay -L. -lrelay ${beside_itself} NEEDS librelay.so)
program(unwinding-O0 g++ SOURCES unwinding.cc FLAGS -O0 ${with_relay})
program(unwinding-O2 g++ SOURCES unwinding.cc FLAGS ${with_relay})
program(unwinding-clang clang++ SOURCES unwinding.cc FLAGS ${with_relay})
program(unwinding-static-libgcc g++ SOURCES unwinding.cc FLAGS -static-libgcc ${with_relay})
program(unwinding-static g++ SOURCES unwinding.cc relay.cc FLAGS -static)

set(stacks SOURCES stacks.c stacks.S FLAGS ${every_frame})
program(stacks gcc ${stacks} -fcf-protection=none -Wl,-z,lazy)
program(stacks-static gcc ${stacks} -static)
program(stacks-frame-pointers gcc ${stacks} -fno-omit-frame-pointer -momit-leaf-frame-pointer)
program(stacks-no-rules gcc ${stacks} -g0 -fno-omit-frame-pointer -fno-asynchronous-unwind-tables)
foreach(linker bfd gold lld mold)
    program(stacks-${linker}-pie gcc ${stacks} -fuse-ld=${linker} -pie)
    program(stacks-${linker}-fixed gcc ${stacks} -fuse-ld=${linker} -fno-pie -no-pie)
endforeach()

program(planted gcc SOURCES planted.c FLAGS ${every_frame})

program(libother.so gcc SOURCES plugin.c FLAGS -shared -fPIC -Dplugin_step=other_step -DFACTOR=2011)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/hidden)
program(hidden/libhidden.so gcc SOURCES plugin.c FLAGS -shared -fPIC)
program(libopener.so gcc SOURCES opener.c FLAGS -shared -fPIC ${beside_itself}/hidden)
program(hazards gcc SOURCES hazards.c hazards.S FLAGS -L. -lopener -lunwind ${beside_itself} NEEDS libopener.so)

program(service gcc SOURCES service.c FLAGS ${every_frame} ${beside_itself})
program(service-static gcc SOURCES service.c FLAGS ${every_frame} -static -Wl,--no-warnings)
program(service-musl musl-gcc SOURCES service.c FLAGS ${every_frame} ${beside_itself})
program(sampled gcc SOURCES sampled.c FLAGS ${every_frame})

program(waits gcc SOURCES waits.c FLAGS ${every_frame})
program(waits-O0 gcc SOURCES waits.c FLAGS -O0)
program(waits-static gcc SOURCES waits.c FLAGS ${every_frame} -static)
program(waits-musl musl-gcc SOURCES waits.c FLAGS ${every_frame})
program(waits-musl-static musl-gcc SOURCES waits.c FLAGS ${every_frame} -static)

program(uneven_openmp gcc SOURCES uneven_openmp.c FLAGS -fopenmp)
program(uneven_mpi mpicc.mpich SOURCES uneven_mpi.c)
program(foreign-cxx g++ SOURCES foreign.cc)
program(foreign-fortran gfortran SOURCES foreign.f90 FLAGS -fno-inline)

# For `sonde count`: count_program(NAME COMPILER SOURCES FLAGS...), with sources from count/.
function(count_program name compiler sources)
    list(TRANSFORM sources PREPEND count/)
    program(${name} ${compiler} SOURCES ${sources} FLAGS ${ARGN}
        HEADERS count/machine.h count/random_code.h count/snippet.inc count/tasks.h)
    set(programs ${programs} PARENT_SCOPE)
endfunction()

foreach(name endings handlers repeats self_view)
    count_program(${name} gcc ${name}.c)
endforeach()
count_program(self_view-static gcc self_view.c -static)
count_program(self_view-static-pie gcc self_view.c -static-pie)
count_program(self_view-musl musl-gcc self_view.c)
count_program(self_view-musl-static musl-gcc self_view.c -static)
count_program(changing_code gcc changing_code.c ${beside_itself})
count_program(clones gcc "clones.c;clones.S")
count_program(interrupted gcc "interrupted.c;interrupted.S;machine.S")
count_program(random_code gcc "random_code.c;random_instructions.c;machine.S" -lZydis)
count_program(trees gcc "trees.c;trees.S" ${every_frame} -Wl,-z,lazy)
count_program(catching g++ catching.cc ${every_frame})
count_program(exact gcc exact.S -nostdlib -static)
count_program(measured gcc measured.S -nostdlib -static)
count_program(pricing-old gcc pricing.c ${every_frame})
count_program(pricing-new gcc pricing.c ${every_frame} -DREGRESSED)
count_program(exits-i386 gcc i386.S -m32 -nostdlib -static)

# Only the first has addresses that fit in 32 bits.
set(snippets snippets.c machine.S snippets_control.S snippets_faults.S snippets_operands.S snippets_segments.S)
count_program(snippets-low gcc "${snippets}" -no-pie)
count_program(snippets-high gcc "${snippets}" -pie -Wl,-Ttext-segment=0x200000000000)

include(flow/programs.cmake)

# foreign(NAME SOURCE COMMAND...), for a compiler with flags of its own.
function(foreign name source)
    add_custom_command(OUTPUT ${name} COMMAND env -u MAKEFLAGS ${ARGN} ${CMAKE_CURRENT_SOURCE_DIR}/${source}
        DEPENDS ${source} VERBATIM)
    set(programs ${programs} ${name} PARENT_SCOPE)
endfunction()

set(go GOCACHE=${CMAKE_CURRENT_BINARY_DIR}/go-cache GOPATH=${CMAKE_CURRENT_BINARY_DIR}/go-path go build)
foreign(foreign-go foreign.go ${go} -o foreign-go)
foreign(foreign-go-stripped foreign.go ${go} "-ldflags=-s -w" -o foreign-go-stripped)
foreign(foreign-rust foreign.rs env -u MAKEFLAGS -u MFLAGS rustc --edition 2021 -O -g -o foreign-rust)
foreign(workers-go count/workers.go ${go} -o workers-go)
foreign(workers-rust count/workers.rs env -u MFLAGS rustc --edition 2021 -o workers-rust)
foreign(Foreign.class Foreign.java javac -d .)
configure_file(foreign.js foreign.js COPYONLY)

add_custom_target(test_programs DEPENDS ${programs})

add_subdirectory(jvm)
