# Writes the files of page/ as C: cmake -DOUTPUT=page.c -P embed.cmake
set(type.html "text/html; charset=utf-8")
set(type.css "text/css; charset=utf-8")
set(type.js "text/javascript; charset=utf-8")
set(type.svg "image/svg+xml")
set(folder ${CMAKE_CURRENT_LIST_DIR}/page)

file(GLOB names RELATIVE ${folder} ${folder}/*.html ${folder}/*.css ${folder}/*.js ${folder}/*.svg)
foreach(name ${names})
  file(READ ${folder}/${name} hex HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes ${hex})
  string(MAKE_C_IDENTIFIER ${name} array)
  get_filename_component(extension ${name} LAST_EXT)
  string(REPLACE index.html "" path /${name})
  string(APPEND arrays "static const unsigned char ${array}[] = {${bytes}};\n")
  string(APPEND rows "    {\"${path}\", \"${type${extension}}\", ${array}, sizeof ${array}},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"page.h\"\n${arrays}"
     "static const struct page_file files[] = {\n${rows}    {0},\n};\n"
     "const struct page_file *weft__page_files(void)\n{\n    return files;\n}\n")
