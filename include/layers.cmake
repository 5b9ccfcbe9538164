# The layers of the two libraries, in order. Each is a folder and some of the headers in
# include/weft/, and may use only the layers before it. NAME is NAME.h; cpp/NAME is cpp/NAME.hpp.
#
# CMakeLists.txt links each layer with those alone. Run as a script, this file checks their
# #include lines: cmake -P include/layers.cmake
macro(weft_layer folder)
  get_filename_component(layer ${folder} NAME)
  list(APPEND layers ${layer})
  set(${layer}_folder ${folder})
  set(${layer}_headers ${ARGN})
endmacro()

set(layers)
weft_layer(poll api alloc clock context error poll version cpp/clock cpp/error)
weft_layer(exec future loop strand task waker worker cpp/future cpp/handle cpp/promise)
weft_layer(devices can can_controller can_model deadline frame io signals socketcand stream timer
           timer_queue cpp/loop cpp/stream)
set(loop_layers ${layers})
weft_layer(canopen/wire abort cia402 indices nmt value cpp/value)
weft_layer(canopen/dictionary concise dcf dict cpp/dict)
weft_layer(canopen/storage)
weft_layer(canopen/protocol core lss node objects sdo cpp/lss cpp/node cpp/sdo)
weft_layer(canopen/config config plan)
weft_layer(canopen/image cycle event inspect timing view cpp/view)
weft_layer(canopen/master driver master visit flash)
weft_layer(canopen/recorder recorder cpp/recorder)
weft_layer(canopen/shard bus cpp/bus)
weft_layer(canopen/profiles axis cpp/axis)
weft_layer(canopen/simulation simulation)
weft_layer(canopen/network network cpp/network)
weft_layer(canopen/trace decoder trace)
weft_layer(canopen/gateway gateway gateway_client)

if(NOT CMAKE_SCRIPT_MODE_FILE)
  return()
endif()

cmake_policy(VERSION 3.18)
get_filename_component(ROOT ${CMAKE_CURRENT_LIST_DIR} DIRECTORY)

# Fails for each file that `file` includes and that is not among the `allowed`.
function(check_includes file layer)
  file(READ ${ROOT}/${file} text)
  # A public header may bring a later one for applications; the layers are compiled without it.
  string(REGEX REPLACE "#ifndef WEFT_IN_LAYER[^#]*#include[^#]*#endif" "" text "${text}")
  string(REGEX MATCHALL "# *include *[<\"][^>\"]*" lines "${text}")
  get_filename_component(folder ${file} DIRECTORY)
  foreach(line ${lines})
    string(REGEX REPLACE ".*[<\"]" "" name "${line}")
    foreach(place ${folder} include .)
      get_filename_component(path ${ROOT}/${place}/${name} ABSOLUTE)
      file(RELATIVE_PATH included ${ROOT} ${path})
      if(EXISTS ${path} AND NOT included IN_LIST allowed)
        message(SEND_ERROR " ${file} includes ${included}, which is not in the layer ${layer} "
                           "or before it")
      endif()
    endforeach()
  endforeach()
endfunction()

foreach(layer ${layers})
  file(GLOB_RECURSE files RELATIVE ${ROOT} ${ROOT}/${${layer}_folder}/*.[ch])
  list(TRANSFORM ${layer}_headers REPLACE ".+" "include/weft/\\0.h")
  list(TRANSFORM ${layer}_headers APPEND pp REGEX /cpp/)
  list(APPEND allowed ${files} ${${layer}_headers})
  foreach(file ${files} ${${layer}_headers})
    check_includes(${file} ${layer})
  endforeach()
endforeach()

file(GLOB_RECURSE strays RELATIVE ${ROOT} ${ROOT}/canopen/*.[ch] ${ROOT}/include/*.h
     ${ROOT}/include/*.hpp)
list(FILTER strays EXCLUDE REGEX
     "^canopen/(command|monitor)/|^include/weft/(weft|(cpp/)?monitor).h(pp)?$")
list(REMOVE_ITEM strays ${allowed})
foreach(file ${strays})
  message(SEND_ERROR " ${file} is in no layer: add it to include/layers.cmake")
endforeach()
