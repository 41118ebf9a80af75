rowmill_library(rowmill_engine engine rowmill_storage rowmill_loader PkgConfig::libhwy-contrib)
rowmill_library(rowmill_catalog catalog rowmill_storage rowmill_coordinator)
rowmill_library(rowmill_actors ".;cluster;daemon;gateway;worker"
  rowmill_engine rowmill_catalog rowmill_wire rowmill_config absl::strings spdlog::spdlog ${CAF_CORE_LIBRARY})

rowmill_program(rowmilld daemon/main.cpp ${ROWMILL_PROGRAM_DIR} rowmill_actors)
rowmill_program(rowmill-worker worker/main.cpp ${ROWMILL_PROGRAM_DIR} rowmill_actors)
rowmill_program(rowmill-gateway gateway/main.cpp ${ROWMILL_PROGRAM_DIR} rowmill_actors)
rowmill_program(rowmill-inspector inspector/main.cpp ${ROWMILL_PROGRAM_DIR} rowmill_engine)
