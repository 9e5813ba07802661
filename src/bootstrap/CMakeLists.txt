ruct_add_layer(USES base tracker)
target_link_libraries(ruct_bootstrap PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

# Only the headers: libpmix is loaded when a PMIx launcher has started the program.
find_path(PMIX_INCLUDE_DIR pmix.h PATH_SUFFIXES pmix
          PATHS "/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/pmix2/include")
if(PMIX_INCLUDE_DIR)
  target_include_directories(ruct_bootstrap SYSTEM PRIVATE "${PMIX_INCLUDE_DIR}")
  target_compile_definitions(ruct_bootstrap PRIVATE RUCT_HAVE_PMIX)
else()
  message(STATUS "PMIx launchers will be refused: pmix.h is missing (libpmix-dev, pmix-devel)")
endif()
