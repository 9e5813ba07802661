# What a Python wheel needs beyond an ordinary installation. pyproject.toml puts the tree at the
# root of the environment, where mpi4py looks for an MPI before it looks in the system's folders.

# A wheel that auditwheel has repaired carries UCX, but only if some file of it is linked with UCX.
# ucx_transport/library.c loads this one if the system has no UCX of its own.
file(CONFIGURE OUTPUT empty.c CONTENT "typedef int nothing;\n")
add_library(ructmpi_ucx MODULE "${CMAKE_CURRENT_BINARY_DIR}/empty.c")
target_link_options(ructmpi_ucx PRIVATE LINKER:--no-as-needed)
target_link_libraries(ructmpi_ucx PRIVATE "${UCX_LIBRARY}")
set_target_properties(ructmpi_ucx PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS ructmpi_ucx LIBRARY DESTINATION lib)

configure_file(cmake/WheelLinks.cmake.in WheelLinks.cmake @ONLY)
install(SCRIPT "${CMAKE_CURRENT_BINARY_DIR}/WheelLinks.cmake")
