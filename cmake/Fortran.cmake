# Finds the compiler for Fortran's modules, which are all that needs one: they have no object code,
# and the libraries are C. So CMake's own support for Fortran is not enabled.
#
#   RUCT_FORTRAN_COMPILER           Its path, or false. Set it to OFF to build no modules.
#   RUCT_FORTRAN_COMPILER_VERSION   The first line of its --version.

if(NOT DEFINED RUCT_FORTRAN_COMPILER OR RUCT_FORTRAN_COMPILER MATCHES "-NOTFOUND$")
  set(names gfortran flang flang-new ifx)
  if(CMAKE_Fortran_COMPILER)
    set(names "${CMAKE_Fortran_COMPILER}")
  elseif(NOT "$ENV{FC}" STREQUAL "")
    separate_arguments(names UNIX_COMMAND "$ENV{FC}")
    list(GET names 0 names)
  endif()
  find_program(RUCT_FORTRAN_COMPILER NAMES ${names} DOC "The compiler for Fortran's modules, or OFF")
endif()

set(version "")
if(RUCT_FORTRAN_COMPILER)
  execute_process(COMMAND "${RUCT_FORTRAN_COMPILER}" --version RESULT_VARIABLE failed
                  OUTPUT_VARIABLE version ERROR_QUIET)
  if(failed)
    message(FATAL_ERROR "The Fortran compiler ${RUCT_FORTRAN_COMPILER} does not run. Name another "
                        "with -DRUCT_FORTRAN_COMPILER=, or OFF for none.")
  endif()
  string(REGEX MATCH "[^\n]+" version "${version}")
  message(STATUS "Fortran modules: for ${version}")
else()
  message(NOTICE "No Fortran compiler, so the modules mpi and mpi_f08 are not built. Fortran "
                 "binaries still run. For the modules, install gfortran or set FC.")
endif()
set(RUCT_FORTRAN_COMPILER_VERSION "${version}" CACHE INTERNAL "")
