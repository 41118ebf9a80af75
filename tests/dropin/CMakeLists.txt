rowmill_test(dropin_test . rowmill_client rowmill_loader rowmill::sdk)
target_sources(dropin_test PRIVATE ../e2e/harness.cpp)
target_compile_definitions(dropin_test PRIVATE ROWMILL_FIXTURES="${CMAKE_CURRENT_BINARY_DIR}"
  ROWMILL_CMAKE="${CMAKE_COMMAND}" ROWMILL_CTEST="${CMAKE_CTEST_COMMAND}")

# The plugin needs outer, which has no soname and needs inner, which has one. None says where the next is.
add_library(inner SHARED plugins/inner.cpp)
add_library(outer SHARED plugins/outer.cpp)
rowmill_add_plugin(borrower plugins/borrower.cpp)
target_link_libraries(outer PRIVATE inner)
target_link_libraries(borrower-plugin PRIVATE outer)
set_target_properties(inner PROPERTIES VERSION 1.2.3 SOVERSION 1 CXX_VISIBILITY_PRESET default)
set_target_properties(outer PROPERTIES NO_SONAME ON CXX_VISIBILITY_PRESET default)
set_target_properties(outer borrower-plugin PROPERTIES SKIP_BUILD_RPATH ON)

rowmill_add_plugin(moody plugins/moody.cpp)
add_dependencies(dropin_test product borrower-plugin moody-plugin unlinked-plugin)
