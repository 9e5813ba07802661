# The simulated driver: tests/cuda_sim/libcuda.so.1 in the build tree. It is never installed.

get_filename_component(toolkit "${RUCT_BIN2C}" DIRECTORY)
find_path(CUDA_INCLUDE_DIR cuda.h HINTS "${toolkit}/.." ENV CUDA_HOME ENV CUDA_PATH
          PATHS /usr/local/cuda PATH_SUFFIXES include)
find_package(Python3 3.10 QUIET COMPONENTS Interpreter)
set(version 0)
if(CUDA_INCLUDE_DIR)
  file(STRINGS "${CUDA_INCLUDE_DIR}/cuda.h" version REGEX "^#define CUDA_VERSION [0-9]+")
  string(REGEX MATCH "[0-9]+" version "${version}")
endif()
if(version LESS 12000 OR NOT Python3_FOUND)
  message(STATUS "The GPU's tests are not built: they need cuda.h 12 or later and Python 3.10")
  return()
endif()

add_library(cuda_sim SHARED api_check.c capture.c context.c copy.c device.c entry.c ipc.c kernel.c
                            memory.c stream.c unsupported.c virtual.c)
target_include_directories(cuda_sim PRIVATE . "${PROJECT_SOURCE_DIR}/src")
target_include_directories(cuda_sim SYSTEM PUBLIC "${CUDA_INCLUDE_DIR}")
target_link_libraries(cuda_sim PRIVATE Threads::Threads m ${CMAKE_DL_LIBS})
target_link_options(cuda_sim PRIVATE LINKER:-Bsymbolic LINKER:-z,nodelete)
set_target_properties(cuda_sim PROPERTIES OUTPUT_NAME cuda SOVERSION 1 C_VISIBILITY_PRESET hidden)

if(RUCT_NVCC)
  set(kernels "${PROJECT_BINARY_DIR}/src/gpu")
  add_custom_command(
    OUTPUT translated.c fatbin.c
    COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/translate.py"
            "${kernels}/kernels.ptx" translated.c
    COMMAND "${CMAKE_COMMAND}" -E copy "${kernels}/fatbin.c" fatbin.c
    DEPENDS translate.py "${kernels}/kernels.ptx" "${kernels}/fatbin.c"
    VERBATIM)
  add_dependencies(cuda_sim ruct_gpu)
  target_sources(cuda_sim PRIVATE translated.c fatbin.c)
  target_compile_definitions(cuda_sim PRIVATE SIM_HAS_KERNELS)
  # The simulator checks each access itself, and sanitizers would make the kernels crawl.
  set_source_files_properties(translated.c PROPERTIES COMPILE_OPTIONS "-w;-O1;-fno-sanitize=all")
endif()

add_library(nvml_sim SHARED nvml.c)
set_target_properties(nvml_sim PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1)

# It has a folder to itself, so that only the tests of NCCL find it.
find_path(NCCL_INCLUDE_DIR nccl.h HINTS "${CUDA_INCLUDE_DIR}")
if(NCCL_INCLUDE_DIR)
  add_library(nccl_sim SHARED nccl.c)
  target_include_directories(nccl_sim PRIVATE . .. "${PROJECT_SOURCE_DIR}/src")
  target_include_directories(nccl_sim SYSTEM PRIVATE "${NCCL_INCLUDE_DIR}")
  target_link_libraries(nccl_sim PRIVATE cuda_sim m)
  set_target_properties(nccl_sim PROPERTIES OUTPUT_NAME nccl SOVERSION 2 C_VISIBILITY_PRESET hidden
                                            LIBRARY_OUTPUT_DIRECTORY nccl)
endif()
