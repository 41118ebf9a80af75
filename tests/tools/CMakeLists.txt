find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
add_test(NAME DeveloperTools COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/tools_test.py)
set_tests_properties(DeveloperTools PROPERTIES
  ENVIRONMENT PYTHONPATH=${PROJECT_SOURCE_DIR}/bench:${PROJECT_SOURCE_DIR}/tools)
