# Finds what the build needs, and names the package of whatever is missing.

set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)

function(ruct_require found what debian fedora)
  if(NOT found)
    message(FATAL_ERROR "ructmpi needs ${what}. Install ${debian} (Debian, Ubuntu) or ${fedora} "
                        "(Fedora, RHEL), or name its prefix in CMAKE_PREFIX_PATH.")
  endif()
endfunction()

find_path(UCX_INCLUDE_DIR ucp/api/ucp.h)
find_library(UCX_LIBRARY ucp)
ruct_require("${UCX_INCLUDE_DIR}" "UCX's headers" libucx-dev ucx-devel)
ruct_require("${UCX_LIBRARY}" "UCX" libucx-dev ucx-devel)

find_path(HWLOC_INCLUDE_DIR hwloc.h)
find_library(HWLOC_LIBRARY hwloc)
ruct_require("${HWLOC_INCLUDE_DIR}" "hwloc's headers" libhwloc-dev hwloc-devel)
ruct_require("${HWLOC_LIBRARY}" "hwloc" libhwloc-dev hwloc-devel)
add_library(ruct::hwloc UNKNOWN IMPORTED)
set_target_properties(ruct::hwloc PROPERTIES IMPORTED_LOCATION "${HWLOC_LIBRARY}"
                      INTERFACE_INCLUDE_DIRECTORIES "${HWLOC_INCLUDE_DIR}")

if(RUCT_BUILD_TESTS)
  find_path(CMOCKA_INCLUDE_DIR cmocka.h)
  find_library(CMOCKA_LIBRARY cmocka)
  if(CMOCKA_INCLUDE_DIR AND CMOCKA_LIBRARY)
    add_library(ruct::cmocka UNKNOWN IMPORTED)
    set_target_properties(ruct::cmocka PROPERTIES IMPORTED_LOCATION "${CMOCKA_LIBRARY}"
                          INTERFACE_INCLUDE_DIRECTORIES "${CMOCKA_INCLUDE_DIR}")
  else()
    message(STATUS "The tests are not built: they need CMocka (libcmocka-dev)")
    set(RUCT_BUILD_TESTS OFF)
  endif()
endif()
