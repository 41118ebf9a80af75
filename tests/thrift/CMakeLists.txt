rowmill_python_test(ThriftHappybase happybase_test.py)
rowmill_python_test(Thrift2 thrift2_test.py java_filter_test.py)
rowmill_python_test(ThriftGuards guards_test.py)
rowmill_plugin(unwilling TEST SOURCES plugins/unwilling.cpp)
