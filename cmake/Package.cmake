# What find_package(rowmill) reads. Its paths are relative, so an installed tree can be moved.

include(CMakePackageConfigHelpers)
set(package_dir lib/cmake/rowmill)
write_basic_package_version_file(rowmill-config-version.cmake COMPATIBILITY SameMinorVersion)

foreach(target abi sdk base wire client)
  set_target_properties(rowmill_${target} PROPERTIES EXPORT_NAME ${target})
endforeach()
install(TARGETS rowmill_abi rowmill_sdk EXPORT rowmill-sdk INCLUDES DESTINATION include)
install(TARGETS rowmill_base rowmill_wire rowmill_client EXPORT rowmill-client
  DESTINATION lib/rowmill INCLUDES DESTINATION include/rowmill-client)
foreach(part sdk client)
  install(EXPORT rowmill-${part} NAMESPACE rowmill:: DESTINATION ${package_dir})
endforeach()
install(FILES cmake/rowmill-config.cmake cmake/AddPlugin.cmake ${PROJECT_BINARY_DIR}/rowmill-config-version.cmake
  DESTINATION ${package_dir})
