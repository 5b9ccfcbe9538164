pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(NCURSES REQUIRED IMPORTED_TARGET ncursesw)
pkg_check_modules(TRACE_READERS REQUIRED IMPORTED_TARGET libpcap zlib)

# The project's root is not on the include path, so the command can reach public headers only.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_executable(weft-command ${sources})
set_target_properties(weft-command PROPERTIES OUTPUT_NAME weft)
target_link_libraries(weft-command PRIVATE weft-monitor weft-malloc PkgConfig::JANSSON
                      PkgConfig::NCURSES PkgConfig::TRACE_READERS m)

# Without libsystemd, `weft run` does not notify a service manager.
pkg_check_modules(SYSTEMD IMPORTED_TARGET libsystemd)
if(SYSTEMD_FOUND)
  target_compile_definitions(weft-command PRIVATE WEFT_HAS_SYSTEMD)
  target_link_libraries(weft-command PRIVATE PkgConfig::SYSTEMD)
endif()

if(WEFT_INSTALL)
  install(TARGETS weft-command)
  install(FILES weft.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(FILES completion.bash RENAME weft
          DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
endif()
