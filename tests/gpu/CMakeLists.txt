# MPI programs that use CUDA's driver API. They do not record where the simulated driver is, so the
# same binaries run on a real one.
if(NOT TARGET cuda_sim)
  return()
endif()

ruct_add_programs(tests/gpu "${CMAKE_CURRENT_SOURCE_DIR}/*.c" "${PROJECT_SOURCE_DIR}/tests")
get_directory_property(programs BUILDSYSTEM_TARGETS)
foreach(program IN LISTS programs)
  add_dependencies(${program} cuda_sim nvml_sim)
  target_include_directories(${program} SYSTEM PRIVATE "${CUDA_INCLUDE_DIR}")
  if(NOT program STREQUAL gpu.late_driver)
    target_link_libraries(${program} PRIVATE "-L$<TARGET_FILE_DIR:cuda_sim>" -lcuda)
  endif()
endforeach()

# scripts/gpu-check times the host's collectives with it.
ruct_add_programs(bench "${PROJECT_SOURCE_DIR}/bench/mpi_time.c")
