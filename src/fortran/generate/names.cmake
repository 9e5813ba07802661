# The symbols under which each ABI's programs know the entry points.

# Gives the entry point `entry` the further arguments as names, in one ABI.
function(alias abi entry)
  list(TRANSFORM ARGN APPEND " = ruct_entry_${entry}")
  list(JOIN ARGN ";\n" text)
  emit(${abi}_names "${text};\n")
endfunction()

# The names of `procedure`, and its profiling names. `f77` is the entry point for mpif.h and the
# module mpi, `f08` that for mpi_f08, and `ts` that for mpi_f08 with descriptors.
function(alias_procedure procedure f77 f08 ts)
  string(TOLOWER ${procedure} lower)
  string(TOUPPER ${procedure} upper)
  string(REGEX REPLACE "^mpi(x?)_" "pmpi\\1r_" mpich_profiling ${lower})
  foreach(abi IN LISTS ABIS)
    # Compilers differ in case and underscores.
    alias(${abi} ${f77} ${lower} ${lower}_ ${lower}__ ${upper}
          p${lower} p${lower}_ p${lower}__ P${upper})
    alias(${abi} ${f08} ${lower}_f08_ p${lower}_f08_)
    if(abi STREQUAL "openmpi")
      alias(${abi} ${f77} o${lower}_f ${procedure}_f P${procedure}_f ${procedure}_f08 P${procedure}_f08)
    else()
      alias(${abi} ${ts} ${lower}_f08ts_ p${lower}_f08ts_)
    endif()
    if(abi STREQUAL "mpich")
      alias(${abi} ${f08} ${mpich_profiling}_f08_)
      alias(${abi} ${ts} ${mpich_profiling}_f08ts_)
    endif()
  endforeach()
endfunction()

# Only mpi_f08 has large counts. MPICH 4.0 named them before the standard did.
function(alias_large_procedure procedure entry suffix)
  string(TOLOWER ${procedure} lower)
  string(REGEX REPLACE "^mpi_" "pmpir_" profiling ${lower})
  alias(standard ${entry} ${lower}_c_${suffix}_ p${lower}_c_${suffix}_)
  alias(mpich ${entry} ${lower}_c_${suffix}_ p${lower}_c_${suffix}_ ${profiling}_c_${suffix}_
        ${lower}_${suffix}_large_ ${profiling}_${suffix}_large_)
endfunction()

set(ABIS standard openmpi mpich)

function(emit_names)
  set(f77 ${name})
  set(ts ${name})
  set(suffix f08)
  if(has_choice)
    set(ts ${name}_ts)
    set(suffix f08ts)
  endif()
  if("large" IN_LIST flags)
    string(REGEX REPLACE "_c$" "" plain ${name})
    alias_large_procedure(${plain} ${ts} ${suffix})
    return()
  endif()
  # mpi_f08 has a C_PTR in the first three, and may have a longer count after the last.
  if(arguments MATCHES " (buffer_addr|user_fn|read_conversion_fn|partitions)")
    set(f77 ${name}_f77)
  endif()
  alias_procedure(${name} ${f77} ${name} ${ts})
  if(arguments MATCHES " baseptr")
    alias_procedure(${name}_cptr ${name} ${name} ${name})
  endif()
  if("mpix" IN_LIST flags)
    set(ABIS openmpi)
    string(REPLACE "MPI_" "MPIX_" extension ${name})
    alias_procedure(${extension} ${name} ${name} ${name})
  endif()
endfunction()

# A predefined callback, which the peers' mpi_f08 has as a module procedure.
function(alias_callback procedure entry)
  alias_procedure(${procedure} ${entry} ${entry} ${entry})
  string(TOLOWER ${procedure} lower)
  alias(openmpi ${entry} __mpi_f08_callbacks_MOD_${lower})
  alias(mpich ${entry} __mpi_f08_callbacks_MOD_${lower} mpi_f08_callbacks_mp_${lower}_)
endfunction()

# A module procedure of MPICH's under gfortran, and of Intel MPI's under its compilers.
function(alias_in_mpich_module module entry)
  foreach(procedure IN LISTS ARGN)
    alias(mpich ${entry} __${module}_MOD_${procedure} ${module}_mp_${procedure}_)
  endforeach()
endfunction()

