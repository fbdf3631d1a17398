pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# There are a hundred executables to link.
target_link_options(PkgConfig::CMOCKA INTERFACE -fuse-ld=mold)
add_prelude(test_prelude -O0)

# The checks that `make fuzz` runs. The unit tests of class files run them too.
add_library(class_checks STATIC fuzz/class_checks.c fuzz/class_file_fuzz.c)
target_include_directories(class_checks PUBLIC fuzz)
target_link_libraries(class_checks PUBLIC sonde_report)

# tests/unit/LAYER/NAME_test.c becomes the test unit.LAYER.NAME, linked with that layer and those below it.
# The target unit.LAYER builds them all.
file(GLOB unit_tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} unit/*/*_test.c)
foreach(source ${unit_tests})
    string(REGEX MATCH "unit/(.*)/(.*)_test.c" _ ${source})
    set(name unit.${CMAKE_MATCH_1}.${CMAKE_MATCH_2})
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE sonde_${CMAKE_MATCH_1} PkgConfig::CMOCKA)
    target_compile_options(${name} PRIVATE -O0)
    use_prelude(${name} test_prelude)
    if(CMAKE_MATCH_1 STREQUAL classfile)
        target_link_libraries(${name} PRIVATE class_checks)
    endif()
    target_compile_definitions(${name} PRIVATE OLD_PROFILES="${CMAKE_CURRENT_SOURCE_DIR}/profiles")
    if(NOT TARGET unit.${CMAKE_MATCH_1})
        add_custom_target(unit.${CMAKE_MATCH_1})
    endif()
    add_dependencies(unit.${CMAKE_MATCH_1} ${name})
    add_test(NAME ${name} COMMAND ${name})
endforeach()

add_library(fleet_support STATIC support/batches.c support/mock_collector.c fuzz/wire_fuzz.c)
target_include_directories(fleet_support PUBLIC .)
target_compile_options(fleet_support PRIVATE -O0)
target_link_libraries(fleet_support PUBLIC sonde_fleet)
target_link_libraries(unit.fleet.wire PRIVATE fleet_support)
target_link_libraries(unit.fleet.sender PRIVATE fleet_support)
target_sources(unit.fleet.clickhouse PRIVATE support/scripted_client.c)
target_include_directories(unit.fleet.clickhouse PRIVATE .)

target_sources(unit.phase.watcher PRIVATE support/path_error.c)
target_include_directories(unit.phase.watcher PRIVATE .)

add_subdirectory(programs)
add_subdirectory(e2e)

include(fixtures.cmake)

add_test(NAME page COMMAND node --test ${CMAKE_CURRENT_SOURCE_DIR}/page/page_test.mjs)
set_tests_properties(page PROPERTIES ENVIRONMENT SONDE_BUILD=${PROJECT_BINARY_DIR} COST 50)
