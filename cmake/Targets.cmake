# Each function makes one target from the .cpp files of a folder, or of a list of folders. A folder's
# main.cpp belongs to its program alone.

# What gets installed: the programs and the bundled plugins, without the tests.
add_custom_target(product)

function(rowmill_sources result folders)
  list(TRANSFORM folders APPEND /*.cpp)
  file(GLOB sources CONFIGURE_DEPENDS ${folders})
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# rowmill_library(NAME FOLDER LIBRARY...)
function(rowmill_library name folder)
  rowmill_sources(sources "${folder}")
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

# rowmill_program(NAME MAIN DESTINATION LIBRARY...)
function(rowmill_program name main destination)
  add_executable(${name} ${main})
  target_link_libraries(${name} PRIVATE ${ARGN})
  if(NOT ROWMILL_SANITIZERS)
    # mold takes far more from the archives than a program needs, which every start would pay for.
    target_link_options(${name} PRIVATE -fuse-ld=bfd)
  endif()
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${destination})
  install(TARGETS ${name} DESTINATION ${destination})
  add_dependencies(product ${name})
endfunction()

# rowmill_plugin(NAME SOURCES FILE... [LIBRARIES LIBRARY...] [TEST]) is rowmill_add_plugin for a bundled one.
# A TEST plugin goes to the build tree's test-plugins folder and is not installed.
function(rowmill_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 plugin "TEST" "" "SOURCES;LIBRARIES")
  rowmill_add_plugin(${name} ${plugin_SOURCES})
  target_link_libraries(${name}-plugin PRIVATE ${plugin_LIBRARIES})
  set(folder test-plugins)
  if(NOT plugin_TEST)
    set(folder ${ROWMILL_PLUGIN_DIR})
    install(TARGETS ${name}-plugin DESTINATION ${folder})
    add_dependencies(product ${name}-plugin)
  endif()
  set_target_properties(${name}-plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
endfunction()

# rowmill_test(NAME FOLDER LIBRARY...)
function(rowmill_test name folder)
  rowmill_sources(sources "${folder}")
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE rowmill_test_support GTest::gtest_main ${ARGN})
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
endfunction()
