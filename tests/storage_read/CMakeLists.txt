rowmill_test(storage_read_test . rowmill_storage)
