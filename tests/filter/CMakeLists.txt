rowmill_test(filter_test . rowmill_storage)
