rowmill_test(formats_test . rowmill::sdk ${CMAKE_DL_LIBS} ZLIB::ZLIB BZip2::BZip2 PkgConfig::libzstd)
add_dependencies(formats_test csv-plugin import-plugin rcfile-plugin text-plugin tsv-plugin)
target_compile_definitions(formats_test PRIVATE ROWMILL_PLUGINS="${PROJECT_BINARY_DIR}/${ROWMILL_PLUGIN_DIR}")
