file(GLOB topics CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.py)
list(TRANSFORM topics REPLACE "^test_(.*)\\.py$" "\\1")
foreach(topic ${topics})
  rowmill_python_test(Cluster.${topic} test_${topic}.py -rs)
endforeach()
# Seven servers and their clients fill the cores.
set_tests_properties(Cluster.failover Cluster.nemesis PROPERTIES RUN_SERIAL ON)
rowmill_plugin(verify-links TEST SOURCES plugins/verify_links.cpp)
rowmill_plugin(gated TEST SOURCES plugins/gated.cpp)
