# What the scripts in this folder need from the build, besides sonde and its agent.

# The man page is made of what sonde says of itself, so a cross-build has none.
if(NOT CMAKE_CROSSCOMPILING)
    set(folder ${CMAKE_CURRENT_LIST_DIR})
    add_custom_command(OUTPUT sonde.1 DEPENDS sonde ${folder}/manual ${folder}/manual.awk ${folder}/sonde.1.in VERBATIM
        COMMAND ${folder}/manual $<TARGET_FILE:sonde> sonde.1)
    add_custom_target(manual ALL DEPENDS sonde.1)
endif()

# Only the tarball needs it, and not every system has a static libc.
add_executable(starter EXCLUDE_FROM_ALL packaging/starter.c)
target_compile_definitions(starter PRIVATE _GNU_SOURCE)
target_include_directories(starter PRIVATE src)
target_compile_options(starter PRIVATE ${warnings})
target_link_options(starter PRIVATE -static)
