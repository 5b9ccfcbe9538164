# The linker routes each call that inject.c defines a __wrap_ for through it. That reaches static
# libraries only, so libyaml, inih and expat are linked as such.
find_library(YAML_ARCHIVE libyaml.a HINTS ${YAML_LIBDIR} REQUIRED)
find_library(INIH_ARCHIVE libinih.a HINTS ${INIH_LIBDIR} REQUIRED)
find_library(EXPAT_ARCHIVE libexpat.a HINTS ${WEFT_PARSERS_expat_LIBDIR} REQUIRED)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS faults/inject.c)
file(READ faults/inject.c text)
string(REGEX MATCHALL "\nFAILS[_A-Z]*\\([a-z0-9_]+" wrapped "${text}")
list(TRANSFORM wrapped REPLACE ".*\\(" "LINKER:--wrap=")

weft_test_program(faults/sweep.c name)
target_sources(${name} PRIVATE faults/inject.c faults/loop_scenarios.c faults/file_scenarios.c
               faults/canopen_scenarios.c stress/links.c vcan/rig.c)
target_link_libraries(${name} PRIVATE weft-canopen PkgConfig::WEFT_MNL ${YAML_ARCHIVE} ${INIH_ARCHIVE}
                      ${EXPAT_ARCHIVE})
target_link_options(${name} PRIVATE ${wrapped} LINKER:--undefined=yaml_parser_parse
                    LINKER:--undefined=ini_parse_stream LINKER:--undefined=XML_Parse)
foreach(scenario loop futures virtual inherited socketcand eds xdd network-file master-dcf sdo lss
        store network wired-network recorder gateway)
  weft_test(faults-${scenario} faults ${name} ${scenario})
endforeach()
weft_test(faults-socketcan vcan ${CMAKE_CURRENT_SOURCE_DIR}/vcan/run -n 0 $<TARGET_FILE:${name}>
          socketcan)
