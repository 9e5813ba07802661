# The bindings: every C file here, compiled once per ABI into a shared library.

include(Api)
include(Exports)
include(Programs)

file(GLOB bindings CONFIGURE_DEPENDS *.c */*.c)
list(FILTER bindings EXCLUDE REGEX "/abi/(removed|f08_status)\\.c$")
set(generated "${CMAKE_CURRENT_BINARY_DIR}/generated")
ruct_api_generate("${generated}")

# LTO could part the warnings, which are top-level assembly, from the functions that they name.
set_source_files_properties("${generated}/unsupported.c" PROPERTIES COMPILE_OPTIONS
                            "-O1;-fno-lto;-fno-sanitize=all;-Wno-unused-parameter")

# An executable's copy of one of these objects must replace ours, and have its size. LTO could bind
# our references to the original, and AddressSanitizer would pad it.
set_source_files_properties(abi/openmpi/symbols.c abi/mpich/symbols.c fortran/sentinels.c
                            PROPERTIES COMPILE_OPTIONS "-fno-lto;-fno-sanitize=all;-Wno-unused-parameter")

function(ruct_compile_for_abi target abi)
  target_compile_definitions(${target} PRIVATE RUCT_ABI_HEADER="mpi/abi/${abi}.h")
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/src"
                             PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
  target_compile_options(${target} PRIVATE -Wmissing-prototypes -fno-semantic-interposition
                                           ${RUCT_MESSAGE_PATH_OPTIONS})
  set_target_properties(${target} PROPERTIES C_VISIBILITY_PRESET hidden
                        INTERPROCEDURAL_OPTIMIZATION ${RUCT_USE_LTO})
endfunction()

# Makes lib<target>.so.1 from the bindings, as abi/<abi>.h defines handles and constants. Further
# arguments are the sources that only this ABI has.
function(ruct_add_abi target abi)
  add_library(${target}_bindings OBJECT ${bindings} "${generated}/unsupported.c")
  add_library(${target} SHARED $<TARGET_OBJECTS:${target}_bindings> ${ARGN})
  foreach(part ${target}_bindings ${target})
    ruct_compile_for_abi(${part} ${abi})
    target_link_libraries(${part} PRIVATE ruct_core ruct_rma ruct_io)
  endforeach()

  # Our calls to our own functions bind here, with no PLT. Data stays interposable, because
  # executables hold copies of some ABIs' handle objects. --gc-sections would drop the warnings.
  # After a session, exit runs a handler of ours, so dlclose must not unload the library.
  target_link_options(${target} PRIVATE "${generated}/aliases.ld"
                      LINKER:-Bsymbolic-functions LINKER:--no-gc-sections LINKER:-z,nodelete)
  if(NOT RUCT_SANITIZE) # Clang leaves a sanitizer's run-time library to the executable.
    target_link_options(${target} PRIVATE LINKER:--no-undefined)
  endif()
  set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${RUCT_LIB_DIR}"
                        LINK_DEPENDS "${generated}/aliases.ld" INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS ${target} LIBRARY DESTINATION lib)
endfunction()

ruct_add_abi(ructmpi standard "${generated}/check_headers.c")
set(openmpi_extensions abi/f08_status.c abi/openmpi/session_set_info.c "${generated}/mpix.c")
ruct_add_abi(ructmpi_openmpi openmpi abi/removed.c abi/openmpi/symbols.c abi/openmpi/numbers.c
             abi/openmpi/affinity.c ${openmpi_extensions})
ruct_add_abi(ructmpi_mpich mpich abi/removed.c abi/f08_status.c abi/mpich/symbols.c)
add_library(ructmpi::ructmpi ALIAS ructmpi)
set_target_properties(ructmpi_openmpi ructmpi_mpich PROPERTIES SOVERSION 1)
# Linters and editors need to see each binding only once.
set_target_properties(ructmpi_openmpi_bindings ructmpi_mpich_bindings PROPERTIES
                      EXPORT_COMPILE_COMMANDS OFF)

# libructmpi.so is a linker script, which serves Open MPI's objects too.
set_target_properties(ructmpi PROPERTIES SUFFIX .so.1)
if(IS_SYMLINK "${RUCT_LIB_DIR}/libructmpi.so")
  file(REMOVE "${RUCT_LIB_DIR}/libructmpi.so")
endif()
configure_file(abi/libructmpi.ld "${RUCT_LIB_DIR}/libructmpi.so" COPYONLY)
install(FILES "${RUCT_LIB_DIR}/libructmpi.so" DESTINATION lib)

add_library(ruct_openmpi_names SHARED abi/openmpi/symbols.c abi/openmpi/never_loaded.c
            ${openmpi_extensions})
ruct_compile_for_abi(ruct_openmpi_names openmpi)
target_link_options(ruct_openmpi_names PRIVATE -fno-sanitize=all
                    LINKER:-soname,$<TARGET_SONAME_FILE_NAME:ructmpi_openmpi>)
set_target_properties(ruct_openmpi_names PROPERTIES PREFIX "" OUTPUT_NAME openmpi_names NO_SONAME ON
                      INTERPROCEDURAL_OPTIMIZATION OFF
                      LIBRARY_OUTPUT_DIRECTORY "${RUCT_LIB_DIR}/ructmpi")
install(TARGETS ruct_openmpi_names LIBRARY DESTINATION lib/ructmpi)

# Any linker may link this into any program. The handles of the two ABIs are both pointers, and the
# standard's status is the larger. A profiling tool's own definitions win over these weak ones.
add_library(ruct_openmpi_extensions STATIC abi/openmpi/either_abi.c ${openmpi_extensions})
ruct_compile_for_abi(ruct_openmpi_extensions standard)
target_compile_definitions(ruct_openmpi_extensions PRIVATE RUCT_FORWARDERS_ARE_WEAK)
target_compile_options(ruct_openmpi_extensions PRIVATE -fno-sanitize=all -g0)
set_target_properties(ruct_openmpi_extensions PROPERTIES PREFIX "" OUTPUT_NAME openmpi_extensions
                      INTERPROCEDURAL_OPTIMIZATION OFF POSITION_INDEPENDENT_CODE ON
                      ARCHIVE_OUTPUT_DIRECTORY "${RUCT_LIB_DIR}/ructmpi")
install(TARGETS ruct_openmpi_extensions ARCHIVE DESTINATION lib/ructmpi)
add_dependencies(ructmpi ruct_openmpi_names ruct_openmpi_extensions)

set(public MPI_* PMPI_* MPIX_* PMPIX_*)
set(private ruct_fortran_*) # For our own Fortran libraries: see fortran/services.h.
ruct_export(ructmpi ${public} ${private} ruct_mpi_*_)
ruct_export(ructmpi_mpich ${public} ${private} MPIR_Dup_fn MPIR_F08_* mpipriv* mpifcmb*
            *mpi_f08_link_constants_*)
ruct_export(ructmpi_openmpi ${public} ${private} ompi_* OMPI_* _ZN3MPI* mpi_fortran_*)
ruct_export(ruct_openmpi_names ${public} ompi_* OMPI_C_* _ZN3MPI*)

# MPICH gives these extensions profiling names too.
set(names MPIX_GPU_query_support MPIX_Query_cuda_support MPIX_Query_hip_support
    MPIX_Query_ze_support)
list(TRANSFORM names REPLACE ".+" "P\\0 = \\0")
# MPICH 4 has the functions that remove an error under these.
foreach(what class code string)
  list(APPEND names "MPIX_Delete_error_${what} = PMPI_Remove_error_${what}"
       "PMPIX_Delete_error_${what} = PMPI_Remove_error_${what}")
endforeach()
ruct_add_aliases(ructmpi_mpich ${names})

if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  ruct_add_programs(examples "${PROJECT_SOURCE_DIR}/examples/*.c")
endif()
if(RUCT_BUILD_TESTS)
  ruct_add_programs(tests/programs "${PROJECT_SOURCE_DIR}/tests/programs/*.c"
                    "${PROJECT_SOURCE_DIR}/tests")
endif()
