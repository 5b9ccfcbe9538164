# Tests against python-canopen, which `./build.sh check` installs in WEFT_VENV.
file(GLOB sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*_test.py)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  weft_test(interop-${name} interop ${WEFT_VENV}/bin/python -m pytest -q ${source})
endforeach()
