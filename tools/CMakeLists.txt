# The commands and files through which users and their build systems find the library. Each
# finds the prefix from its own place, so it works in the build tree and in a moved installation.

include(Api)
include(CMakePackageConfigHelpers)

# A sanitized library runs only in a sanitized program.
set(sanitize "")
if(RUCT_SANITIZE)
  set(sanitize -fsanitize=${RUCT_SANITIZE})
endif()

# Further arguments are other names for the wrapper.
function(ruct_add_wrapper name language variable compiler example)
  configure_file(wrapper.sh.in "${RUCT_BIN_DIR}/${name}" @ONLY)
  install(PROGRAMS "${RUCT_BIN_DIR}/${name}" DESTINATION bin)
  foreach(alias IN LISTS ARGN)
    file(CREATE_LINK ${name} "${RUCT_BIN_DIR}/${alias}" SYMBOLIC)
    install(FILES "${RUCT_BIN_DIR}/${alias}" DESTINATION bin)
  endforeach()
endfunction()

ruct_add_wrapper(ructcc C RUCTMPI_CC cc clang mpicc)
ruct_add_wrapper(ructcxx C++ RUCTMPI_CXX c++ clang++ mpicxx mpic++)

function(ruct_add_pkg_config folder name)
  string(REGEX REPLACE "[^/]+" ".." up ${folder})
  configure_file(ructmpi.pc.in "${PROJECT_BINARY_DIR}/${folder}/${name}.pc" @ONLY)
  install(FILES "${PROJECT_BINARY_DIR}/${folder}/${name}.pc" DESTINATION ${folder})
endfunction()

ruct_add_pkg_config(lib/pkgconfig ructmpi)
# Older releases of Meson ask pkg-config for Open MPI before they ask any wrapper.
ruct_add_pkg_config(lib/ructmpi/pkgconfig ompi-c)
ruct_add_pkg_config(lib/ructmpi/pkgconfig ompi-cxx)

set(package "${RUCT_LIB_DIR}/cmake/ructmpi")
configure_file(ructmpiConfig.cmake.in "${package}/ructmpiConfig.cmake" @ONLY)
write_basic_package_version_file("${package}/ructmpiConfigVersion.cmake"
                                 COMPATIBILITY AnyNewerVersion)
install(DIRECTORY "${package}" DESTINATION lib/cmake)

ruct_api_functions(supported TITLES WITH supported)
list(JOIN supported "\",\n\"" supported)
file(CONFIGURE OUTPUT supported.inc CONTENT "\"@supported@\",\n" @ONLY)

add_executable(ructinfo ructinfo.c inspect.c)
target_include_directories(ructinfo PRIVATE "${CMAKE_CURRENT_BINARY_DIR}" "${RUCT_INCLUDE_DIR}")
target_link_libraries(ructinfo PRIVATE ruct_gpu ruct_reduce ruct_ucx_transport ruct::hwloc)
set_target_properties(ructinfo PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${RUCT_BIN_DIR}"
                      INTERPROCEDURAL_OPTIMIZATION ${RUCT_USE_LTO} INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS ructinfo RUNTIME DESTINATION bin)
