cmake_minimum_required(VERSION 3.18)

# Our own prefix, so that the system's MPI is not displaced.
if(NOT DEFINED CMAKE_INSTALL_PREFIX)
  set(CMAKE_INSTALL_PREFIX /opt/ructmpi CACHE PATH "Where cmake --install puts ructmpi")
endif()

project(ructmpi VERSION 0.1.0 LANGUAGES C DESCRIPTION "A compact MPI library and its launcher")

list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
include(BuildOptions)
include(Dependencies)
include(Layers)

# From the bottom up: a layer may use only those that it names, and they come before it.
add_subdirectory(src/base)

add_subdirectory(src/tracker)
add_subdirectory(src/diag)
add_subdirectory(src/bootstrap)

add_subdirectory(src/datatype)
add_subdirectory(src/reduce)

add_subdirectory(src/progress)
add_subdirectory(src/shm)
add_subdirectory(ucx_transport)

add_subdirectory(src/gpu)

add_subdirectory(src/msg)
add_subdirectory(src/coll)
add_subdirectory(src/core)
add_subdirectory(src/rma)
add_subdirectory(src/io)

add_subdirectory(src/mpi)
add_subdirectory(src/fortran)
add_subdirectory(include)
add_subdirectory(swap)
add_subdirectory(tools)

add_subdirectory(launcher)

include(Packages)
if(SKBUILD AND CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  include(Wheel)
endif()

if(RUCT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
