# The manual pages, and what `cpack` makes: a tarball and a .deb.

install(DIRECTORY docs/man/ DESTINATION share/man/man1)
install(FILES LICENSE DESTINATION share/doc/ructmpi)

if(NOT CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  return()
endif()

# The .deb holds the tree in /opt/ructmpi. Only our own names are linked from /usr, so the system's
# mpicc and mpirun stay what they were.
set(links "${PROJECT_BINARY_DIR}/deb-links")
file(MAKE_DIRECTORY "${links}/bin" "${links}/share/man/man1")
foreach(name ructrun ructcc ructcxx ructfort ructinfo)
  foreach(file bin/${name} share/man/man1/${name}.1)
    file(CREATE_LINK /opt/ructmpi/${file} "${links}/${file}" SYMBOLIC)
  endforeach()
endforeach()

set(CPACK_PROJECT_CONFIG_FILE "${PROJECT_BINARY_DIR}/CPackForGenerator.cmake")
file(CONFIGURE OUTPUT "${CPACK_PROJECT_CONFIG_FILE}" @ONLY CONTENT [[
if(CPACK_GENERATOR STREQUAL DEB)
  set(CPACK_PACKAGING_INSTALL_PREFIX /opt/ructmpi)
  set(CPACK_INSTALLED_DIRECTORIES "@links@;usr")
endif()
]])

set(CPACK_GENERATOR TGZ)
find_program(DPKG_SHLIBDEPS dpkg-shlibdeps)
if(DPKG_SHLIBDEPS)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_FILE_NAME ructmpi-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The ructmpi project")
set(CPACK_PACKAGE_DESCRIPTION "Programs that were built for Open MPI or MPICH run on it as they are.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS libucx0) # It is loaded with dlopen, which shlibdeps cannot see.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS gfortran)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
include(CPack)
