# libweft-monitor. The project's root is not on its include path, so it has the public headers only.
file(GLOB sources CONFIGURE_DEPENDS *.c)
file(GLOB page CONFIGURE_DEPENDS page/*)
add_custom_command(OUTPUT page.c DEPENDS embed.cmake ${page}
                   COMMAND ${CMAKE_COMMAND} -DOUTPUT=page.c -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake)
add_library(weft-monitor-objects OBJECT ${sources} page.c)
target_include_directories(weft-monitor-objects BEFORE PRIVATE ${PROJECT_SOURCE_DIR}/include .)
target_link_libraries(weft-monitor-objects PRIVATE ${monitor_needs})
