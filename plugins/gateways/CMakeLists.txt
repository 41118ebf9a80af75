# A gateway has the client library inside it.
set_target_properties(rowmill_base rowmill_wire rowmill_client PROPERTIES POSITION_INDEPENDENT_CODE ON)

pkg_check_modules(thrift REQUIRED IMPORTED_TARGET thrift)
find_program(THRIFT_COMPILER thrift REQUIRED)

# Generated while configuring, so that the lint finds the headers without a build. Only the structures are
# compiled; thrift/method.hpp takes the place of the far larger code for the services.
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
foreach(idl thrift/thrift1.thrift thrift/thrift2.thrift)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${idl})
  execute_process(COMMAND ${THRIFT_COMPILER} --gen cpp:no_skeleton,moveable_types -out ${generated} ${idl}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} COMMAND_ERROR_IS_FATAL ANY)
endforeach()
set(structures ${generated}/thrift1_types.cpp ${generated}/thrift2_types.cpp)
set_source_files_properties(${structures} PROPERTIES COMPILE_OPTIONS -w)

rowmill_sources(sources thrift)
rowmill_plugin(thrift SOURCES ${sources} ${structures}
  LIBRARIES rowmill_client PkgConfig::thrift PkgConfig::re2)
# Thrift's headers cast any byte that arrives to an enumeration, and only then refuse it.
target_compile_options(thrift-plugin PRIVATE -fno-sanitize=enum)
target_include_directories(thrift-plugin SYSTEM PRIVATE ${generated})
