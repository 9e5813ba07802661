# lib/ructmpi: what lets a binary that was built for another MPI load ours. launcher/procs/swap.h says
# how a job is pointed at it.

include(Api)
include(Exports)

# These are loaded into programs that may have no sanitizer.
function(ruct_add_stand_in name)
  add_library(ruct_${name} MODULE ${ARGN})
  target_include_directories(ruct_${name} PRIVATE "${PROJECT_SOURCE_DIR}/src")
  target_compile_options(ruct_${name} PRIVATE -fno-sanitize=all)
  target_link_options(ruct_${name} PRIVATE -fno-sanitize=all)
  set_target_properties(ruct_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name}
                        LIBRARY_OUTPUT_DIRECTORY "${RUCT_LIB_DIR}/ructmpi")
  install(TARGETS ruct_${name} LIBRARY DESTINATION lib/ructmpi)
endfunction()

ruct_add_stand_in(auditor auditor.c ../src/base/abi.c ../src/base/binary.c)
ruct_export(ruct_auditor la_*)

ruct_api_functions(names WITHOUT c_only large)
list(TRANSFORM names REPLACE "^MPI_" "")
list(APPEND names Address Errhandler_create Errhandler_get Errhandler_set Type_extent Type_hindexed
     Type_hvector Type_lb Type_struct Type_ub F_sync_reg Alloc_mem_cptr Win_allocate_cptr
     Win_allocate_shared_cptr Win_shared_query_cptr conversion_fn_null)
foreach(kind "" comm_ type_ win_)
  list(APPEND names ${kind}dup_fn ${kind}null_copy_fn ${kind}null_delete_fn)
endforeach()
list(TRANSFORM names TOLOWER)
set(aliases "")
foreach(form mpi_\\0_ pmpi_\\0_ mpi_\\0__ mpi_\\0_f08_ mpi_\\0_f08ts_)
  list(TRANSFORM names REPLACE ".+" "${form} = ruct_refuse_fortran" OUTPUT_VARIABLE some)
  list(APPEND aliases ${some})
endforeach()
ruct_add_stand_in(fortran fortran.c)
ruct_add_aliases(ruct_fortran ${aliases})
ruct_export(ruct_fortran mpi_* pmpi_*)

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
                  libmpichcxx.so.12)
ruct_stand_in_for(fortran.so libmpi_mpifh.so.40 libmpi_usempi_ignore_tkr.so.40
                  libmpi_usempif08.so.40 libmpifort.so.12 libmpichfort.so.12)
