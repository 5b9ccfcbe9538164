# An example whose opening comment has a line "Prints: TEXT" is run in its folder with no arguments.
file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/examples/*.c
     ${PROJECT_SOURCE_DIR}/docs/examples/*.cpp)
# An instrumented build cannot keep up with 2,016 drives in real time.
if(WEFT_SANITIZE OR CMAKE_C_FLAGS MATCHES --coverage)
  list(FILTER sources EXCLUDE REGEX "/demo[.]c$")
endif()

# The examples of version 0.1.0 must keep working. Before you change one that unchanged.sha256 lists,
# take it off that list and copy it to released/.
file(GLOB released CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/released/*.c*)
weft_test(example-released program ${CMAKE_COMMAND} -E chdir ${PROJECT_SOURCE_DIR}/docs/examples
          sha256sum --check ${CMAKE_CURRENT_LIST_DIR}/released/unchanged.sha256)

foreach(source ${sources} ${released})
  get_filename_component(name ${source} NAME_WE)
  if(source IN_LIST released)
    set(name released-${name})
    add_executable(example-${name} ${source})
    target_link_libraries(example-${name} PRIVATE weft-canopen)
  endif()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  file(READ ${source} text)
  string(FIND "${text}" "*/" comment_end)
  string(SUBSTRING "${text}" 0 ${comment_end} comment)
  if(comment MATCHES "Prints: ([^\n]*[^\n ])")
    set(expected ${CMAKE_CURRENT_BINARY_DIR}/example-${name}.txt)
    file(WRITE ${expected} "${CMAKE_MATCH_1}")
    weft_test(example-${name} program ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:example-${name}>
              -DEXPECTED=${expected} -P ${CMAKE_CURRENT_LIST_DIR}/run.cmake)
    set_tests_properties(example-${name} PROPERTIES
                         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/docs/examples)
  endif()
endforeach()

foreach(name controller controller_cpp) # A bus's name alone must not move a drive.
  weft_test(example-${name}-usage program example-${name} virtual:example)
  set_tests_properties(example-${name}-usage PROPERTIES PASS_REGULAR_EXPRESSION "^usage: .*--move")
endforeach()

if(TEST example-demo) # It needs every CPU. As the first test, it waits for no other to end.
  set_tests_properties(example-demo PROPERTIES RUN_SERIAL ON COST 1000)
endif()

weft_test(example-gantry_test program ${CMAKE_COMMAND} -E env "PATH=${PROJECT_BINARY_DIR}/bin:$ENV{PATH}"
          ${PYTEST} -q -p no:cacheprovider ${PROJECT_SOURCE_DIR}/docs/examples/gantry_test.py)
