rowmill_library(rowmill_format_bytes bytes rowmill::sdk
  ZLIB::ZLIB BZip2::BZip2 PkgConfig::libzstd PkgConfig::liblz4 PkgConfig::snappy)
rowmill_library(rowmill_format_lines lines rowmill_format_bytes PkgConfig::libhwy)
set_target_properties(rowmill_format_bytes rowmill_format_lines PROPERTIES POSITION_INDEPENDENT_CODE ON)

foreach(format csv text tsv)
  rowmill_plugin(${format} SOURCES ${format}.cpp LIBRARIES rowmill_format_lines)
endforeach()
rowmill_plugin(rcfile SOURCES rcfile/container.cpp rcfile/rcfile.cpp LIBRARIES rowmill_format_bytes)
