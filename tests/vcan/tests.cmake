# Tests on real CAN interfaces. Each CTest test may boot a guest, so there are few.
if(WEFT_SANITIZE MATCHES thread)
  return()
endif()
set(run ${CMAKE_CURRENT_LIST_DIR}/run)

weft_test_program(vcan/interfaces.c interfaces PkgConfig::CRITERION)
target_sources(${interfaces} PRIVATE vcan/paths.c vcan/rig.c)

weft_test_program(vcan/controllers.c controllers PkgConfig::CRITERION)
target_sources(${controllers} PRIVATE vcan/cable.c vcan/dozing.c vcan/drops.c vcan/queues.c
               vcan/quiet.c vcan/rig.c)

# Channels read rings, and then, without CAP_NET_RAW, sockets.
foreach(path ring socket)
  weft_test(${interfaces}-${path} vcan ${run} -n 0 ${privilege}
            $<TARGET_FILE:${interfaces}> --jobs 1)
  weft_test(${controllers}-${path} vcan ${run} -n 0 -e -c ${privilege}
            $<TARGET_FILE:${controllers}> --jobs 1)
  set_tests_properties(${interfaces}-${path} ${controllers}-${path} PROPERTIES RUN_SERIAL ON)
  set(privilege setpriv --bounding-set -net_raw --inh-caps -net_raw)
endforeach()

# Under emulation, loading whatever pytest plugins are installed takes seconds.
weft_test(vcan-network vcan ${run} -n 0 env PYTEST_DISABLE_PLUGIN_AUTOLOAD=1
          ${PYTEST} -q ${CMAKE_CURRENT_LIST_DIR}/network_test.py
          ${CMAKE_CURRENT_LIST_DIR}/tools_test.py ${CMAKE_CURRENT_LIST_DIR}/recording_test.py)

set_tests_properties(vcan-network PROPERTIES RUN_SERIAL ON)
