# layer(NAME [FOLDER dir] [HEADERS dir] [PACKAGES name...] [GENERATED source...])
#
# Makes a library of the C files under FOLDER, by default sensor/NAME. Its include path has links to
# its own headers and to those of the earlier layers, and to nothing else, so an include against the
# order is not found.
set(EGRET_LAYERS "")

function(layer name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "FOLDER;HEADERS" "PACKAGES;GENERATED")
  if(NOT ARG_FOLDER)
    set(ARG_FOLDER sensor/${name})
  endif()
  if(NOT ARG_HEADERS)
    set(ARG_HEADERS ${ARG_FOLDER})
  endif()
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${ARG_FOLDER}/*.[ch] ${ARG_HEADERS}/*.h)
  foreach(earlier IN LISTS EGRET_LAYERS) # base lies inside the folder of the dissectors
    get_target_property(taken ${earlier} SOURCES)
    list(REMOVE_ITEM files ${taken})
  endforeach()
  list(FILTER files EXCLUDE REGEX "\\.bpf\\.c$")

  # A path with .. would get round the include path.
  add_custom_command(OUTPUT layers/${name}.checked DEPENDS ${files} VERBATIM
    COMMAND sh -c [[! grep -Hn '^ *# *include *.*\.\./' "$@" || ! echo 'error: include by layer, not by ..']]
            sh ${files}
    COMMAND ${CMAKE_COMMAND} -E touch layers/${name}.checked)
  add_library(${name} STATIC ${files} ${ARG_GENERATED} layers/${name}.checked)

  set(link ${CMAKE_BINARY_DIR}/layers/${name}/${ARG_HEADERS})
  get_filename_component(root ${link} DIRECTORY)
  file(MAKE_DIRECTORY ${root})
  file(CREATE_LINK ${CMAKE_SOURCE_DIR}/${ARG_HEADERS} ${link} SYMBOLIC)
  target_include_directories(${name} PUBLIC ${root})

  list(POP_BACK EGRET_LAYERS previous)
  target_link_libraries(${name} PUBLIC ${previous} Threads::Threads)
  if(ARG_PACKAGES)
    pkg_check_modules(${name}_packages REQUIRED IMPORTED_TARGET ${ARG_PACKAGES})
    target_link_libraries(${name} PUBLIC PkgConfig::${name}_packages)
  endif()
  set(EGRET_LAYERS ${EGRET_LAYERS} ${previous} ${name} PARENT_SCOPE)
endfunction()
