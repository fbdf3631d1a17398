# Binaries for the tests of src/binary and src/session to read. Each is made by a plain command, free of the project's own flags.
# One whose tools are missing is not made, and its tests skip.
set(fixture_sources ${CMAKE_CURRENT_SOURCE_DIR}/fixtures)
set(SONDE_FIXTURES_FROM "" CACHE PATH "Another build folder, whose fixtures are already made")
set(fixture_dir ${CMAKE_CURRENT_BINARY_DIR}/fixtures)
file(MAKE_DIRECTORY ${fixture_dir})
file(GLOB fixture_inputs ${fixture_sources}/*)

# fixture(NAME [NEEDS TOOL...] [FROM FIXTURE] COMMAND ... [COMMAND ...])
function(fixture name)
    list(FIND ARGN COMMAND first_command)
    list(SUBLIST ARGN 0 ${first_command} options)
    list(SUBLIST ARGN ${first_command} -1 commands)
    cmake_parse_arguments(arg "" "" "NEEDS;FROM" ${options})
    foreach(tool ${arg_NEEDS})
        find_program(FIXTURE_TOOL_${tool} ${tool})
        if(NOT FIXTURE_TOOL_${tool})
            return()
        endif()
    endforeach()
    list(TRANSFORM arg_FROM PREPEND ${fixture_dir}/)
    add_custom_command(OUTPUT ${fixture_dir}/${name} ${commands}
        DEPENDS ${fixture_inputs} ${arg_FROM} WORKING_DIRECTORY ${fixture_dir} VERBATIM)
    set(fixtures ${fixtures} ${fixture_dir}/${name} PARENT_SCOPE)
endfunction()

set(sample -O2 ${fixture_sources}/sample.c ${fixture_sources}/sample_twin.c ${fixture_sources}/routines.s)
set(frames -O2 ${fixture_sources}/frames.c -Wl,-z,lazy)

foreach(linker bfd gold lld mold)
    set(gcc gcc -fuse-ld=${linker})
    fixture(sample-${linker} NEEDS ld.${linker} COMMAND ${gcc} -g ${sample} -o sample-${linker})
    fixture(frames-${linker} NEEDS ld.${linker} COMMAND ${gcc} ${frames} -o frames-${linker})
    fixture(frames-${linker}-fixed NEEDS ld.${linker} COMMAND ${gcc} -no-pie ${frames} -o frames-${linker}-fixed)
endforeach()

fixture(frames-static COMMAND gcc -static ${frames} -o frames-static)
fixture(frames-clang NEEDS clang COMMAND clang ${frames} -o frames-clang)
fixture(frames-debug-frame COMMAND gcc -g -gz -fno-asynchronous-unwind-tables ${frames} -o frames-debug-frame)

fixture(sample-static COMMAND gcc -static ${sample} -o sample-static)
fixture(sample-shared COMMAND gcc -shared -fPIC ${sample} -o sample-shared)
fixture(sample-no-unwind COMMAND gcc -fno-asynchronous-unwind-tables ${sample} -o sample-no-unwind)
fixture(sample-text-relocations
    COMMAND gcc -shared -fno-pic -mcmodel=large -Wl,-z,notext ${fixture_sources}/sample_twin.c -o sample-text-relocations)

fixture(sample-dwarf4 COMMAND gcc -gdwarf-4 ${sample} -o sample-dwarf4)
fixture(sample-compressed COMMAND gcc -g -gz ${sample} -o sample-compressed)
fixture(sample-lto COMMAND gcc -g -gz -flto ${sample} -o sample-lto)
fixture(sample-split COMMAND gcc -g -gsplit-dwarf ${sample} -o sample-split)
fixture(sample-packaged NEEDS dwp
    COMMAND gcc -g -gdwarf-4 -gsplit-dwarf ${sample} -o sample-packaged
    COMMAND dwp -e sample-packaged -o sample-packaged.dwp
    COMMAND rm sample-packaged-sample.dwo sample-packaged-sample_twin.dwo)
fixture(sample-clang NEEDS clang COMMAND clang -gdwarf-5 ${sample} -o sample-clang)
fixture(sample-mixed NEEDS clang
    COMMAND clang -gdwarf-4 -O2 -c ${fixture_sources}/sample.c -o sample-mixed.o
    COMMAND gcc -gdwarf-5 -gz -O2 ${fixture_sources}/sample_twin.c sample-mixed.o -o sample-mixed)
fixture(sample-dwz NEEDS dwz FROM sample-bfd
    COMMAND cp sample-bfd sample-dwz
    COMMAND cp sample-bfd sample-dwz-peer
    COMMAND dwz -m ${fixture_dir}/sample-dwz.alt sample-dwz sample-dwz-peer)

fixture(arm NEEDS clang ld.lld
    COMMAND clang --target=aarch64-linux-gnu -g -nostdlib -shared -fuse-ld=lld ${fixture_sources}/arm.c -o arm)

# Stripped, with a link to a debug file; with and without a build id.
foreach(id sha1 none)
    set(name sample-link-${id})
    fixture(${name}
        COMMAND gcc -g -Wl,--build-id=${id} ${sample} -o ${name}
        COMMAND objcopy --only-keep-debug ${name} ${name}.debug
        COMMAND objcopy --strip-all --add-gnu-debuglink=${name}.debug ${name})
endforeach()

# The compiler's own labels stay as symbols, so that its listing tells where the landing pads are.
fixture(shapes NEEDS g++
    COMMAND g++ -O2 -g -S ${fixture_sources}/shapes.cc -o shapes.s
    COMMAND g++ shapes.s -o shapes
    COMMAND g++ -Wa,--keep-locals -Wl,--discard-none shapes.s -o shapes-labelled)
fixture(shapes-static NEEDS g++ FROM shapes COMMAND g++ -static shapes.s -o shapes-static)

# The loops are never run, so what they call stays undefined.
set(variables ${fixture_sources}/variables.c ${fixture_sources}/spaces.cc -fPIE -pie)
set(loops ${fixture_sources}/loops.c ${fixture_sources}/catching.cc)
foreach(compiler gcc clang)
    foreach(level O0 O2)
        set(name loops-${compiler}-${level})
        fixture(${name} NEEDS ${compiler} g++ COMMAND ${compiler} -${level} -shared -fPIC ${loops} -o ${name})
        set(name variables-${compiler}-${level})
        fixture(${name} NEEDS ${compiler} g++ COMMAND ${compiler} -${level} -g ${variables} -o ${name})
    endforeach()
endforeach()
fixture(variables-dwarf4 NEEDS g++ COMMAND gcc -O3 -gdwarf-4 -gz ${variables} -o variables-dwarf4)
fixture(storage NEEDS gfortran COMMAND gfortran -O2 -g -shared -fPIC ${fixture_sources}/storage.f90 -o storage)
fixture(loops-fixed
    COMMAND gcc -O3 -fno-pie -no-pie -fno-plt -fcf-protection -nostartfiles -e nested -Wl,--unresolved-symbols=ignore-all
        ${fixture_sources}/loops.c -o loops-fixed)

fixture(crate-default NEEDS rustc COMMAND env -u MAKEFLAGS rustc -O -Cprefer-dynamic ${fixture_sources}/crate.rs -o crate-default)
fixture(crate-v0 NEEDS rustc
    COMMAND env -u MAKEFLAGS rustc -O -Cprefer-dynamic -Csymbol-mangling-version=v0 ${fixture_sources}/crate.rs -o crate-v0)

add_custom_target(fixtures DEPENDS ${fixtures})
get_directory_property(fixture_readers BUILDSYSTEM_TARGETS)
list(FILTER fixture_readers INCLUDE REGEX "^unit\\.(binary|session)\\.")
foreach(test ${fixture_readers})
    if(SONDE_FIXTURES_FROM)
        set(fixture_dir ${SONDE_FIXTURES_FROM}/tests/fixtures)
    else()
        add_dependencies(${test} fixtures)
    endif()
    target_compile_definitions(${test} PRIVATE FIXTURE_DIR="${fixture_dir}" FIXTURE_SOURCES="${fixture_sources}")
endforeach()
