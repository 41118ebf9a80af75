rowmill_plugin(import SOURCES bad_records.cpp columns.cpp import.cpp numbers.cpp)
target_include_directories(import-plugin PRIVATE ${PROJECT_SOURCE_DIR})
rowmill_plugin(import-rows SOURCES bad_records.cpp declarations.cpp import_rows.cpp)
target_include_directories(import-rows-plugin PRIVATE ${PROJECT_SOURCE_DIR})
