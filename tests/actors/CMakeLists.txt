rowmill_test(engine_test . rowmill_engine rowmill_catalog rowmill::sdk)
