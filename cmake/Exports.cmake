# The names under which a shared library exports its symbols.

# Gives a shared library further names. Each argument after the target is "alias = symbol".
function(ruct_add_aliases target)
  set(script "${CMAKE_CURRENT_BINARY_DIR}/${target}_aliases.ld")
  list(JOIN ARGN ";\n" text)
  file(CONFIGURE OUTPUT "${script}" CONTENT "@text@;\n" @ONLY)
  target_link_options(${target} PRIVATE "${script}")
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS "${script}")
endfunction()

# Hides every symbol of a shared library that matches none of the patterns after the target.
function(ruct_export target)
  set(script "${CMAKE_CURRENT_BINARY_DIR}/${target}.map")
  file(CONFIGURE OUTPUT "${script}" CONTENT "{ global: @ARGN@; local: *; };\n" @ONLY)
  target_link_options(${target} PRIVATE "LINKER:--version-script=${script}")
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS "${script}")
endfunction()
