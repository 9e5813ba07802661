# A layer is a folder, and becomes the static library ruct_<folder>.
#
#   ruct_add_layer(USES <layer>... [EXCLUDE <file>...])
#
# Its files may include the headers of the layers in USES and no others. EXCLUDE names C files
# that the caller compiles in its own way.

function(ruct_check_includes layer allowed)
  foreach(file IN LISTS ARGN)
    file(STRINGS "${file}" lines REGEX "^#include \"[a-z_]+/")
    foreach(line IN LISTS lines)
      string(REGEX REPLACE "^#include \"([a-z_]+)/.*" "\\1" used "${line}")
      if(NOT used STREQUAL layer AND NOT used IN_LIST allowed)
        message(FATAL_ERROR "${file}: ${layer} may not use ${used}; see docs/architecture.md")
      endif()
    endforeach()
  endforeach()
endfunction()

function(ruct_add_layer)
  cmake_parse_arguments(arg "" "" "USES;EXCLUDE" ${ARGN})
  get_filename_component(layer "${CMAKE_CURRENT_SOURCE_DIR}" NAME)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.c)
  file(GLOB_RECURSE headers CONFIGURE_DEPENDS *.h)
  ruct_check_includes(${layer} "${arg_USES}" ${sources} ${headers})
  list(REMOVE_ITEM sources "" ${arg_EXCLUDE})

  add_library(ruct_${layer} STATIC ${sources})
  target_include_directories(ruct_${layer} PUBLIC "${PROJECT_SOURCE_DIR}/src"
                                                  "${PROJECT_SOURCE_DIR}")
  target_compile_options(ruct_${layer} PRIVATE -Wmissing-prototypes)
  list(TRANSFORM arg_USES PREPEND ruct_)
  target_link_libraries(ruct_${layer} PUBLIC ${arg_USES})
  set_target_properties(ruct_${layer} PROPERTIES C_VISIBILITY_PRESET hidden
                        INTERPROCEDURAL_OPTIMIZATION ${RUCT_USE_LTO})
endfunction()
