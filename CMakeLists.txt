cmake_minimum_required(VERSION 3.18)
project(weft VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "A multi-threaded event loop and CANopen stack for Linux")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
option(BUILD_TESTING "Build the tests (needs Criterion)" ON)
option(WEFT_WERROR "Treat warnings as errors" OFF)
set(WEFT_SANITIZE "" CACHE STRING "Sanitizers: 'address,undefined' or 'thread'")

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla
                    -Wstrict-prototypes -Wmissing-prototypes -Wwrite-strings
                    -fno-semantic-interposition $<$<BOOL:${WEFT_WERROR}>:-Werror>)
if(WEFT_SANITIZE)
  add_compile_options(-fsanitize=${WEFT_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer
                      -O1 $<$<C_COMPILER_ID:GNU>:-Wno-tsan>)
  add_link_options(-fsanitize=${WEFT_SANITIZE})
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(URCU REQUIRED IMPORTED_TARGET liburcu-bp)
pkg_check_modules(MNL REQUIRED IMPORTED_TARGET libmnl)
pkg_check_modules(INIH REQUIRED IMPORTED_TARGET inih)
pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-0.1)
pkg_check_modules(JEMALLOC REQUIRED IMPORTED_TARGET jemalloc)

# jemalloc belongs in executables only: a library linked to it cannot be loaded with dlopen, and
# the sanitizers bring their own malloc.
add_library(weft-malloc INTERFACE)
if(NOT WEFT_SANITIZE)
  target_link_libraries(weft-malloc INTERFACE
                        -Wl,--push-state,--no-as-needed ${JEMALLOC_LINK_LIBRARIES} -Wl,--pop-state)
endif()

# A layer is every source file in its folders. Private headers are included by their path.
function(weft_layer name)
  list(TRANSFORM ARGN APPEND /*.c OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  add_library(weft-${name}-objects OBJECT ${sources})
  target_include_directories(weft-${name}-objects PRIVATE include .)
endfunction()

weft_layer(poll poll)
weft_layer(exec exec)
weft_layer(devices devices)
weft_layer(canopen canopen/dictionary canopen/protocol canopen/config canopen/master canopen/shard
           canopen/gateway)
set(loop_needs Threads::Threads PkgConfig::URCU PkgConfig::MNL)

add_library(weft STATIC $<TARGET_OBJECTS:weft-poll-objects> $<TARGET_OBJECTS:weft-exec-objects>
            $<TARGET_OBJECTS:weft-devices-objects>)
target_include_directories(weft PUBLIC include)
target_link_libraries(weft PRIVATE ${loop_needs})

add_library(weft-canopen STATIC $<TARGET_OBJECTS:weft-canopen-objects>)
target_link_libraries(weft-canopen PUBLIC weft PRIVATE PkgConfig::INIH PkgConfig::YAML m)

# Each layer must link with nothing but the layers before it.
foreach(layer poll exec devices)
  list(APPEND below $<TARGET_OBJECTS:weft-${layer}-objects>)
  add_library(weft-${layer}-alone MODULE ${below})
  target_link_libraries(weft-${layer}-alone PRIVATE ${loop_needs})
  if(NOT WEFT_SANITIZE)
    target_link_options(weft-${layer}-alone PRIVATE -Wl,-z,defs)
  endif()
  set_target_properties(weft-${layer}-alone PROPERTIES
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/layers)
endforeach()

add_subdirectory(canopen/command)
add_subdirectory(bench)
if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(docs/examples)
  add_subdirectory(tests)
endif()
