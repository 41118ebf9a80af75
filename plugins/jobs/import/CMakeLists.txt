rowmill_plugin(import SOURCES columns.cpp import.cpp numbers.cpp LIBRARIES rowmill_format_lines)
target_include_directories(import-plugin PRIVATE ${PROJECT_SOURCE_DIR})
rowmill_plugin(import-rows SOURCES declarations.cpp import_rows.cpp LIBRARIES rowmill_format_lines)
target_include_directories(import-rows-plugin PRIVATE ${PROJECT_SOURCE_DIR})
