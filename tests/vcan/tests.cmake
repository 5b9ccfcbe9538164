# Tests on real CAN interfaces. Each CTest test may boot a guest, so there are only three.
if(WEFT_SANITIZE MATCHES thread)
  return()
endif()
set(run ${CMAKE_CURRENT_LIST_DIR}/run)

weft_test_program(vcan/interfaces.c interfaces PkgConfig::CRITERION)
target_sources(${interfaces} PRIVATE vcan/rig.c)
weft_test(${interfaces} vcan ${run} -n 0 $<TARGET_FILE:${interfaces}> --jobs 1)

weft_test_program(vcan/controllers.c controllers PkgConfig::CRITERION)
target_sources(${controllers} PRIVATE vcan/queues.c vcan/rig.c)
weft_test(${controllers} vcan ${run} -n 0 -e -c $<TARGET_FILE:${controllers}> --jobs 1)

set_tests_properties(${interfaces} ${controllers} PROPERTIES RUN_SERIAL ON)
