# What is installed of the libraries, how other builds find it, and the Debian package.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# A static library's user links what it needs.
set(loop_flags ${WEFT_URCU_LDFLAGS} ${WEFT_MNL_LDFLAGS} -pthread)
set(canopen_flags ${WEFT_PARSERS_LDFLAGS} -lm)
target_link_libraries(weft INTERFACE "$<INSTALL_INTERFACE:${loop_flags}>")
target_link_libraries(weft-canopen INTERFACE "$<INSTALL_INTERFACE:${canopen_flags}>")

# A program that calls nothing of libweft itself does not tell the loader where that is.
set_property(TARGET weft-canopen-shared APPEND PROPERTY INSTALL_RPATH $ORIGIN)

install(TARGETS weft weft-shared weft-canopen weft-canopen-shared EXPORT weft
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/weft TYPE INCLUDE)

set(cmake_folder ${CMAKE_INSTALL_LIBDIR}/cmake/weft)
install(EXPORT weft NAMESPACE weft:: FILE weftConfig.cmake DESTINATION ${cmake_folder})
write_basic_package_version_file(weftConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/weftConfigVersion.cmake DESTINATION ${cmake_folder})

# Its paths are relative, so they hold for whatever prefix is chosen at installation.
function(weft_pkg_config name description requires)
  list(JOIN ARGN " " private_flags)
  file(RELATIVE_PATH to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(include/weft.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

weft_pkg_config(weft "A multi-threaded event loop with CAN channels" "" ${loop_flags})
weft_pkg_config(weft-canopen "A CANopen master and device stack" "weft = ${PROJECT_VERSION}"
                ${canopen_flags})

if(TARGET weft-monitor)
  set(monitor_flags ${WEFT_HTTP_LDFLAGS})
  target_link_libraries(weft-monitor INTERFACE "$<INSTALL_INTERFACE:${monitor_flags}>")
  set_property(TARGET weft-monitor-shared APPEND PROPERTY INSTALL_RPATH $ORIGIN)
  install(TARGETS weft-monitor weft-monitor-shared EXPORT weft
          INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  weft_pkg_config(weft-monitor "A status page and metrics for a CANopen network"
                  "weft-canopen = ${PROJECT_VERSION}" ${monitor_flags})
endif()

if(NOT top_level)
  return()
endif()

install(FILES README.md CHANGELOG.md CONTRIBUTING.md TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)
install(DIRECTORY docs TYPE DOC PATTERN CMakeLists.txt EXCLUDE)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Weft authors")
set(CPACK_PACKAGE_DESCRIPTION
    "The weft command, the shared and static libraries, their headers and the manual.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON) # It also has ldconfig run.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libc6-dev, pkg-config")
# For linking statically.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS
    "liburcu-dev, libmnl-dev, libinih-dev, libyaml-dev, libexpat1-dev, libmicrohttpd-dev, libjansson-dev")
include(CPack)
