rowmill_library(rowmill_client library rowmill_wire)
rowmill_library(rowmill_command command rowmill_client)
rowmill_program(rowmill command/main.cpp ${ROWMILL_COMMAND_DIR} rowmill_command)
