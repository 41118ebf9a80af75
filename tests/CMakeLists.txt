find_package(GTest REQUIRED)
include(GoogleTest)

rowmill_library(rowmill_test_support support rowmill_base GTest::gtest GTest::gmock)
target_compile_definitions(rowmill_test_support PUBLIC
  ROWMILL_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data" ROWMILL_BUILD_DIR="${PROJECT_BINARY_DIR}")

# rowmill_python_test(NAME PATH...) runs pytest on those files or folders, in the venv that `./dev test` fills.
# The build's `rowmill` is first on PATH, and ROWMILL_BUILD_DIR names the build.
function(rowmill_python_test name)
  add_test(NAME ${name} COMMAND ${PROJECT_SOURCE_DIR}/tests/support/pytest.sh ${PROJECT_BINARY_DIR} ${ARGN}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
