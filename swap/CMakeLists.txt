# lib/ructmpi: what lets a binary that was built for another MPI load ours. launcher/procs/swap.h says
# how a job is pointed at it.

include(Exports)

# It is loaded into programs that may have no sanitizer.
add_library(ruct_auditor MODULE auditor.c ../src/base/abi.c ../src/base/binary.c)
target_include_directories(ruct_auditor PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_compile_options(ruct_auditor PRIVATE -fno-sanitize=all)
target_link_options(ruct_auditor PRIVATE -fno-sanitize=all)
set_target_properties(ruct_auditor PROPERTIES PREFIX "" OUTPUT_NAME auditor
                      LIBRARY_OUTPUT_DIRECTORY "${RUCT_LIB_DIR}/ructmpi")
install(TARGETS ruct_auditor LIBRARY DESTINATION lib/ructmpi)
ruct_export(ruct_auditor la_*)

# Further arguments are the other libraries' sonames.
function(ruct_stand_in_for ours)
  foreach(name IN LISTS ARGN)
    file(CREATE_LINK ${ours} "${RUCT_LIB_DIR}/ructmpi/${name}" SYMBOLIC)
    install(FILES "${RUCT_LIB_DIR}/ructmpi/${name}" DESTINATION lib/ructmpi)
  endforeach()
endfunction()

file(MAKE_DIRECTORY "${RUCT_LIB_DIR}/ructmpi")
ruct_stand_in_for(../libructmpi.so.1 libmpi_abi.so.0 libmpi_abi.so.1)
ruct_stand_in_for(../libructmpi_openmpi.so.1 libmpi.so libmpi.so.40 libmpi_cxx.so.40)
ruct_stand_in_for(../libructmpi_mpich.so.1 libmpi.so.12 libmpich.so.12 libmpicxx.so.12
                  libmpichcxx.so.12 libmpi.so.0 libmpicxx.so.0)
ruct_stand_in_for(../libructmpi_openmpi_fortran.so.1 libmpi_mpifh.so.40
                  libmpi_usempi_ignore_tkr.so.40 libmpi_usempif08.so.40)
# fortran.so is a released name.
ruct_stand_in_for(../libructmpi_mpich_fortran.so.1 libmpifort.so.12 libmpichfort.so.12
                  libmpifort.so.0 fortran.so)
