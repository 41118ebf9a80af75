rowmill_library(rowmill_client library rowmill_wire)
rowmill_library(rowmill_command command rowmill_client)
rowmill_program(rowmill command/main.cpp ${ROWMILL_COMMAND_DIR} rowmill_command)

pkg_check_modules(libedit REQUIRED IMPORTED_TARGET libedit)
rowmill_library(rowmill_shell shell rowmill_command PkgConfig::libedit)
rowmill_program(rowmill-shell shell/main.cpp ${ROWMILL_PROGRAM_DIR} rowmill_shell)

# The library's headers, for outside programs (docs/client.md). cmake/Package.cmake installs the library.
foreach(folder client/library kernel/base kernel/wire)
  file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.hpp)
  install(FILES ${headers} DESTINATION include/rowmill-client/${folder})
endforeach()
configure_file(rowmill-client.pc.in rowmill-client.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/rowmill-client.pc DESTINATION lib/pkgconfig)
