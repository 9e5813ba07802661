# The explicit interfaces of the modules mpi and mpi_f08. `module` is mpi or f08.

# Gives the declaration of a buffer of any type and rank that is passed by its address.
function(declare_unchecked out variable)
  set(${out} "#ifdef __INTEL_COMPILER
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: ${variable}
#else
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: ${variable}
      !DIR$ IGNORE_TKR ${variable}
#endif
      type(*) :: ${variable}(*)\n" PARENT_SCOPE)
endfunction()

# Gives the declaration of the argument that ruct_api_parse_argument has just split.
function(declare_argument out module)
  set(shape "")
  if(length)
    set(shape "(*)")
  endif()
  set(attributes ", intent(${intent})")
  if(kind MATCHES "^(Status|weight|errcode|buffer)$" AND intent STREQUAL "out")
    set(attributes "") # It may be a sentinel, or keep some of its value.
  endif()
  if(module STREQUAL "f08" AND "async" IN_LIST flags AND (length OR kind MATCHES "^(buffer|memory)$"))
    string(APPEND attributes ", asynchronous")
  endif()

  set(type integer)
  if(kind MATCHES "^(buffer|memory)$" OR (variable STREQUAL "buffer_addr" AND module STREQUAL "mpi"))
    if(module STREQUAL "mpi")
      declare_unchecked(declaration ${variable})
      set(${out} "${declaration}" PARENT_SCOPE)
      return()
    endif()
    set(type "type(*)")
    set(shape "(..)")
    if(kind STREQUAL "memory" OR variable STREQUAL "location") # MPI may write to it later.
      string(REPLACE ", intent(in)" "" attributes "${attributes}")
    endif()
  elseif(kind MATCHES "^(logical|boolean)$")
    set(type logical)
  elseif(kind STREQUAL "range")
    set(shape "(3, *)")
  elseif(kind MATCHES "^(string|command|argv)$")
    set(type "character(len=*)")
    if(kind STREQUAL "string")
      set(shape "")
    elseif(kind STREQUAL "argv" AND length)
      set(shape "(${bound}, *)")
    else()
      set(shape "(*)")
    endif()
  elseif(kind STREQUAL "address" AND (module STREQUAL "f08" OR procedure MATCHES "_cptr$"))
    set(type "type(c_ptr)")
  elseif(kind MATCHES "^(Aint|address|value)$")
    set(type "integer(MPI_ADDRESS_KIND)")
  elseif(kind MATCHES "^(Count|Offset)$")
    string(TOUPPER "${kind}" upper)
    set(type "integer(MPI_${upper}_KIND)")
  elseif(kind MATCHES "_function")
    set(attributes "")
    set(type external)
    if(module STREQUAL "f08" AND NOT kind MATCHES "^(Copy|Delete)_")
      set(type "procedure(MPI_${kind})")
    endif()
  elseif(kind STREQUAL "Status" AND module STREQUAL "mpi")
    string(REPLACE "(*)" ", *" shape "${shape}")
    set(shape "(MPI_STATUS_SIZE${shape})")
  elseif(module STREQUAL "f08" AND kind MATCHES "^([A-Z][a-z]+)")
    set(type "type(MPI_${CMAKE_MATCH_1})")
  endif()
  set(${out} "      ${type}${attributes} :: ${variable}${shape}\n" PARENT_SCOPE)
endfunction()

# Gives the interface body of `procedure`, with the prefix P@ in place of its profiling name's P.
function(interface_body out module procedure)
  set(dummies "")
  set(declarations "")
  foreach(argument IN LISTS arguments)
    ruct_api_parse_argument("${argument}")
    if(NOT kind MATCHES "^(c_arg.|varargs)$")
      declare_argument(declaration ${module})
      list(APPEND dummies ${variable})
      string(APPEND declarations "${declaration}")
    endif()
  endforeach()

  set(unit subroutine)
  if(result STREQUAL "double")
    set(unit function)
    string(APPEND declarations "      real(kind=8) :: P@${procedure}\n")
  elseif(result)
    set(unit function)
    string(APPEND declarations "      integer(MPI_ADDRESS_KIND) :: P@${procedure}\n")
  elseif(NOT arguments MATCHES "varargs")
    list(APPEND dummies ierror)
    if(module STREQUAL "f08")
      string(APPEND declarations "      integer, optional, intent(out) :: ierror\n")
    else()
      string(APPEND declarations "      integer, intent(out) :: ierror\n")
    endif()
  endif()
  list(JOIN dummies ", " dummies)
  string(REGEX REPLACE "([^ ]+ [^ ]+ [^ ]+ [^ ]+) " "\\1 &\n        " dummies "${dummies}")
  set(${out} "    ${unit} P@${procedure}( &\n        ${dummies})\n      import\n${declarations}    end ${unit}\n"
      PARENT_SCOPE)
endfunction()

# Emits `text` twice: as it is, and for the profiling names.
function(emit_with_profiling part text)
  string(REPLACE "P@" "" plain "${text}")
  string(REPLACE "P@" "P" profiling "${text}")
  emit(${part} "${plain}${profiling}")
endfunction()

function(emit_mpi_interface)
  interface_body(body mpi ${name})
  set(text "  interface\n${body}  end interface\n")
  if(arguments MATCHES " baseptr")
    interface_body(other mpi ${name}_cptr)
    set(text "  interface P@${name}\n${body}${other}  end interface\n")
  elseif(body MATCHES "type\\(\\*\\)")
    set(text "#if HAS_ASSUMED_TYPE\n${text}#else\n  external :: P@${name}\n#endif\n")
  endif()
  emit_with_profiling(mpi_interfaces "${text}")
endfunction()

# The large-count form shares the generic name of the plain one, which comes just before it. It is
# left out if only MPI_ADDRESS_KIND and MPI_COUNT_KIND tell them apart, since those are one kind.
function(emit_f08_interface)
  string(REGEX REPLACE " (Aint|Count) " " wide " signature "${arguments}")
  set(generic ${name})
  if(NOT "large" IN_LIST flags)
    set_property(GLOBAL PROPERTY plain_signature "${signature}")
  elseif(NOT arguments MATCHES "_function_c ")
    string(REGEX REPLACE "_c$" "" generic ${name})
    get_property(plain GLOBAL PROPERTY plain_signature)
    if(signature STREQUAL plain)
      return()
    endif()
  endif()
  set(specific ${name}_f08)
  if(has_choice)
    set(specific ${name}_f08ts)
  endif()
  interface_body(body f08 ${specific})
  emit_with_profiling(f08_interfaces "  interface P@${generic}\n${body}  end interface\n")
endfunction()

function(emit_interfaces)
  if(NOT "large" IN_LIST flags)
    emit_mpi_interface()
  endif()
  emit_f08_interface()
  if("extension" IN_LIST flags)
    emit(extension_names ", &\n    ${name}, P${name}")
  endif()
endfunction()

# The handles' types, their comparisons, and MPI_Sizeof.
function(emit_types)
  declare_unchecked(declaration buf)
  emit(unchecked_buf "${declaration}")
  foreach(kind IN LISTS HANDLE_KINDS)
    emit(type_names ", &\n    MPI_${kind}")
    emit(types "  type, bind(C) :: MPI_${kind}\n    integer(c_int) :: MPI_VAL\n  end type\n")
    foreach(comparison "eq;==" "ne;/=")
      list(POP_FRONT comparison word operator)
      emit(types "  private :: ruct_mpi_${kind}_${word}
  interface operator(${operator})
    elemental logical function ruct_mpi_${kind}_${word}(a, b)
      import
      type(MPI_${kind}), intent(in) :: a, b
    end function
  end interface\n")
    endforeach()
  endforeach()

  foreach(fields IN LISTS SIZEOF_TYPES)
    separate_arguments(fields)
    list(POP_FRONT fields type bytes declaration)
    set(text "  private :: ruct_mpi_sizeof_${type}@suffix@
  interface MPI_Sizeof
    subroutine ruct_mpi_sizeof_${type}@suffix@(x, size, ierror)
      import
      ${declaration} :: x@shape@
      integer, intent(out) :: size
      integer, optional, intent(out) :: ierror
    end subroutine
  end interface\n")
    foreach(form "any;;(..)" "scalar;;" "vector;_r1;(*)")
      list(POP_FRONT form which suffix shape)
      string(CONFIGURE "${text}" ${which} @ONLY)
    endforeach()
    if(type MATCHES "128$")
      emit(types "#if HAS_REAL128\n${any}#endif\n")
    else()
      emit(types "#if HAS_ASSUMED_TYPE\n${any}#else\n${scalar}${vector}#endif\n")
    endif()
  endforeach()
endfunction()

# An external name may have only one interface, and the module mpi has the plain one. So mpi_f08
# renames another.
function(emit_predefined_callback interface procedure)
  emit(callback_interfaces "  procedure(${interface}) :: ${procedure}_f08\n")
  emit(callback_names ", &\n    ${procedure} => ${procedure}_f08")
endfunction()

# The interfaces of the callbacks that differ only in the kind of handle.
function(emit_callback_interfaces)
  foreach(kind Comm File Session Win)
    string(TOLOWER ${kind} object)
    emit(callback_interfaces "  abstract interface
    subroutine MPI_${kind}_errhandler_function(${object}, error_code)
      import
      type(MPI_${kind}) :: ${object}
      integer :: error_code
    end subroutine
  end interface\n")
  endforeach()
  foreach(fields "Comm;Comm;comm" "Type;Datatype;datatype" "Win;Win;win")
    list(POP_FRONT fields kind type object)
    string(TOLOWER ${kind} lower)
    emit(callback_interfaces "  abstract interface
    subroutine MPI_${kind}_copy_attr_function(old${lower}, ${lower}_keyval, extra_state, &
        attribute_val_in, attribute_val_out, flag, ierror)
      import
      type(MPI_${type}) :: old${lower}
      integer :: ${lower}_keyval, ierror
      integer(MPI_ADDRESS_KIND) :: extra_state, attribute_val_in, attribute_val_out
      logical :: flag
    end subroutine
    subroutine MPI_${kind}_delete_attr_function(${object}, ${lower}_keyval, attribute_val, &
        extra_state, ierror)
      import
      type(MPI_${type}) :: ${object}
      integer :: ${lower}_keyval, ierror
      integer(MPI_ADDRESS_KIND) :: attribute_val, extra_state
    end subroutine
  end interface\n")
    emit_predefined_callback(MPI_${kind}_copy_attr_function MPI_${kind}_dup_fn)
    emit_predefined_callback(MPI_${kind}_copy_attr_function MPI_${kind}_null_copy_fn)
    emit_predefined_callback(MPI_${kind}_delete_attr_function MPI_${kind}_null_delete_fn)
  endforeach()
  foreach(fields ";integer" "_c;integer(MPI_COUNT_KIND)")
    list(POP_FRONT fields suffix count)
    emit(callback_interfaces "  abstract interface
    subroutine MPI_User_function${suffix}(invec, inoutvec, len, datatype)
      import
      type(c_ptr), value :: invec, inoutvec
      ${count} :: len
      type(MPI_Datatype) :: datatype
    end subroutine
    subroutine MPI_Datarep_conversion_function${suffix}(userbuf, datatype, count, filebuf, &
        position, extra_state, ierror)
      import
      type(c_ptr), value :: userbuf, filebuf
      type(MPI_Datatype) :: datatype
      ${count} :: count
      integer(MPI_OFFSET_KIND) :: position
      integer(MPI_ADDRESS_KIND) :: extra_state
      integer :: ierror
    end subroutine
  end interface\n")
    emit_predefined_callback(MPI_Datarep_conversion_function${suffix} MPI_Conversion_fn_null${suffix})
  endforeach()
endfunction()