function(emit_comparison_names)
  foreach(kind IN LISTS HANDLE_KINDS)
    string(TOLOWER ${kind} k)
    alias(standard equal ruct_mpi_${k}_eq_)
    alias(standard unequal ruct_mpi_${k}_ne_)
    foreach(module mpi_f08_types mpi_types) # Of Open MPI 4, and of 5.
      alias(openmpi equal __${module}_MOD_ompi_${k}_op_eq)
      alias(openmpi unequal __${module}_MOD_ompi_${k}_op_ne)
    endforeach()
    alias_in_mpich_module(mpi_constants equal ${k}eq)
    alias_in_mpich_module(mpi_constants unequal ${k}neq)
    alias_in_mpich_module(mpi_f08_types equal mpi_${k}_eq mpi_${k}_f08_eq_f mpi_${k}_f_eq_f08)
    alias_in_mpich_module(mpi_f08_types unequal mpi_${k}_neq mpi_${k}_f08_neq_f mpi_${k}_f_neq_f08
                          mpi_${k}_f08_ne_f mpi_${k}_f_ne_f08)
  endforeach()
endfunction()

# Each is the name that the peers give a type, its size in bytes, its declaration, and the names
# that MPICH's module mpi has for it.
set(SIZEOF_TYPES
    "character 1 character ch ch1" "logical 4 logical l l4"
    "int8 1 integer(int8) i1" "int16 2 integer(int16) i2" "int32 4 integer(int32) i i4"
    "int64 8 integer(int64) i8"
    "real32 4 real(real32) r r4" "real64 8 real(real64) d r8" "real128 16 real(real128)"
    "complex32 8 complex(real32) cx cx8" "complex64 16 complex(real64) cx16"
    "complex128 32 complex(real128)")

function(emit_sizeof_names)
  foreach(fields IN LISTS SIZEOF_TYPES)
    separate_arguments(fields)
    list(POP_FRONT fields type bytes declaration)
    foreach(rank scalar r1 r2 r3 r4 r5 r6 r7 r8 r9 r10 r11 r12 r13 r14 r15)
      alias(openmpi sizeof_${bytes} mpi_sizeof_${type}_${rank}_ pmpi_sizeof_${type}_${rank}_)
    endforeach()
    alias(standard sizeof_${bytes} ruct_mpi_sizeof_${type}_ ruct_mpi_sizeof_${type}_r1_)
    alias_in_mpich_module(mpi_f08_types sizeof_${bytes} mpi_sizeof_${type} mpi_sizeof_x${type})
    foreach(short IN LISTS fields)
      alias_in_mpich_module(mpi_sizeofs sizeof_${bytes} mpi_sizeof_${short} mpi_sizeof_${short}v)
    endforeach()
  endforeach()
endfunction()

function(emit_mpich_extension_names)
  set(ABIS mpich)
  file(READ "${PROJECT_SOURCE_DIR}/src/mpi/abi/mpich/extensions.h" text)
  string(REGEX MATCHALL "MPIX_[A-Za-z_]+" names "${text}")
  foreach(name IN LISTS names ITEMS MPIX_GPU_query_support MPIX_Query_cuda_support
          MPIX_Query_hip_support MPIX_Query_ze_support)
    alias_procedure(${name} ${name} ${name} ${name})
  endforeach()
  # MPICH 4 has the functions that remove an error under other names.
  foreach(what class code string)
    set(entry MPI_Remove_error_${what})
    alias_procedure(MPI_Delete_error_${what} ${entry} ${entry} ${entry})
    alias_procedure(MPIX_Delete_error_${what} ${entry} ${entry} ${entry})
  endforeach()
endfunction()

# What the table of C's functions does not have.
function(emit_other_names)
  foreach(name Address Type_extent Type_hindexed Type_hvector Type_lb Type_struct Type_ub F_sync_reg)
    alias_procedure(MPI_${name} MPI_${name} MPI_${name} MPI_${name})
  endforeach()
  foreach(verb create get set)
    set(entry MPI_Comm_${verb}_errhandler)
    alias_procedure(MPI_Errhandler_${verb} ${entry} ${entry} ${entry})
  endforeach()
  foreach(name Status_f2f08 Status_f082f)
    alias_procedure(MPI_${name} MPI_Status_f2f08 MPI_Status_f2f08 MPI_Status_f2f08)
    string(TOLOWER mpi_${name} lower)
    alias_in_mpich_module(mpi_f08_types MPI_Status_f2f08 ${lower} p${lower})
  endforeach()

  foreach(role dup_fn null_copy_fn null_delete_fn)
    foreach(kind Comm Type Win)
      alias_callback(MPI_${kind}_${role} MPI_Comm_${role})
    endforeach()
  endforeach()
  alias_callback(MPI_Dup_fn MPI_Dup_fn)
  alias_callback(MPI_Null_copy_fn MPI_Comm_null_copy_fn)
  alias_callback(MPI_Null_delete_fn MPI_Comm_null_delete_fn)
  alias_callback(MPI_Conversion_fn_null MPI_Conversion_fn_null)
  alias_callback(MPI_Conversion_fn_null_c MPI_Conversion_fn_null)

  emit_mpich_extension_names()
  emit_comparison_names()
  emit_sizeof_names()
endfunction()
