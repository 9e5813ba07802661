ruct_add_layer(USES base datatype diag tracker EXCLUDE main.c)
target_link_libraries(ruct_launcher PUBLIC ruct::hwloc)

add_executable(ructrun main.c)
add_executable(ructmpi::ructrun ALIAS ructrun)
target_link_libraries(ructrun PRIVATE ruct_launcher)
set_target_properties(ructrun PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${RUCT_BIN_DIR}"
                      INTERPROCEDURAL_OPTIMIZATION ${RUCT_USE_LTO} INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS ructrun RUNTIME DESTINATION bin)

file(MAKE_DIRECTORY "${RUCT_BIN_DIR}")
foreach(name mpiexec mpirun)
  file(CREATE_LINK ructrun "${RUCT_BIN_DIR}/${name}" SYMBOLIC)
  install(FILES "${RUCT_BIN_DIR}/${name}" DESTINATION bin)
endforeach()

# What ructrun supplies to its jobs.
add_dependencies(ructrun ruct_auditor ruct_fortran)
