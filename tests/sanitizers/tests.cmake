weft_test_program(sanitizers/planted.c planted)

function(weft_planted_fault sanitizer fault report)
  if(WEFT_SANITIZE MATCHES ${sanitizer})
    weft_test(sanitizers-${fault} stress ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/expect-report ${report}
              $<TARGET_FILE:${planted}> ${fault})
  endif()
endfunction()

weft_planted_fault(address use-after-free "AddressSanitizer: heap-use-after-free")
weft_planted_fault(address leak "LeakSanitizer: detected memory leaks")
weft_planted_fault(undefined overflow "runtime error: signed integer overflow")
weft_planted_fault(thread race "ThreadSanitizer: data race")
