# unit/<layer>/<name>_test.c is a CMocka program that links that layer and those under it.
file(GLOB unit_tests CONFIGURE_DEPENDS unit/*/*_test.c)
add_custom_target(unit_tests)
foreach(source IN LISTS unit_tests)
  string(REGEX MATCH "([a-z_]+)/([a-z0-9_]+)_test\\.c$" _ "${source}")
  set(layer ${CMAKE_MATCH_1})
  set(name ${layer}.${CMAKE_MATCH_2})
  add_executable(${name} "${source}")
  target_include_directories(${name} PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
  target_link_libraries(${name} PRIVATE ruct_${layer} ruct::cmocka)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY unit
                        INTERPROCEDURAL_OPTIMIZATION ${RUCT_USE_LTO})
  add_dependencies(unit_tests ${name})
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endforeach()
set_tests_properties(coll.plans PROPERTIES COST 100) # The longest begins first.
target_link_libraries(coll.machines PRIVATE ruct_launcher) # For its placement.
# These map no arena, so GCC's link-time optimiser warns of the paths that would write to it.
foreach(name msg.flow msg.link_ucx)
  target_link_options(${name} PRIVATE $<$<C_COMPILER_ID:GNU>:-Wno-stringop-overflow>)
endforeach()
target_link_libraries(datatype.nesting PRIVATE Threads::Threads)
add_library(gpu.module MODULE unit/gpu/module.c)
add_dependencies(gpu.loaded gpu.module)
target_compile_definitions(gpu.loaded PRIVATE MODULE_PATH="$<TARGET_FILE:gpu.module>")

# test_interleavings.py builds these itself. The target gives the linter their flags.
file(GLOB harness CONFIGURE_DEPENDS interleavings/*.c)
add_library(interleavings OBJECT EXCLUDE_FROM_ALL ${harness})
target_link_libraries(interleavings PRIVATE ruct_coll)

add_subdirectory(cuda_sim)
add_subdirectory(gpu)
add_subdirectory(fuzz)

# Unlike the other benchmarks, it uses a layer and not MPI.
add_executable(bench.bootstrap ../bench/bootstrap.c)
target_link_libraries(bench.bootstrap PRIVATE ruct_tracker Threads::Threads)
set_target_properties(bench.bootstrap PROPERTIES INTERPROCEDURAL_OPTIMIZATION ${RUCT_USE_LTO})
