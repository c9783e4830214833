# Writes a C table of files: cmake -DNAME=table -DOUTPUT=table.c -DFILES="a|b" -P embed.cmake
string(REPLACE "|" ";" files "${FILES}")
set(arrays "")
set(rows "")
foreach(file IN LISTS files)
  get_filename_component(name "${file}" NAME)
  string(MAKE_C_IDENTIFIER "file_${name}" array)
  file(READ "${file}" hex HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
  string(APPEND arrays "static _Alignas(8) const uint8_t ${array}[] = {${bytes}};\n")
  string(APPEND rows "  {\"${name}\", ${array}, sizeof ${array}},\n")
endforeach()
file(WRITE "${OUTPUT}"
  "#include \"system/assets.h\"\n${arrays}const struct asset ${NAME}[] = {\n${rows}  {0},\n};\n")
