file(GLOB fuzz_targets CONFIGURE_DEPENDS fuzz/fuzz_*.c)
foreach(source IN LISTS fuzz_targets)
  get_filename_component(name ${source} NAME_WE)
  if(EGRET_FUZZ)
    add_executable(${name} ${source})
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  else() # compiled all the same, so that they do not rot
    add_library(${name} OBJECT ${source})
  endif()
  target_link_libraries(${name} PRIVATE output)
endforeach()

if(EGRET_TESTS)
  pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
    # A program for each layer, of the tests in its folder. All of the layer is linked, with only the
  # earlier ones, so a call against the order is not found either.
  foreach(layer IN LISTS EGRET_LAYERS)
    file(GLOB sources CONFIGURE_DEPENDS unit/${layer}/*.c)
    add_executable(unit_${layer} unit/main.c ${sources})
    target_include_directories(unit_${layer} PRIVATE . unit)
    target_link_libraries(unit_${layer} PRIVATE
      -Wl,--whole-archive $<TARGET_FILE:${layer}> -Wl,--no-whole-archive ${layer} PkgConfig::CMOCKA)
    add_test(NAME ${layer} COMMAND unit_${layer})
  endforeach()
endif()
