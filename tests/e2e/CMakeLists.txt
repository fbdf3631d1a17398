# These spend their time in other programs.
add_compile_options(-O0)

add_library(e2e_support STATIC ../support/counts.c ../support/flow.c ../support/json.c ../support/loopback.c
    ../support/query.c ../support/run.c ../support/service.c ../support/suite.c ../support/translated.c ../support/trees.c)
target_include_directories(e2e_support PUBLIC ..)
target_compile_definitions(e2e_support PUBLIC
    SONDE_DIR="${PROJECT_BINARY_DIR}" PROGRAMS_DIR="${PROJECT_BINARY_DIR}/tests/programs"
    PROGRAM_SOURCES_DIR="${PROJECT_SOURCE_DIR}/tests/programs"
    OLD_PROFILE="${PROJECT_SOURCE_DIR}/tests/profiles/format-1.sonde")
target_link_libraries(e2e_support PUBLIC sonde_profile PkgConfig::CMOCKA)

set(counting "")
set(timing --time)
set(perf "--sampler perf")
set(ptrace "--sampler ptrace")
set(deep "--strategy deep")
set(callgraph "--strategy callgraph")
# These name a build of the target instead.
set(O0 O0)
set(O2 O2)
set(avx2 avx2)
# And these a store.
set(sqlite sqlite)
set(clickhouse clickhouse)

# NAME_test.c becomes the test e2e.NAME, or a test e2e.NAME.MODE for each mode: a variable above, with sonde's options.
function(e2e_test name)
    add_executable(e2e.${name} ${name}_test.c)
    target_link_libraries(e2e.${name} PRIVATE e2e_support)
    add_dependencies(e2e.${name} sonde test_programs)
    if(NOT ARGN)
        add_test(NAME e2e.${name} COMMAND e2e.${name})
    endif()
    foreach(mode ${ARGN})
        add_test(NAME e2e.${name}.${mode} COMMAND e2e.${name} ${${mode}})
        set_tests_properties(e2e.${name}.${mode} PROPERTIES SKIP_RETURN_CODE 77)
    endforeach()
endfunction()

e2e_test(attach)
e2e_test(bad_input)
e2e_test(collect)
e2e_test(count_code)
e2e_test(count_endings)
e2e_test(count_figures)
e2e_test(count_processes)
e2e_test(count_programs)
e2e_test(count_signals)
e2e_test(count_trees)
e2e_test(damaged)
target_sources(e2e.damaged PRIVATE ../fuzz/profile_damage.c)
e2e_test(denied)
e2e_test(diagnose deep callgraph ptrace)
e2e_test(diff)
e2e_test(export)
e2e_test(flow_corpus)
e2e_test(flow_dependences O0 O2 avx2)
e2e_test(flow_graphs O0 O2)
e2e_test(flow_oracle)
e2e_test(flow_runs)
e2e_test(help)
e2e_test(install)
e2e_test(guides)
e2e_test(metrics)
e2e_test(places)
e2e_test(probe counting timing)
e2e_test(probe_code counting timing)
e2e_test(probe_hazards counting timing)
e2e_test(probe_live counting timing)
e2e_test(record perf ptrace)
e2e_test(rework)
e2e_test(sampling_hazards perf ptrace)
e2e_test(servers)
e2e_test(transparency perf ptrace counting)
e2e_test(waiting perf ptrace)
e2e_test(watch perf ptrace)
e2e_test(watch_sending)

# These judge shares of samples, which a virtual machine's host can distort for seconds. `make test` gives them a second
# try. Those that look for harm to a target, or for an exact count, get none.
set_tests_properties(e2e.diagnose.deep e2e.diagnose.callgraph e2e.diagnose.ptrace e2e.waiting.perf e2e.waiting.ptrace
    e2e.watch.perf e2e.watch.ptrace e2e.guides PROPERTIES LABELS shares)

target_compile_definitions(e2e.guides PRIVATE SOURCE_ROOT="${PROJECT_SOURCE_DIR}")

target_sources(e2e.probe_live PRIVATE ../support/live.c)
target_link_libraries(e2e.probe_live PRIVATE sonde_probe)
# Thousands of stops each wait for a core, so a neighbour would make these many times slower.
set_tests_properties(e2e.probe_live.counting e2e.probe_live.timing PROPERTIES RUN_SERIAL ON LABELS alone)

# `make test-aarch64` builds and runs this one.
add_executable(e2e.aarch64 EXCLUDE_FROM_ALL aarch64_test.c)
target_link_libraries(e2e.aarch64 PRIVATE e2e_support)
add_dependencies(e2e.aarch64 sonde)

add_library(e2e_collector_support STATIC ../support/collector.c ../support/stores.c)
target_compile_definitions(e2e_collector_support PUBLIC START_CLICKHOUSE="${PROJECT_SOURCE_DIR}/scripts/start-clickhouse"
    OLD_STORE="${PROJECT_SOURCE_DIR}/tests/profiles/store-1.db")
target_link_libraries(e2e_collector_support PUBLIC e2e_support sonde_fleet)
target_link_libraries(e2e.collect PRIVATE e2e_collector_support)
target_link_libraries(e2e.watch_sending PRIVATE e2e_collector_support)
foreach(name durability merging opening retention)
    e2e_test(collect_${name} sqlite clickhouse)
    target_link_libraries(e2e.collect_${name} PRIVATE e2e_collector_support)
    # A server binds its ports some time after they were found free.
    set_tests_properties(e2e.collect_${name}.clickhouse PROPERTIES RESOURCE_LOCK clickhouse)
endforeach()

add_library(e2e_jvm_support STATIC ../support/jvm.c ../support/stepper.c)
target_compile_definitions(e2e_jvm_support PRIVATE ASM_JAR="${ASM_JAR}")
target_link_libraries(e2e_jvm_support PUBLIC e2e_support)

foreach(name help install)
    target_compile_definitions(e2e.${name} PRIVATE PACKAGING_DIR="${PROJECT_SOURCE_DIR}/packaging")
    add_dependencies(e2e.${name} manual)
endforeach()
target_link_libraries(e2e.install PRIVATE e2e_collector_support e2e_jvm_support)
add_dependencies(e2e.install starter jvm_programs)

# `make test-jdks` builds the target jvm_tests, and runs the tests with the label jvm.
add_custom_target(jvm_tests)
foreach(name jvm_agents jvm_classes jvm_endings jvm_figures jvm_launch jvm_library jvm_metrics jvm_programs
        jvm_transparency jvm_trees)
    add_executable(e2e.${name} ${name}_test.c)
    target_link_libraries(e2e.${name} PRIVATE e2e_jvm_support)
    add_dependencies(e2e.${name} sonde jvm_programs)
    add_dependencies(jvm_tests e2e.${name})
    add_test(NAME e2e.${name} COMMAND e2e.${name})
    set_tests_properties(e2e.${name} PROPERTIES LABELS jvm)
endforeach()

# The longest go first, so that none is left to run alone at the end.
set_tests_properties(e2e.jvm_library e2e.jvm_programs PROPERTIES COST 60)

get_directory_property(targets BUILDSYSTEM_TARGETS)
list(FILTER targets INCLUDE REGEX "^e2e")
foreach(target ${targets})
    use_prelude(${target} test_prelude)
endforeach()
