# <layer>/<name>_fuzz.c is a libFuzzer target that links that layer, with words to try in
# <name>.dict. They are built and run where RUCT_SANITIZE has fuzzer-no-link, which needs Clang;
# elsewhere they are only made known to clang-tidy.
set(RUCT_FUZZ_SECONDS 3 CACHE STRING "How long each fuzz target runs as a test")
add_custom_target(fuzzers)
file(GLOB targets CONFIGURE_DEPENDS */*_fuzz.c)
foreach(source IN LISTS targets)
  string(REGEX MATCH "([a-z_]+)/([a-z0-9_]+)_fuzz\\.c$" _ "${source}")
  set(layer ${CMAKE_MATCH_1})
  set(name fuzz.${layer}.${CMAKE_MATCH_2})
  set(words "${CMAKE_CURRENT_SOURCE_DIR}/${layer}/${CMAKE_MATCH_2}.dict")
  add_executable(${name} EXCLUDE_FROM_ALL "${source}")
  target_include_directories(${name} PRIVATE "${PROJECT_SOURCE_DIR}/tests")
  target_link_libraries(${name} PRIVATE ruct_${layer} -fsanitize=fuzzer)
  if(RUCT_SANITIZE MATCHES fuzzer-no-link)
    add_dependencies(fuzzers ${name})
    add_test(NAME ${name} COMMAND ${name} -seed=1 -max_total_time=${RUCT_FUZZ_SECONDS} -timeout=20
                                  -dict=${words})
  endif()
endforeach()
