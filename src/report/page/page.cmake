# The page's modules become one script, so that it needs no request and the build no bundler. Their imports are dropped,
# so no two may have the same name at the top level. Only main.js runs anything as it loads, and it goes last.
if(CMAKE_SCRIPT_MODE_FILE)
    file(WRITE ${output} "")
    foreach(module ${modules})
        file(READ ${module} text)
        string(REGEX REPLACE "import {[^}]*} from \"[^\"]*\";\n" "" text "${text}")
        file(APPEND ${output} "${text}")
    endforeach()
    return()
endif()

set(folder ${CMAKE_CURRENT_LIST_DIR})
set(script ${PROJECT_BINARY_DIR}/page.js)
file(GLOB modules CONFIGURE_DEPENDS ${folder}/script/*.js)
list(REMOVE_ITEM modules ${folder}/script/main.js)
list(APPEND modules ${folder}/script/main.js)
add_custom_command(OUTPUT ${script}
    COMMAND ${CMAKE_COMMAND} "-Dmodules=${modules}" -Doutput=${script} -P ${CMAKE_CURRENT_LIST_FILE}
    DEPENDS ${modules} ${CMAKE_CURRENT_LIST_FILE}
    VERBATIM)
set_source_files_properties(${folder}/assemble.c PROPERTIES
    COMPILE_DEFINITIONS "PAGE_SCRIPT_PATH=\"${script}\";PAGE_STYLE_PATH=\"${folder}/page.css\""
    OBJECT_DEPENDS "${script};${folder}/page.css")
