ruct_add_layer(USES base bootstrap progress)
target_include_directories(ruct_ucx_transport SYSTEM PRIVATE "${UCX_INCLUDE_DIR}")
target_link_libraries(ruct_ucx_transport PUBLIC ${CMAKE_DL_LIBS})

# UCX is loaded at run time. If it is not the system's, tell the loader where it was found.
get_filename_component(ucx_folder "${UCX_LIBRARY}" DIRECTORY)
if(NOT ucx_folder IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
  target_link_options(ruct_ucx_transport INTERFACE "LINKER:-rpath,${ucx_folder}")
endif()
