cmake_minimum_required(VERSION 3.18)
file(STRINGS include/weft/version.h weft_version REGEX "^#define WEFT_VERSION_[A-Z]+ ")
list(TRANSFORM weft_version REPLACE ".* " "")
list(JOIN weft_version . weft_version)
project(weft VERSION ${weft_version} LANGUAGES C
        DESCRIPTION "A multi-threaded event loop and CANopen stack for Linux")

# Inside another project, Weft is its libraries and nothing else.
string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" top_level)
option(WEFT_INSTALL "Install the libraries and headers" ${top_level})
option(WEFT_WERROR "Treat warnings as errors" OFF)
set(WEFT_SANITIZE "" CACHE STRING "Sanitizers: 'address,undefined' or 'thread'")
if(top_level)
  option(BUILD_TESTING "Build the tests (needs Criterion)" ON)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
elseif(NOT WEFT_INSTALL)
  set_directory_properties(PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

include(CheckSymbolExists)
check_symbol_exists(__GLIBC__ limits.h WEFT_HAS_GLIBC)
if(NOT WEFT_HAS_GLIBC)
  message(FATAL_ERROR "Weft needs Linux with glibc, and ${CMAKE_C_COMPILER} builds for another C "
                      "library, such as musl. Use a glibc toolchain; on Yocto, TCLIBC = \"glibc\".")
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

add_compile_definitions(_GNU_SOURCE)
# For dates past 2038, and for stat() on large inode numbers. No public header has these types.
if(CMAKE_SIZEOF_VOID_P EQUAL 4)
  add_compile_definitions(_FILE_OFFSET_BITS=64 _TIME_BITS=64)
endif()
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla
                    "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>"
                    -Wwrite-strings -fno-semantic-interposition $<$<BOOL:${WEFT_WERROR}>:-Werror>)
