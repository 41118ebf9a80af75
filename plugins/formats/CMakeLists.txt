rowmill_library(rowmill_format_bytes bytes rowmill::sdk
  ZLIB::ZLIB BZip2::BZip2 PkgConfig::libzstd PkgConfig::liblz4 PkgConfig::snappy)
rowmill_library(rowmill_format_lines lines rowmill_format_bytes PkgConfig::libhwy)
rowmill_library(rowmill_format_hadoop hadoop rowmill_format_bytes)
set_target_properties(rowmill_format_bytes rowmill_format_hadoop rowmill_format_lines
  PROPERTIES POSITION_INDEPENDENT_CODE ON)

foreach(format csv text tsv)
  rowmill_plugin(${format} SOURCES ${format}.cpp LIBRARIES rowmill_format_lines)
endforeach()
rowmill_plugin(rcfile SOURCES rcfile/container.cpp rcfile/rcfile.cpp LIBRARIES rowmill_format_hadoop)
rowmill_plugin(seqfile SOURCES seqfile/pair_reader.cpp seqfile/seqfile.cpp seqfile/writables.cpp
  LIBRARIES rowmill_format_hadoop)

find_package(simdjson REQUIRED)
rowmill_plugin(jsonl SOURCES jsonl/jsonl.cpp jsonl/row_parser.cpp
  LIBRARIES rowmill_format_lines simdjson::simdjson)
