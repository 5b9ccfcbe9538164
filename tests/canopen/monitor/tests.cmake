target_link_libraries(canopen-monitor-changes_stress PRIVATE weft-monitor)

# It needs Chromium and promtool, which `./build.sh check` installs.
weft_test(canopen-monitor-page browser ${PYTEST} ${CMAKE_CURRENT_LIST_DIR}/page_check.py)
