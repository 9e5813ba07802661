ruct_add_layer(USES base bootstrap datatype progress)
target_link_libraries(ruct_gpu PUBLIC ruct::hwloc ${CMAKE_DL_LIBS})

find_program(RUCT_NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES bin
             DOC "The compiler of the GPU's kernels, or OFF")
set(RUCT_CUDA_ARCHITECTURES "70;75;80;90;100;110;120" CACHE STRING
    "Compute capabilities to build the kernels for, where nvcc knows them")
if(NOT RUCT_NVCC)
  message(STATUS "No nvcc: the GPU ring is not built, and device buffers will be staged through "
                 "the host. Name nvcc in RUCT_NVCC to build it.")
  return()
endif()

# An nvcc that rejects this machine's C++ compiler is common, and must not stop the build.
execute_process(COMMAND "${RUCT_NVCC}" -E -x cu /dev/null RESULT_VARIABLE failed OUTPUT_QUIET
                ERROR_VARIABLE complaint)
if(failed)
  message(WARNING "${RUCT_NVCC} does not work, so the GPU ring is not built, and device buffers "
                  "will be staged through the host: ${failed}\n${complaint}")
  set(RUCT_NVCC OFF PARENT_SCOPE)
  return()
endif()

execute_process(COMMAND "${RUCT_NVCC}" --list-gpu-code OUTPUT_VARIABLE known)
set(architectures "")
foreach(architecture IN LISTS RUCT_CUDA_ARCHITECTURES)
  if(known MATCHES "sm_${architecture}\n")
    list(APPEND architectures ${architecture})
  endif()
endforeach()
if(NOT architectures)
  message(FATAL_ERROR "${RUCT_NVCC} knows none of RUCT_CUDA_ARCHITECTURES "
                      "(${RUCT_CUDA_ARCHITECTURES}). Change that, or set RUCT_NVCC to OFF.")
endif()
list(SORT architectures COMPARE NATURAL)
list(GET architectures 0 oldest)
list(TRANSFORM architectures PREPEND sm_ OUTPUT_VARIABLE codes)
list(APPEND codes compute_${oldest})
list(JOIN codes "," code_option)
list(JOIN codes " " targets)
message(STATUS "GPU kernels: ${targets}")

get_filename_component(toolkit_bin "${RUCT_NVCC}" REALPATH)
get_filename_component(toolkit_bin "${toolkit_bin}" DIRECTORY)
find_program(RUCT_BIN2C bin2c HINTS "${toolkit_bin}" REQUIRED)
mark_as_advanced(RUCT_BIN2C)

# One PTX is the source of every architecture's code, and is what the tests' simulator runs.
add_custom_command(
  OUTPUT kernels.ptx
  COMMAND "${RUCT_NVCC}" -std=c++17 -ptx -arch=compute_${oldest} -I "${PROJECT_SOURCE_DIR}/src"
          "${CMAKE_CURRENT_SOURCE_DIR}/kernels.cu" -o kernels.ptx
  DEPENDS kernels.cu kernel_abi.h ../base/element.h
  VERBATIM)
add_custom_command(
  OUTPUT fatbin.c
  COMMAND "${RUCT_NVCC}" -fatbin -arch=compute_${oldest} -code=${code_option}
          -Xfatbin -compress-all kernels.ptx -o kernels.fatbin
  COMMAND "${RUCT_BIN2C}" --const --type longlong --name ruct_gpu_fatbin kernels.fatbin > fatbin.c
  BYPRODUCTS kernels.fatbin
  DEPENDS kernels.ptx
  VERBATIM)
target_sources(ruct_gpu PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/fatbin.c")
target_compile_definitions(ruct_gpu PRIVATE RUCT_GPU_TARGETS="${targets}")
