# Each public header compiles alone, as strict C11 and as C++.
find_program(CXX_COMPILER NAMES c++ g++ clang++ REQUIRED)
file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/weft/*.h)
list(FILTER headers EXCLUDE REGEX "/api\\.h$") # It has only macros, and all others include it.
set(flags -fsyntax-only -Wall -Wextra -Werror -I${PROJECT_SOURCE_DIR}/include)
weft_test(headers-c unit ${CMAKE_C_COMPILER} -x c -std=c11 -Wpedantic ${flags} ${headers})
weft_test(headers-c++ unit ${CXX_COMPILER} -x c++ -std=c++17 ${flags} ${headers})
