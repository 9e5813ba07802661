# The bindings: every C file here, compiled once per ABI into a shared library.

include(Exports)
include(Programs)

file(GLOB bindings CONFIGURE_DEPENDS *.c)
set(generated "${CMAKE_CURRENT_BINARY_DIR}/generated")
ruct_generate_exports("${generated}")

# LTO could part the warnings, which are top-level assembly, from the functions that they name.
set_source_files_properties("${generated}/unsupported.c" PROPERTIES COMPILE_OPTIONS
                            "-fno-lto;-fno-sanitize=all;-Wno-unused-parameter")

# Makes lib<target>.so.1 from the bindings, as abi/<abi>.h defines handles and constants.
function(ruct_add_abi target abi)
  add_library(${target} SHARED ${bindings} "${generated}/unsupported.c")
  target_compile_definitions(${target} PRIVATE RUCT_ABI_HEADER="mpi/abi/${abi}.h")
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}/src"
                             PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
  target_compile_options(${target} PRIVATE -Wmissing-prototypes -fno-semantic-interposition)
  target_link_libraries(${target} PRIVATE ruct_core)

  # Our calls to our own functions bind here, with no PLT. Data stays interposable, because
  # executables hold copies of some ABIs' handle objects. --gc-sections would drop the warnings.
  target_link_options(${target} PRIVATE "${generated}/aliases.ld"
                      "LINKER:--version-script=${generated}/exports.map"
                      LINKER:-Bsymbolic-functions LINKER:--no-gc-sections)
  if(NOT RUCT_SANITIZE) # Clang leaves a sanitizer's run-time library to the executable.
    target_link_options(${target} PRIVATE LINKER:--no-undefined)
  endif()
  set_target_properties(${target} PROPERTIES SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY "${RUCT_LIB_DIR}"
                        LINK_DEPENDS "${generated}/aliases.ld;${generated}/exports.map"
                        C_VISIBILITY_PRESET hidden INTERPROCEDURAL_OPTIMIZATION ${RUCT_USE_LTO}
                        INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS ${target} LIBRARY DESTINATION lib)
endfunction()

ruct_add_abi(ructmpi standard)
add_library(ructmpi::ructmpi ALIAS ructmpi)

if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  ruct_add_programs(examples "${PROJECT_SOURCE_DIR}/examples/*.c")
endif()
if(RUCT_BUILD_TESTS)
  ruct_add_programs(tests/programs "${PROJECT_SOURCE_DIR}/tests/programs/*.c"
                    "${PROJECT_SOURCE_DIR}/tests")
endif()
