# The fuzz targets use both libraries too, and the end-to-end tests the writers.
rowmill_library(format_writers writers rowmill::sdk
  ZLIB::ZLIB BZip2::BZip2 PkgConfig::libzstd PkgConfig::liblz4 PkgConfig::snappy)
rowmill_library(format_host host rowmill::sdk rowmill_test_support ${CMAKE_DL_LIBS})
target_compile_definitions(format_host PRIVATE ROWMILL_PLUGINS="${PROJECT_BINARY_DIR}/${ROWMILL_PLUGIN_DIR}")
add_dependencies(format_host csv-plugin jsonl-plugin rcfile-plugin seqfile-plugin)

rowmill_test(formats_test . format_host format_writers)
add_dependencies(formats_test import-plugin text-plugin tsv-plugin)
