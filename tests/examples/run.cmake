# Runs PROGRAM, which must exit with 0 and print the text that the file EXPECTED holds.
file(READ ${EXPECTED} expected)
execute_process(COMMAND ${PROGRAM} RESULT_VARIABLE status OUTPUT_VARIABLE output)
string(FIND "${output}" "${expected}" position)
if(NOT status EQUAL 0 OR position EQUAL -1)
  message(FATAL_ERROR "Expected status 0 and '${expected}', but got ${status} and:\n${output}")
endif()
