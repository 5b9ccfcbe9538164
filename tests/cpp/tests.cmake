weft_test_program(cpp/handles.cpp name)
weft_test(${name} unit ${name})
