cmake_minimum_required(VERSION 3.20)
project(egret VERSION 0.3.0 LANGUAGES C
  DESCRIPTION "Passive sensor that proves data leaks by AI agents")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(EGRET_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")
set(EGRET_PROFILE "" CACHE STRING "With GCC: generate a profile, or use the one in the build folder")
option(EGRET_TESTS "Build the unit tests (needs cmocka)" OFF)
option(EGRET_FUZZ "Build the libFuzzer targets (needs clang)" OFF)
option(EGRET_WERROR "Treat warnings as errors" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden) # so that no name of ours stands in for a library's
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
include(CheckCCompilerFlag)
include(CheckIPOSupported)
include(CheckPIESupported)
check_pie_supported()

add_compile_definitions(_GNU_SOURCE EGRET_VERSION="${PROJECT_VERSION}")
# Members left out of an initialiser are zero on purpose, and %m is glibc's.
add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wstrict-prototypes -Wvla
  -Wno-missing-field-initializers -Wno-sign-conversion $<$<BOOL:${EGRET_WERROR}>:-Werror>
  -ffile-prefix-map=${CMAKE_SOURCE_DIR}=.)

add_compile_options(-fstack-protector-strong -fstack-clash-protection)
add_link_options(-Wl,-z,relro,-z,now,-z,noexecstack,--as-needed)
check_c_compiler_flag(-fcf-protection HAS_CF_PROTECTION)
if(HAS_CF_PROTECTION)
  add_compile_options(-fcf-protection)
endif()

if(EGRET_SANITIZE)
  add_compile_options(-fsanitize=${EGRET_SANITIZE} -fno-sanitize-recover=all
    -fno-omit-frame-pointer -g -O1 $<$<BOOL:${EGRET_FUZZ}>:-fsanitize=fuzzer-no-link>)
  add_link_options(-fsanitize=${EGRET_SANITIZE})
elseif(NOT CMAKE_BUILD_TYPE STREQUAL "Debug")
  add_compile_options(-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 -fno-plt)
  check_ipo_supported(RESULT CMAKE_INTERPROCEDURAL_OPTIMIZATION)
endif()

# Hostile traffic takes paths that no training does, so those must stay optimised for speed.
if(EGRET_PROFILE STREQUAL "generate")
  add_compile_options(-fprofile-generate)
  add_link_options(-fprofile-generate)
elseif(EGRET_PROFILE STREQUAL "use")
  add_compile_options(-fprofile-use -fprofile-partial-training -fprofile-correction
    -Wno-missing-profile)
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_program(CLANG NAMES clang clang-14 REQUIRED)

function(embed name)
  list(JOIN ARGN "|" files)
  add_custom_command(OUTPUT ${name}.c VERBATIM DEPENDS ${ARGN} packaging/embed.cmake
    COMMAND ${CMAKE_COMMAND} -DNAME=${name} -DOUTPUT=${name}.c -DFILES=${files}
            -P ${CMAKE_SOURCE_DIR}/packaging/embed.cmake)
endfunction()

file(GLOB web_files CONFIGURE_DEPENDS dashboards/web/*)
embed(assets ${web_files})
embed(stock_files ${CMAKE_SOURCE_DIR}/sensor/proof/grade/stock.bits)
embed(state_files ${CMAKE_SOURCE_DIR}/sensor/state/schema.sql
  ${CMAKE_SOURCE_DIR}/sensor/state/version_2.sql)
foreach(program connect tls_probes workloads/sockets)
  get_filename_component(name ${program} NAME)
  add_custom_command(OUTPUT ${name}.bpf.o VERBATIM
    DEPENDS sensor/host/${program}.bpf.c sensor/host/${program}_event.h
    COMMAND ${CLANG} -target bpf -O2 -g -Wall -Wextra -Werror -Wno-unused-parameter
            -Wno-missing-field-initializers
            -ffile-prefix-map=${CMAKE_SOURCE_DIR}=. -ffile-prefix-map=${CMAKE_BINARY_DIR}=.
            -idirafter /usr/include/${CMAKE_LIBRARY_ARCHITECTURE}
            -c ${CMAKE_SOURCE_DIR}/sensor/host/${program}.bpf.c -o ${name}.bpf.o)
  list(APPEND bpf_files ${CMAKE_BINARY_DIR}/${name}.bpf.o)
endforeach()
embed(bpf_objects ${bpf_files})

# Each layer sees only those before it. docs/architecture.md says what each is for.
include(cmake/layers.cmake)
layer(base FOLDER dissectors/base PACKAGES libxxhash yaml-0.1 libpcre2-8)
layer(dissectors FOLDER dissectors HEADERS include/egret
  PACKAGES libndpi zlib libdeflate libbrotlidec libzstd libcrypto libidn2)
target_include_directories(dissectors PRIVATE dissectors/protocols) # for the folders inside it
layer(system)
layer(secrets)
layer(scan PACKAGES liblzma)
find_package(BZip2 REQUIRED) # which has no file for pkg-config
target_link_libraries(scan PUBLIC BZip2::BZip2)
layer(conversation)
layer(policy PACKAGES libpsl)
layer(proof GENERATED stock_files.c)
layer(agent)
layer(report)
layer(rules)
layer(watch)
layer(capture PACKAGES libpcap liblz4)
layer(host PACKAGES libbpf libelf libcurl jansson GENERATED bpf_objects.c)
layer(engine)
layer(evidence)
layer(output PACKAGES hiredis libssl libcurl)
layer(state PACKAGES sqlite3 GENERATED state_files.c)
layer(baseline)
layer(status PACKAGES libmicrohttpd GENERATED assets.c)
layer(console)
layer(config)

file(GLOB main_sources CONFIGURE_DEPENDS sensor/*.c)
add_executable(egret ${main_sources})
target_link_libraries(egret PRIVATE config)
if(NOT EGRET_SANITIZE) # which bring their own allocator
  pkg_check_modules(JEMALLOC REQUIRED jemalloc)
  target_link_libraries(egret PRIVATE -Wl,--no-as-needed ${JEMALLOC_LIBRARIES} -Wl,--as-needed)
endif()

add_executable(stock_fingerprint EXCLUDE_FROM_ALL tools/stock/fingerprint.c)
target_link_libraries(stock_fingerprint PRIVATE proof)

include(packaging/install.cmake)
if(EGRET_TESTS OR EGRET_FUZZ)
  enable_testing()
  add_subdirectory(tests)
endif()
