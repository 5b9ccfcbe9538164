# Each public header compiles alone, as strict C11 and as C++.
file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/weft/*.h)
list(FILTER headers EXCLUDE REGEX "/api\\.h$") # It has only macros, and all others include it.
set(flags -fsyntax-only -Wall -Wextra -Wpedantic -Wshadow -Werror -I${PROJECT_SOURCE_DIR}/include)
weft_test(headers-c unit ${CMAKE_C_COMPILER} -x c -std=c11 ${flags} ${headers})
weft_test(headers-c++ unit ${CMAKE_CXX_COMPILER} -x c++ -std=c++17 ${flags} ${headers}
          ${PROJECT_SOURCE_DIR}/include/weft/weft.hpp)
