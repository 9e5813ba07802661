# The entry point through which mpi_f08 passes array sections. It deals with any gaps as
# ../sections.h explains, and calls the plain entry point.

# Gives the statement that raises `cause` on the call's own object, and returns.
function(refusal out cause)
  set(object "RUCT_KIND_COMM, RUCT_C2F(Comm, MPI_COMM_NULL)")
  if(arguments MATCHES "in (Comm|Win|File|Session) ([a-z]+)")
    string(TOUPPER ${CMAKE_MATCH_1} kind)
    set(object "RUCT_KIND_${kind}, *${CMAKE_MATCH_2}")
  endif()
  string(REGEX REPLACE "_c$" "" function ${name})
  set(raise "ruct_fortran_raise(\"${function}\", ${object}, RUCT_ERR_BUFFER, ${cause})")
  set(${out} "        code = ${raise};\n        goto done;\n" PARENT_SCOPE)
endfunction()

# For a buffer whose count and datatype follow it, as `count` and `datatype`.
macro(describe_section)
  refusal(refuse ${variable}_fault)
  set(used "*${count} != 0")
  if(name MATCHES "^MPI_Get_accumulate" AND variable STREQUAL "origin_addr")
    string(APPEND used " && RUCT_F2C(Op, *op) != MPI_NO_OP")
  endif()
  string(APPEND declarations "    MPI_Fint ${datatype}_used = *${datatype};\n")
  string(APPEND before "    __typeof__(*${count}) ${count}_used = *${count};
    const char *${variable}_fault = NULL;
    if (ruct_f_has_gaps(${variable}) && ${used}) {
        ${variable}_fault = ruct_f_describe_section(${variable}, *${count}, &${datatype}_used);
        ${count}_used = 1;
    }
    if (${variable}_fault != NULL) {\n${refuse}    }\n")
  list(TRANSFORM values REPLACE "^(${count}|${datatype})$" "&\\1_used")
  string(APPEND after "    if (${datatype}_used != *${datatype}) {
        ruct_f_free_description(${datatype}_used);
    }\n")
endmacro()

# For a buffer that the call is given a copy of.
macro(copy_section)
  set(written true)
  if(intent STREQUAL "in")
    set(written false)
  endif()
  refusal(refuse "\"${variable} is an array section with gaps in device memory; pass a contiguous \
array, with a datatype that skips the gaps\"")
  set(value ${variable}_used)
  string(APPEND before "    void *${value} = ${variable}->base;
    if (ruct_f_has_gaps(${variable})) {
        if (ruct_fortran_is_on_device(${value})) {\n${refuse}        }
        ${value} = ruct_f_copy_section(${variable}, ${written}, &copies);
    }\n")
  set(copies TRUE)
endmacro()

function(emit_section_entry)
  if(NOT has_choice)
    return()
  endif()
  set(parameters "${entry_parameters}")
  list(TRANSFORM parameters REPLACE ".*[ *]" "" OUTPUT_VARIABLE values)
  set(passed "${values}")
  set(direct "${values}")
  foreach(part declarations before after request simple)
    set(${part} "")
  endforeach()
  if(arguments MATCHES "out Request request")
    set(request "code == MPI_SUCCESS ? request : ")
  endif()
  set(copies FALSE)

  foreach(argument IN LISTS arguments)
    ruct_api_parse_argument("${argument}")
    if(NOT kind MATCHES "^(buffer|memory)$")
      continue()
    endif()
    set(value "${variable}->base") # Enough for a call that takes only an address, or one element.
    if("async" IN_LIST flags AND (kind STREQUAL "memory" OR arguments MATCHES " partitions"))
      refusal(refuse "\"${variable} is an array section with gaps, but must be contiguous\"")
      string(APPEND before "    if (ruct_f_has_gaps(${variable})) {\n${refuse}    }\n")
    elseif("async" IN_LIST flags AND NOT request)
      if(arguments MATCHES "buffer ${variable};in (int|Count) ([a-z_]+);in Datatype ([a-z_]+)")
        set(count ${CMAKE_MATCH_2})
        set(datatype ${CMAKE_MATCH_3})
        describe_section()
      endif()
    elseif(kind STREQUAL "buffer" AND NOT variable STREQUAL "location")
      copy_section()
    endif()
    list(TRANSFORM parameters REPLACE "^void \\*${variable}$" "const ruct_f_descriptor *${variable}")
    list(TRANSFORM values REPLACE "^${variable}$" "${value}")
    list(TRANSFORM direct REPLACE "^${variable}$" "${variable}->base")
    list(APPEND simple "ruct_f_is_simple(${variable})")
  endforeach()

  if(copies)
    string(APPEND declarations "    ruct_f_copy *copies = NULL;\n")
    string(APPEND after "    ruct_f_finish_copies(copies, ${request}NULL);\n")
  endif()
  if(before)
    set(after "done:\n${after}")
  endif()
  list(TRANSFORM values REPLACE "^ierror$" "&code")
  foreach(list entry_parameters parameters values passed direct)
    list(JOIN ${list} ", " ${list})
  endforeach()
  list(JOIN simple " && " simple)
  # With the rest in a function of its own, the common case saves no registers and only jumps.
  emit(section_entries "
void ruct_entry_${name}(${entry_parameters});

RUCT_NOINLINE static void ${name}_in_general(${parameters})
{
    MPI_Fint code;
${declarations}${before}    ruct_entry_${name}(${values});
${after}    ruct_f_return(ierror, code);
}

RUCT_F_ENTRY(${name}_ts, (${parameters}))
{
    if (RUCT_LIKELY(${simple})) {
        ruct_entry_${name}(${direct});
    } else {
        ${name}_in_general(${passed});
    }
}
")
endfunction()
