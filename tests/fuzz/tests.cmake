# Every build replays inputs/NAME/ through each target: its seeds, and all that ever made it fail.
# With the sanitizer 'fuzzer-no-link' (clang) the targets are libFuzzer's instead: see ./run.
get_target_property(command_sources weft-command SOURCES)
list(FILTER command_sources INCLUDE REGEX "/(dump/line|output|progress)\\.c$")
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

add_library(fuzz-support STATIC fuzz/fuzz.c)
target_link_libraries(fuzz-support PUBLIC test-support)
add_custom_target(fuzzers)

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} fuzz/*_fuzz.c)
foreach(source ${sources})
  weft_test_program(${source} name fuzz-support)
  add_dependencies(fuzzers ${name})
  if(WEFT_SANITIZE MATCHES fuzzer)
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  else()
    string(REGEX REPLACE "^fuzz/(.*)_fuzz.c$" "\\1" target ${source})
    file(GLOB inputs CONFIGURE_DEPENDS fuzz/inputs/${target}/*)
    target_sources(${name} PRIVATE fuzz/replay.c)
    weft_test(${name} fuzz ${name} ${inputs})
  endif()
endforeach()

target_sources(fuzz-candump_fuzz PRIVATE ${command_sources})
target_link_libraries(fuzz-candump_fuzz PRIVATE PkgConfig::JANSSON m)
