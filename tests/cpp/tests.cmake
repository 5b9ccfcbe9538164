foreach(program handles asynchronous)
  weft_test_program(cpp/${program}.cpp name)
  weft_test(${name} unit ${name})
endforeach()
