# Turns the declarations in include/ructmpi and the list in src/mpi/supported.txt into what a
# library exports. The bindings define only PMPI_Name; the rest is generated:
#
#   aliases.ld      gives each supported PMPI_Name its MPI_Name, at the same address
#   unsupported.c   defines each function that is declared but not supported
#
# So a listed function with no binding, or a binding that is not listed, fails to link.

set(RUCT_SUPPORTED_FILE "${PROJECT_SOURCE_DIR}/src/mpi/supported.txt")

# Gives the full names in supported.txt, such as MPI_Send and MPIX_Query_cuda_support. Before each
# group comes its title, after a '#'.
function(ruct_supported_functions out)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${RUCT_SUPPORTED_FILE}")
  file(READ "${RUCT_SUPPORTED_FILE}" text)
  string(REPLACE "\r" "" text "${text}")
  string(REGEX REPLACE "\n\n+# *([^\n]*)" "\n<\\1>" text "${text}")
  string(REGEX REPLACE "#[^\n]*" "" text "${text}")
  string(REGEX MATCHALL "<[^>]*>|[^ \t\n]+" names "${text}")
  list(TRANSFORM names PREPEND MPI_)
  list(TRANSFORM names REPLACE "^MPI_MPIX_" MPIX_)
  list(TRANSFORM names REPLACE "^MPI_<(.*)>$" "#\\1")
  list(REMOVE_DUPLICATES names)
  set(${out} ${names} PARENT_SCOPE)
endfunction()

# Gives the declarations, each as "result,name,(parameters)".
function(ruct_declared_functions out)
  file(GLOB headers "${PROJECT_SOURCE_DIR}/include/ructmpi/*.h")
  set(text "")
  foreach(header IN LISTS headers)
    file(READ "${header}" part)
    string(APPEND text "${part}")
  endforeach()
  string(REGEX REPLACE "[ \r\n]+" " " text "${text}")
  string(REPLACE ", " "," text "${text}")
  string(REGEX MATCHALL "[A-Za-z_]+,MPI_[A-Za-z0-9_]+,\\([^)]*\\)" declarations "${text}")
  set(${out} "${declarations}" PARENT_SCOPE)
endfunction()

# Gives the C expression that an unsupported function returns.
function(ruct_unsupported_value out result name parameters)
  set(comm MPI_COMM_SELF)
  if(parameters MATCHES "MPI_Comm ([a-z0-9_]+)")
    set(comm ${CMAKE_MATCH_1})
  endif()
  set(raise "ruct_mpi_unsupported(\"${name}\", ${comm})")

  # MPI_T has codes of its own, calls no error handler, and may be called before MPI_Init.
  if(name STREQUAL MPI_T_init_thread)
    set(value MPI_T_ERR_CANNOT_INIT)
  elseif(name MATCHES "^MPI_T_")
    set(value MPI_T_ERR_NOT_INITIALIZED)
  # The others raise the error; where there is no code to return, the result is plainly invalid.
  elseif(name MATCHES "_(fromint|f2c)$" AND NOT result STREQUAL int)
    string(TOUPPER "${result}_NULL" null)
    set(value "(${raise}, ${null})")
  elseif(name MATCHES "_toint$" OR NOT result STREQUAL int)
    set(value "(${raise}, -1)")
  else()
    set(value "${raise}")
  endif()
  set(${out} "${value}" PARENT_SCOPE)
endfunction()

# Writes the two files into `folder`. One whose text is unchanged keeps its time stamp.
function(ruct_generate_exports folder)
  ruct_supported_functions(supported)
  ruct_declared_functions(declarations)

  list(FILTER supported INCLUDE REGEX "^MPI_")

  set(aliases "")
  set(stubs "")
  foreach(declaration IN LISTS declarations)
    string(REGEX MATCH "^([^,]+),([^,]+),(.*)$" _ "${declaration}")
    set(result ${CMAKE_MATCH_1})
    set(name ${CMAKE_MATCH_2})
    set(parameters "${CMAKE_MATCH_3}")
    if(name IN_LIST supported)
      list(REMOVE_ITEM supported ${name})
      string(APPEND aliases "${name} = P${name};\n")
    else()
      ruct_unsupported_value(value ${result} ${name} "${parameters}")
      string(APPEND stubs "UNSUPPORTED(${result}, ${name}, ${parameters},\n            ${value})\n")
    endif()
  endforeach()
  if(supported)
    message(FATAL_ERROR "${RUCT_SUPPORTED_FILE} lists what mpi.h does not declare: ${supported}")
  endif()

  file(CONFIGURE OUTPUT "${folder}/aliases.ld" CONTENT "@aliases@" @ONLY)
  configure_file("${PROJECT_SOURCE_DIR}/cmake/unsupported.c.in" "${folder}/unsupported.c" @ONLY)
endfunction()

# Gives a shared library further names. Each argument after the target is "alias = symbol".
function(ruct_add_aliases target)
  set(script "${CMAKE_CURRENT_BINARY_DIR}/${target}_aliases.ld")
  list(JOIN ARGN ";\n" text)
  file(CONFIGURE OUTPUT "${script}" CONTENT "@text@;\n" @ONLY)
  target_link_options(${target} PRIVATE "${script}")
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS "${script}")
endfunction()

# Hides every symbol of a shared library that matches none of the patterns after the target.
function(ruct_export target)
  set(script "${CMAKE_CURRENT_BINARY_DIR}/${target}.map")
  file(CONFIGURE OUTPUT "${script}" CONTENT "{ global: @ARGN@; local: *; };\n" @ONLY)
  target_link_options(${target} PRIVATE "LINKER:--version-script=${script}")
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS "${script}")
endfunction()
