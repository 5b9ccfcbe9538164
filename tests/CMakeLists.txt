# A file's name says what it is:
#   NAME_test.c    Criterion tests
#   NAME_stress.c  a plain program, because Criterion cannot start under ThreadSanitizer
#   NAME_test.py   pytest, for programs seen from outside; $WEFT_BUILD is the build folder
#   support/*.c    helpers for the C tests
#   tests.cmake    anything else that its folder needs
pkg_check_modules(CRITERION REQUIRED IMPORTED_TARGET criterion)

file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(test-support STATIC ${support})
target_include_directories(test-support PUBLIC . ..)
target_compile_definitions(test-support PUBLIC WEFT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(test-support PUBLIC weft-canopen)

# Every build compiles it, so that it is linted. It runs before the sanitizer has started, and must
# leave no frame of its own in a report.
add_library(fork-malloc OBJECT sanitizers/fork_malloc.c)
target_compile_options(fork-malloc PRIVATE -fno-sanitize=all -foptimize-sibling-calls)
target_include_directories(fork-malloc PRIVATE . ../include ${CRITERION_INCLUDE_DIRS})
if(WEFT_SANITIZE MATCHES address)
  target_link_libraries(PkgConfig::CRITERION INTERFACE $<TARGET_OBJECTS:fork-malloc>)
endif()

# Builds SOURCE (relative to this folder) as a target named after its path, and returns the name.
function(weft_test_program source result)
  string(REGEX REPLACE "\\.c(pp)?$" "" name ${source})
  string(REPLACE "/" "-" name ${name})
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test-support ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  set(${result} ${name} PARENT_SCOPE)
endfunction()

# Where `./build.sh check` installs requirements.txt, for the tests labelled vcan and interop.
set(WEFT_VENV ${PROJECT_BINARY_DIR}/venv)

# Criterion names the cases that it skips only when it is verbose.
set(test_environment ASAN_OPTIONS=abort_on_error=1 TSAN_OPTIONS=halt_on_error=1
    CRITERION_VERBOSITY_LEVEL=1 WEFT_BUILD=${PROJECT_BINARY_DIR} PYTHONDONTWRITEBYTECODE=1)

# In a new build folder CTest knows no durations. It starts the labels that come last here first, so
# that no long test is left to run alone at the end.
set(labels_by_duration stress model faults program)

# weft_test(NAME LABEL COMMAND...). Exit status 77 is a skip.
function(weft_test name label)
  add_test(NAME ${name} COMMAND ${ARGN})
  list(FIND labels_by_duration ${label} rank)
  math(EXPR cost "10 * (${rank} + 1)")
  set_tests_properties(${name} PROPERTIES LABELS ${label} TIMEOUT 300 SKIP_RETURN_CODE 77
                       COST ${cost} ENVIRONMENT "${test_environment}")
endfunction()

if(NOT WEFT_SANITIZE MATCHES thread)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.c)
  foreach(source ${sources})
    weft_test_program(${source} name PkgConfig::CRITERION)
    weft_test(${name} unit ${name})
  endforeach()
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_stress.c)
foreach(source ${sources})
  weft_test_program(${source} name)
  weft_test(${name} stress ${name})
endforeach()

find_program(PYTEST NAMES pytest-3 pytest REQUIRED)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.py)
list(FILTER sources EXCLUDE REGEX "^(interop|package|vcan)/") # These have labels of their own.
foreach(source ${sources})
  string(REGEX REPLACE "[/.]" "-" name ${source})
  weft_test(${name} program ${PYTEST} ${CMAKE_CURRENT_SOURCE_DIR}/${source})
endforeach()

file(GLOB_RECURSE extras CONFIGURE_DEPENDS tests.cmake)
foreach(extra ${extras})
  include(${extra})
endforeach()
