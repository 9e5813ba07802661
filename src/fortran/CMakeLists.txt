# Fortran: a library for each ABI, which is C and serves any compiler, and for the standard ABI
# mpif.h and the modules. generate/main.cmake lists what is made from the table of functions.

include(Exports)
include(Fortran)

set(generated "${CMAKE_CURRENT_BINARY_DIR}/generated")
set(module_source "${PROJECT_BINARY_DIR}/share/ructmpi/mpi_modules.F90")
set(outputs entries.c large_entries.c section_entries.c standard.c standard.ld openmpi.c openmpi.ld
    mpich.c mpich.ld)
list(TRANSFORM outputs PREPEND "${generated}/")
file(GLOB inputs CONFIGURE_DEPENDS generate/* "${PROJECT_SOURCE_DIR}/include/*.h"
     "${PROJECT_SOURCE_DIR}/include/ructmpi/*.h")
add_custom_command(
  OUTPUT "${generated}/stamp"
  BYPRODUCTS ${outputs} "${module_source}" "${RUCT_INCLUDE_DIR}/mpif.h"
  COMMAND "${CMAKE_COMMAND}" "-DPROJECT_SOURCE_DIR=${PROJECT_SOURCE_DIR}" "-DFOLDER=${generated}"
          "-DMODULE_SOURCE=${module_source}" "-DMPIF=${RUCT_INCLUDE_DIR}/mpif.h"
          -P "${CMAKE_CURRENT_SOURCE_DIR}/generate/main.cmake"
  COMMAND "${CMAKE_COMMAND}" -E touch "${generated}/stamp"
  DEPENDS ${inputs} "${PROJECT_SOURCE_DIR}/cmake/Api.cmake" ../mpi/api/functions.txt
          ../mpi/abi/standard.h ../mpi/abi/openmpi/handles.h ../mpi/abi/mpich/extensions.h
  COMMENT "Generating the Fortran bindings" VERBATIM)
add_custom_target(ruct_fortran_sources DEPENDS "${generated}/stamp")

# The entry points are straight code, for which more optimisation would only slow the build.
set_source_files_properties(${outputs} PROPERTIES COMPILE_OPTIONS
                            "-O1;-foptimize-sibling-calls;-g0;-fno-sanitize=all;-Wno-unused-parameter")

# Makes lib<c_library>_fortran.so.1. Further arguments are the sources that only this ABI has.
function(ruct_add_fortran_abi c_library abi)
  set(target ${c_library}_fortran)
  add_library(${target} SHARED attributes.c callbacks.c entry.c irregular.c removed.c sentinels.c
              "${generated}/entries.c" "${generated}/${abi}.c" ${ARGN})
  add_dependencies(${target} ruct_fortran_sources)
  ruct_compile_for_abi(${target} ${abi})
  target_compile_options(${target} PRIVATE -fno-plt)
  target_link_libraries(${target} PUBLIC ${c_library})
  target_link_options(${target} PRIVATE "${generated}/${abi}.ld")
  if(NOT RUCT_SANITIZE)
    target_link_options(${target} PRIVATE LINKER:--no-undefined)
  endif()
  # It is also loaded through the links in lib/ructmpi.
  set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${RUCT_LIB_DIR}" SOVERSION 1
                        INTERPROCEDURAL_OPTIMIZATION OFF LINK_DEPENDS "${generated}/${abi}.ld"
                        BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN;$ORIGIN/..")
  ruct_export(${target} mpi* pmpi* MPI* PMPI* __mpi_* ompi* ruct_mpi_*)
  install(TARGETS ${target} LIBRARY DESTINATION lib)
endfunction()

# Open MPI's mpi_f08 has neither large counts nor descriptors.
set(f08 sections.c "${generated}/large_entries.c" "${generated}/section_entries.c")
ruct_add_fortran_abi(ructmpi standard ${f08})
ruct_add_fortran_abi(ructmpi_mpich mpich ${f08} mpich_extensions.c)
ruct_add_fortran_abi(ructmpi_openmpi openmpi)
# Without optimisation, GCC would keep the header's unused handles, of which two are hidden from us.
target_compile_options(ructmpi_openmpi_fortran PRIVATE $<$<C_COMPILER_ID:GNU>:-ftoplevel-reorder>)
add_library(ructmpi::fortran ALIAS ructmpi_fortran)
target_include_directories(ructmpi_fortran INTERFACE "${RUCT_INCLUDE_DIR}")
# Linters and editors need to see each file only once, and MPICH's library has them all.
set_target_properties(ructmpi_fortran ructmpi_openmpi_fortran PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

configure_file(mpif-ext.h.in "${RUCT_INCLUDE_DIR}/mpif-ext.h" COPYONLY)
install(FILES "${RUCT_INCLUDE_DIR}/mpif.h" "${RUCT_INCLUDE_DIR}/mpif-ext.h" DESTINATION include)
install(FILES "${module_source}" DESTINATION share/ructmpi)

if(RUCT_FORTRAN_COMPILER)
  # A compiler leaves a module untouched if it has not changed, and an old flang makes only some.
  add_custom_command(
    OUTPUT modules.stamp
    COMMAND "${CMAKE_COMMAND}" -E chdir "${RUCT_INCLUDE_DIR}"
            "${RUCT_FORTRAN_COMPILER}" -fsyntax-only "${module_source}"
    COMMAND "${CMAKE_COMMAND}" -E touch modules.stamp
    DEPENDS ruct_fortran_sources "${module_source}"
    COMMENT "Compiling the Fortran modules" VERBATIM)
  add_custom_target(ruct_fortran_modules ALL DEPENDS modules.stamp)
  # Inside another project, what links ructmpi::fortran must wait for the modules.
  add_dependencies(ructmpi_fortran ruct_fortran_modules)
  foreach(module mpi mpi_ext mpi_f08 mpi_f08_ext mpi_f08_types)
    install(FILES "${RUCT_INCLUDE_DIR}/${module}.mod" DESTINATION include OPTIONAL)
  endforeach()
endif()
