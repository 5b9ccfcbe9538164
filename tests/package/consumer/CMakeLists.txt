# A user's project. The tests copy it out of the checkout, along with docs/examples/.
cmake_minimum_required(VERSION 3.18)
project(consumer C CXX)
include(CTest) # Its BUILD_TESTING must not turn Weft's tests on.

if(REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(weft GIT_REPOSITORY ${REPOSITORY} GIT_TAG main)
  FetchContent_MakeAvailable(weft)
else()
  find_package(weft 0.1 REQUIRED)
endif()

function(program name source library)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${library})
endfunction()

set(CMAKE_CXX_STANDARD 17)
program(controller controller.c weft::canopen)
program(controller-cpp controller_cpp.cpp weft::canopen)
program(controller-static controller.c weft::canopen-static)
program(loop loop.c weft::weft)
program(loop-static loop.c weft::weft-static)
if(TARGET weft::monitor)
  program(monitor monitor.c weft::monitor)
  program(monitor-static monitor.c weft::monitor-static)
endif()
