add_library(held-clock MODULE canopen/command/held_clock.c)
set_target_properties(held-clock PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(held-clock PRIVATE -fno-sanitize=all)
