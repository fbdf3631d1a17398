# The page's modules become one script and its style sheets one, so that it needs no request and the build no bundler.
# Imports are dropped, so no two modules may have the same name at the top level. Only main.js runs anything as it loads,
# and it goes last.
if(CMAKE_SCRIPT_MODE_FILE)
    file(WRITE ${output} "")
    foreach(part ${parts})
        file(READ ${part} text)
        string(REGEX REPLACE "import {[^}]*} from \"[^\"]*\";\n" "" text "${text}")
        file(APPEND ${output} "${text}")
    endforeach()
    return()
endif()

set(folder ${CMAKE_CURRENT_LIST_DIR})
file(GLOB page.css CONFIGURE_DEPENDS ${folder}/style/*.css)
file(GLOB page.js CONFIGURE_DEPENDS ${folder}/script/*.js)
list(REMOVE_ITEM page.js ${folder}/script/main.js)
list(APPEND page.js ${folder}/script/main.js)
foreach(joined page.css page.js)
    add_custom_command(OUTPUT ${joined}
        COMMAND ${CMAKE_COMMAND} "-Dparts=${${joined}}" -Doutput=${joined} -P ${CMAKE_CURRENT_LIST_FILE}
        DEPENDS ${${joined}} ${CMAKE_CURRENT_LIST_FILE}
        VERBATIM)
endforeach()
set_source_files_properties(${folder}/assemble.c PROPERTIES
    COMPILE_DEFINITIONS PAGE_DIR="${PROJECT_BINARY_DIR}"
    OBJECT_DEPENDS "${PROJECT_BINARY_DIR}/page.css;${PROJECT_BINARY_DIR}/page.js")
