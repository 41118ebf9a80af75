rowmill_test(e2e_test . rowmill_client)
rowmill_plugin(unlinked TEST SOURCES plugins/unlinked.cpp)
rowmill_plugin(unruly TEST SOURCES plugins/unruly.cpp)
add_dependencies(e2e_test product unlinked-plugin unruly-plugin)
