add_library(rowmill_sdk INTERFACE)
add_library(rowmill::sdk ALIAS rowmill_sdk)
target_include_directories(rowmill_sdk INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/sdk)
target_link_libraries(rowmill_sdk INTERFACE rowmill_abi)
install(DIRECTORY sdk/rowmill DESTINATION include)

add_subdirectory(formats)
add_subdirectory(jobs)
