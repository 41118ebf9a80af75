rowmill_plugin(import SOURCES columns.cpp import.cpp numbers.cpp)
target_include_directories(import-plugin PRIVATE ${PROJECT_SOURCE_DIR})
