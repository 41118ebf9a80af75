# rowmill_add_plugin(NAME SOURCE...) makes the target NAME-plugin, whose file NAME.so is a plugin with every job
# and format in the sources.
function(rowmill_add_plugin name)
  add_library(${name}-plugin MODULE ${ARGN})
  target_link_libraries(${name}-plugin PRIVATE rowmill::sdk)
  set_target_properties(${name}-plugin PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
endfunction()
