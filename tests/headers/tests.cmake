# Each public header compiles alone, as strict C11 and as C++.
file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/weft/*.h)
list(FILTER headers EXCLUDE REGEX "/api\\.h$") # It has only macros, and all others include it.
set(flags -fsyntax-only -Wall -Wextra -Wpedantic -Wshadow -Werror -I${PROJECT_SOURCE_DIR}/include)
weft_test(headers-c unit ${CMAKE_C_COMPILER} -x c -std=c11 ${flags} ${headers})
weft_test(headers-c++ unit ${CMAKE_CXX_COMPILER} -x c++ -std=c++17 ${flags} ${headers}
          ${PROJECT_SOURCE_DIR}/include/weft/weft.hpp)

# No two headers of the libraries, public or private, give one name two meanings.
set(folders include poll exec devices canopen)
list(TRANSFORM folders REPLACE ".+" "${PROJECT_SOURCE_DIR}/\\0/*.h")
file(GLOB_RECURSE headers CONFIGURE_DEPENDS ${folders})
list(FILTER headers EXCLUDE REGEX "/canopen/(command|monitor)/")
list(TRANSFORM headers PREPEND -include)
weft_test(headers-together unit ${CMAKE_C_COMPILER} -x c -std=c11 -D_GNU_SOURCE ${flags}
          -I${PROJECT_SOURCE_DIR} ${headers} /dev/null)
