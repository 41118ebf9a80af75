add_subdirectory(import)

rowmill_plugin(column-count SOURCES column_count.cpp)
rowmill_plugin(invert SOURCES invert.cpp)
rowmill_plugin(order-totals SOURCES order_totals.cpp)
rowmill_plugin(url-count SOURCES url_count.cpp)
rowmill_plugin(wordcount SOURCES wordcount.cpp)