if(WEFT_SANITIZE)
  # A report needs only the line tables of -g1, which compile and link much faster.
  add_compile_options(-fsanitize=${WEFT_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer
                      -O1 $<$<NOT:$<CONFIG:Debug>>:-g1> $<$<C_COMPILER_ID:GNU>:-Wno-tsan>)
  add_link_options(-fsanitize=${WEFT_SANITIZE})
else()
  set(no_undefined_symbols LINKER:-z,defs)
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(WEFT_URCU REQUIRED IMPORTED_TARGET liburcu-bp)
pkg_check_modules(WEFT_MNL REQUIRED IMPORTED_TARGET libmnl)
pkg_check_modules(WEFT_PARSERS REQUIRED IMPORTED_TARGET inih yaml-0.1 expat>=2.4)
set(loop_needs Threads::Threads PkgConfig::WEFT_URCU PkgConfig::WEFT_MNL)
set(canopen_needs Threads::Threads PkgConfig::WEFT_URCU PkgConfig::WEFT_PARSERS m)

# A layer is every source file in its folder. Private headers are included by their path.
include(include/layers.cmake)
foreach(layer ${layers})
  if(layer IN_LIST loop_layers)
    set(library loop)
  else()
    set(library canopen)
  endif()
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${${layer}_folder}/*.c)
  if(NOT sources)
    continue()
  endif()
  add_library(weft-${layer}-objects OBJECT ${sources})
  target_include_directories(weft-${layer}-objects BEFORE PRIVATE include .)
  target_compile_definitions(weft-${layer}-objects PRIVATE WEFT_IN_LAYER)
  target_link_libraries(weft-${layer}-objects PRIVATE ${${library}_needs})
  set(${layer}_objects $<TARGET_OBJECTS:weft-${layer}-objects>)
  list(APPEND ${library}_objects ${${layer}_objects})
endforeach()

# Makes the static library TARGET and the shared one TARGET-shared from the same objects. Users know
# the first as weft::NAME-static. weft::NAME is the second if installed or with BUILD_SHARED_LIBS.
function(weft_library target name needs)
  add_library(${target} STATIC ${ARGN})
  add_library(${target}-shared SHARED ${ARGN})
  foreach(library ${target} ${target}-shared)
    target_include_directories(${library} INTERFACE
                               $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
    target_link_libraries(${library} PRIVATE "$<BUILD_INTERFACE:${${needs}}>")
  endforeach()
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name}-static)
  # Before 1.0, every minor version has an ABI of its own.
  set_target_properties(${target}-shared PROPERTIES EXPORT_NAME ${name} OUTPUT_NAME ${target}
                        VERSION ${PROJECT_VERSION}
                        SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  # Fork handlers and liburcu's thread destructors outlive a dlclose(), so the code must too.
  target_link_options(${target}-shared PRIVATE LINKER:--as-needed,-z,nodelete
                      ${no_undefined_symbols})
  add_library(weft::${name}-static ALIAS ${target})
  if(BUILD_SHARED_LIBS)
    add_library(weft::${name} ALIAS ${target}-shared)
  else()
    add_library(weft::${name} ALIAS ${target})
  endif()
endfunction()

weft_library(weft weft loop_needs ${loop_objects})
weft_library(weft-canopen canopen canopen_needs ${canopen_objects})
target_link_libraries(weft-canopen PUBLIC weft)
target_link_libraries(weft-canopen-shared PUBLIC weft-shared)

# Two private helpers serve both libraries. Each has a copy, so neither exports them.
target_sources(weft-canopen-shared PRIVATE "$<FILTER:${poll_objects},INCLUDE,/rcu[.]c[.]o$>"
               "$<FILTER:${devices_objects},INCLUDE,/stream/buffer[.]c[.]o$>")

# The command needs the monitor. Another project gets it if it has what that needs.
if(top_level)
  pkg_check_modules(WEFT_HTTP REQUIRED IMPORTED_TARGET libmicrohttpd>=0.9.71 jansson>=2.13)
else()
  pkg_check_modules(WEFT_HTTP QUIET IMPORTED_TARGET libmicrohttpd>=0.9.71 jansson>=2.13)
endif()
if(WEFT_HTTP_FOUND)
  set(monitor_needs Threads::Threads PkgConfig::WEFT_HTTP m)
  add_subdirectory(canopen/monitor)
  weft_library(weft-monitor monitor monitor_needs $<TARGET_OBJECTS:weft-monitor-objects>)
  target_link_libraries(weft-monitor PUBLIC weft-canopen)
  target_link_libraries(weft-monitor-shared PUBLIC weft-canopen-shared)
endif()

if(WEFT_INSTALL)
  include(include/install.cmake)
endif()
if(NOT top_level)
  return()
endif()

# Each layer must link with nothing but the layers before it, and include none that come later.
foreach(layer ${layers})
  list(APPEND below ${${layer}_objects})
  add_library(weft-${layer}-alone MODULE ${below})
  target_link_libraries(weft-${layer}-alone PRIVATE ${loop_needs} ${canopen_needs})
  target_link_options(weft-${layer}-alone PRIVATE -s ${no_undefined_symbols})
  set_target_properties(weft-${layer}-alone PROPERTIES
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/layers)
endforeach()
add_custom_target(weft-includes ALL ${CMAKE_COMMAND} -P ${PROJECT_SOURCE_DIR}/include/layers.cmake)

# jemalloc belongs in executables only: a library linked to it cannot be loaded with dlopen, and
# the sanitizers bring their own malloc.
pkg_check_modules(JEMALLOC REQUIRED IMPORTED_TARGET jemalloc)
add_library(weft-malloc INTERFACE)
if(NOT WEFT_SANITIZE)
  target_link_libraries(weft-malloc INTERFACE
                        -Wl,--push-state,--no-as-needed ${JEMALLOC_LINK_LIBRARIES} -Wl,--pop-state)
endif()

add_subdirectory(canopen/command)
add_subdirectory(bench)
if(BUILD_TESTING)
  enable_language(CXX)
  set(CMAKE_CXX_STANDARD 17)
  set(CMAKE_CXX_EXTENSIONS OFF)
  enable_testing()
endif()
add_subdirectory(docs/examples)
if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
