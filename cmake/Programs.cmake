# Builds each C file that `pattern` matches as an MPI program, into `folder` of the build tree.
# Further arguments are include folders. examples/cg.c becomes the target examples.cg.
function(ruct_add_programs folder pattern)
  file(GLOB sources CONFIGURE_DEPENDS "${pattern}")
  get_filename_component(kind ${folder} NAME)
  foreach(source IN LISTS sources)
    get_filename_component(name "${source}" NAME_WE)
    set(target ${kind}.${name})
    add_executable(${target} "${source}")
    target_include_directories(${target} PRIVATE ${ARGN})
    target_link_libraries(${target} PRIVATE ructmpi Threads::Threads m ${CMAKE_DL_LIBS})
    set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name}
                          RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${folder}")
  endforeach()
endfunction()
