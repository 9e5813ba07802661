ruct_add_layer(USES base datatype diag tracker EXCLUDE main.c)
target_link_libraries(ruct_launcher PUBLIC ruct::hwloc)

# Each folder may include the headers of the folders before it in this list, and of none after it.
set(allowed "")
foreach(folder cli resources io diagnose procs remote job)
  list(APPEND allowed ${folder})
  file(GLOB files ${folder}/*.[ch])
  foreach(file IN LISTS files)
    file(STRINGS "${file}" lines REGEX "^#include \"launcher/")
    foreach(line IN LISTS lines)
      string(REGEX REPLACE "^#include \"launcher/([a-z_]+).*" "\\1" used "${line}")
      if(NOT used IN_LIST allowed)
        message(FATAL_ERROR "${file}: launcher/${folder} may not use launcher/${used}")
      endif()
    endforeach()
  endforeach()
endforeach()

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

# ructrun makes its jobs load these; see procs/swap.h.
add_dependencies(ructrun ruct_auditor)
