rowmill_test(storage_test . rowmill_storage rapidcheck)
