find_package(GTest REQUIRED)
include(GoogleTest)

rowmill_library(rowmill_test_support support rowmill_base GTest::gtest GTest::gmock)
target_compile_definitions(rowmill_test_support PUBLIC
  ROWMILL_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data" ROWMILL_BUILD_DIR="${PROJECT_BINARY_DIR}")

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
