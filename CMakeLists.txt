cmake_minimum_required(VERSION 3.25)
project(rowmill VERSION 0.1.0 LANGUAGES CXX)

option(ROWMILL_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(ROWMILL_WERROR "Treat compiler warnings as errors" OFF)
set(ROWMILL_SANITIZERS "" CACHE STRING "What to pass to -fsanitize=")

include(cmake/Settings.cmake)
include(cmake/Dependencies.cmake)
include(cmake/AddPlugin.cmake)
include(cmake/Targets.cmake)

add_subdirectory(kernel)
add_subdirectory(storage)
add_subdirectory(actors)
add_subdirectory(client)
add_subdirectory(plugins)
add_subdirectory(bench)
include(cmake/Package.cmake)

if(ROWMILL_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
