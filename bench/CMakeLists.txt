file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(weft-bench ${sources})
target_include_directories(weft-bench PRIVATE .)
target_link_libraries(weft-bench PRIVATE weft-monitor weft-malloc Threads::Threads)
target_compile_definitions(weft-bench PRIVATE EXAMPLES="${PROJECT_SOURCE_DIR}/docs/examples"
                           WEFT_COMMAND="$<TARGET_FILE:weft-command>")
target_link_options(weft-bench PRIVATE LINKER:--wrap=pthread_mutex_lock) # For locks.c.
add_dependencies(weft-bench weft-command)

# The drivers peers/NAME*.c are built if pkg-config finds the modules.
macro(weft_peer name)
  string(TOUPPER ${name} prefix)
  pkg_check_modules(${prefix} QUIET IMPORTED_TARGET ${ARGN})
  if(${prefix}_FOUND)
    file(GLOB sources CONFIGURE_DEPENDS peers/${name}*.c)
    target_sources(weft-bench PRIVATE ${sources})
    target_link_libraries(weft-bench PRIVATE PkgConfig::${prefix})
    target_compile_definitions(weft-bench PRIVATE HAVE_${prefix})
  endif()
endmacro()

# The sanitizers cannot see inside the peers, and would report what is not there.
if(NOT WEFT_SANITIZE)
  weft_peer(libuv libuv)
  weft_peer(libevent libevent_core libevent_pthreads)
  weft_peer(lely liblely-co liblely-io2)
endif()

# For peers/lely_socket.c. This reaches into Lely only if that is a static library.
if(LELY_FOUND)
  target_link_options(weft-bench PRIVATE
                      LINKER:--wrap=getsockname,--wrap=getsockopt,--wrap=recvfrom,--wrap=ioctl)
endif()
