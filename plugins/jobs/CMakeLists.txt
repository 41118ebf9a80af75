add_subdirectory(import)

rowmill_plugin(column-count SOURCES column_count.cpp)
rowmill_plugin(invert SOURCES invert.cpp)
rowmill_plugin(order-totals SOURCES order_totals.cpp)
rowmill_plugin(url-count SOURCES url_count.cpp)
rowmill_plugin(wordcount SOURCES wordcount.cpp)

rowmill_plugin(cell-count SOURCES cell_count.cpp)
rowmill_plugin(copy-table SOURCES copy_table.cpp)
rowmill_plugin(join SOURCES join.cpp)
rowmill_plugin(row-count SOURCES row_count.cpp)
rowmill_plugin(streaming SOURCES
  streaming/child.cpp streaming/command.cpp streaming/line_output.cpp streaming/streaming.cpp)
rowmill_plugin(top-n SOURCES top_n.cpp)
