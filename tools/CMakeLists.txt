# The commands and files through which users and their build systems find the library. Each
# finds the prefix from its own place, so it works in the build tree and in a moved installation.

include(Api)
include(CMakePackageConfigHelpers)

# A sanitized library runs only in a sanitized program.
set(sanitize "")
if(RUCT_SANITIZE)
  set(sanitize -fsanitize=${RUCT_SANITIZE})
endif()

# KEYS are what the MPIs' variables and options call the compiler, as in MPICH_CC and -cc=.
function(ruct_add_wrapper name)
  cmake_parse_arguments(PARSE_ARGV 1 "" "" "LANGUAGE;COMPILER;EXAMPLE;FLAGS" "KEYS;ALIASES")
  set(language ${_LANGUAGE})
  set(compiler ${_COMPILER})
  set(example ${_EXAMPLE})
  set(flags_variable OMPI_${_FLAGS})
  list(GET _KEYS 0 key)
  set(variables RUCTMPI_${key})
  foreach(maker OMPI_ OMPI_MPI MPICH_ I_MPI_)
    foreach(each IN LISTS _KEYS)
      string(APPEND variables " ${maker}${each}")
    endforeach()
  endforeach()
  string(TOLOWER "-${_KEYS}" options)
  string(REPLACE ";" " -" options "${options}")

  configure_file(wrapper.sh.in "${RUCT_BIN_DIR}/${name}" @ONLY)
  install(PROGRAMS "${RUCT_BIN_DIR}/${name}" DESTINATION bin)
  foreach(alias IN LISTS _ALIASES)
    file(CREATE_LINK ${name} "${RUCT_BIN_DIR}/${alias}" SYMBOLIC)
    install(FILES "${RUCT_BIN_DIR}/${alias}" DESTINATION bin)
  endforeach()
endfunction()

ruct_add_wrapper(ructcc LANGUAGE C COMPILER cc EXAMPLE "ccache clang" KEYS CC FLAGS CFLAGS
                 ALIASES mpicc)
ruct_add_wrapper(ructcxx LANGUAGE C++ COMPILER c++ EXAMPLE "ccache clang++" KEYS CXX FLAGS CXXFLAGS
                 ALIASES mpicxx mpic++)

# The wrapper exists without a compiler too, or build systems would take another MPI's.
function(ruct_add_fortran_wrapper)
  set(fortran true)
  set(compiler gfortran)
  set(origin "ructmpi was built without a Fortran compiler, so it has no modules.")
  if(RUCT_FORTRAN_COMPILER)
    # By name, since the installation may move to another machine.
    get_filename_component(compiler "${RUCT_FORTRAN_COMPILER}" NAME)
    string(REGEX REPLACE "[^-+~.:()A-Za-z0-9_ ]" "" maker "${RUCT_FORTRAN_COMPILER_VERSION}")
    set(origin "The modules were made by ${maker}.")
  endif()
  ruct_add_wrapper(ructfort LANGUAGE Fortran COMPILER ${compiler} EXAMPLE flang KEYS FC F90 F77
                   FLAGS FCFLAGS ALIASES mpifort mpif90 mpif77)
endfunction()
ruct_add_fortran_wrapper()

# Further arguments are libraries to link before ours for C.
function(ruct_add_pkg_config folder name)
  list(TRANSFORM ARGN PREPEND -l OUTPUT_VARIABLE libraries)
  string(JOIN " " libraries ${libraries} -lructmpi)
  string(REGEX REPLACE "[^/]+" ".." up ${folder})
  configure_file(ructmpi.pc.in "${PROJECT_BINARY_DIR}/${folder}/${name}.pc" @ONLY)
  install(FILES "${PROJECT_BINARY_DIR}/${folder}/${name}.pc" DESTINATION ${folder})
endfunction()

ruct_add_pkg_config(lib/pkgconfig ructmpi)
ruct_add_pkg_config(lib/pkgconfig ructmpi-fort ructmpi_fortran)
# Older releases of Meson ask pkg-config for Open MPI before they ask any wrapper.
ruct_add_pkg_config(lib/ructmpi/pkgconfig ompi-c)
ruct_add_pkg_config(lib/ructmpi/pkgconfig ompi-cxx)
ruct_add_pkg_config(lib/ructmpi/pkgconfig ompi-fort ructmpi_fortran)

set(modulefile share/modulefiles/ructmpi/${PROJECT_VERSION})
configure_file(modulefile.in "${PROJECT_BINARY_DIR}/${modulefile}" @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/${modulefile}" DESTINATION share/modulefiles/ructmpi)

set(package "${RUCT_LIB_DIR}/cmake/ructmpi")
configure_file(ructmpiConfig.cmake.in "${package}/ructmpiConfig.cmake" @ONLY)
write_basic_package_version_file("${package}/ructmpiConfigVersion.cmake"
                                 COMPATIBILITY AnyNewerVersion)
install(DIRECTORY "${package}" DESTINATION lib/cmake)

ruct_api_functions(supported TITLES WITH supported)
ruct_api_functions(unsupported WITHOUT supported c_only)
foreach(list supported unsupported)
  list(JOIN ${list} "\",\n\"" names)
  file(CONFIGURE OUTPUT ${list}.inc CONTENT "\"@names@\",\n" @ONLY)
endforeach()

add_executable(ructinfo ructinfo.c inspect.c)
target_include_directories(ructinfo PRIVATE "${CMAKE_CURRENT_BINARY_DIR}" "${RUCT_INCLUDE_DIR}")
target_link_libraries(ructinfo PRIVATE ruct_gpu ruct_reduce ruct_ucx_transport ruct::hwloc)
set_target_properties(ructinfo PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${RUCT_BIN_DIR}"
                      INTERPROCEDURAL_OPTIMIZATION ${RUCT_USE_LTO} INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS ructinfo RUNTIME DESTINATION bin)
