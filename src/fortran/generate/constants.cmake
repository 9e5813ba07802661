# Fortran's constants in the standard ABI, from the macros of the C headers.

# Leaves the names of the predefined handles in `HANDLES`, and each one's number in `number_NAME`.
function(emit_constants)
  set(lines "")
  foreach(header mpi.h ructmpi/constants.h ructmpi/handles.h mpi-ext.h)
    file(STRINGS "${PROJECT_SOURCE_DIR}/include/${header}" some REGEX "^#define MPIX?_[A-Z0-9_]+ ")
    list(APPEND lines ${some})
  endforeach()
  list(FILTER lines EXCLUDE REGEX "^#define (MPI_[TF]_|MPIX_GPU_)|\\*")

  set(handles "")
  foreach(line IN LISTS lines)
    string(REGEX MATCH "^#define ([A-Z0-9_]+) +([^ ]+)" ignored "${line}")
    set(name ${CMAKE_MATCH_1})
    set(value "${CMAKE_MATCH_2}")
    if(DEFINED value_${value}) # Another name for an earlier one.
      set(value "${value_${value}}")
    endif()
    set(value_${name} "${value}")
    if(NOT value MATCHES "^\\(*(MPI_([A-Za-z]+)\\))?(-?[0-9][0-9a-fx]*)\\)?$")
      message(FATAL_ERROR "Fortran has no form for this constant: ${line}")
    endif()
    set(kind "${CMAKE_MATCH_2}")
    math(EXPR number "${CMAKE_MATCH_3}")
    if(name MATCHES "^MPI_MAX_") # Fortran's strings have no terminating zero.
      math(EXPR number "${number} - 1")
    elseif(name MATCHES "^MPIX_")
      emit(extension_names ", &\n    ${name}")
    endif()

    # These lines are in fixed form and in free form alike.
    set(parameter "${name}\n      parameter (${name}=${number})\n")
    if(kind IN_LIST HANDLE_KINDS)
      emit(integer_handles "      integer ${parameter}")
      emit(typed_handles "  type(MPI_${kind}), parameter :: ${name} = MPI_${kind}(${number})\n")
      list(APPEND handles ${name})
      set(number_${name} ${number} PARENT_SCOPE)
    elseif(kind STREQUAL "Offset")
      emit(constants "      integer(kind=MPI_OFFSET_KIND) ${parameter}")
    else()
      emit(constants "      integer ${parameter}")
    endif()
  endforeach()
  set(HANDLES "${handles}" PARENT_SCOPE)
endfunction()

# What C has no macro for. They come first, since others are declared with them.
foreach(constant ADDRESS_KIND=8 OFFSET_KIND=8 COUNT_KIND=8 INTEGER_KIND=4 STATUS_SIZE=8 SOURCE=1
        TAG=2 ERROR=3)
  string(REGEX REPLACE "=.*" "" name MPI_${constant})
  emit(constants "      integer ${name}\n      parameter (MPI_${constant})\n")
endforeach()

# MPI 3 removed these two, but programs that call MPI_Type_struct still name them.
file(STRINGS "${PROJECT_SOURCE_DIR}/src/mpi/abi/standard.h" markers REGEX "^#define RUCT_ABI_[LU]B ")
foreach(marker IN LISTS markers)
  string(REGEX MATCH "_([LU]B) .*(0x[0-9a-f]+)" ignored "${marker}")
  set(name MPI_${CMAKE_MATCH_1})
  math(EXPR number "${CMAKE_MATCH_2}")
  emit(integer_handles "      integer ${name}\n      parameter (${name}=${number})\n")
endforeach()

# The library knows each sentinel by the address of its common block; see ../sentinels.h.
function(emit_sentinel part type name shape)
  string(TOLOWER ${name} lower)
  emit(${part} "      ${type} MPI_${name}${shape}\n      common /ruct_mpi_${lower}/ MPI_${name}\n")
endfunction()

foreach(name BOTTOM IN_PLACE BUFFER_AUTOMATIC)
  emit_sentinel(sentinels integer ${name} "")
endforeach()
foreach(name ERRCODES_IGNORE UNWEIGHTED WEIGHTS_EMPTY)
  emit_sentinel(sentinels integer ${name} "(1)")
endforeach()
emit_sentinel(sentinels character ARGV_NULL "(1)")
emit_sentinel(sentinels character ARGVS_NULL "(1, 1)")
emit_sentinel(integer_statuses integer STATUS_IGNORE "(MPI_STATUS_SIZE)")
emit_sentinel(integer_statuses integer STATUSES_IGNORE "(MPI_STATUS_SIZE, 1)")
emit_sentinel(typed_statuses "type(MPI_Status)" STATUS_IGNORE "")
emit_sentinel(typed_statuses "type(MPI_Status)" STATUSES_IGNORE "(1)")

foreach(kind "" COMM_ TYPE_ WIN_)
  emit(callbacks "      external MPI_${kind}DUP_FN, MPI_${kind}NULL_COPY_FN\n")
  emit(callbacks "      external MPI_${kind}NULL_DELETE_FN\n")
endforeach()
emit(callbacks "      external MPI_CONVERSION_FN_NULL\n")
