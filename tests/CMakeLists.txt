pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# tests/unit/LAYER/NAME_test.c becomes the test unit.LAYER.NAME, linked with that layer and those below it.
file(GLOB unit_tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} unit/*/*_test.c)
foreach(source ${unit_tests})
    string(REGEX MATCH "unit/(.*)/(.*)_test.c" _ ${source})
    set(name unit.${CMAKE_MATCH_1}.${CMAKE_MATCH_2})
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE sonde_${CMAKE_MATCH_1} PkgConfig::CMOCKA)
    target_compile_definitions(${name} PRIVATE OLD_PROFILES="${CMAKE_CURRENT_SOURCE_DIR}/profiles")
    add_test(NAME ${name} COMMAND ${name})
endforeach()

add_subdirectory(programs)
add_subdirectory(e2e)

include(fixtures.cmake)
